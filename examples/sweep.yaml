# A W&B sweep over learning rate and dropout. W&B stores this file, so the data folder is not named in it.
#
#   wandb sweep --project surgphase examples/sweep.yaml
#   DATA_ROOT=/path/to/videos wandb agent ENTITY/surgphase/SWEEP_ID
program: surgphase
method: bayes
run_cap: 20
metric:
  name: val/accuracy
  goal: maximize
parameters:
  model.optimizer.init_args.lr:
    distribution: log_uniform_values
    min: 0.00001
    max: 0.001
  model.temporal_args.dropout:
    values: [0.0, 0.3, 0.5]
  data.augmentation.colour:
    values: [0.0, 0.2, 0.4]
command:
  - ${program}
  - fit
  - --config=configs/cpu.yaml
  - --data.root=${envvar:DATA_ROOT}
  - --wandb.project=surgphase
  - ${args}
