"""Finds `.eh_frame` and indexes its entries."""

import contextlib
import struct
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter

from conformance.formats.cfi.entries import Cie, Fde
from conformance.formats.cfi.header import Header, frame_header
from conformance.formats.cfi.pointers import OMITTED, PC_RELATIVE, PC_RELATIVE_SDATA4, read_number, read_pointer
from conformance.formats.cursor import Cursor, Malformed
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised
from conformance.formats.relocations import Relocation, evaluate_field, relocations_at


class FrameTable:
    def __init__(self, fdes: list[Fde], header: Header | None = None) -> None:
        self.written = fdes
        """In file order."""
        self.fdes = _without_stale(fdes, header) if header and header.count and header.count < len(fdes) else fdes
        """The same, less those that the search table passes over for another."""

    def at(self, address: int, section: Section | None = None) -> Fde | None:
        """The FDE that covers an address, or in an object an offset in `section`."""
        fdes = self.by_section.get(section, [])
        index = bisect_right(fdes, address, key=attrgetter("start")) - 1
        return fdes[index] if index >= 0 and address < fdes[index].end else None

    @cached_property
    def by_section(self) -> dict[Section | None, list[Fde]]:
        """The FDEs that cover anything, in address order. Those of a linked file are all under None."""
        found: dict[Section | None, list[Fde]] = {}
        for fde in sorted(self.fdes, key=attrgetter("start")):
            if fde.size:
                found.setdefault(fde.section, []).append(fde)
        return found


@memoised
def frame_table(elf: Elf) -> FrameTable:
    """Empty if the file has no `.eh_frame`. Without section headers, it is found through PT_GNU_EH_FRAME."""
    fdes: list[Fde] = []
    for section in elf.sections_named(".eh_frame"):
        relocations = relocations_at(elf, section) if elf.relocatable else None
        fdes += Reader(elf, elf.data(section), section.offset, section.address, relocations).fdes()
    if not elf.sections and (extent := _extent_from_header(elf)):
        address, offset, size = extent
        fdes = Reader(elf, elf.read(offset, size, ".eh_frame"), offset, address, None).fdes(until_terminator=True)
    with contextlib.suppress(Malformed):
        return FrameTable(fdes, frame_header(elf))
    return FrameTable(fdes)


def _without_stale(fdes: list[Fde], header: Header) -> list[Fde]:
    """A tool that rewrites a function may leave its old FDE behind."""
    listed = {header.address + place for place in header.fdes}
    selected = FrameTable([fde for fde in fdes if fde.address in listed])
    return [fde for fde in fdes if fde.address in listed or not selected.at(fde.start)]


def searched_fde(elf: Elf, address: int) -> Fde | None:
    """The FDE that covers an address, found as an unwinder does: through the search table of `.eh_frame_hdr`.

    This reads one entry where `frame_table` reads them all. None also if there is no such table, or it is damaged.
    """
    try:
        header = frame_header(elf)
        if not header or not header.starts or not (reader := reader_of(elf)):
            return None
        index = bisect_right(header.starts, address - header.address) - 1
        fde = reader.fde_at(header.address + header.fdes[index] - reader.address) if index >= 0 else None
    except Malformed:
        return None
    return fde if fde and fde.start <= address < fde.end else None


@memoised
def reader_of(elf: Elf) -> "Reader | None":
    frames = elf.section(".eh_frame")
    return Reader(elf, elf.data(frames), frames.offset, frames.address, None) if frames else None


def _extent_from_header(elf: Elf) -> tuple[int, int, int] | None:
    """The address, file offset and largest possible size of `.eh_frame`."""
    if (header := frame_header(elf)) is None:
        return None
    load = elf.load_at(header.frames)
    if load is None or not load.backs(header.frames):
        raise Malformed(f".eh_frame_hdr points at {header.frames:#x}, which is not in the file", elf.phoff)
    end = load.address + load.file_size
    # Only the start files add a terminator, so the last FDE of the search table is the surer end.
    if header.count is not None:
        if not header.count:
            return None
        last = header.address + max(header.fdes)
        if length := elf.read_at(last, 4):
            end = min(end, last + 4 + int.from_bytes(length, elf.order))
    return header.frames, header.frames - load.address + load.offset, max(end - header.frames, 0)


