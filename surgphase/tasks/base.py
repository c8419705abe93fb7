"""The two ways to train: on shuffled frames, or on whole videos."""

from dataclasses import replace
from typing import Any, Literal

from surgphase.data import ChunkSampler, FrameSampler
from surgphase.data.samplers import InTurn
from surgphase.errors import InputError
from surgphase.models import ModelCard
from surgphase.models.network import TimeInputs
from surgphase.training import Task


class FrameTask(Task):
    """A task on single frames, shuffled across videos.

    Args:
        batch_size: Frames in an update, on each rank.
    """

    def __init__(self, batch_size: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sampler = FrameSampler(batch_size)

    def on_train_start(self) -> None:
        super().on_train_start()
        self.network.backbone.batch_statistics = True


class SequenceTask(Task):
    """A task on whole videos, with the state carried from chunk to chunk.

    Args:
        temporal: The temporal model: lstm, gru, tcn, the offline bilstm or sdnet, or a registered name.
        temporal_args: Passed to it, such as hidden, layers and dropout.
        time_inputs: "temporal" gives the temporal model the elapsed minutes and the progress estimated
            from the frame. "heads" gives only the heads the elapsed minutes, as RSDNet does.
        gradient: "truncated" stops the gradient at chunk borders, as the paper does. "exact" lets it flow
            through all of an update's chunks, in the same memory. "auto" is exact if the model or the loss
            needs whole videos or features are computed once, and otherwise truncated.
        chunk_length: Samples in a chunk. Null is the whole video.
        chunks_per_update: Update the weights after this many chunks. Null is once per video.
        videos_per_update: Videos in an update, on each rank. Each has its own state and the same weight in
            the loss, and short chunks of different videos share backbone calls.
        gradient_share: The share of frames through which the backbone learns. The gradient stays unbiased,
            and the temporal model sees every frame.
        shuffled_share: Begin each epoch with this share of the frames, shuffled across videos, each as if it
            began a video. Their many small updates teach far sooner than one update per video. Not where
            features are computed once.
        shuffled_batch: Frames in each of those updates, on each rank.
        frames_held: The most frames whose activations are in memory at once. It changes speed and
            memory, not the gradient. By default it follows the free memory.
    """

    def __init__(
        self,
        temporal: str = "lstm",
        temporal_args: dict[str, Any] | None = None,
        time_inputs: TimeInputs = "none",
        gradient: Literal["auto", "truncated", "exact"] = "auto",
        chunk_length: int | None = 500,
        chunks_per_update: int | None = None,
        gradient_share: float = 1.0,
        shuffled_share: float = 0.0,
        shuffled_batch: int = 32,
        frames_held: int | None = None,
        videos_per_update: int = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if frames_held is not None and frames_held < 1:
            raise InputError(f"frames_held is {frames_held}. Set it to 1 or more, or to null.")
        if not 0 < gradient_share <= 1:
            raise InputError(f"gradient_share is {gradient_share}. Give a share above 0 and up to 1.")
        if not 0 <= shuffled_share <= 1:
            raise InputError(f"shuffled_share is {shuffled_share}. Give a share from 0 to 1.")
        if shuffled_batch < 1:
            raise InputError(f"shuffled_batch is {shuffled_batch}. Set it to 1 or more.")
        if videos_per_update is None or videos_per_update < 1:
            raise InputError(f"model.videos_per_update must be at least 1, got {videos_per_update}.")
        if gradient not in ("auto", "truncated", "exact"):
            raise InputError(f'unknown gradient "{gradient}". Choose from: auto, truncated, exact.')
        self.architecture = replace(
            self.architecture, temporal=temporal, temporal_args=temporal_args or {}, time_inputs=time_inputs
        )
        self.sampler = self._chunks = ChunkSampler(chunk_length, chunks_per_update, videos_per_update)
        self._frames = FrameSampler(shuffled_batch, shuffled_share)
        self.gradient, self.gradient_share, self.frames_held = gradient, gradient_share, frames_held

    def _build(self, card: ModelCard) -> None:
        super()._build(card)
        whole_videos = not self.network.temporal.causal or type(self).video_loss is not Task.video_loss
        unless_told = whole_videos or self.fixed_features
        exact = self.gradient == "exact" or (self.gradient == "auto" and unless_told)
        self.sampler = chunks = self._chunks.joined() if exact else self._chunks
        if whole_videos and chunks.chunk_length is not None:
            raise InputError(
                "this model or loss needs each video whole. Set gradient to exact, and leave "
                "chunks_per_update null."
            )
        if self._frames.share and not self.fixed_features:
            self.sampler = InTurn(self._frames, chunks)
