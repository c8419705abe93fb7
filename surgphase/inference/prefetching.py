"""Decoding whole videos ahead of the network."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Self

import numpy as np
from torch import Tensor

from surgphase.data.prefetch import Block, BlockQueue, FrameRead, Prefetcher
from surgphase.video import Frames

# Each block boundary inside a GOP makes a worker decode the start of that GOP again.
_BLOCK_LENGTH = 256


class PrefetchedVideo:
    """A video that is indexed and decoded in the background, from its construction on.

    Iterating over it once yields its samples in order, as uint8 [N, size, size, 3]. That also raises any
    error from opening or decoding it.

    Args:
        open_frames: Opens the video.
        prefetcher: Decodes it.
        previous: A video whose blocks are all submitted first, so that this one does not delay it.
    """

    def __init__(
        self, open_frames: Callable[[], Frames], prefetcher: Prefetcher, previous: Self | None = None
    ) -> None:
        self._frames: Frames | None = None
        self._may_decode = previous._queue.is_planned if previous else None
        self._queue: BlockQueue = prefetcher.start(self._iter_blocks(open_frames))

    def __iter__(self) -> Iterator[Tensor]:
        return self._queue

    @property
    def duration(self) -> float:
        """The video's length in seconds, which is known after its first block."""
        assert self._frames is not None
        return self._frames.duration

    def close(self) -> None:
        """Stop its workers and close its decoders."""
        self._queue.close()
        if self._frames is not None:
            self._frames.close()

    def _iter_blocks(self, open_frames: Callable[[], Frames]) -> Iterator[Block]:
        self._frames = frames = open_frames()
        if self._may_decode:
            self._may_decode.wait()
        for start in range(0, len(frames), _BLOCK_LENGTH):
            indices = np.arange(start, min(start + _BLOCK_LENGTH, len(frames)))
            yield [FrameRead(frames, indices, indices - start)]


def iter_prefetched_videos(
    openers: Iterable[Callable[[], Frames]], prefetcher: Prefetcher
) -> Generator[PrefetchedVideo, None, None]:
    """Yield a video for each opener, with the next one already being read. Closes `prefetcher` at the end."""
    open_videos: deque[PrefetchedVideo] = deque()
    try:
        for open_frames in openers:
            open_videos.append(
                PrefetchedVideo(open_frames, prefetcher, open_videos[0] if open_videos else None)
            )
            if len(open_videos) == 2:
                yield open_videos[0]
                open_videos.popleft().close()
        yield from open_videos
    finally:
        prefetcher.close()
        for video in open_videos:
            video.close()
