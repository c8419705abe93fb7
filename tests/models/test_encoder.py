import torch

from surgphase.models import Architecture, Network
from surgphase.models.encoder import FrameEncoder


@torch.inference_mode()
def test_encode_in_micro_batches_equals_one_backbone_call():
    network = Network(Architecture("small_cnn", "none", heads={}, image_size=16)).eval()
    frames = torch.randint(256, (7, 16, 16, 3), dtype=torch.uint8)
    expected, batch_sizes = network.backbone(frames.permute(0, 3, 1, 2)), []
    network.backbone.register_forward_pre_hook(lambda _, inputs: batch_sizes.append(len(inputs[0])))
    actual = FrameEncoder(network, max_batch_size=3).encode_in_micro_batches(frames)
    torch.testing.assert_close(actual, expected)
    assert batch_sizes == [3, 3, 1]
