"""Finding the file that a manifest's cell means."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from surgphase.errors import InputError
from surgphase.recordings.matching import name_key
from surgphase.recordings.problems import listed


class Lookup:
    """Finds a path from the root, or else the one known path that ends so, in any case, with any ending."""

    def __init__(self, root: Path, known: Iterable[Path]) -> None:
        self._root = root
        self._by_tail: dict[str, list[Path]] = defaultdict(list)
        for path in known:
            *folders, name = path.relative_to(root).parts
            for depth in range(len(folders) + 1):
                for last in {name, name if path.is_dir() else path.stem}:
                    self._by_tail[name_key("/".join([*folders[depth:], last]))].append(path)

    def exact(self, cell: str) -> Path | None:
        """The file or folder at exactly this path, if there is one."""
        path = self._root / cell.replace("\\", "/")
        # Unlike Path.exists, this does not raise for a cell that is too long to be a file's name.
        return path if os.path.exists(path) else None  # noqa: PTH110

    def find(self, cell: str) -> Path:
        """The one file or folder that the cell can mean."""
        exact = self.exact(cell)
        matches = self._by_tail.get(name_key(cell.replace("\\", "/").removeprefix("./").rstrip("/")), [])
        if exact and (exact.is_file() or exact in matches or not matches):
            return exact
        if len(matches) > 1:
            shown = listed(path.relative_to(self._root).as_posix() for path in matches)
            raise InputError(f'"{cell}" could be {shown}. Give its path.')
        if not matches:
            raise InputError(f'"{cell[:200]}" is not in {self._root}. Give its path from there.')
        return matches[0]
