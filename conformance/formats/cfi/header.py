"""`.eh_frame_hdr`, through which unwinders find FDEs."""

import struct
from dataclasses import dataclass
from functools import cached_property

from conformance.base import constants as c
from conformance.formats.cfi.pointers import OMITTED, read_number, read_pointer
from conformance.formats.cursor import Cursor, Malformed
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised

_SEARCHABLE = 0x3B
"""Signed four-byte offsets from the header, the one encoding that unwinders bisect."""


@dataclass
class Header:
    address: int
    frames: int
    """The address of `.eh_frame`."""
    count: int | None = None
    """Of the entries of the search table. None if there is no table."""
    entries: bytes = b""
    struct_prefix: str = "<"

    @cached_property
    def starts(self) -> tuple[int, ...]:
        """From `address`, as `fdes` are."""
        return self._words[::2]

    @cached_property
    def fdes(self) -> tuple[int, ...]:
        return self._words[1::2]

    @cached_property
    def _words(self) -> tuple[int, ...]:
        return struct.unpack(f"{self.struct_prefix}{len(self.entries) // 4}i", self.entries)


@memoised
def frame_header(elf: Elf) -> Header | None:
    segment = next((s for s in elf.segments_of_type(c.PT_GNU_EH_FRAME) if s.file_size), None)
    if segment is None or not elf.linked or elf.debug_only:
        return None
    what = ".eh_frame_hdr"
    cursor = Cursor(elf.read(segment.offset, segment.file_size, what), elf.order, segment.offset, what)
    version, pointer_encoding, count_encoding, entry_encoding = cursor.take(4)
    if version != 1:
        raise Malformed(f"{what} has version {version}, not 1", segment.offset)
    frames = read_pointer(cursor, pointer_encoding, elf.word_size, segment.address)
    if count_encoding == OMITTED or entry_encoding != _SEARCHABLE:
        return Header(segment.address, frames)
    count = read_number(cursor, count_encoding, elf.word_size)
    if not 0 <= count <= cursor.remaining // 8:
        raise Malformed(f"{what} claims {count} entries, for which it has no room", segment.offset + 8)
    return Header(segment.address, frames, count, cursor.take(8 * count), elf.struct_prefix)
