# Section 7.2, Fig. 11: a quarter of the training videos are labelled, and more and more of the rest pre-train.
title: The amount of pre-training video
budgets: [0.25]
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
  one_quarter: {stage: endon2n_after_rsd, pretraining: 0.25}
  two_quarters: {stage: endon2n_after_rsd, pretraining: 0.5}
  three_quarters: {stage: endon2n_after_rsd, pretraining: 0.75}
