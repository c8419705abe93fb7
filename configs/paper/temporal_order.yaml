# Table 1, temporal context prediction (TempCon). It needs no labels.
# The paper's CaffeNet has no ImageNet weights for PyTorch, so this uses torchvision's AlexNet.
model:
  class_path: surgphase.tasks.TemporalOrder
  init_args:
    backbone: alexnet
    batch_size: 160
    pairs_per_video: 50000
    optimizer:
      class_path: torch.optim.SGD
      init_args: {lr: 0.0005, momentum: 0.9, weight_decay: 0.0005}
data:
  fps: 1
trainer:
  default_root_dir: runs/paper/temporal_order
  max_epochs: 2  # 50,000 updates on 80 videos
