"""Plain PyTorch modules, and the checkpoint format that stores them."""

from surgphase.models import sdnet, tcn  # noqa: F401  (they register themselves)
from surgphase.models.annotation import Annotation
from surgphase.models.backbone import Backbone
from surgphase.models.checkpoint import ModelCard, find_checkpoint, load_checkpoint
from surgphase.models.network import Architecture, Network, Outputs
from surgphase.models.temporal import State, TemporalModel, create_temporal_model, register_temporal_model
from surgphase.models.zoo import create_backbone, list_backbones, register_backbone

__all__ = [
    "Annotation",
    "Architecture",
    "Backbone",
    "ModelCard",
    "Network",
    "Outputs",
    "State",
    "TemporalModel",
    "create_backbone",
    "create_temporal_model",
    "find_checkpoint",
    "list_backbones",
    "load_checkpoint",
    "register_backbone",
    "register_temporal_model",
]
