"""Untrained recognizers whose answers follow the picture and the past, and pipes to feed them through."""

import os
import threading
from contextlib import contextmanager, suppress

import numpy as np
import torch

from surgphase import Recognizer
from surgphase.models import Architecture, ModelCard, Network
from surgphase.models.phase_order import count_changes

SMALL = {"lstm": {"hidden": 8}, "gru": {"hidden": 8, "layers": 2}, "tcn": {"channels": 8, "layers": 2}}


def recognizer(temporal="lstm", *, fps=1.0, heads=None, seed=0, precision="fp32", **architecture):
    torch.manual_seed(seed)
    architecture = {"temporal_args": SMALL.get(temporal, {}), "image_size": 32, **architecture}
    architecture = Architecture("small_cnn", temporal, heads or {"phase": 3, "rsd": 1}, **architecture)
    network = Network(architecture)
    with torch.no_grad():
        for name, head in network.heads.items():
            head.weight *= 5
            head.bias += 3 * (name == "rsd")
    if network.phase_order:
        network.phase_order.count(count_changes([torch.tensor([0, 1, 0, 2, 1, 2])], 3), torch.ones(3), 0.5)
    return Recognizer(ModelCard(architecture, ["a", "b", "c"], fps), network, precision)


def colour_recognizer(fps=1.0):
    """Says "a" for red pictures, "b" for green and "c" for blue."""
    model = recognizer("none", fps=fps, heads={"phase": 3})
    model.network.backbone.body = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten())
    model.network.heads["phase"] = torch.nn.Identity()
    return model


def save(model, path):
    checkpoint = {"state_dict": model.network.state_dict(prefix="network.")}
    model.card.store(checkpoint)
    torch.save(checkpoint, path)
    return path


def pictures(count, seed=0):
    """Blocks of colour inside a black margin."""
    blocks = np.random.default_rng(seed).integers(40, 256, (count, 2, 2, 3), np.uint8)
    return np.pad(blocks.repeat(22, 1).repeat(26, 2), ((0, 0), (2, 2), (14, 14), (0, 0)))


@contextmanager
def piped(content, stay_open=False):
    """The path of a pipe that gives these bytes, and then closes or falls silent."""
    reading, writing = os.pipe()
    done = threading.Event()

    def write():
        with suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
            pipe.write(content)
            pipe.flush()
            done.wait(None if stay_open else 0)

    threading.Thread(target=write, daemon=True).start()
    try:
        yield f"/dev/fd/{reading}"
    finally:
        done.set()
        os.close(reading)
