"""Reading frames with NVDEC, through the PyNvVideoCodec wheel.

PyAV demuxes, so the frame index is the same as for every other decoder. Frames that are returned in host
memory pass through FFmpeg's colour conversion, and equal PyAV's bit for bit.
"""

from __future__ import annotations

import atexit
import importlib.util
import sys
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from itertools import batched
from typing import TYPE_CHECKING, Any

import numpy as np

from surgphase.errors import InputError
from surgphase.video.batches import FrameBatch, record_current_stream
from surgphase.video.colour import SUPPORTED_COLORSPACES, convert_nv12_to_rgb, get_yuv_to_rgb_matrix
from surgphase.video.container import open_container
from surgphase.video.cursor import PacketCursor
from surgphase.video.decoders.pool import IdlePool
from surgphase.video.decoders.registry import (
    MAX_GPU_READER_COUNT,
    Decoder,
    GpuDecoderError,
    ReaderOptions,
    get_cuda_index,
    register_decoder,
)
from surgphase.video.h264 import SEQUENCE_PARAMETERS, kind_of
from surgphase.video.index import FileIndex
from surgphase.video.keyframes import get_seek_table, has_closed_gops, iter_gop_packets, split_by_gop
from surgphase.video.orientation import upright

if TYPE_CHECKING:
    from av import Packet
    from torch import Tensor

_CODEC_NAMES = {"h264": "H264", "hevc": "HEVC"}
_DEVICE_BATCH_PIXELS = 16 * 1920 * 1080
_START_CODE = b"\0\0\1"
_HEVC_SEQUENCE_PARAMETERS = 33
_NAL_REF_IDC_MASK = 0b1100000


class _Session:
    """One hardware decoder. Creating it takes longer than decoding a GOP, so readers share sessions."""

    def __init__(self, codec_name: str, options: ReaderOptions) -> None:
        library = _import_library()
        self._output_on_device = options.output_on_device
        torch = importlib.import_module("torch") if options.output_on_device else sys.modules.get("torch")
        # On the default stream, each copy of a surface would wait for the network's kernels.
        self._stream = torch.cuda.Stream(options.device) if torch and torch.cuda.is_available() else None
        self._decoder = library.CreateDecoder(
            gpuid=get_cuda_index(options.device),
            codec=getattr(library.cudaVideoCodec, _CODEC_NAMES[codec_name]),
            cudastream=self._stream.cuda_stream if self._stream else 0,
            usedevicememory=options.output_on_device,
        )

    def decode(self, packets: list[tuple[int, bytes]], frames: list[int]) -> Iterator[Any]:
        """Decode one GOP, given as (frame index, Annex B data), and yield `frames` as NV12 [3H/2, W]."""
        library = _import_library()
        pending = frames[::-1]
        last_output_index = None
        # The empty packet flushes the decoder.
        for frame_index, data in [*packets, (0, b"")]:
            packet = library.PacketData()
            packet.bsl_data = np.frombuffer(data, np.uint8).ctypes.data if data else 0
            packet.bsl = len(data)
            packet.pts = frame_index
            # Frames before this one are decoded, but not copied out of the decoder.
            self._decoder.SetSeekPTS(pending[-1] if pending else frames[-1])
            for surface in self._decoder.Decode(packet):
                last_output_index = surface.getPTS()
                if pending and last_output_index == pending[-1]:
                    pending.pop()
                    yield self._copy(surface)
        # If the parser drops a frame, later frames may take earlier timestamps, and the last is left over.
        if pending or last_output_index != max(frame_index for frame_index, _ in packets):
            raise GpuDecoderError("it dropped a frame")

    def close(self) -> None:
        del self._decoder

    def _copy(self, surface: Any) -> Any:
        """Copy a surface, which the next call of `Decode` overwrites."""
        if not self._output_on_device:
            self._decoder.SyncOnCUStream()
            return np.from_dlpack(surface).copy()
        import torch

        assert self._stream is not None
        with torch.cuda.stream(self._stream):
            copy = torch.from_dlpack(surface).clone()
        torch.cuda.current_stream(copy.device).wait_stream(self._stream)
        record_current_stream(copy)
        return copy


SESSION_POOL: IdlePool[_Session] = IdlePool(MAX_GPU_READER_COUNT)


