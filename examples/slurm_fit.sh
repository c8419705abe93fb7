#!/usr/bin/env bash
# Train on several nodes. When it is requeued or submitted again, it carries on:
#   sbatch examples/slurm_fit.sh --config configs/gpu.yaml --data.root VIDEOS
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=4
#SBATCH --time=24:00:00
#SBATCH --requeue
set -euo pipefail

# If one rank fails, srun must end the others, which would wait for it.
srun --kill-on-bad-exit=1 surgphase fit "$@" --ckpt_path last \
  --trainer.num_nodes "$SLURM_JOB_NUM_NODES" --trainer.devices "$SLURM_NTASKS_PER_NODE"
