"""The symbol table that a kernel keeps for its own backtraces, found by its shape.

It has no header. The token table is found by its digits, and from there the markers, the names and the
addresses, each checked against the others. The layouts of Linux 4.20 to 7.2 are known.
"""

import contextlib
import struct
from dataclasses import dataclass

import numpy as np

from conformance.base.constants import ByteOrder
from conformance.formats.cursor import align_up

_DIGITS = b"".join(b"%d\0" % digit for digit in range(10))
_MAX_TRIES = 32
_SYMBOLS_PER_MARKER = 256
_MAX_MARKER_STEP = _SYMBOLS_PER_MARKER * 256
_MIN_MARKERS = 8
_MARKER_WINDOW = 8 << 20
_RELATIVE_TYPES = (3, 12, 1027)
"""Of RISC-V, s390 and AArch64."""
_NEAR, _FAR = 1 << 12, 1 << 28
"""The first symbol lies between these distances before the table."""
_IMAGE_ALIGNMENT = 1 << 20
_FEWEST_VOTES = 64


@dataclass(frozen=True)
class Kallsyms:
    _addresses: list[int]
    _names: list[bytes]
    _tokens: list[str]
    counts_from_data: bool = False
    """Since Linux 7 each offset counts from its own place, so the table does not say where the kernel is."""

    def addresses(self, data_address: int) -> list[int]:
        """In rising order. Empty if the base is not known."""
        return [data_address + at for at in self._addresses] if self.counts_from_data else self._addresses

    def lowest_address(self, data: bytes, order: ByteOrder, word_size: int) -> int:
        """At link time, for `data` that is a whole image. 0 if it cannot be told."""
        if not self.counts_from_data:
            return next((address for address in self._addresses if address >= _IMAGE_ALIGNMENT), 0)
        start = _start_by_pointers(data, f"{'<' if order == 'little' else '>'}u{word_size}", self._addresses)
        return start and start + max(self._addresses[0], 0)

    def names(self) -> list[str]:
        """Each begins with the letter that `nm` would print."""
        packed = chr(len(self._tokens)).join([name.decode("latin-1") for name in self._names])
        return packed.translate([*self._tokens, "\0"]).split("\0")


def find_kallsyms(data: bytes, order: ByteOrder, word_size: int) -> Kallsyms | None:
    """`data` is memory that starts at an aligned address."""
    # The arrays were aligned to words, and are to 4 since Linux 7.
    finders = [_Finder(data, "<" if order == "little" else ">", size) for size in dict.fromkeys((word_size, 4))]
    position = -1
    for _ in range(_MAX_TRIES):
        if (position := data.find(_DIGITS, position + 1)) < 0:
            break
        for finder in finders:
            # A look-alike's numbers lead outside the data.
            with contextlib.suppress(IndexError, ValueError, struct.error):
                if found := finder.around(position):
                    return found
    return None


def _start_by_pointers(data: bytes, word: str, positions: list[int]) -> int:
    """The image's pointers and relocations hold the addresses of its symbols. Each votes for a start."""
    words = np.unique(np.frombuffer(data, word, len(data) // np.dtype(word).itemsize)).astype(np.uint64)
    symbols = np.array([at for at in positions if at >= 0], np.uint64)
    by_residue = np.zeros(_IMAGE_ALIGNMENT, np.uint64)
    by_residue[symbols % np.uint64(_IMAGE_ALIGNMENT)] = symbols
    meant = by_residue[words % np.uint64(_IMAGE_ALIGNMENT)]
    starts, votes = np.unique((words - meant)[(meant > 0) & (words > meant)], return_counts=True)
    return int(starts[votes.argmax()]) if len(votes) and votes.max() >= _FEWEST_VOTES else 0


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
        if self._word == 4 and (without_base := self._without_base(index_position + 512, names, tokens)):
            return without_base
        size = align_up(4 * len(names), self._word)
        # The offsets and their base follow the token index since Linux 6.4, and came first before that.
        for position in (index_position + 512, count_position - self._word - size):
            if offsets := self._sorted_offsets(position, len(names)):
                layout = self._prefix + ("Q" if self._word == 8 else "I")
                (base,) = struct.unpack_from(layout, self._data, position + size)
                base = base or self._relocated(position + size)
                return Kallsyms(_from_base(base, offsets) if base else [], names, tokens)
        return None

    def _without_base(self, position: int, names: list[bytes], tokens: list[str]) -> Kallsyms | None:
        """Linux 7. A 32-bit kernel that cannot move stores the addresses themselves."""
        if position + 4 * len(names) > len(self._data):
            return None
        stored = self._numbers(position, len(names))
        relative = bool(-_FAR < stored[0] < -_NEAR)
        values = stored + position + 4 * np.arange(len(names)) if relative else stored & 0xFFFFFFFF
        if (relative or abs(stored[0]) >= _FAR) and (np.diff(values) >= 0).all():
            return Kallsyms(values.tolist(), names, tokens, relative)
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


def _from_base(base: int, offsets: list[int]) -> list[int]:
    # With absolute per-CPU symbols, all the others are stored negated.
    if offsets[-1] < 0:
        return [base - 1 - offset if offset < 0 else offset for offset in offsets]
    return [base + offset for offset in offsets]
