# From three or more labelled operations to one model.ckpt, on a CPU. The scores are cross-validated;
# add --leave_one_out to test on each video in turn.
title: A handful of operations
folds: 3
final_model: true
data:
  fps: 0.25
  split: {val_fraction: 0}  # No operation can be spared, so the last epoch is kept.
  augmentation: {crop: 0.35, rotation: 20, colour: 0.3}
stages:
  phases:
    model:
      class_path: FramePhase
      init_args:
        backbone: timm/convnext_atto.d2_in1k
        image_size: 160
        frozen_stages: 3
        phase_order: true  # With so few operations, counting their order beats an LSTM.
        batch_size: 32
        label_smoothing: 0.1
        clip_norm: 1.0
        optimizer:
          class_path: torch.optim.AdamW
          init_args: {lr: 0.0002, weight_decay: 0.05}
        scheduler:
          class_path: surgphase.training.CosineDecay
    trainer: {max_epochs: 3}
