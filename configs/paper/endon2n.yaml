# Table 1, EndoN2N's CNN-LSTM training. Run frame_phase.yaml first.
# The paper's CaffeNet has no ImageNet weights for PyTorch, so this uses torchvision's AlexNet.
model:
  class_path: surgphase.tasks.EndoN2N
  init_args:
    backbone: alexnet
    transfer: {backbone: runs/paper/frame_phase}
    chunk_length: 500
    optimizer:
      class_path: torch.optim.Adam
      init_args: {lr: 0.0001, weight_decay: 0.0005}
    scheduler:
      class_path: surgphase.training.StepDecay
      init_args: {every: 0.25, gamma: 0.25}  # 2,000 of 8,000 updates
data:
  fps: 1
trainer:
  default_root_dir: runs/paper/endon2n
  max_epochs: 100  # 8,000 updates on 80 videos
