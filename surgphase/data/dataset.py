"""The frames and targets of a list of recordings, by (video, sample)."""

import threading
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from surgphase.data.prefetch import Block, FrameRead
from surgphase.data.samplers import Picks
from surgphase.recordings import Recording
from surgphase.video import Frames
from surgphase.video.video import group_rows

Targets = dict[str, Tensor]


class VideoDataset:
    """Recordings, with their per-sample values laid end to end.

    Args:
        recordings: The videos.
        fps: Samples per second.
        open_frames: Opens a recording's footage.
        targets: Gives a recording's targets, each with a row per sample.
        scored: Marks the samples that enter the loss, given the targets.
    """

    def __init__(
        self,
        recordings: Sequence[Recording],
        fps: float,
        open_frames: Callable[[Recording], Frames],
        targets: Callable[[Recording], Targets],
        scored: Callable[[Targets], Tensor],
    ) -> None:
        self.recordings = recordings
        times = [torch.from_numpy(recording.times(fps)) for recording in recordings]
        each = [targets(recording) for recording in recordings]
        for recording, samples, values in zip(recordings, times, each, strict=True):
            if wrong := [key for key, value in values.items() if len(value) != len(samples)]:
                raise ValueError(f'{recording.name}: target "{wrong[0]}" must have {len(samples)} rows.')
        self.times = torch.cat(times).float()
        self.targets = {key: torch.cat([values[key] for values in each]) for key in each[0]}
        self.scored = scored(self.targets) if self.targets else torch.zeros(len(self.times), dtype=torch.bool)
        self.lengths = [len(samples) for samples in times]
        self._starts = np.cumsum([0, *self.lengths])
        self._open_frames = open_frames
        self._open: dict[int, Frames] = {}
        self._lock = threading.Lock()

    def rows(self, picks: Picks) -> np.ndarray:
        """Where the picked samples are in `times`, `targets` and `scored`."""
        return self._starts[picks[:, 0]] + picks[:, 1]

    def get_block(self, picks: Picks) -> Block:
        """Return the reads that give the picked frames. This opens their videos, and decodes nothing."""
        videos, samples = picks.T
        return [FrameRead(self._get_frames(video), samples[rows], rows) for video, rows in group_rows(videos)]

    def close(self) -> None:
        with self._lock:
            while self._open:
                self._open.popitem()[1].close()

    def _get_frames(self, video: int) -> Frames:
        with self._lock:
            if video not in self._open:
                self._open[video] = self._open_frames(self.recordings[video])
            return self._open[video]
