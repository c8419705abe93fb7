"""Writing a backbone's features as an array for each video."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from surgphase.errors import InputError
from surgphase.files import atomic, write_text
from surgphase.inference.recognizer import Recognizer
from surgphase.inference.sources import named_sources
from surgphase.models.weights import weights_digest
from surgphase.recordings.arrays import FORMAT_VERSION, SIDE_FILE, read_side_file
from surgphase.recordings.layouts import footage_name
from surgphase.recordings.problems import Problems, raise_all
from surgphase.video import fingerprint
from surgphase.video.storage import key_of


def extract_all(
    recognizer: Recognizer,
    paths: Sequence[str | Path],
    out: str | Path,
    *,
    source_fps: float | None = None,
    decoder: str = "auto",
    num_workers: int | None = None,
) -> Iterator[Path]:
    """Write `<name>.npy`, float32 [samples, width], for each video, yielding each file as it is written.

    `features.json` gives their rate, and lists the videos that the model has seen, on which no model
    trained with these arrays may be tested. A bad video does not stop the others.
    """
    out, problems, card = Path(out), Problems(), recognizer.card
    videos = named_sources(paths, source_fps, problems)
    model = weights_digest(recognizer.network.backbone)
    facts = {"version": FORMAT_VERSION, "model": model, "fps": recognizer.fps, "origin": "video"}
    earlier = read_side_file(out)
    if any(out.rglob("*.npy")) and not facts.items() <= earlier.items():
        raise InputError(f"{out}: holds arrays from another model or rate. Choose another --out.")
    seen = set(earlier.get("seen", ()))
    sources = [video.source for video in videos]
    with recognizer.prefetch_videos(sources, decoder=decoder, num_workers=num_workers) as prefetched_videos:
        for video, prefetched in zip(videos, prefetched_videos, strict=True):
            with problems.collect():
                features = recognizer.encode_prefetched(prefetched)
                # A checkpoint also knows a public trial by its name, through any camera or encoding.
                identities = {fingerprint(video.source), key_of(footage_name(video.source.parts[0]))}
                if identities & {*card.trained_on, *card.validated_on}:
                    seen.add(video.name)
                # First, so that no array is ever there without its warning.
                write_text(out / SIDE_FILE, json.dumps(facts | {"seen": sorted(seen)}, indent=1) + "\n")
                with atomic(file := out / f"{video.name}.npy") as scratch:
                    np.save(scratch, features)
                yield file
    raise_all(problems.errors)
