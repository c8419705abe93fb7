# Section 4.1, Tables 2 and 3: end-to-end against two-step training.
title: EndoN2N against EndoLSTM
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
  endolstm:
    config: ../paper/endolstm.yaml
    transfer: {backbone: frames}
arms:
  EndoLSTM: {stage: endolstm}
  EndoN2N: {stage: endon2n}
