"""Generated operations, as real MP4 files with labels. They are cartoons, for trying the method out.

Each phase has its instrument, which is not always in view. Two pairs of phases share one, as in a real
cholecystectomy, so only memory tells them apart. Tissue, lighting and camera path differ by patient.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from surgphase.labels import CHOLEC80_PHASES, Labels, Segment, write_labels
from surgphase.video import write_video

WIDTH, HEIGHT, FPS = 128, 96, 2

# The colour of an instrument's tip, and its corners.
_GRASPER, _HOOK = ((215, 215, 225), 3), ((250, 225, 90), 4)
_CLIPPER, _BAG, _SUCTION = ((70, 130, 245), 5), ((120, 225, 170), 12), ((35, 35, 45), 6)
_INSTRUMENTS = dict(
    zip(CHOLEC80_PHASES, (_GRASPER, _HOOK, _CLIPPER, _HOOK, _BAG, _SUCTION, _GRASPER), strict=True)
)
_TYPICAL_SECONDS = (12, 22, 9, 22, 9, 10, 12)


def random_timeline(rng: np.random.Generator) -> Labels:
    """Cholec80's phases in their usual order, for about a minute and a half, at a pace that varies."""
    pace = rng.lognormal(0, 0.25)
    seconds = np.maximum(np.round(pace * rng.lognormal(np.log(_TYPICAL_SECONDS), 0.4)), 4)
    ends = seconds.cumsum()
    return Labels(map(Segment, (ends - seconds).tolist(), ends.tolist(), CHOLEC80_PHASES))


def write_surgery(
    folder: Path, name: str, timeline: Labels, rng: np.random.Generator, instrument_share: float = 0.95
) -> None:
    """Write `<name>.mp4` and `<name>.csv`. The instrument shows in `instrument_share` of the frames."""
    phases = timeline.sample(np.arange(round(timeline.end * FPS)) / FPS, CHOLEC80_PHASES)
    frames = _frames([CHOLEC80_PHASES[phase] for phase in phases], rng, instrument_share)
    write_video(folder / f"{name}.mp4", frames, FPS)
    write_labels(timeline, folder / f"{name}.csv")


def _frames(phases: Sequence[str], rng: np.random.Generator, instrument_share: float) -> Iterator[np.ndarray]:
    tissue, light = _tissue(rng), rng.uniform(0.8, 1.1)
    rows, columns = np.ogrid[:HEIGHT, :WIDTH]
    radius = np.hypot(rows - HEIGHT / 2, columns - WIDTH / 2) / (0.44 * WIDTH)
    lens = np.where(radius < 1, light * (1 - 0.35 * radius**2), 0)[:, :, None]
    camera = rng.uniform(0, 1, 2)
    for phase in phases:
        camera = (camera + rng.normal(0, 0.05, 2)).clip(0, 1)
        left, top = (camera * (WIDTH, HEIGHT)).astype(int).tolist()
        picture = tissue.crop((left, top, left + WIDTH, top + HEIGHT))
        if rng.random() < instrument_share:
            _draw_instrument(picture, *_INSTRUMENTS[phase], rng)
        yield (np.asarray(picture) * lens).clip(0, 255).astype(np.uint8)


def _tissue(rng: np.random.Generator) -> Image.Image:
    colour = rng.normal((165, 80, 75), 12)
    blotches = colour + rng.normal(0, 22, (10, 13, 1)) + rng.normal(0, 9, (10, 13, 3))
    small = Image.fromarray(blotches.clip(0, 255).astype(np.uint8))
    return small.resize((2 * WIDTH, 2 * HEIGHT), Image.Resampling.BICUBIC)


def _draw_instrument(
    picture: Image.Image, colour: tuple[int, int, int], corners: int, rng: np.random.Generator
) -> None:
    x, y = (rng.uniform(0.3, 0.7, 2) * (WIDTH, HEIGHT)).tolist()
    pen = ImageDraw.Draw(picture)
    pen.line([(rng.uniform(0, WIDTH), HEIGHT + 10), (x, y)], fill=(105, 105, 115), width=7)
    pen.regular_polygon((x, y, rng.uniform(11, 17)), corners, rotation=rng.uniform(0, 360), fill=colour)
