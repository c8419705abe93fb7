"""Writing pictures as a video."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import numpy as np

from surgphase.errors import InputError
from surgphase.files import atomic
from surgphase.video.limits import check_rate
from surgphase.video.source import PathLike

_OPTIONS = {"preset": "ultrafast", "crf": "18", "g": "25"}


def write_video(path: PathLike, frames: Iterable[np.ndarray], fps: float) -> None:
    """Write uint8 RGB pictures [H, W, 3], with even sides, as an H.264 MP4 that every decoder reads."""
    import av

    check_rate("fps", fps)
    frames = iter(frames)
    first = next(frames, None)
    if first is None or first.shape[0] % 2 or first.shape[1] % 2:
        raise InputError(f"{path}: H.264 needs at least one picture, with an even height and width.")
    with atomic(Path(path)) as scratch, av.open(f"file:{scratch}", "w", format="mp4") as container:
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), _OPTIONS)
        stream.codec_context.height, stream.codec_context.width = first.shape[:2]
        stream.codec_context.pix_fmt = "yuv420p"
        reformatter = av.video.reformatter.VideoReformatter()
        for picture in chain([first], frames):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            container.mux(stream.encode(reformatter.reformat(frame, format="yuv420p", threads=1)))
        container.mux(stream.encode())
