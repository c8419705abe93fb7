# SD-Net as its paper states it, on ready-made features. Give their folder as --data.features.folder.
# Adam at 0.01 is the paper's; jigsaws/sdnet.yaml has the rate that trained better on validation users.
model:
  class_path: surgphase.tasks.SDNet
  init_args:
    new_layer_factor: 1
    optimizer:
      class_path: torch.optim.Adam
      init_args: {lr: 0.01}
data:
  class_path: surgphase.data.JigsawsDataModule
  init_args:
    fps: 10
    features: {folder: features}
trainer:
  default_root_dir: runs/paper/sdnet
  max_epochs: 30
