"""The proposed three-section SFrame: a header, an index and rows, which a linker joins without understanding them.

The proposal fixes no encoding, so this one is the suite's own. An index entry is today's FDE, except that its row
offset counts from the field itself: no relocation gives an offset within an output section. Rows are unchanged.
"""

import struct
from typing import NamedTuple

from conformance.base.constants import ByteOrder
from conformance.formats.cursor import Cursor
from conformance.formats.elf import Elf, Section
from conformance.formats.sframe import layout
from conformance.formats.sframe.layout import Abi
from conformance.formats.sframe.table import Function, Table

PREAMBLE_LAYOUT, PREAMBLE_SIZE = layout.HEADER_LAYOUT[:7], 8
# A tag list's entries, in the order of `Preamble`'s fields: the tag, and the length of its value.
TAGS = {1: 1, 2: 4, 3: 1, 4: 1, 5: 1}


class Names(NamedTuple):
    header: str
    idx: str
    rows: str


UNDERSCORED = Names(".sframe_header", ".sframe_idx", ".sframe_info")
DOTTED = Names(".sframe.hdr", ".sframe.fdes", ".sframe.fres")


class Preamble(NamedTuple):
    """The fields of today's header that are neither counts nor offsets."""

    version: int
    flags: int
    abi_id: int
    fixed_fp_offset: int
    fixed_ra_offset: int

    @classmethod
    def of(cls, abi: Abi, version: int) -> "Preamble":
        return cls(version, layout.SORTED | layout.PC_RELATIVE, abi.id, 0, abi.fixed_ra_offset)

    def packed(self, order: ByteOrder) -> bytes:
        return struct.pack(layout.struct_prefix(order) + PREAMBLE_LAYOUT, layout.MAGIC, *self, 0)

    def tagged(self, order: ByteOrder) -> bytes:
        return b"".join(
            bytes([tag, length]) + value.to_bytes(length, order, signed=True)
            for (tag, length), value in zip(TAGS.items(), self, strict=True)
        )


def packed_preambles(elf: Elf, section: Section, stride: int = PREAMBLE_SIZE) -> list[Preamble]:
    cursor, found = elf.cursor(section), []
    while cursor.remaining:
        magic, *fields, _ = cursor.unpack(PREAMBLE_LAYOUT)
        if magic != layout.MAGIC:
            raise cursor.malformed(f"a header in {section} has the magic {magic:#06x}")
        cursor.take(stride - PREAMBLE_SIZE)
        found.append(Preamble(*fields))
    return found


def tagged_preambles(cursor: Cursor) -> list[Preamble]:
    """Unknown tags are skipped. A header ends when it has every known one."""
    found, values = [], {}
    while cursor.remaining:
        tag, value = cursor.unsigned(1), cursor.signed(cursor.unsigned(1))
        if tag in TAGS:
            values[tag] = value
        if len(values) == len(TAGS):
            found.append(Preamble(*map(values.pop, TAGS)))
    if values:
        raise cursor.malformed("the last header lacks some of its tags")
    return found


def rows_field(version: int) -> int:
    """Where an index entry has its row offset."""
    return layout.START_SIZE[version] + 4


def index_functions(elf: Elf, index: Section, rows: list[Section], abi: Abi, version: int = 3) -> list[Function]:
    """A linked file's index, in its own order. A function whose rows are gone raises `Undecodable` from `rows()`."""
    entry = struct.Struct(elf.struct_prefix + layout.FDE_LAYOUT[version])
    cursor = elf.cursor(index)
    if cursor.remaining % entry.size:
        raise cursor.malformed(f"{index} has {cursor.remaining} bytes, which is no multiple of {entry.size}")
    first = min((section.address for section in rows), default=0)
    area = elf.read_at(first, max((section.address + section.size for section in rows), default=0) - first) or b""
    entries, starts = bytearray(), []
    for number, (start, size, offset, *rest) in enumerate(entry.iter_unpack(cursor.data)):
        here = index.address + number * entry.size
        starts.append((here + start) % (1 << 64))
        at = (here + rows_field(version) + offset - first) % (1 << 32)
        entries += entry.pack(0, size, min(at, len(area)), *rest)
    # Dressed as one of today's tables, so that the rows go through the one decoder.
    counts = struct.pack(elf.struct_prefix + "5I", len(starts), 0, len(area), 0, len(entries))
    functions = Table(Preamble.of(abi, version).packed(elf.order) + counts + entries + area, elf.order).functions
    for function, start in zip(functions, starts, strict=True):
        function.start = start
    return functions
