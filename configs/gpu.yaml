# The recommended recipe for a GPU: ConvNeXt-T and an LSTM, end to end in one stage.
model:
  class_path: surgphase.tasks.EndoN2N
  init_args:
    backbone: timm/convnext_tiny.fb_in1k
    backbone_args: {drop_path_rate: 0.1}
    frozen_stages: 3
    temporal_args: {dropout: 0.3}
    gradient: exact
    gradient_share: 0.25
    clip_norm: 1.0
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 0.0001, weight_decay: 0.05}
    scheduler:
      class_path: surgphase.training.CosineDecay
data:
  fps: 1
trainer:
  default_root_dir: runs/gpu
  max_epochs: 50
