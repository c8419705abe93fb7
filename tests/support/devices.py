"""Skip conditions for tests that need a GPU."""

import pytest
import torch

from surgphase.video.decoders import get_decoder

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def skip_unless_available(decoder, device):
    if device != "cpu" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    if reason := get_decoder(decoder).get_unavailability(device):
        pytest.skip(reason)
