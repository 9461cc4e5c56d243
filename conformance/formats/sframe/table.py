"""One SFrame table: a header, its functions and their rows."""

import struct
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count, repeat
from operator import add
from typing import NamedTuple

from conformance.base.constants import ByteOrder
from conformance.formats.elf import Section
from conformance.formats.sframe import layout
from conformance.formats.sframe.frames import OUTERMOST, Frame, FrameDecoder, control_words
from conformance.formats.sframe.layout import Header, Undecodable

# The size of a row without its offset, by its info byte.
BODY_SIZE = [1 + ((info >> 1 & 15) << (info >> 5 & 3)) if info >> 5 & 3 != 3 else 1 for info in range(256)]
_ADDRESS_MASK = (1 << 64) - 1


class Row(NamedTuple):
    offset: int
    """From the function's start, or from the start of each block if the function repeats."""
    frame: Frame


@dataclass(slots=True, eq=False)
class Function:
    """An FDE."""

    table: "Table" = field(repr=False)
    number: int
    start: int
    """An address, decoded as the header's flag says; in an object, an offset in `section`."""
    size: int
    rows_at: int
    """Where the first row is in `table.row_area`."""
    row_count: int
    info: int
    repeat_size: int = layout.VERSION_1_REPEAT_SIZE
    extra: int = 0
    """The padding of version 2, or the second info byte of version 3."""
    section: Section | None = None
    """Only in an object, and None there if no relocation ties the FDE to a section."""

    @property
    def end(self) -> int:
        return self.start + self.size

    @property
    def at(self) -> tuple[Section | None, int]:
        return self.section, self.start

    @property
    def repeats(self) -> bool:
        """The rows describe each block of `repeat_size` bytes, as in a PLT."""
        return bool(self.info & layout.REPEATS)

    @property
    def flexible(self) -> bool:
        return self.table.header.version == 3 and self.extra & layout.FDE_TYPE == layout.FLEXIBLE

    @property
    def signal_frame(self) -> bool:
        return self.table.header.version == 3 and bool(self.info & layout.SIGNAL_FRAME)

    @property
    def b_key(self) -> bool:
        return bool(self.info & layout.B_KEY)

    @property
    def outermost(self) -> bool:
        """Version 3 can say so for a whole function, by a default FDE without rows.

        A signal frame without rows is not meant so: GNU as writes that for a trampoline that it cannot describe.
        """
        return self.table.header.version == 3 and not (self.row_count or self.flexible or self.signal_frame)

    @property
    def position(self) -> int:
        """Where the FDE, which begins with its start field, is in the section."""
        return self.table.functions_position + self.number * layout.FDE_SIZE[self.table.header.version]

    def rows(self) -> list[Row]:
        offsets, bodies, _ = self.encoded_rows()
        return list(map(Row, offsets, self.frames(bodies)))

    def frame_at(self, address: int) -> Frame | None:
        """None if no row covers the address. Decodes the function's rows, so keep `rows()` if you ask often."""
        offset = address - self.start
        if not 0 <= offset < self.size or (self.repeats and not self.repeat_size):
            return None
        if self.outermost:
            return OUTERMOST
        rows = self.rows()
        index = bisect_right(rows, offset % self.repeat_size if self.repeats else offset, key=lambda row: row.offset)
        return rows[index - 1].frame if index else None

    def encoded_rows(self) -> tuple[list[int], list[bytes], int]:
        """Each row's offset, each row's remaining bytes, and where the rows end in `table.row_area`."""
        area, order, at = self.table.row_area, self.table.abi.order, self.rows_at
        if self.info & layout.OFFSET_WIDTH > 2:
            raise self._undecodable(f"its row offsets have width code {self.info & 15}; 0 to 2 are defined", "width")
        width = 1 << (self.info & layout.OFFSET_WIDTH)
        offsets, bodies = [], []
        try:
            for _ in range(self.row_count):
                body = at + width
                offsets.append(area[at] if width == 1 else int.from_bytes(area[at:body], order))
                at = body + BODY_SIZE[area[body]]
                bodies.append(area[body:at])
        except IndexError:
            at = len(area) + 1
        if at > len(area):
            raise self._undecodable(f"its rows run past the end of the {len(area)}-byte row area", "row-bounds")
        return offsets, bodies, at

    def frames(self, bodies: list[bytes]) -> list[Frame]:
        if self.table.header.version == 3 and self.extra & layout.FDE_TYPE > layout.FLEXIBLE:
            raise self._undecodable(f"it has FDE type {self.extra & layout.FDE_TYPE}; 0 and 1 are defined", "width")
        try:
            return list(map(self.table.decoders[self.flexible].__getitem__, bodies))
        except Undecodable as error:
            raise self._undecodable(error.problem, error.cause) from None

    def unused_bits(self, bodies: list[bytes]) -> str:
        """Names the first field that has a bit set to which this version and ABI give no meaning."""
        version, abi = self.table.header.version, self.table.abi
        signs = abi in (layout.AARCH64, layout.AARCH64_BE)
        defined = layout.OFFSET_WIDTH | layout.REPEATS | layout.B_KEY * signs | layout.SIGNAL_FRAME * (version == 3)
        if self.info & ~defined:
            return f"bits {self.info & ~defined:#x} of the FDE's info byte"
        if version == 2 and self.extra:
            return f"the FDE's padding, {self.extra:#x},"
        if self.extra & ~layout.FDE_TYPE:
            return f"bits {self.extra & ~layout.FDE_TYPE:#x} of the FDE's second info byte"
        if not signs and max(bodies, default=b"\0")[0] & layout.RA_SIGNED:
            return "a row's signed-RA bit"
        if self.flexible and any(word & layout.CONTROL_UNUSED for body in bodies for word in control_words(body, abi)):
            return "bit 2 of a control word"
        return ""

    def _undecodable(self, problem: str, cause: str) -> Undecodable:
        return Undecodable(f"FDE {self.number}: {problem}", self.table.section_offset + self.position, cause)


