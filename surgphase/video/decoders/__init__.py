"""Decoder backends, their registry, and the selection of a backend for each file."""

from surgphase.video.decoders import decord, nvdec, pyav  # noqa: F401  (they register themselves)
from surgphase.video.decoders.registry import Decoder, Part, get_decoder, list_decoders, register_decoder

__all__ = ["Decoder", "Part", "get_decoder", "list_decoders", "register_decoder"]
