"""Comparing a GPU decoder with the CPU decoder before it is used for a file."""

from contextlib import closing

import numpy as np

from surgphase.errors import InputError
from surgphase.video.decoders.registry import GpuDecoderError, ReaderOptions, get_decoder
from surgphase.video.index import FileIndex
from surgphase.video.pictures import to_numpy

# From a keyframe: near enough to decode quickly, with P-frames, B-frames and gaps that a reader skips.
_FRAME_OFFSETS = np.array([0, 1, 2, 5, 9])
# In 8-bit levels. Colour conversion on the GPU rounds and interpolates chroma differently from FFmpeg's.
_MAX_MEAN_DIFFERENCE = 3.0


def find_frame_mismatch(index: FileIndex, decoder: str, options: ReaderOptions) -> str | None:
    """Decode the start of the first, middle and last GOP with `decoder` and with PyAV.

    Frames in host memory must be identical, because the two decoders then share the segments of a read.

    Returns:
        A description of the first difference or failure, or None.
    """
    keyframes = index.keys[[0, len(index.keys) // 2, -1], 0]
    try:
        with (
            closing(get_decoder(decoder).open_reader(index, options)) as gpu_reader,
            closing(get_decoder("pyav").open_reader(index, ReaderOptions())) as cpu_reader,
        ):
            for keyframe in np.unique(keyframes):
                frames = np.unique(np.minimum(keyframe + _FRAME_OFFSETS, len(index.times) - 1))
                expected = np.concatenate(list(cpu_reader.read(frames)))
                actual = np.concatenate([to_numpy(batch) for batch in gpu_reader.read(frames)])
                if not _are_same_frames(actual, expected, exact=not options.output_on_device):
                    return f"its frames at {index.times[keyframe]:.1f} s differ from the CPU decoder's"
    except GpuDecoderError as error:
        return f"decoding failed ({error})"
    except (InputError, ValueError):
        return "the frames to compare are damaged, or differ in size"
    return None


def _are_same_frames(actual: np.ndarray, expected: np.ndarray, exact: bool) -> bool:
    if exact or actual.shape != expected.shape:
        return np.array_equal(actual, expected)
    actual, expected = (frames[:, ::3, ::3].astype(np.int16) for frames in (actual, expected))
    differences = np.array([np.abs(frame - expected).mean(axis=(1, 2, 3)) for frame in actual])
    diagonal_differences = differences.diagonal()
    # Consecutive frames can be within the tolerance of each other, so no other frame may be clearly closer.
    is_closest = diagonal_differences <= differences.min(axis=1) + 0.25
    return bool((is_closest & (diagonal_differences <= _MAX_MEAN_DIFFERENCE)).all())
