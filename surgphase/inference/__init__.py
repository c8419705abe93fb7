"""Using a trained model."""

from surgphase.inference.batch import annotate_all
from surgphase.inference.drafts import Extras
from surgphase.inference.export import export_onnx
from surgphase.inference.extraction import extract_all
from surgphase.inference.live import follow
from surgphase.inference.reading import PhaseChange, Reading
from surgphase.inference.recognizer import Recognizer
from surgphase.inference.stream import Stream

__all__ = [
    "Extras",
    "PhaseChange",
    "Reading",
    "Recognizer",
    "Stream",
    "annotate_all",
    "export_onnx",
    "extract_all",
    "follow",
]
