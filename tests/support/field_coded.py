"""H.264 in which each field is its own packet, as AVCHD cameras write. No encoder in PyAV makes it.

The fields are stored uncompressed (I_PCM macroblocks), so the stream can be spelled out bit by bit.
"""

import io
import re
from fractions import Fraction

import av

from tests.support.videos import numbered_picture

HEIGHT, WIDTH, GROUP = 64, 80, 8


def bits(value, count):
    return f"{value:0{count}b}"


def golomb(*values):
    return "".join(bits(value + 1, 2 * (value + 1).bit_length() - 1) for value in values)


def aligned(text):
    return text + "0" * (-len(text) % 8)


def unit(kind, text):
    text = aligned(text + "1")
    payload = re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", int(text, 2).to_bytes(len(text) // 8))
    return b"\0\0\0\1" + bytes([0x60 | kind]) + payload


def parameter_sets():
    timing = "0000" + "1" + bits(1, 32) + bits(50, 32) + "1" + "0000"
    main_profile = bits(77, 8) + bits(0, 8) + bits(30, 8)
    size = golomb(WIDTH // 16 - 1, HEIGHT // 32 - 1)
    sequence = main_profile + golomb(0, 0, 2, 1) + "0" + size + "0010" + "1" + timing
    return unit(7, sequence) + unit(
        8, golomb(0, 0) + "00" + golomb(0, 0, 0) + "000" + golomb(0, 0, 0) + "000"
    )


def field(number, is_bottom):
    starts_group = number % GROUP == 0 and not is_bottom
    text = golomb(0, 7, 0) + bits(number % GROUP, 4) + "1" + bits(is_bottom, 1)
    text += (golomb(number // GROUP) + "00" if starts_group else "0") + golomb(0)
    luma = numbered_picture(number, HEIGHT, WIDTH)[is_bottom::2, :, 1]
    for block in luma.reshape(-1, 16, WIDTH // 16, 16).swapaxes(1, 2).reshape(-1, 256):
        text = aligned(text + golomb(25)) + bits(int.from_bytes(block.tobytes() + b"\x80" * 128), 384 * 8)
    return parameter_sets() + unit(5, text) if starts_group else unit(1, text)


def write_field_coded(path, count):
    """Write `count` numbered frames at 25 fps."""
    stream = b"".join(field(number, is_bottom) for number in range(count) for is_bottom in (0, 1))
    with av.open(io.BytesIO(stream), format="h264") as source, av.open(str(path), "w") as container:
        output = container.add_stream_from_template(source.streams.video[0], opaque=True)
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            packet.stream, packet.time_base = output, Fraction(1, 50)
            packet.pts, packet.dts, packet.duration = number, number, 1
            container.mux(packet)
    return path
