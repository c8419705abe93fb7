"""The configs that ship with the package."""

import shutil
from pathlib import Path

from surgphase.errors import InputError

_PACKAGE = Path(__file__).parent
# The wheel has them inside the package, and a checkout beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def copy_configs(folder: Path) -> list[Path]:
    """Copy every config into `folder`, unless that would replace a changed one."""
    copies = {folder / config.relative_to(CONFIGS): config for config in sorted(CONFIGS.rglob("*.yaml"))}
    for copy, config in copies.items():
        if copy.exists() and copy.read_bytes() != config.read_bytes():
            raise InputError(f"{copy}: differs from the shipped config. Move it, or choose another folder.")
    for copy, config in copies.items():
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(config, copy)
    return list(copies)
