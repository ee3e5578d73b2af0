"""The binary layer of E57 (ASTM E2807): checked pages, packets, and numbers of any width."""

import struct
from functools import cache
from typing import BinaryIO

import numpy as np

from ...errors import BakeError
from ...shot import Array

PAGE, PAYLOAD = 1024, 1020  # bytes: each page ends in a checksum
BATCH = 2048  # pages, which stay in the processor's cache
CASTAGNOLI = 0x82F63B78
SECTION = struct.Struct("<B7xQQ8x")  # its kind, its length, and where its packets start
PACKET = struct.Struct("<BxH")  # its kind, and its length less one
POINTS_SECTION = DATA_PACKET = 1
CUT_OFF = "it is cut off or damaged: it holds less than its header declares"


@cache
def crc_tables() -> tuple[Array, Array]:
    """What the low and the high 16 bits of a CRC-32C become over the next four bytes."""
    halves = np.arange(1 << 16, dtype=np.uint32)
    states = np.array([halves, halves << 16])
    for _ in range(32):
        states = states >> 1 ^ (states & 1) * np.uint32(CASTAGNOLI)
    return states[0], states[1]


def checksums(pages: Array) -> Array:
    """(P,) of (P, PAGE) bytes. All the pages advance together, a word at a time."""
    low, high = crc_tables()
    states: Array = np.full(len(pages), 0xFFFFFFFF, np.uint32)
    for words in np.ascontiguousarray(pages.view("<u4").T[:-1]):
        states ^= words
        states = low.take(states & 0xFFFF) ^ high.take(states >> 16)
    return ~states


def logical(offset: int) -> int:
    """A place in the file, if the checksums are not counted."""
    return offset // PAGE * PAYLOAD + offset % PAGE


class Pages:
    def __init__(self, file: BinaryIO, size: int) -> None:
        self.file = file
        self.length = size // PAGE * PAYLOAD

    def read(self, offset: int, length: int) -> Array:
        """(length,) bytes, from a place that counts the checksums."""
        if offset < 0 or logical(offset) + length > self.length:
            raise BakeError(CUT_OFF)
        first, skipped = divmod(logical(offset), PAYLOAD)
        payloads = np.empty((-(-(skipped + length) // PAYLOAD), PAYLOAD), np.uint8)
        self.file.seek(first * PAGE)
        for start in range(0, len(payloads), BATCH):
            batch = payloads[start : start + BATCH]
            pages = np.frombuffer(self.file.read(len(batch) * PAGE), np.uint8).reshape(-1, PAGE)
            if (checksums(pages) != pages.view(">u4")[:, -1]).any():
                raise BakeError("it is damaged: a checksum is wrong")
            batch[:] = pages[:, :PAYLOAD]
        return payloads.ravel()[skipped : skipped + length]

    def packets(self, offset: int) -> Array:
        """The bytes of the section of points that starts there, from its first packet on."""
        kind, length, start = SECTION.unpack(self.read(offset, SECTION.size).tobytes())
        skipped = logical(start) - logical(offset)
        if kind != POINTS_SECTION or not 0 <= skipped <= length:
            raise BakeError("it is damaged: a scan's points are not where it says")
        return self.read(start, length - skipped)


def byte_streams(packets: Array, count: int) -> list[list[memoryview]]:
    """The pieces of each of that many fields. A packet holds a piece of each."""
    data, start = packets.data, 0
    lengths = struct.Struct(f"<4xH{count}H")
    streams: list[list[memoryview]] = [[] for _ in range(count)]
    while start + PACKET.size <= len(data):
        kind, last = PACKET.unpack_from(data, start)
        place, end = start + lengths.size, start + last + 1
        if end > len(data) or last + 1 < PACKET.size:
            break  # the numbers that are still missing then show that it is cut off
        if kind == DATA_PACKET and place <= end:
            own_count, *sizes = lengths.unpack_from(data, start)
            if own_count != count or place + sum(sizes) > end:
                raise BakeError("it is damaged: its packets do not match its fields")
            for stream, size in zip(streams, sizes, strict=True):
                stream.append(data[place : (place := place + size)])
        start = end
    return streams


def unpacked(stream: bytes, width: int, count: int) -> Array:
    """(count,) unsigned numbers of that many bits each, with the lowest bit first."""
    if 8 * len(stream) < width * count:
        raise BakeError(CUT_OFF)
    if width in (8, 16, 32, 64):
        return np.frombuffer(stream, f"<u{width // 8}", count)
    # Each run of 64 numbers fills `width` words, and starts at the edge of one.
    runs = -(-count // 64)
    padded = stream[: 8 * width * runs].ljust(8 * width * runs, b"\0")
    words = np.frombuffer(padded, "<u8").reshape(runs, width).T.copy()
    numbers = np.zeros((64, runs), np.uint64)
    for index in range(64 if width else 0):
        word, shift = divmod(index * width, 64)
        numbers[index] = words[word] >> np.uint64(shift)
        if shift + width > 64:
            numbers[index] |= words[word + 1] << np.uint64(64 - shift)
    return (numbers & np.uint64(2**width - 1)).T.ravel()[:count]
