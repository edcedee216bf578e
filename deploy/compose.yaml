# docker compose -f deploy/compose.yaml up --build --exit-code-from job
# Whoever reaches a Dask scheduler can run code on it. So all the containers share one network
# namespace, everything listens on its loopback, and no port is published.
name: dextro

x-dextro: &dextro
  image: dextro:0.1.0
  init: true
  volumes:
    - data:/data
    - ./job.toml:/etc/dextro/job.toml:ro

services:
  scheduler:
    <<: *dextro
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: dask scheduler --host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0

  worker:
    <<: *dextro
    network_mode: service:scheduler
    command: >-
      dask worker tcp://127.0.0.1:8786 --host 127.0.0.1 --nthreads 1 --memory-limit 2GiB
      --no-dashboard --dashboard-address 127.0.0.1:0
    deploy:
      replicas: 2

  job:
    <<: *dextro
    network_mode: service:scheduler
    command: >-
      dextro fit --config /etc/dextro/job.toml -o /data/fitted.zarr
      --scheduler tcp://127.0.0.1:8786 --json

volumes:
  data:
