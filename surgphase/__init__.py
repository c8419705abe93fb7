"""Learn what is happening in surgical video."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from surgphase.errors import InputError
    from surgphase.inference import Recognizer
    from surgphase.labels import read_labels
    from surgphase.video import open_video

__version__ = "0.1.0"
__all__ = ["InputError", "Recognizer", "open_video", "read_labels"]

# Names load on first use, because importing torch takes seconds.
__getattr__, __dir__, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "errors": ["InputError"],
        "inference": ["Recognizer"],
        "labels": ["read_labels"],
        "video": ["open_video"],
    },
)
