# lightning.pytorch==2.6.6
seed_everything: 0
trainer:
  accelerator: cpu
  strategy: auto
  devices: auto
  num_nodes: 1
  precision: null
  logger: null
  callbacks: null
  fast_dev_run: false
  max_epochs: 2
  min_epochs: null
  max_steps: -1
  min_steps: null
  max_time: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: null
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: 1
  enable_checkpointing: null
  enable_progress_bar: false
  enable_model_summary: false
  accumulate_grad_batches: 1
  gradient_clip_val: null
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: true
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: runs
  enable_autolog_hparams: true
  model_registry: null
model:
  class_path: surgphase.tasks.EndoN2N
  init_args:
    remaining_time: true
    rsd_unit: 5.0
    class_weights: null
    label_smoothing: 0.0
    phase_order: true
    evidence_seconds: 1.0
    temporal: lstm
    temporal_args:
      hidden: 4
    time_inputs: temporal
    gradient: auto
    chunk_length: 500
    chunks_per_update: null
    gradient_share: 1.0
    frames_held: null
    monitor: null
    mixed_precision: false
    optimizer:
      class_path: torch.optim.Adam
      init_args:
        lr: 0.01
        betas:
        - 0.9
        - 0.999
        eps: 1.0e-08
        weight_decay: 0.0
        amsgrad: false
        foreach: null
        maximize: false
        capturable: false
        differentiable: false
        fused: null
        decoupled_weight_decay: false
    scheduler:
      class_path: torch.optim.lr_scheduler.ExponentialLR
      init_args:
        gamma: 0.8
        last_epoch: -1
    scheduler_interval: epoch
    new_layer_factor: 10.0
    clip_norm: null
    backbone: test_stored
    weights: null
    backbone_args: null
    image_size: null
    eval_crop: 1.0
    frozen_stages: 0
    transfer: null
data:
  class_path: surgphase.data.PhaseDataModule
  init_args:
    root: videos
    fps: 1.0
    split:
      name: null
      train: null
      val:
      - case2
      test:
      - case3
      val_fraction: 0.15
      test_fraction: 0.2
      folds: null
      fold: 0
      by_group: false
      seed: 0
    phases: null
    manifest: null
    source_fps: null
    label_options:
      columns:
        start: null
        end: null
        frame: null
        label: null
        video: null
      encoding: utf-8
      unit: auto
      fps: null
      first_frame: null
      rows: auto
      track: null
      annotator: null
      rename: {}
      ignore: []
      gaps: unscored
      overlaps: auto
    train_share: 1.0
    augmentation:
      crop: 0.0
      rotation: 0.0
      flip: 0.0
      colour: 0.0
    crop_margin: true
    cache: false
    cache_dir: null
    decoder: auto
    seed: null
wandb:
  project: null
  entity: null
  group: null
  name: null
  config: {}
