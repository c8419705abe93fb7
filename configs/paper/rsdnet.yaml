# RSDNet: the LSTM alone learns remaining duration, and elapsed time joins after it. Run progress.yaml first.
# Table 1 gives it no schedule, so it takes that of the other two-step model, EndoLSTM.
# The paper's CaffeNet has no ImageNet weights for PyTorch, so this uses torchvision's AlexNet.
model:
  class_path: surgphase.tasks.RemainingDuration
  init_args:
    backbone: alexnet
    transfer: {backbone: runs/paper/progress}
    time_inputs: heads
    frozen_stages: all
    new_layer_factor: 1
    optimizer:
      class_path: torch.optim.SGD
      init_args: {lr: 0.001, momentum: 0.9, weight_decay: 0.001}
    scheduler:
      class_path: surgphase.training.StepDecay
      init_args: {every: 0.33333, gamma: 0.1}  # 10,000 of 30,000 updates
data:
  fps: 1
trainer:
  default_root_dir: runs/paper/rsdnet
  max_steps: 30000
