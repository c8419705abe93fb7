# Section 7.1, Fig. 10: the paper's RSD model against RSDNet, which feeds the plain EndoN2N.
title: RSD pre-training against RSDNet
budgets: [0.25, 0.5, 1]
repeats: [4, 4, 1]
steps_for_videos: 80
data:
  split: {folds: 4, fold: 0, val_fraction: 0.111}  # The first fold only, as in the paper.
stages:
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
  rsdnet:
    config: ../paper/rsdnet.yaml
    transfer: {backbone: progress}
  frames_after_rsdnet:
    config: ../paper/frame_phase.yaml
    transfer: {backbone: rsdnet}
  endon2n_after_rsdnet:
    config: ../paper/endon2n.yaml
    transfer: {backbone: frames_after_rsdnet, temporal: rsdnet}
arms:
  RSDNet: {stage: endon2n_after_rsdnet}
  RSD: {stage: endon2n_after_rsd}
