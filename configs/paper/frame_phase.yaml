# Table 1, CNN fine-tuning for phases: the first stage of EndoN2N and EndoLSTM.
# The paper's CaffeNet has no ImageNet weights for PyTorch, so this uses torchvision's AlexNet.
model:
  class_path: surgphase.tasks.FramePhase
  init_args:
    backbone: alexnet
    batch_size: 50
    optimizer:
      class_path: torch.optim.SGD
      init_args: {lr: 0.001, momentum: 0.9, weight_decay: 0.0005}
    scheduler:
      class_path: surgphase.training.StepDecay
      init_args: {every: 0.4, gamma: 0.1}  # 20,000 of 50,000 updates
data:
  fps: 1
  train_share: 0.75
trainer:
  default_root_dir: runs/paper/frame_phase
  max_steps: 50000
