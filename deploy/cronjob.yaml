# One pod and no cluster, which is enough for millions of words. Needs your own build of the image,
# a PersistentVolumeClaim `dextro-data`, and: kubectl create configmap dextro --from-file=deploy/job.toml
apiVersion: batch/v1
kind: CronJob
metadata:
  name: dextro
spec:
  schedule: "30 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      activeDeadlineSeconds: 7200
      podFailurePolicy:
        rules:
          - action: FailJob # Bad input: another try would fail in the same way.
            onExitCodes: {operator: In, values: [2]}
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true, fsGroup: 1000}
          containers:
            - name: dextro
              image: dextro:0.1.0
              args: [dextro, fit, --config, /etc/dextro/job.toml, -o, /data/fitted.zarr, --json]
              resources:
                requests: {cpu: "2", memory: 1536Mi}
                limits: {memory: 1536Mi}
              volumeMounts:
                - {name: data, mountPath: /data}
                - {name: job, mountPath: /etc/dextro, readOnly: true}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: dextro-data}
            - name: job
              configMap: {name: dextro}
