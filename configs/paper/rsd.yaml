# Table 1, CNN-LSTM training for remaining surgery duration. It needs no labels. Run progress.yaml first.
# The paper's CaffeNet has no ImageNet weights for PyTorch, so this uses torchvision's AlexNet.
model:
  class_path: surgphase.tasks.RemainingDuration
  init_args:
    backbone: alexnet
    transfer: {backbone: runs/paper/progress, frame_progress: runs/paper/progress}
    chunk_length: 500
    optimizer:
      class_path: torch.optim.SGD
      init_args: {lr: 0.001, momentum: 0.9, weight_decay: 0.001}
    scheduler:
      class_path: surgphase.training.StepDecay
      init_args: {every: 0.25, gamma: 0.5}  # 2,000 of 8,000 updates
data:
  fps: 1
trainer:
  default_root_dir: runs/paper/rsd
  max_epochs: 100  # 8,000 updates on 80 videos