class NvdecReader:
    """Decodes a file for which `get_nvdec_incompatibility` returns None."""

    def __init__(self, index: FileIndex, options: ReaderOptions) -> None:
        from av.video.reformatter import VideoReformatter

        self._index, self._options = index, options
        self._cursor = PacketCursor(index, threads=1)
        self._reformatter = VideoReformatter()
        self._height, self._width = (index.height, index.width)[:: -1 if index.turns % 2 else 1]

    def read(self, frames: np.ndarray) -> Iterator[FrameBatch]:
        """Yield the frames with ascending, distinct indices, in batches of upright uint8 RGB."""
        surfaces = self._iter_surfaces(frames)
        if not self._options.output_on_device:
            return map(self._convert_on_host, surfaces)
        batch_size = max(1, _DEVICE_BATCH_PIXELS // (self._height * self._width))
        return map(self._convert_on_device, batched(surfaces, batch_size))

    def close(self) -> None:
        """Close the file."""
        self._cursor.close()

    def _iter_surfaces(self, frames: np.ndarray) -> Iterator[Any]:
        codec = self._cursor.stream.codec_context
        key = codec.name, codec.extradata, self._height, self._width
        try:
            with SESSION_POOL.borrow(
                self._options, key, partial(_Session, codec.name, self._options)
            ) as session:
                for gop_frames in split_by_gop(self._index, frames):
                    for surface in session.decode(self._read_packets(gop_frames), gop_frames.tolist()):
                        if tuple(surface.shape[:2]) != (self._height * 3 // 2, self._width):
                            raise GpuDecoderError(f"a surface has the shape {list(surface.shape)}")
                        yield surface.reshape(-1, self._width)
        except InputError:
            raise
        except Exception as error:  # The library, the driver and DLPack each have their own error types.
            raise GpuDecoderError(" ".join(str(error).split())) from error

    def _read_packets(self, frames: np.ndarray) -> list[tuple[int, bytes]]:
        """Return (frame index, Annex B data) for the packets that frames of one GOP depend on."""
        import av

        frame_of_packet = get_seek_table(self._index).frame_of_packet
        requested = set(frames.tolist())
        gop_packets = iter_gop_packets(self._index, self._cursor, frames)
        stream = self._cursor.stream
        codec_name = stream.codec_context.name
        to_annex_b = av.BitStreamFilterContext(f"{codec_name}_mp4toannexb", stream)
        packets = []
        for packet_index, packet in gop_packets:
            frame_index = int(frame_of_packet[packet_index])
            data = b"".join(map(bytes, to_annex_b.filter(packet)))
            units = [unit for unit in data.split(_START_CODE)[1:] if unit]
            self._check_packet(packet, units)
            # In HEVC, a higher temporal layer may reference a frame that is marked as non-reference.
            is_referenced = codec_name != "h264" or any(unit[0] & _NAL_REF_IDC_MASK for unit in units)
            if is_referenced or frame_index in requested:
                packets.append((frame_index, data))
        return packets

    def _check_packet(self, packet: Packet, units: list[bytes]) -> None:
        if packet.is_corrupt or not units:
            raise GpuDecoderError("a packet is corrupt")
        codec = self._cursor.stream.codec_context
        for unit in units:
            if codec.name == "h264":
                is_sequence_header = kind_of(unit) == SEQUENCE_PARAMETERS
            else:
                is_sequence_header = unit[0] >> 1 == _HEVC_SEQUENCE_PARAMETERS
            # The frame size and the colour tags are those of the first sequence header.
            if is_sequence_header and unit.rstrip(b"\0") not in (codec.extradata or b""):
                raise GpuDecoderError("the encoding parameters change within the file")

    def _convert_on_host(self, surface: np.ndarray) -> np.ndarray:
        from av import VideoFrame

        codec = self._cursor.stream.codec_context
        chroma = surface[self._height :].ravel()
        planar = np.concatenate([surface[: self._height].ravel(), chroma[0::2], chroma[1::2]])
        frame = VideoFrame.from_ndarray(planar.reshape(surface.shape), format=codec.pix_fmt or "yuv420p")
        frame.colorspace, frame.color_range = codec.colorspace, codec.color_range
        return upright(frame, self._reformatter, self._index.turns, self._index.mirrored)[None]

    def _convert_on_device(self, surfaces: tuple[Tensor, ...]) -> Tensor:
        import torch

        matrix = get_yuv_to_rgb_matrix(self._cursor.stream.codec_context)
        frames = convert_nv12_to_rgb(torch.stack(surfaces), matrix).rot90(self._index.turns, (1, 2))
        return frames.flip(2) if self._index.mirrored else frames


@cache
def get_nvdec_unavailability(device: str) -> str | None:
    """Return why NVDEC cannot decode on `device`, or None."""
    if device == "cpu":
        return "NVDEC needs a CUDA device"
    if not is_nvdec_installed():
        return "PyNvVideoCodec is not installed (pip install 'surgphase[nvdec]')"
    try:
        _import_library()
    except (ImportError, OSError, RuntimeError) as error:
        return f"PyNvVideoCodec cannot load the NVIDIA driver ({str(error).strip().splitlines()[0]})"
    return None


@lru_cache(maxsize=64)
def get_nvdec_incompatibility(index: FileIndex) -> str | None:
    """Return why a file is not given to NVDEC, or None."""
    container, stream = open_container(index.path)
    with container:
        codec = stream.codec_context
        if codec.name not in _CODEC_NAMES:
            return "it is not H.264 or HEVC"
        if codec.pix_fmt not in ("yuv420p", "yuvj420p"):
            return f"its pixel format is {codec.pix_fmt}, not yuv420p"
        if codec.colorspace not in SUPPORTED_COLORSPACES:
            return f"its colour matrix is {codec.colorspace}, not BT.601 or BT.709"
    if index.interlaced:
        return "it is interlaced"
    if not index.timed:
        return "its timestamps are not in display order"
    if index.gradual or not has_closed_gops(index):
        return "it is trimmed, or its groups of pictures are open"
    return None


def is_nvdec_installed() -> bool:
    """Whether the `nvdec` extra is installed. This does not import it."""
    return importlib.util.find_spec("PyNvVideoCodec") is not None


@cache
def _import_library() -> Any:
    import PyNvVideoCodec

    # Sessions must be destroyed before CUDA shuts down.
    atexit.register(SESSION_POOL.clear)
    return PyNvVideoCodec


register_decoder("nvdec", Decoder(NvdecReader, get_nvdec_unavailability, get_nvdec_incompatibility))
