# A small ConvNeXt and an LSTM, end to end, for a few operations on a CPU.
model:
  class_path: surgphase.tasks.EndoN2N
  init_args:
    backbone: timm/convnext_atto.d2_in1k
    image_size: 160
    frozen_stages: 3
    temporal_args: {hidden: 128, dropout: 0.3}
    gradient: exact
    gradient_share: 0.25
    shuffled_share: 1.0
    clip_norm: 1.0
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 0.0002, weight_decay: 0.05}
    scheduler:
      class_path: surgphase.training.CosineDecay
data:
  fps: 0.25
  augmentation: {crop: 0.35, rotation: 20, colour: 0.3}
trainer:
  default_root_dir: runs/cpu
  max_epochs: 8
