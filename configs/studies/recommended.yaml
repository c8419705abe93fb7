# From a partly labelled folder to one model.ckpt, on a GPU. All videos pre-train, except those held out.
# The scores are from held-out videos; model.ckpt is then trained again with those too.
title: Recommended pipeline
final_model: true
stages:
  rsd:
    config: ../gpu.yaml
    model: {class_path: RemainingDuration}  # The other settings carry over.
    trainer: {max_epochs: 10}
  endon2n:
    config: ../gpu.yaml
    model: {time_inputs: temporal, remaining_time: true}
    transfer: {backbone: rsd, temporal: rsd, frame_progress: rsd, rsd: rsd, progress: rsd}
