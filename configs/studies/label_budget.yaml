# Sections 4.2 and 7.3, Figs. 8, 9 and 12: what pre-training is worth in labelled videos.
title: Pre-training and the label budget
budgets: [0.1, 0.2, 0.25, 0.4, 0.5, 0.8, 1]
repeats: [4, 4, 4, 4, 4, 2, 1]
folds: 4
steps_for_videos: 80
data:
  split: {val_fraction: 0.111}  # 80 / 10 / 30 of 120 videos
stages:
  frames:
    config: ../paper/frame_phase.yaml
  endon2n:
    config: ../paper/endon2n.yaml
    transfer: {backbone: frames}
  order:
    config: ../paper/temporal_order.yaml
  frames_after_order:
    config: ../paper/frame_phase.yaml
    transfer: {backbone: order}
  endon2n_after_order:
    config: ../paper/endon2n.yaml
    transfer: {backbone: frames_after_order}
  progress:
    config: ../paper/progress.yaml
  rsd:
    config: ../paper/rsd.yaml
    transfer: {backbone: progress, frame_progress: progress}
  frames_after_rsd:
    config: ../paper/frame_phase.yaml
    transfer: {backbone: rsd}
  endon2n_after_rsd:
    config: ../paper/endon2n.yaml
    model: {time_inputs: temporal}
    transfer: {backbone: frames_after_rsd, temporal: rsd, frame_progress: rsd}
arms:
  none: {stage: endon2n}
  TempCon: {stage: endon2n_after_order}
  RSD: {stage: endon2n_after_rsd}
