# The SD-Net paper's Table 2, leaving out each user in turn. A fold's seven arms share its features.
title: SD-Net ablation
score_fps: [2, 10]
stages:
  features:
    config: ../jigsaws/features.yaml
  sdnet: &sdnet
    config: ../jigsaws/sdnet.yaml
    transfer: {backbone: features}
  pooling:
    <<: *sdnet
    model: {skill_weight: 0}
  symmetric:
    <<: *sdnet
    model:
      skill_weight: 0
      temporal_args: &unpooled {pool: 1, noise: {channels: 0.5, spans: 0.2, tempo: 0.3}}
  attention:
    <<: *sdnet
    model: {skill_weight: 0, temporal_args: {<<: *unpooled, encoder: false, decoder: false}}
  dilation:
    <<: *sdnet
    model: {skill_weight: 0, temporal_args: {<<: *unpooled, attention: false, decoder: false}}
  encoder:
    <<: *sdnet
    model: {skill_weight: 0, temporal_args: {<<: *unpooled, decoder: false}}
  decoder:
    <<: *sdnet
    model: {skill_weight: 0, temporal_args: {<<: *unpooled, encoder: false}}
arms:
  C0: {stage: attention}
  C1: {stage: dilation}
  C2: {stage: encoder}
  C3: {stage: decoder}
  C4: {stage: symmetric}
  C5: {stage: pooling}
  C6: {stage: sdnet}
note: >-
  C0 is attention only; C1 dilation only; C2 encoder and attention; C3 attention and decoder;
  C4 symmetric; C5 with pooling; C6 with the skill task.