def _columns(prefix: str, fields: str, records: bytes) -> list[list[int]]:
    """One list for each field. A tuple for each record would keep the garbage collector busy."""
    values = list(chain.from_iterable(struct.iter_unpack(prefix + fields, records)))
    return [values[column :: len(fields)] for column in range(len(fields))]


class Table:
    """The table at `position` in a section's `data`. Raises `Undecodable` if the header cannot be followed.

    `targets` is for an object: what the relocation at each position in the section points at.
    """

    def __init__(
        self,
        data: bytes,
        order: ByteOrder,
        position: int = 0,
        section_address: int = 0,
        section_offset: int = 0,
        targets: Mapping[int, tuple[Section, int]] | None = None,
    ) -> None:
        self.data = data
        self.position = position
        self.address = section_address + position
        self.section_offset = section_offset
        self.offset = section_offset + position
        self.targets = targets
        self.header = header = self._header(order)
        self.abi = layout.ABIS[header.abi_id]
        areas = position + layout.HEADER_SIZE + header.auxiliary_size
        self.functions_position = areas + header.functions_offset
        self.functions_end = self.functions_position + header.function_count * layout.FDE_SIZE[header.version]
        self.rows_position = areas + header.rows_offset
        self.end = max(self.functions_end, self.rows_position + header.rows_size)
        """Like the positions, counted from the start of the section."""
        if self.end > len(data):
            needed, left = self.end - position, len(data) - position
            problem = f"the header describes {needed} bytes, but only {left} are there"
            raise Undecodable(problem, self.offset + 8, "bounds")
        self.row_area = data[self.rows_position : self.rows_position + header.rows_size]
        self.decoders = (FrameDecoder(header, self.abi, False), FrameDecoder(header, self.abi, True))

    @property
    def size(self) -> int:
        return self.end - self.position

    @property
    def attribute_size(self) -> int:
        """How many bytes of the row area come before each function's first row."""
        return layout.ATTRIBUTE_SIZE if self.header.version == 3 else 0

    @cached_property
    def functions(self) -> list[Function]:
        """In table order."""
        version, prefix = self.header.version, layout.struct_prefix(self.abi.order)
        index = self.data[self.functions_position : self.functions_end]
        if not index:
            return []
        stored, sizes, places, *rest = _columns(prefix, layout.FDE_LAYOUT[version], index)
        bases: Iterable[int] = repeat(self.address)
        if self.header.pc_relative:
            bases = count(self.address + self.functions_position - self.position, layout.FDE_SIZE[version])
        starts = [start & _ADDRESS_MASK for start in map(add, bases, stored)]
        if version == 3:
            area, size = self.row_area, layout.ATTRIBUTE_SIZE
            # Attributes outside the area leave `rows_at` outside it too, which reading the rows reports.
            last, outside = len(area) - size, struct.pack(prefix + layout.ATTRIBUTE_LAYOUT, 1, 0, 0, 0)
            attributes = b"".join([area[place : place + size] if place <= last else outside for place in places])
            counts, infos, extras, repeat_sizes = _columns(prefix, layout.ATTRIBUTE_LAYOUT, attributes)
            places = list(map(add, places, repeat(size)))
            rest = [counts, infos, repeat_sizes, extras]
        functions = list(map(Function, repeat(self), count(), starts, sizes, places, *rest))
        if self.targets is not None:
            for function in functions:
                function.section, function.start = self.targets.get(function.position, (None, 0))
        return functions

    def _header(self, order: ByteOrder) -> Header:
        raw = self.data[self.position : self.position + layout.HEADER_SIZE]
        magic = int.from_bytes(raw[:2], order)
        if magic != layout.MAGIC:
            swapped = ", in the wrong byte order" if raw[1::-1] == layout.MAGIC.to_bytes(2, order) else ""
            raise Undecodable(f"the magic is {magic:#06x}{swapped}; it should be 0xdee2", self.offset, "magic")
        if raw[2:3] and raw[2] not in layout.FDE_SIZE:
            raise Undecodable(f"the version is {raw[2]}; 1 to 3 are defined", self.offset + 2, "version")
        if len(raw) < layout.HEADER_SIZE:
            raise Undecodable(f"only {len(raw)} bytes of the 28-byte header are there", self.offset, "bounds")
        header = Header._make(struct.unpack(layout.struct_prefix(order) + layout.HEADER_LAYOUT, raw))
        abi = layout.ABIS.get(header.abi_id)
        if abi is None:
            raise Undecodable(f"the ABI id is {header.abi_id}; 1 to 4 are defined", self.offset + 4, "abi")
        if abi.order != order:
            problem = f"the ABI id {abi.id} ({abi.name}) is {abi.order}-endian, but the file is {order}-endian"
            raise Undecodable(problem, self.offset + 4, "abi")
        return header
