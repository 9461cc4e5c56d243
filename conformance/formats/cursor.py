"""Bounds-checked reading, and the one error that every decoder raises."""

import struct
from typing import Any

from conformance.base.constants import ByteOrder


class Malformed(Exception):
    """The bytes cannot be what they claim to be. `offset` is where in the file the bad value begins."""

    def __init__(self, problem: str, offset: int) -> None:
        super().__init__(problem, offset)
        self.problem = problem
        self.offset = offset

    def __str__(self) -> str:
        return f"{self.problem} (file offset {self.offset:#x})"


def decode_name(raw: bytes) -> str:
    """Names are bytes in ELF. Those that are not UTF-8 survive as surrogates."""
    return raw.decode("utf-8", "surrogateescape")


def align_up(value: int, alignment: int) -> int:
    return value + -value % alignment


class Cursor:
    """Reads values from `data`, which begins at offset `base` of its file."""

    __slots__ = ("_prefix", "base", "data", "order", "position", "what")

    def __init__(self, data: bytes, order: ByteOrder, base: int = 0, what: str = "the data") -> None:
        self.data = data
        self.order = order
        self.base = base
        self.what = what
        self.position = 0
        self._prefix = "<" if order == "little" else ">"

    @property
    def remaining(self) -> int:
        return len(self.data) - self.position

    def malformed(self, problem: str) -> Malformed:
        return Malformed(problem, self.base + self.position)

    def seek(self, position: int) -> None:
        if not 0 <= position <= len(self.data):
            raise self.malformed(f"position {position:#x} is outside {self.what}")
        self.position = position

    def take(self, size: int) -> bytes:
        start = self.position
        if not 0 <= size <= len(self.data) - start:
            raise self.malformed(f"{self.what} ends inside a {size}-byte field")
        self.position = start + size
        return self.data[start : start + size]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        """Fields in `struct` notation, without a byte-order prefix."""
        layout = self._prefix + layout
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def unsigned(self, size: int) -> int:
        return int.from_bytes(self.take(size), self.order)

    def signed(self, size: int) -> int:
        return int.from_bytes(self.take(size), self.order, signed=True)

    def uleb(self) -> int:
        return self._leb()[0]

    def sleb(self) -> int:
        value, bits = self._leb()
        return value - (1 << bits) if value >> (bits - 1) else value

    def string(self) -> str:
        end = self.data.find(b"\0", self.position)
        if end < 0:
            raise self.malformed(f"{self.what} ends inside a string")
        return decode_name(self.take(end + 1 - self.position)[:-1])

    def _leb(self) -> tuple[int, int]:
        value = 0
        for bits in range(7, 141, 7):
            byte = self.unsigned(1)
            value |= (byte & 0x7F) << (bits - 7)
            if byte < 0x80:
                return value, bits
        raise self.malformed("a LEB128 number is longer than 20 bytes")
