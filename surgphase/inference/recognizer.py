"""A trained model, ready to label videos."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor

from surgphase.data.prefetch import Prefetcher, PrefetchOptions
from surgphase.errors import InputError
from surgphase.inference.prefetching import PrefetchedVideo, iter_prefetched_videos
from surgphase.inference.stream import Stream
from surgphase.models import Annotation, ModelCard, Network, load_checkpoint
from surgphase.models.best_path import order_of
from surgphase.models.encoder import FrameEncoder, LiveFrameEncoder
from surgphase.models.precision import disable_tf32, fast_dtype
from surgphase.models.weights import weights_digest
from surgphase.models.zoo import ARRAYS
from surgphase.video import Preprocess, open_frames
from surgphase.video.decoders.selection import check_decoder_name
from surgphase.video.source import SourceLike, as_source
from surgphase.video.storage import key_of

Precision = Literal["auto", "fp32", "bf16"]
Device = str | torch.device


class Recognizer:
    """A network with its phase names, sampling rate and preprocessing. Get one from `Recognizer.load`.

    Args:
        card: What the network's outputs mean.
        network: Any network, also one that only gives features.
        precision: The backbone's. "auto" is bfloat16 where the hardware has it.
        device: Where to move the network. "auto" is the GPU if there is one, and `None` leaves it.

    Attributes:
        dtype: What the backbone computes in, or `None` for float32.
    """

    def __init__(
        self, card: ModelCard, network: Network, precision: Precision = "auto", device: Device | None = None
    ) -> None:
        if card.architecture.backbone == ARRAYS:
            raise InputError(
                "this model was trained on feature arrays, so it cannot read video. Use surgphase predict."
            )
        if device is not None:
            _move(network, device)
        self.card, self.network = card, network.eval()
        self.device = network.backbone.scale.device
        self.preprocess = Preprocess(network.backbone.size, card.crop_margin)
        dtypes = {"auto": fast_dtype(self.device), "fp32": None, "bf16": torch.bfloat16}
        if precision not in dtypes:
            raise InputError(f'unknown precision "{precision}". Choose from: {", ".join(dtypes)}.')
        self.dtype = dtypes[precision]

    @classmethod
    def load(cls, path: str | Path, device: Device = "auto", precision: Precision = "auto") -> Self:
        """Load a checkpoint, or the best model in a run's folder.

        Args:
            path: The checkpoint or folder.
            device: "auto" is the GPU if there is one.
            precision: The backbone's. "auto" is bfloat16 where the hardware has it.
        """
        card, network = load_checkpoint(path)
        if not {"phase", "rsd"} & card.architecture.heads.keys():
            raise InputError(
                f"{path}: this model predicts neither phases nor remaining time. Use it as an earlier stage."
            )
        return cls(card, network, precision, device)

    @property
    def fps(self) -> float:
        """Samples per second of video, as in training."""
        return self.card.fps

    @property
    def phases(self) -> tuple[str, ...]:
        """The phase names, in the order of the probabilities."""
        return tuple(self.card.phases)

    def annotate(
        self,
        video: SourceLike,
        *,
        source_fps: float | None = None,
        decoder: str = "auto",
        allow_truncated: bool = False,
        offline: bool = False,
        num_workers: int | None = None,
    ) -> Annotation:
        """Label a whole video. It is decoded afresh and nothing is cached.

        Args:
            video: A file, a folder of numbered frames, or a list of files that make one operation.
            source_fps: The rate that the numbers of a frame folder count in.
            decoder: "auto", "pyav", "decord" or "nvdec".
            allow_truncated: Label what is there of a file that ends before its declared duration.
            offline: Take the segments from the best path through the whole video, under the phase changes
                counted in the training labels.
            num_workers: The threads that decode. By default one per core, and one per GPU reader.
        """
        with self.prefetch_videos(
            [video],
            source_fps=source_fps,
            decoder=decoder,
            allow_truncated=allow_truncated,
            num_workers=num_workers,
        ) as videos:
            return self.annotate_prefetched(next(videos), offline)

    def features(
        self,
        video: SourceLike,
        *,
        source_fps: float | None = None,
        decoder: str = "auto",
        allow_truncated: bool = False,
        num_workers: int | None = None,
    ) -> np.ndarray:
        """The backbone's features of a whole video, as float32 [samples, width]. See `annotate`."""
        with self.prefetch_videos(
            [video],
            source_fps=source_fps,
            decoder=decoder,
            allow_truncated=allow_truncated,
            num_workers=num_workers,
        ) as videos:
            return self.encode_prefetched(next(videos))

    def stream(self, state: str | Path | None = None) -> Stream:
        """Follow one operation, frame by frame. It carries on from `state`, which `Stream.save` wrote."""
        return Stream(self, state)

    def prefetch_videos(
        self,
        videos: Iterable[SourceLike],
        *,
        source_fps: float | None = None,
        decoder: str = "auto",
        allow_truncated: bool = False,
        num_workers: int | None = None,
    ) -> AbstractContextManager[Iterator[PrefetchedVideo]]:
        """Return a context that iterates over videos, decoding the next while the caller processes one.

        Pass each to `annotate_prefetched` or `encode_prefetched`. The arguments are those of `annotate`.
        """
        check_decoder_name(decoder)
        settings: dict[str, Any] = {
            "cache": None,
            "decoder": decoder,
            "device": self.device,
            "allow_truncated": allow_truncated,
        }
        openers = (
            partial(open_frames, as_source(video, source_fps), self.fps, self.preprocess, **settings)
            for video in videos
        )
        return closing(iter_prefetched_videos(openers, Prefetcher(self.device, PrefetchOptions(num_workers))))

    @torch.inference_mode()
    def annotate_prefetched(self, video: PrefetchedVideo, offline: bool = False) -> Annotation:
        """`annotate`, for a video from `prefetch_videos`."""
        order = order_of(self.card, self.network) if offline else None
        with disable_tf32(self.device):
            outputs = self.network.over_video(self._iter_features_and_times(video))
        return Annotation(
            outputs, self.card, video.duration, causal=self.network.temporal.causal, order=order
        )

    @torch.inference_mode()
    def encode_prefetched(self, video: PrefetchedVideo) -> np.ndarray:
        """`features`, for a video from `prefetch_videos`."""
        with disable_tf32(self.device):
            blocks = [features.float().cpu() for features, _ in self._iter_features_and_times(video)]
        return torch.cat(blocks).numpy()

    @cached_property
    def live_encoder(self) -> LiveFrameEncoder:
        """The encoder that this recognizer's streams share. The first of them creates it."""
        return LiveFrameEncoder(self.network, self.dtype)

    @cached_property
    def digest(self) -> str:
        """Identifies the model, whatever its file is called and wherever it runs."""
        card, size = self.card, self.network.backbone.size
        return key_of(card.phases, card.fps, card.crop_margin, size, weights_digest(self.network))

    def __getstate__(self) -> dict[str, Any]:
        # A lock and a CUDA graph cannot be copied, so a copy creates its own live encoder.
        return {name: value for name, value in vars(self).items() if name != "live_encoder"}

    def _iter_features_and_times(self, video: PrefetchedVideo) -> Iterator[tuple[Tensor, Tensor]]:
        encoder = FrameEncoder(self.network, self.dtype)
        start = 0
        for frames in video:
            times = torch.from_numpy(np.arange(start, start + len(frames)) / self.fps).float()
            yield encoder.encode_in_micro_batches(frames), times.to(self.device, non_blocking=True)
            start += len(frames)


def _move(network: Network, device: Device) -> None:
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        network.to(device)
    except (AssertionError, RuntimeError) as error:
        raise InputError(f'cannot use device "{device}" ({error}). Choose another, such as cpu.') from error
