"""Videos whose frames show their own number, as those in tests/data/odd-videos do.

The top third is ten equal cells, lowest bit on the left, bright for 1. The middle third is their complement.
"""

import math
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

ODD_VIDEOS = Path(__file__).parents[1] / "data" / "odd-videos"


def numbered_picture(number, height=48, width=80):
    bits = (number >> (np.arange(width) * 10 // width)) & 1
    picture = np.empty((height, width, 3), np.uint8)
    picture[: height // 3] = (40 + 180 * bits)[:, None]
    picture[height // 3 :] = (220 - 180 * bits)[:, None]
    # Something coloured that moves, so that frames depend on each other.
    wave = 128 + 80 * np.sin((np.arange(width)[:, None] + number) / 5 + np.array([0, 2, 4]))
    picture[2 * height // 3 :] = wave
    return picture


def numbers_in(pictures):
    """The number that each picture of [T, H, W, 3] shows."""
    pictures = np.asarray(pictures).astype(int)
    height, width = pictures.shape[1:3]
    columns = ((np.arange(10) + 0.5) * width / 10).astype(int)
    bits = pictures[:, height // 6, columns, 1] > pictures[:, height // 2, columns, 1]
    return (bits @ (1 << np.arange(10))).tolist()


def numbers_on_screen(count, rate, fps):
    """The frames that sampling `count` evenly spaced frames must give, in exact arithmetic."""
    step = Fraction(rate) / Fraction(str(fps))
    return [math.floor(k * step) for k in range(math.ceil(count / step))]


def encode(
    path, numbers=range(100), *, codec="libx264", rate=25, options=None, offset=0, size=(48, 80), **more
):
    """Write frame n of `numbers` at (n + offset) / rate. `muxer` holds the container's options."""
    with av.open(str(path), "w", options=more.get("muxer")) as container:
        stream = container.add_stream(codec, Fraction(rate), {"threads": "1", **(options or {})})
        stream.codec_context.height, stream.codec_context.width = size
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if "orientation" in more:
            stream.set_display_rotation(*more["orientation"])
        sound = container.add_stream("mp2", 48000, layout="mono") if "sound" in more else None
        reformatter = av.video.reformatter.VideoReformatter()
        for number in numbers:
            frame = av.VideoFrame.from_ndarray(numbered_picture(number, *size), format="rgb24")
            frame = reformatter.reformat(frame, format=stream.codec_context.pix_fmt, threads=1)
            frame.pts, frame.time_base = number + offset, 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(
                np.zeros((1, 48000 * more["sound"]), np.int16), layout="mono"
            )
            silence.sample_rate, silence.pts = 48000, 0
            container.mux(sound.encode(silence) + sound.encode())
    return path


def x264(**parameters):
    """Encoder options with B-frames in a fixed pattern."""
    parameters = {"bframes": 3, "b_adapt": 0, "scenecut": 0, "keyint": 30, **parameters}
    return {"preset": "veryfast", "x264-params": ":".join(f"{k}={v}" for k, v in parameters.items())}


def packet_places(path):
    """The byte position and size of each video packet."""
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def overwrite(path, position, data):
    with path.open("r+b") as file:
        file.seek(position)
        file.write(data)


def write_flat_video(path, tags, size=32):
    """Write one frame with Y, Cb, Cr = 100, 100, 200, and these x264 colour tags."""
    planes = np.repeat(np.uint8([100, 100, 200]), [size * size, size * size // 4, size * size // 4])
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", 25, {"x264-params": tags, "crf": "1"}, width=size, height=size
        )
        frame = av.VideoFrame.from_ndarray(planes.reshape(-1, size), format="yuv420p")
        container.mux(stream.encode(frame) + stream.encode())
    return path


def write_damaged_video(path):
    """Write 40 s of video, of which 12 s to 18 s cannot be decoded."""
    encode(path, range(1000), options=x264())
    for position, size in packet_places(path)[300:450]:
        overwrite(path, position, bytes(size))
    return path


def write_frame_folder(folder, numbers, name="{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        Image.fromarray(numbered_picture(number)).save(folder / name.format(number))
    return folder


def loop_video(video, looped, seconds):
    """Repeat an MP4 or AVI file, without re-encoding, until it lasts `seconds`. Return its new duration."""
    with av.open(str(looped), "w") as output:
        output_stream, duration_seconds, offset = None, 0, 0
        while duration_seconds < seconds:
            with av.open(str(video)) as container:
                stream = container.streams.video[0]
                output_stream = output_stream or output.add_stream_from_template(stream)
                for packet in container.demux(stream):
                    if packet.size:
                        packet.pts = None if packet.pts is None else packet.pts + offset
                        packet.dts += offset
                        packet.stream = output_stream
                        output.mux(packet)
                offset += stream.duration
                duration_seconds = float(offset * stream.time_base)
    return duration_seconds
