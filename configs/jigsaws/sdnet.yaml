# SD-Net on the features of features.yaml, which must have been trained for the same fold.
model:
  class_path: surgphase.tasks.SDNet
  init_args:
    backbone: timm/convnext_atto.d2_in1k
    image_size: 160
    eval_crop: 0.85
    transfer: {backbone: runs/jigsaws/features}
    temporal_args:
      noise: {channels: 0.5, spans: 0.2, tempo: 0.3}
    new_layer_factor: 1
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 0.0005, weight_decay: 0}
    scheduler:
      class_path: surgphase.training.CosineDecay
data:
  class_path: surgphase.data.JigsawsDataModule
  init_args:
    fps: 5
trainer:
  default_root_dir: runs/jigsaws/sdnet
  max_epochs: 12
