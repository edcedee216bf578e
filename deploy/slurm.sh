#!/bin/bash
# sbatch deploy/slurm.sh job.toml
# Run it from the project's root, in an environment with dextro, dask-jobqueue and cryptography.
#SBATCH --job-name=dextro
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
#SBATCH --time=02:00:00
#SBATCH --requeue
set -euo pipefail

exec python "${SLURM_SUBMIT_DIR:-.}/deploy/slurm_cluster.py" \
    --host "${SLURMD_NODENAME:-127.0.0.1}" --jobs 2 \
    dextro fit --config "$1" --json
