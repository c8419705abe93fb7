"""Small data folders, each video with pictures of its own."""

import zlib

import numpy as np
from PIL import Image

from surgphase.video import write_video


def _pictures(path, count):
    random = np.random.default_rng(zlib.crc32(str(path).encode()))
    picture = random.integers(60, 256, (16, 16, 3), dtype=np.uint8)
    return (np.roll(picture, shift, axis=0) for shift in range(count))


def video(path, seconds=4, fps=5):
    """Write a video. It is an MP4 whatever its ending, which decoders do not mind."""
    write_video(path, _pictures(path, round(seconds * fps)), fps)
    return path


def frame_folder(path, numbers):
    path.mkdir(parents=True)
    for number, picture in zip(numbers, _pictures(path, len(numbers)), strict=True):
        Image.fromarray(picture).save(path / f"{number}.jpg")
    return path


def text(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")
    return path


def segments(path, *rows):
    """Write `start,end,label` rows; by default, two phases over 4 s."""
    rows = rows or ((0, 2, "Clipping"), (2, 4, "Dissection"))
    return text(path, "start,end,label\n" + "".join(f"{start},{end},{label}\n" for start, end, label in rows))


def per_frame(path, labels, first=0):
    rows = (f"{frame}\t{label}\n" for frame, label in enumerate(labels, first))
    return text(path, "Frame\tPhase\n" + "".join(rows))


def labelled_videos(root, *names):
    for name in names:
        video(root / f"{name}.mp4")
        segments(root / f"{name}.csv")
    return root


def timed(recording):
    """A recording's labels as (start, end, label), to the millisecond."""
    return [(round(s.start, 3), round(s.end, 3), s.label) for s in recording.labels]
