# Table 1, EndoLSTM's LSTM training. Run frame_phase.yaml first.
# The paper's CaffeNet has no ImageNet weights for PyTorch, so this uses torchvision's AlexNet.
model:
  class_path: surgphase.tasks.EndoLSTM
  init_args:
    backbone: alexnet
    transfer: {backbone: runs/paper/frame_phase}
    new_layer_factor: 1  # No loaded layer learns here, so the table's rate is the LSTM's own.
    optimizer:
      class_path: torch.optim.SGD
      init_args: {lr: 0.001, momentum: 0.9, weight_decay: 0.0005}
    scheduler:
      class_path: surgphase.training.StepDecay
      init_args: {every: 0.33333, gamma: 0.1}  # 10,000 of 30,000 updates
data:
  fps: 1
trainer:
  default_root_dir: runs/paper/endolstm
  max_steps: 30000
