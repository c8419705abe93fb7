# Gestures from the videos of one JIGSAWS task, leaving out each user in turn. Every fold trains its own
# feature extractor, and the last epoch is kept. DINOv2 is more accurate than the stages' own ConvNeXt.
title: JIGSAWS gestures, leaving one user out
score_fps: [2, 10]
model:
  backbone: timm/vit_small_patch14_dinov2.lvd142m
  image_size: 140
stages:
  features:
    config: ../jigsaws/features.yaml
    model:
      frozen_stages: 8
      batch_size: 24
      new_layer_factor: 20
      clip_norm: 1.0
      optimizer: {class_path: torch.optim.AdamW, init_args: {lr: 0.0001, weight_decay: 0.05}}
    data: {fps: 3}
  sdnet:
    config: ../jigsaws/sdnet.yaml
    model:
      temporal_args: {average_offsets: true, noise: {channels: 0.5, spans: 0.2, tempo: 0.3}}
    transfer: {backbone: features}
arms:
  SD-Net: {stage: sdnet}
