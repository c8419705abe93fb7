"""The decord backend, on the CPU or, in a build with NVDEC, on a GPU."""

from surgphase.video.decoders.decord.compatibility import get_decord_incompatibility
from surgphase.video.decoders.decord.reader import DecordReader, get_decord_unavailability
from surgphase.video.decoders.registry import Decoder, register_decoder

register_decoder("decord", Decoder(DecordReader, get_decord_unavailability, get_decord_incompatibility))
