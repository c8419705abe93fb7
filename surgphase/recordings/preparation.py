"""Filling the frame cache for a whole data folder."""

from functools import partial

from surgphase.errors import InputError
from surgphase.recordings.contents import list_contents, probe_all
from surgphase.recordings.problems import Problems
from surgphase.video import FrameCache, Preprocess, fill_cache
from surgphase.video.source import PathLike


def prepare_folder(
    root: PathLike,
    fps: float,
    preprocess: Preprocess,
    cache: FrameCache,
    *,
    manifest: PathLike | None = None,
    source_fps: float | None = None,
    encoding: str = "utf-8",
    decoder: str = "auto",
    device: str = "cpu",
    workers: int | None = None,
) -> tuple[int, Problems]:
    """Cache the frames of every recording that can be read. No label file is opened.

    Returns:
        How many recordings are now cached in full, and what is wrong with the others.
    """
    problems = Problems()
    contents = list_contents(root, manifest, source_fps, encoding, problems)
    sources = list(probe_all((entry.source for entry in contents.entries), problems))
    fill = partial(
        fill_cache,
        fps=fps,
        preprocess=preprocess,
        cache=cache,
        decoder=decoder,
        device=device,
        workers=workers,
    )
    try:
        fill(sources)
        return len(sources), problems
    except InputError:
        pass  # Damage within a file shows only as it is decoded. One at a time, the others still get done.
    failures = []
    for source in sources:
        try:
            fill([source])
        except InputError as error:
            failures.append(str(error))
    problems.errors += failures
    return len(sources) - len(failures), problems
