"""What the names and side files of a folder say about its recordings, in public data sets above all."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

from surgphase.recordings.recording import Subset

_JIGSAWS_CAMERA = re.compile(r"(?P<trial>.+_(?P<user>[A-Z])\d{3})_capture(?P<camera>[12])")
_MULTIBYPASS_CENTRES = {"BBP": "Bern", "SBP": "Strasbourg"}
_SUBSET_WORDS: dict[str, Subset] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


def footage_name(path: Path) -> str:
    """A video's name without its ending and, in JIGSAWS, without its camera."""
    name = path.name if path.is_dir() else path.stem
    camera = _JIGSAWS_CAMERA.fullmatch(name)
    return camera["trial"] if camera else name


def is_second_camera(video: Path) -> bool:
    """Whether this is the right-hand view of a JIGSAWS trial whose left-hand view is there too."""
    camera = _JIGSAWS_CAMERA.fullmatch(video.stem)
    return bool(
        camera and camera["camera"] == "2" and video.with_stem(f"{camera['trial']}_capture1").exists()
    )


def video_named_inside(label_file: Path) -> str | None:
    """The name of the video that an Anvil file was made on."""
    if label_file.suffix.lower() != ".anvil":
        return None
    with label_file.open("rb") as file, suppress(ElementTree.ParseError, LookupError):
        for _, element in ElementTree.iterparse(file, events=["start"]):
            if element.tag == "video":
                return PureWindowsPath(element.get("src", "")).stem
    return None


def group_in_name(video: Path) -> str | None:
    """The user of a JIGSAWS trial, or the centre of a MultiBypass140 operation."""
    if camera := _JIGSAWS_CAMERA.fullmatch(video.stem):
        return camera["user"]
    return _MULTIBYPASS_CENTRES.get(video.stem[:3]) if video.stem[3:].isdigit() else None


def subset_named(text: str) -> Subset | None:
    """The subset that a manifest's cell or a folder's name means, such as `Validation` or `test_dataset`."""
    return _SUBSET_WORDS.get(re.sub(r"[ _-]?(data)?set$", "", text.casefold()))


def subsets_from_folders(footage: Sequence[Path], root: Path) -> dict[Path, Subset]:
    """The subset of each video, where they are sorted into `train` and `val` or `test` folders (M2CAI16)."""
    subsets = {
        path: subset
        for path in footage
        for folder in path.relative_to(root).parent.parts
        if (subset := subset_named(folder))
    }
    present = set(subsets.values())
    if "train" not in present or len(present) == 1:
        return {}
    # Without a validation folder, the training videos stay open for validation videos to be drawn from.
    return {path: subset for path, subset in subsets.items() if subset != "train" or "val" in present}
