model:
  class_path: EndoN2N
  init_args:
    backbone: test_stored
    weights: null
    mixed_precision: false
    temporal_args:
      hidden: 4
    time_inputs: temporal
    remaining_time: true
    phase_order: true
    evidence_seconds: 1
    optimizer:
      class_path: Adam
      init_args:
        lr: 0.01
    scheduler:
      class_path: ExponentialLR
      init_args:
        gamma: 0.8
data:
  split:
    val:
    - case2
    test:
    - case3
  augmentation:
    crop: 0
    rotation: 0
    flip: 0
    colour: 0
  cache: false
  root: videos
trainer:
  accelerator: cpu
  enable_progress_bar: false
