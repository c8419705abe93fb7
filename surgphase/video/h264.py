"""A look inside H.264 packets, which are made of units."""

from collections.abc import Iterator, Sequence

SLICE, IDR_SLICE, SEQUENCE_PARAMETERS, PICTURE_PARAMETERS = 1, 5, 7, 8


def units_of(packet: memoryview) -> Iterator[memoryview]:
    """Split a packet as MP4 stores it, each unit after its length, as far as the lengths make sense."""
    while 0 < (length := int.from_bytes(packet[:4])) <= len(packet) - 4:
        yield packet[4 : 4 + length]
        packet = packet[4 + length :]


def kind_of(unit: Sequence[int]) -> int:
    """The standard's nal_unit_type."""
    return unit[0] & 0b11111


def is_referenced(packet: memoryview) -> bool:
    """Whether other frames may depend on the packet: some unit has a nal_ref_idc above 0."""
    return any(unit[0] & 0b1100000 for unit in units_of(packet))


def is_predicted(packet: memoryview, header: bytes) -> bool:
    """Whether a packet starts a P-frame. Encoders that refresh the picture gradually call some of these keys.

    `header` is the stream's extradata, which tells whether units have lengths or start codes.
    """
    has_lengths = header.startswith(b"\1")
    units = units_of(packet) if has_lengths else bytes(packet).split(b"\0\0\1")[1:]
    start = next((unit[1] for unit in units if len(unit) > 1 and kind_of(unit) == SLICE), 0)
    # Exp-Golomb codes for macroblock 0, then for slice type 0 or 5.
    return f"{start:08b}".startswith(("11", "100110"))
