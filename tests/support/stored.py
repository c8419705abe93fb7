"""The model and settings behind tests/stored/files. Even small_cnn's weights would be too large to keep."""

from pathlib import Path

from torch import nn

from surgphase.models import Backbone, register_backbone

FILES = Path(__file__).parents[1] / "stored" / "files"


@register_backbone("test_stored")
def one_layer(pretrained):
    layers = [nn.Conv2d(3, 4, 3, stride=2), nn.Tanh(), nn.AdaptiveAvgPool2d(1), nn.Flatten()]
    return Backbone(nn.Sequential(*layers), size=16)


MODEL = {
    "class_path": "EndoN2N",
    "init_args": {
        "backbone": "test_stored",
        "weights": None,
        "mixed_precision": False,
        "temporal_args": {"hidden": 4},
        "time_inputs": "temporal",
        "remaining_time": True,
        "phase_order": True,
        "evidence_seconds": 1,
        "optimizer": {"class_path": "Adam", "init_args": {"lr": 0.01}},
        "scheduler": {"class_path": "ExponentialLR", "init_args": {"gamma": 0.8}},
    },
}
# No augmentation and no lossy cache, so that other versions of numpy and libjpeg train alike.
DATA = {
    "split": {"val": ["case2"], "test": ["case3"]},
    "augmentation": {"crop": 0, "rotation": 0, "flip": 0, "colour": 0},
    "cache": False,
}
TRAINER = {"accelerator": "cpu", "enable_progress_bar": False}
FIT = {"model": MODEL, "data": DATA | {"root": "videos"}, "trainer": TRAINER}
STUDY = {"stages": {"phases": {"model": MODEL}}, "data": DATA, "trainer": TRAINER | {"max_epochs": 2}}
