# SD-Net on your own features, with a subfolder for each fold. For Lea et al.'s, add
#   --data.features '{folder: SpatialCNN, fps: 10, origin: labels}'
title: JIGSAWS gestures from feature arrays
score_fps: [2, 10]
stages:
  sdnet:
    config: ../paper/sdnet.yaml
    model:
      optimizer: {class_path: torch.optim.Adam, init_args: {lr: 0.0005}}
      scheduler: {class_path: surgphase.training.CosineDecay}
arms:
  SD-Net: {stage: sdnet}
