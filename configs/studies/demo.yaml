# What `surgphase demo` runs: the paper's chain with a very small network, and a frame-only model to compare.
title: Demo
model:
  backbone: small_cnn
  weights: null
  new_layer_factor: 1
  clip_norm: 1.0
  optimizer: {class_path: torch.optim.AdamW, init_args: {lr: 0.004}}
  scheduler: {class_path: surgphase.training.CosineDecay}
data:
  split: {val_fraction: 0.15, test_fraction: 0.25}
stages:
  progress:
    model: {class_path: Progress, init_args: {batch_size: 32}}
    trainer: {max_epochs: 5}
  rsd:
    model:
      class_path: RemainingDuration
      init_args: {temporal_args: {hidden: 64}, chunk_length: 64, rsd_unit: 0.5}
    trainer: {max_epochs: 6}
    transfer: {backbone: progress, frame_progress: progress}
  frames:
    model: {class_path: FramePhase, init_args: {batch_size: 32}}
    trainer: {max_epochs: 6}
    transfer: {backbone: rsd}
  endon2n:
    model:
      class_path: EndoN2N
      init_args:
        temporal_args: {hidden: 64}
        chunk_length: 64
        time_inputs: temporal
        remaining_time: true
        rsd_unit: 0.5
    trainer: {max_epochs: 15}
    transfer: {backbone: frames, temporal: rsd, frame_progress: rsd, rsd: rsd, progress: rsd}
arms:
  frame_only: {stage: frames}
  chain: {stage: endon2n}
