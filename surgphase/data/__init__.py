"""Recordings as training data: order, prefetching, augmentation and the DataModule."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from surgphase.data.augmentation import Augmentation
    from surgphase.data.batch import Batch, Chunk, ChunkGroup
    from surgphase.data.datamodule import Feed, PhaseDataModule
    from surgphase.data.jigsaws import JigsawsDataModule
    from surgphase.data.samplers import ChunkSampler, FrameSampler, PairSampler, Sampler
    from surgphase.recordings.arrays import FeatureOptions

__all__ = [
    "Augmentation",
    "Batch",
    "Chunk",
    "ChunkGroup",
    "ChunkSampler",
    "FeatureOptions",
    "Feed",
    "FrameSampler",
    "JigsawsDataModule",
    "PairSampler",
    "PhaseDataModule",
    "Sampler",
]

# Names load on first use, so that inference can use the prefetcher without importing Lightning.
__getattr__, __dir__, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "augmentation": ["Augmentation"],
        "batch": ["Batch", "Chunk", "ChunkGroup"],
        "datamodule": ["Feed", "PhaseDataModule"],
        "jigsaws": ["FeatureOptions", "JigsawsDataModule"],
        "samplers": ["ChunkSampler", "FrameSampler", "PairSampler", "Sampler"],
    },
)
