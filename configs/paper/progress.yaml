# Table 1, CNN fine-tuning for progress: the first stage of RSD pre-training. It needs no labels.
# The paper's CaffeNet has no ImageNet weights for PyTorch, so this uses torchvision's AlexNet.
model:
  class_path: surgphase.tasks.Progress
  init_args:
    backbone: alexnet
    batch_size: 64
    optimizer:
      class_path: torch.optim.SGD
      init_args: {lr: 0.001, momentum: 0.9, weight_decay: 0.0005}
    scheduler:
      class_path: surgphase.training.StepDecay
      init_args: {every: 0.3, gamma: 0.1}  # 15,000 of 50,000 updates
data:
  fps: 1
trainer:
  default_root_dir: runs/paper/progress
  max_steps: 50000
