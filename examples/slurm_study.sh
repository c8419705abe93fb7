#!/usr/bin/env bash
# Share a study out over a SLURM job array. Run it on a node with network access:
#   examples/slurm_study.sh --config configs/studies/label_budget.yaml --root VIDEOS --out OUT
set -euo pipefail

jobs=8
study="surgphase study $(printf '%q ' "$@")"

submit() {
  local step=$1
  shift
  sbatch --parsable --gres=gpu:1 --export=ALL,HF_HUB_OFFLINE=1 --array="0-$((jobs - 1))" "$@" \
    --wrap "$study --step $step --shard \$SLURM_ARRAY_TASK_ID/$jobs"
}

surgphase study "$@" --step fetch
shared=$(submit shared)
# afterany: a failed job must show in the results, not hold them back.
cells=$(submit cells --dependency="afterany:$shared")
sbatch --dependency="afterany:$cells" --wrap "$study --step collect"
