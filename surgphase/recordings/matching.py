"""Finding the video that a name in a label file, or of a label file, refers to."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from surgphase.errors import InputError
from surgphase.labels import recording_name
from surgphase.recordings.layouts import footage_name
from surgphase.recordings.problems import listed


def name_key(name: str) -> str:
    """A name without the differences that people and file systems bring in.

    >>> name_key("Case 07") == name_key("case_07")
    True
    """
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).strip().casefold())


class Matcher:
    """Looks up footage by its own name, by the name of a folder that holds nothing else, or by its number."""

    def __init__(self, footage: Sequence[Path], root: Path) -> None:
        self._root = root
        self._footage = footage
        self._folders = {path: self._folder_keys(path) for path in footage}
        self._all_folders = set().union(*self._folders.values())
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._by_folder: dict[str, list[Path]] = defaultdict(list)
        self._by_number: dict[int, list[Path]] = defaultdict(list)
        held = Counter(folder for path in footage for folder in self._parents(path))
        for path in footage:
            for name in {
                name_key(footage_name(path)),
                name_key(recording_name(path)),
                name_key(path.stem),
                *self._paths(path),
            }:
                self._by_name[name].append(path)
            for name in {name_key(folder.name) for folder in self._parents(path) if held[folder] == 1}:
                self._by_folder[name].append(path)
            if numbered := re.fullmatch(r"\D*(\d+)", footage_name(path)):
                self._by_number[int(numbered[1])].append(path)

    def named(self, name: str, label_file: Path) -> Path | None:
        """The footage that `label_file` means by `name`."""
        by_name, by_folder = self._by_name.get(name_key(name), []), self._by_folder.get(name_key(name), [])
        return self._nearest(by_name, label_file) or self._nearest(by_folder, label_file)

    def numbered(self, name: str, table: Path) -> Path | None:
        """The footage that a table means by a bare number: a spreadsheet turns 007 into 7."""
        return self._nearest(self._by_number.get(int(name), []), table) if name.isdecimal() else None

    def alone_beside(self, label_file: Path) -> Path | None:
        """The only footage in the label file's folder or below it, if there is just one."""
        beside = [path for path in self._footage if path.is_relative_to(label_file.parent)]
        return beside[0] if len(beside) == 1 else None

    def similar(self, name: str) -> str | None:
        """The video whose name is most like `name`, for a hint."""
        close = get_close_matches(name_key(name), self._by_name, n=1, cutoff=0.8)
        return self._show(self._by_name[close[0]][0]) if close else None

    def _nearest(self, candidates: list[Path], label_file: Path) -> Path | None:
        # Labels filed under centre_a never go to a namesake under centre_b, even with their video missing.
        places = self._folder_keys(label_file) & self._all_folders
        candidates = [path for path in candidates if places <= self._folders[path] | {name_key(path.name)}]
        candidates = [path for path in candidates if path.parent == label_file.parent] or candidates
        if len(candidates) > 1:
            raise InputError(
                f"{label_file} could label {listed(map(self._show, candidates))}. "
                "Keep one of them, or pair them in a manifest."
            )
        return candidates[0] if candidates else None

    def _parents(self, path: Path) -> Sequence[Path]:
        return path.relative_to(self._root).parents[:-1]

    def _paths(self, path: Path) -> set[str]:
        """The names that tell namesakes apart: with one folder in front, with two, and so on."""
        folders = path.relative_to(self._root).parent.parts
        names = footage_name(path), path.name
        return {
            name_key("/".join([*folders[first:], name])) for first in range(len(folders)) for name in names
        }

    def _folder_keys(self, path: Path) -> set[str]:
        return {name_key(folder.name) for folder in self._parents(path)}

    def _show(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()
