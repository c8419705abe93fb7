"""A software implementation of the PyNvVideoCodec calls that surgphase makes, for host-memory output."""

import ctypes
from types import SimpleNamespace

import av
import numpy as np


class Surface:
    def __init__(self, nv12, pts):
        self.nv12, self.pts = nv12, pts

    def getPTS(self):
        return self.pts

    def __dlpack__(self, **options):
        return self.nv12.__dlpack__(**options)


class FakeDecoder:
    """Assigns timestamps in ascending order, and returns blank surfaces before the seek PTS."""

    def __init__(self, library, codec):
        self.library, self.context = library, av.CodecContext.create(codec, "r")
        self.context.thread_count = 1
        self.timestamps, self.seek_pts = [], 0

    def SetSeekPTS(self, pts):
        self.seek_pts = pts

    def SyncOnCUStream(self):
        pass

    def Decode(self, packet):
        if packet.bsl:
            self.timestamps.append(packet.pts)
            self.library.packet_count += 1
            encoded = av.Packet(ctypes.string_at(packet.bsl_data, packet.bsl))
            encoded.pts = packet.pts
            frames = self.context.decode(encoded)
        else:
            frames = self.context.decode(None)
            self.context.flush_buffers()
        surfaces = [self.convert(frame) for frame in frames if frame.pts not in self.library.dropped_frames]
        if not packet.bsl:
            self.timestamps.clear()
        return surfaces

    def convert(self, frame):
        self.timestamps.sort()
        pts = self.timestamps.pop(0)
        luma, cb, cr = np.split(
            frame.to_ndarray().ravel(), np.array([4, 5]) * frame.height * frame.width // 4
        )
        nv12 = np.concatenate([luma, np.stack([cb, cr], axis=1).ravel()]).reshape(-1, frame.width)
        return Surface(nv12 + np.uint8(self.library.pixel_offset) if pts >= self.seek_pts else 0 * nv12, pts)


class FakeLibrary:
    """Set `pixel_offset` or `dropped_frames` to simulate a faulty decoder."""

    PacketData = SimpleNamespace
    cudaVideoCodec = SimpleNamespace(H264="h264", HEVC="hevc")

    def __init__(self):
        self.packet_count, self.pixel_offset, self.dropped_frames = 0, 0, set()

    def CreateDecoder(self, gpuid, codec, cudastream, usedevicememory):
        assert not usedevicememory
        return FakeDecoder(self, codec)