class Reader:
    def __init__(
        self, elf: Elf, data: bytes, offset: int, address: int, relocations: dict[int, list[Relocation]] | None
    ) -> None:
        self.elf = elf
        self.data = data
        self.offset = offset
        self.address = address
        self.cies: dict[int, Cie] = {}
        self.relocations = relocations or {}
        self.relocatable = relocations is not None

    def fdes(self, until_terminator: bool = False) -> list[Fde]:
        data, size, offset, address = self.data, len(self.data), self.offset, self.address
        usual_fields = struct.Struct(self.elf.struct_prefix + "IIiIB").unpack_from
        address_mask = (1 << 8 * self.elf.word_size) - 1
        # The CIEs whose FDEs need nothing but those fields, when they have no augmentation data.
        usual: dict[int, Cie] = {}
        padded = data + bytes(17)
        fdes = []
        position = 0
        while position + 4 <= size:
            length, back, start, code_size, augmentation_size = usual_fields(padded, position)
            end = position + 4 + length
            cie = usual.get(position + 4 - back)
            if cie and start and not augmentation_size and position + 17 <= end <= size:
                start = (address + position + 8 + start) & address_mask
                fdes.append(
                    Fde(start, code_size, cie, data[position + 17 : end], offset + position, offset + position + 17)
                )
            elif length:
                cursor, end = self._entry(position)
                if back := cursor.unsigned(4):
                    fdes.append(self._fde(cursor, back))
                else:
                    cie = self.cies[position] = self._cie(cursor)
                    if cie.pointer_encoding == PC_RELATIVE_SDATA4 and not self.relocatable:
                        usual[position] = cie
            elif until_terminator:
                break
            position = end
        return fdes

    def cies_in(self, gaps: Iterable[tuple[int, int]]) -> dict[int, Cie]:
        """By position. The gaps must hold nothing but CIEs and terminators."""
        cies = {}
        for position, gap_end in gaps:
            while position < gap_end:
                cursor, end = self._entry(position)
                if end > gap_end or (end > position + 4 and cursor.unsigned(4)):
                    raise Malformed("the search table leaves out an FDE", self.offset + position)
                if end > position + 4:
                    cies[position] = self._cie(cursor)
                position = end
        return cies

    def fde_at(self, position: int) -> Fde:
        cursor, _ = self._entry(position)
        back = cursor.unsigned(4)
        if (cie_position := cursor.base - self.offset - back) not in self.cies:
            cie, _ = self._entry(cie_position)
            if cie.unsigned(4) == 0:
                self.cies[cie_position] = self._cie(cie)
        return self._fde(cursor, back)

    def _entry(self, position: int) -> tuple[Cursor, int]:
        """A cursor over what follows an entry's length, and the entry's end."""
        cursor = Cursor(self.data, self.elf.order, self.offset, ".eh_frame")
        cursor.seek(position)
        length = cursor.unsigned(4)
        if length == 0xFFFFFFFF:
            length = cursor.unsigned(8)
        base = self.offset + cursor.position
        return Cursor(cursor.take(length), self.elf.order, base, "an .eh_frame entry"), cursor.position

    def _cie(self, cursor: Cursor) -> Cie:
        word_size = self.elf.word_size
        version, augmentation = cursor.unsigned(1), cursor.string()
        if version not in (1, 3, 4):
            raise Malformed(f"a CIE has version {version}", cursor.base + 4)
        if augmentation == "eh":
            cursor.take(word_size)
        elif augmentation[:1] not in ("", "z"):
            raise Malformed(f"a CIE has the unknown augmentation {augmentation[:16]!r}", cursor.base + 5)
        if version == 4:
            cursor.take(2)
        alignments = cursor.uleb(), cursor.sleb()
        return_address = cursor.unsigned(1) if version == 1 else cursor.uleb()
        cie = Cie(self.elf.order, word_size, self.address - self.offset, augmentation[:16], *alignments, return_address)
        cie.offset = cursor.base - 4
        if augmentation.startswith("z"):
            end = cursor.uleb() + cursor.position
            for letter in augmentation[1:]:
                if letter == "R":
                    cie.pointer_encoding = cursor.unsigned(1)
                elif letter == "L":
                    cie.lsda_encoding = cursor.unsigned(1)
                elif letter == "P":
                    cie.personality = self._personality(cursor, cursor.unsigned(1))
                elif letter not in "SBG":
                    break
            cursor.seek(end)
        cie.instructions = cursor.take(cursor.remaining)
        return cie

    def _personality(self, cursor: Cursor, encoding: int) -> int:
        base = self.address + cursor.base - self.offset + cursor.position if encoding & 0x70 == PC_RELATIVE else 0
        return (base + read_number(cursor, encoding, self.elf.word_size)) % (1 << 8 * self.elf.word_size)

    def _fde(self, cursor: Cursor, back: int) -> Fde:
        cie = self.cies.get(cursor.base - self.offset - back)
        if cie is None:
            raise Malformed("an FDE's CIE pointer leads to no CIE", cursor.base)
        section, start = self._pointer(cursor, cie.pointer_encoding)
        size = self._size(cursor, cie.pointer_encoding & 7)
        lsda_section, lsda = None, 0
        if cie.augmentation.startswith("z"):
            end = cursor.uleb() + cursor.position
            if cie.lsda_encoding != OMITTED and end > cursor.position:
                lsda_section, lsda = self._pointer(cursor, cie.lsda_encoding)
            cursor.seek(end)
        offset = cursor.base + cursor.position
        instructions = cursor.take(cursor.remaining)
        return Fde(
            start,
            size,
            cie,
            instructions,
            cursor.base - 4,
            offset,
            lsda if lsda or lsda_section else None,
            section,
            lsda_section,
        )

    def _pointer(self, cursor: Cursor, encoding: int) -> tuple[Section | None, int]:
        entry = cursor.base - self.offset
        relocations = self.relocations.get(entry + cursor.position, ())
        value = read_pointer(cursor, encoding, self.elf.word_size, self.address + entry)
        if not self.relocatable:
            return None, value
        section, offset = evaluate_field(relocations, 0).place
        return (section, offset) if section else (None, 0)

    def _size(self, cursor: Cursor, encoding: int) -> int:
        relocations = self.relocations.get(cursor.base - self.offset + cursor.position, ())
        size = read_number(cursor, encoding, self.elf.word_size)
        # Where the linker may shorten code, as on RISC-V, the size is a difference of two symbols.
        return max(evaluate_field(relocations, size).place[1], 0)
