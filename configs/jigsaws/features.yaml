# One fold's feature extractor: a small ConvNeXt that learns gestures from single frames of its training trials.
model:
  class_path: surgphase.tasks.FramePhase
  init_args:
    backbone: timm/convnext_atto.d2_in1k
    image_size: 160
    eval_crop: 0.85
    frozen_stages: 2
    batch_size: 32
    label_smoothing: 0.1
    new_layer_factor: 5
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 0.0005, weight_decay: 0.05}
    scheduler:
      class_path: surgphase.training.CosineDecay
data:
  class_path: surgphase.data.JigsawsDataModule
  init_args:
    fps: 5
    augmentation: {crop: 0.3, rotation: 8, colour: 0.3}
trainer:
  default_root_dir: runs/jigsaws/features
  max_epochs: 1
