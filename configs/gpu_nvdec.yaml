# gpu.yaml with no frame cache. NVDEC decodes beside the CPU with the nvdec extra, or alone with a decord that
# is built with it. The log names the decoders that run.
model:
  class_path: surgphase.tasks.EndoN2N
  init_args:
    backbone: timm/convnext_tiny.fb_in1k
    backbone_args: {drop_path_rate: 0.1}
    frozen_stages: 3
    temporal_args: {dropout: 0.3}
    gradient: exact
    gradient_share: 0.25
    clip_norm: 1.0
    optimizer:
      class_path: torch.optim.AdamW
      init_args: {lr: 0.0001, weight_decay: 0.05}
    scheduler:
      class_path: surgphase.training.CosineDecay
data:
  fps: 1
  cache: false
trainer:
  default_root_dir: runs/gpu_nvdec
  max_epochs: 50
