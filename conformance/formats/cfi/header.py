"""`.eh_frame_hdr`, through which unwinders find FDEs."""

from typing import NamedTuple

from conformance import constants as c
from conformance.formats.cfi.pointers import OMITTED, read_number, read_pointer
from conformance.formats.cursor import Cursor, Malformed
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised

_SEARCHABLE = 0x3B
"""Signed four-byte offsets from the header, the one encoding that unwinders bisect."""


class Header(NamedTuple):
    address: int
    frames: int
    """The address of `.eh_frame`."""
    starts: tuple[int, ...] | None
    """Those of the search table, from `address`. None if there is no table."""
    fdes: tuple[int, ...] = ()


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
        return Header(segment.address, frames, None)
    count = read_number(cursor, count_encoding, elf.word_size)
    if not 0 <= count <= cursor.remaining // 8:
        raise Malformed(f"{what} claims {count} entries, for which it has no room", segment.offset + 8)
    entries = cursor.unpack(f"{2 * count}i")
    return Header(segment.address, frames, entries[::2], entries[1::2])
