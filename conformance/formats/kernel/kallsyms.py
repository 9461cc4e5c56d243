"""The symbol table that a kernel keeps for its own backtraces, found by its shape.

It has no header. The token table is found by its digits, and from there the markers, the names and the
addresses, each checked against the others. The layouts of Linux 4.20 to 6.x are known.
"""

import struct
from dataclasses import dataclass

import numpy as np

from conformance.constants import ByteOrder
from conformance.formats.cursor import align_up

_DIGITS = b"".join(b"%d\0" % digit for digit in range(10))
_MAX_TRIES = 32
_SYMBOLS_PER_MARKER = 256
_MAX_MARKER_STEP = _SYMBOLS_PER_MARKER * 256
_MIN_MARKERS = 8
_MARKER_WINDOW = 8 << 20
_RELATIVE_TYPES = (3, 12, 1027)
"""Of RISC-V, s390 and AArch64."""


@dataclass(frozen=True)
class Kallsyms:
    base: int
    """The address from which the offsets count."""
    _offsets: list[int]
    _names: list[bytes]
    _tokens: list[str]

    def addresses(self) -> list[int]:
        """In rising order."""
        # With absolute per-CPU symbols, all the others are stored negated.
        if self._offsets[-1] < 0:
            return [self.base - 1 - offset if offset < 0 else offset for offset in self._offsets]
        return [self.base + offset for offset in self._offsets]

    def names(self) -> list[str]:
        """Each begins with the letter that `nm` would print."""
        packed = chr(len(self._tokens)).join([name.decode("latin-1") for name in self._names])
        return packed.translate([*self._tokens, "\0"]).split("\0")


def find_kallsyms(data: bytes, order: ByteOrder, word_size: int) -> Kallsyms | None:
    """`data` is memory that starts at an aligned address."""
    finder = _Finder(data, "<" if order == "little" else ">", word_size)
    position = -1
    for _ in range(_MAX_TRIES):
        if (position := data.find(_DIGITS, position + 1)) < 0:
            break
        try:
            if found := finder.around(position):
                return found
        except (IndexError, ValueError, struct.error):
            continue  # a look-alike, whose numbers lead outside the data
    return None


class _Finder:
    def __init__(self, data: bytes, prefix: str, word_size: int) -> None:
        self._data = data
        self._prefix = prefix
        self._word = word_size

    def around(self, digits: int) -> Kallsyms | None:
        end = digits
        for _ in range(ord("0"), 256):
            end = self._data.index(b"\0", end, end + 512) + 1
        index_position = align_up(end, self._word)
        index = struct.unpack_from(f"{self._prefix}256H", self._data, index_position)
        start = digits - index[ord("0")]
        if index[0] or start < 0 or index[ord("9")] - index[ord("0")] != 18:
            return None
        tokens = [self._data[start + at : self._data.index(b"\0", start + at)].decode("latin-1") for at in index]
        if not (named := self._names_before(start)):
            return None
        count_position, names = named
        size = align_up(4 * len(names), self._word)
        # The offsets and their base follow the token index since Linux 6.4, and came first before that.
        for position in (index_position + 512, count_position - self._word - size):
            if offsets := self._sorted_offsets(position, len(names)):
                layout = self._prefix + ("Q" if self._word == 8 else "I")
                (base,) = struct.unpack_from(layout, self._data, position + size)
                return Kallsyms(base or self._relocated(position + size), offsets, names, tokens)
        return None

    def _relocated(self, position: int) -> int:
        """The addend of the RELATIVE relocation for a word, in an image that starts at a multiple of 512 KiB."""
        words = np.frombuffer(self._data, f"{self._prefix}u8", len(self._data) // 8)
        rows = np.flatnonzero(np.isin(words[1:-1], _RELATIVE_TYPES))
        starts, addends = words[rows] - np.uint64(position), words[rows + 2]
        fits = (starts % np.uint64(1 << 19) == 0) & (addends - starts < np.uint64(2 << 20))
        return int(addends[fits][0]) if fits.sum() == 1 else 0

    def _numbers(self, position: int, count: int) -> "np.ndarray":
        return np.frombuffer(self._data, f"{self._prefix}i4", count, position).astype(np.int64)

    def _names_before(self, tokens: int) -> tuple[int, list[bytes]] | None:
        """The position of the symbol count, and the packed names. A marker is the offset of each 256th name."""
        first = max(0, tokens - _MARKER_WINDOW) & ~3
        numbers = self._numbers(first, (tokens - first) // 4)
        steps = np.diff(numbers)
        rising = np.append((steps >= 2 * _SYMBOLS_PER_MARKER) & (steps <= _MAX_MARKER_STEP), False)
        starts = np.flatnonzero((numbers == 0) & rising)
        for start in starts[::-1][:4096].tolist():
            if rising[start : start + _MIN_MARKERS].all():
                markers = numbers[start : start + 1 + int(np.argmin(rising[start:]))].tolist()
                return self._names_for(markers, first + 4 * start)
        return None

    def _names_for(self, markers: list[int], end: int) -> tuple[int, list[bytes]] | None:
        latest = (end - markers[-1]) & -self._word
        for start in range(latest, max(self._word, latest - _MAX_MARKER_STEP), -self._word):
            (count,) = struct.unpack_from(f"{self._prefix}I", self._data, start - self._word)
            chunks = -(-count // _SYMBOLS_PER_MARKER)
            if chunks == len(markers) and self._walk(start, _SYMBOLS_PER_MARKER)[1] == start + markers[1]:
                names, stop = self._walk(start, count)
                return (start - self._word, names) if 0 <= end - stop < 8 else None
        return None

    def _walk(self, position: int, count: int) -> tuple[list[bytes], int]:
        data, names = self._data, []
        for _ in range(count):
            length = data[position]
            position += 1
            if length & 0x80:
                length = length & 0x7F | data[position] << 7
                position += 1
            names.append(data[position : position + length])
            position += length
        return names, position

    def _sorted_offsets(self, position: int, count: int) -> list[int] | None:
        if position < 0 or position + 4 * count > len(self._data):
            return None
        offsets = self._numbers(position, count)
        ordered = np.where(offsets < 0, (1 << 32) - offsets, offsets)
        rising = bool((np.diff(ordered) >= 0).all()) and ordered[0] < ordered[-1]
        return offsets.tolist() if rising else None
