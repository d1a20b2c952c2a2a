#!/bin/bash
# Submit from a folder that all nodes share. Arguments go to numtrace-ci:
#   sbatch --wait slurm.sbatch --update-baseline        stores the baseline
#   sbatch --wait slurm.sbatch --accept accepted.toml   compares, and exits with the job's status
#SBATCH --job-name=numerics
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=8
#SBATCH --time=00:30:00
set -euo pipefail

first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
# The static rendezvous gives each node the same ranks in every job. Only srun's tasks know which
# node they are, so the variable is left for their shell to expand.
# shellcheck disable=SC2016
numtrace-ci --baseline baseline.h5 --reports "numtrace-report-$SLURM_JOB_ID" --launcher srun "$@" \
  -- bash -c 'exec torchrun --node-rank "$SLURM_NODEID" "$@"' torchrun \
  --nnodes "$SLURM_NNODES" --nproc-per-node 8 --master-addr "$first_node" evaluate.py
