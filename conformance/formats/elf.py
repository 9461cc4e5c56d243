"""The ELF header, sections and segments, exactly as the file has them."""

import os
import struct
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from conformance.base import constants as c
from conformance.base.constants import ByteOrder
from conformance.formats.compressed_section import expand
from conformance.formats.contents import ALWAYS_READ, MOST_GROWTH, Contents
from conformance.formats.cursor import Cursor, Malformed, decode_name

SECTION_FIELDS = tuple(
    f"sh_{name}" for name in ("name", "type", "flags", "addr", "offset", "size", "link", "info", "addralign", "entsize")
)
SECTION_LAYOUT = {4: "IIIIIIIIII", 8: "IIQQQQIIQQ"}
_SEGMENT_LAYOUT = {4: "IIIIIIII", 8: "IIQQQQQQ"}
_HEADER_LAYOUT = {4: "HHIIIIIHHHHHH", 8: "HHIQQQIHHHHHH"}


@dataclass(slots=True, eq=False)
class Section:
    index: int
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int

    @property
    def allocated(self) -> bool:
        return bool(self.flags & c.SHF_ALLOC)

    @property
    def executable(self) -> bool:
        return bool(self.flags & c.SHF_EXECINSTR)

    @property
    def writable(self) -> bool:
        return bool(self.flags & c.SHF_WRITE)

    @property
    def has_bytes(self) -> bool:
        return self.type not in (c.SHT_NULL, c.SHT_NOBITS)

    def holds(self, address: int, size: int = 1) -> bool:
        return self.address <= address and address + size <= self.address + self.size

    def __str__(self) -> str:
        return f"[{self.index}] {self.name}"


@dataclass(slots=True, eq=False)
class Segment:
    index: int
    type: int
    flags: int
    offset: int
    address: int
    physical_address: int
    file_size: int
    memory_size: int
    alignment: int

    @property
    def executable(self) -> bool:
        return bool(self.flags & c.PF_X)

    @property
    def writable(self) -> bool:
        return bool(self.flags & c.PF_W)

    def holds(self, address: int, size: int = 1) -> bool:
        return self.address <= address and address + size <= self.address + self.memory_size

    def backs(self, address: int, size: int = 1) -> bool:
        """Whether the range has bytes in the file, not only in memory."""
        return self.address <= address and address + size <= self.address + self.file_size


class Elf:
    """One ELF file. Only the header is read at once; any later read may raise `Malformed`."""

    def __init__(self, contents: Contents | bytes) -> None:
        self.contents = Contents(contents) if isinstance(contents, bytes) else contents
        self.memo: dict[object, Any] = {}
        identification = self.read(0, 16, "the ELF identification")
        if identification[:4] != c.ELF_MAGIC:
            raise Malformed("no ELF magic", 0)
        if identification[4] not in (1, 2):
            raise Malformed(f"EI_CLASS is {identification[4]}, neither 32-bit nor 64-bit", 4)
        if identification[5] not in (1, 2):
            raise Malformed(f"EI_DATA is {identification[5]}, neither little- nor big-endian", 5)
        self.word_size: int = 4 * identification[4]
        self.order: ByteOrder = "little" if identification[5] == 1 else "big"
        self.struct_prefix = "<" if self.order == "little" else ">"
        self.osabi: int = identification[7]
        fields: tuple[int, ...] = self.table(16, 1, _HEADER_LAYOUT[self.word_size], "the ELF header")[0]
        self.type, self.machine, _, self.entry, self.phoff, self.shoff, self.flags = fields[:7]
        self.ehsize, self.phentsize, self._phnum, self.shentsize, self._shnum, self._shstrndx = fields[7:]

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "Elf":
        return cls(Contents.of_path(path))

    @property
    def size(self) -> int:
        return self.contents.size

    @property
    def relocatable(self) -> bool:
        return self.type == c.ET_REL

    @property
    def linked(self) -> bool:
        return self.type in (c.ET_EXEC, c.ET_DYN)

    @cached_property
    def debug_only(self) -> bool:
        """A separate debug file: it keeps the program's headers, but none of its loaded bytes."""
        loaded = [s for s in self.sections if s.allocated and s.size and s.type != c.SHT_NOTE]
        code = [s for s in loaded if s.executable]
        read_only = [s for s in loaded if not s.writable]
        return bool(read_only or code) and not any(s.has_bytes for s in code or loaded)

    def read(self, offset: int, size: int, what: str = "the data") -> bytes:
        return self.contents.read(offset, size, what)

    def table(self, offset: int, count: int, layout: str, what: str, stride: int = 0) -> list[Any]:
        """`count` records. A count that the file cannot hold is refused before anything is allocated."""
        layout = self.struct_prefix + layout
        size = struct.calcsize(layout)
        if stride > size:
            layout, size = f"{layout}{stride - size}x", stride
        return list(struct.iter_unpack(layout, self.read(offset, count * size, what)))

    @property
    def section_table(self) -> tuple[bytes, int]:
        """The section headers without any padding between them, and the index of the section of their names."""
        count = self.shoff and (self._shnum or self._first_section_header()[5])
        if not count:
            return b"", 0
        names_index = self._first_section_header()[6] if self._shstrndx == c.SHN_XINDEX else self._shstrndx
        table = self._section_headers(count)
        if names_index >= count:
            problem = f"e_shstrndx is {names_index}, but there are {count} sections"
            raise Malformed(problem, 26 + 3 * self.word_size + 12)
        return table, names_index

    @cached_property
    def sections(self) -> list[Section]:
        """Indexed as in the file, so entry 0 is the null section. Empty without section headers."""
        table, names_index = self.section_table
        if not table:
            return []
        headers = list(struct.iter_unpack(self.struct_prefix + SECTION_LAYOUT[self.word_size], table))
        # Entry 0 stands for no section, whatever a damaged file has in it.
        headers[0] = (0, c.SHT_NULL, 0, *headers[0][3:])
        if not names_index:
            return [Section(index, "", *header[1:]) for index, header in enumerate(headers)]
        names = StringTable(self, headers[names_index][4], headers[names_index][5], "section name")
        return [Section(index, names[header[0]], *header[1:]) for index, header in enumerate(headers)]

    @cached_property
    def segments(self) -> list[Segment]:
        count = self._phnum
        if count == c.PN_XNUM and self.shoff:
            count = self._first_section_header()[7] or count
        if not count or not self.phoff:
            return []
        layout = _SEGMENT_LAYOUT[self.word_size]
        if self.phentsize < struct.calcsize("<" + layout):
            raise Malformed(f"e_phentsize is {self.phentsize}, too small", 30 + 3 * self.word_size)
        headers = self.table(self.phoff, count, layout, "the program header table", self.phentsize)
        if self.word_size == 4:
            headers = [(h[0], h[6], *h[1:6], h[7]) for h in headers]
        return [Segment(index, *header) for index, header in enumerate(headers)]

    @cached_property
    def loads(self) -> list[Segment]:
        return self.segments_of_type(c.PT_LOAD)

    def segments_of_type(self, kind: int) -> list[Segment]:
        return [segment for segment in self.segments if segment.type == kind]

    def sections_of_type(self, *kinds: int) -> list[Section]:
        if "sections" not in vars(self) and self._section_types.isdisjoint(kinds):
            return []
        return [section for section in self.sections if section.type in kinds]

    @cached_property
    def _section_types(self) -> set[int]:
        layout = f"{self.struct_prefix}4xI{8 + 6 * self.word_size}x"
        return {c.SHT_NULL, *(kind for (kind,) in set(struct.iter_unpack(layout, self.section_table[0])))}

    def sections_named(self, name: str) -> list[Section]:
        return self._sections_by_name.get(name, []) if self.may_have_section(name) else []

    def section(self, name: str) -> Section | None:
        """The first section of that name."""
        found = self.sections_named(name)
        return found[0] if found else None

    def may_have_section(self, part: str) -> bool:
        """False if no section's name holds that text. Unlike `sections`, this makes no object for each."""
        return "_sections_by_name" in vars(self) or part.encode(errors="surrogateescape") in self._section_names

    @cached_property
    def _section_names(self) -> bytes:
        table, index = self.section_table
        if not index:
            return b""
        layout = struct.Struct(self.struct_prefix + SECTION_LAYOUT[self.word_size])
        offset, size = layout.unpack_from(table, index * layout.size)[4:6]
        return self.read(offset, size, "the section name table")

    def linked_section(self, section: Section) -> Section:
        if not 0 < section.link < len(self.sections):
            problem = f"sh_link of {section} is {section.link}, which is no section"
            raise Malformed(problem, self.header_offset(section))
        return self.sections[section.link]

    def header_offset(self, section: Section) -> int:
        return self.shoff + section.index * self.shentsize

    def raw_data(self, section: Section) -> bytes:
        return self.read(section.offset, section.size, f"section {section}") if section.has_bytes else b""

    def data(self, section: Section) -> bytes:
        """A section's contents, expanded if it is compressed. Not cached."""
        if section.has_bytes and (section.flags & c.SHF_COMPRESSED or section.name.startswith(".zdebug")):
            cursor = Cursor(self.raw_data(section), self.order, section.offset, f"compressed section {section}")
            self._expanded.pop(section.index, None)
            room = max(ALWAYS_READ // 2, MOST_GROWTH * self.size) - sum(self._expanded.values())
            data = expand(cursor, str(section), bool(section.flags & c.SHF_COMPRESSED), self.word_size, room)
            self._expanded[section.index] = len(data)
            return data
        return self.raw_data(section)

    @cached_property
    def _expanded(self) -> dict[int, int]:
        """The sizes of the compressed sections that were read, which share one allowance."""
        return {}

    def cursor(self, section: Section) -> Cursor:
        return Cursor(self.data(section), self.order, section.offset, f"section {section}")

    def section_at(self, address: int) -> Section | None:
        """The allocated section of a linked file that holds an address."""
        return next((section for section in self._addressed_sections if section.holds(address)), None)

    def load_at(self, address: int) -> Segment | None:
        for segment in self.loads:
            if 0 <= address - segment.address < segment.memory_size:
                return segment
        return None

    def file_offset(self, address: int, size: int = 1) -> int | None:
        """Where the loader finds that range, or None if it has no bytes in the file."""
        for segment in self.loads:
            if segment.backs(address, size):
                return address - segment.address + segment.offset
        return None

    def read_at(self, address: int, size: int) -> bytes | None:
        offset = self.file_offset(address, size)
        return None if offset is None else self.read(offset, size, f"the data at {address:#x}")

    @cached_property
    def _sections_by_name(self) -> dict[str, list[Section]]:
        by_name: dict[str, list[Section]] = {}
        for section in self.sections[1:]:
            by_name.setdefault(section.name, []).append(section)
        # gold names a group after its signature, which may also be the name of the group's member.
        return {name: [s for s in found if s.type != c.SHT_GROUP] or found for name, found in by_name.items()}

    @cached_property
    def _addressed_sections(self) -> list[Section]:
        # .tbss has an address but takes no room, so it overlaps whatever follows.
        return [s for s in self.sections if s.allocated and (s.has_bytes or not s.flags & c.SHF_TLS)]

    def _section_headers(self, count: int) -> bytes:
        size, stride = 16 + 6 * self.word_size, self.shentsize
        if stride < size:
            raise Malformed(f"e_shentsize is {stride}, too small", 34 + 3 * self.word_size)
        table = self.read(self.shoff, count * stride, "the section header table")
        return table if stride == size else b"".join(table[at : at + size] for at in range(0, len(table), stride))

    def _first_section_header(self) -> tuple[int, ...]:
        return struct.unpack(self.struct_prefix + SECTION_LAYOUT[self.word_size], self._section_headers(1))


class StringTable:
    __slots__ = ("_data", "_offset", "_what")

    def __init__(self, elf: Elf, offset: int, size: int, what: str) -> None:
        self._data = elf.read(offset, size, f"the {what} table")
        self._offset = offset
        self._what = what

    def raw(self, start: int) -> bytes:
        return self._data[start : max(self._data.find(b"\0", start), start)]

    def __getitem__(self, start: int) -> str:
        end = self._data.find(b"\0", start)
        if end >= 0:
            return decode_name(self._data[start:end])
        if not start:
            return ""
        raise Malformed(f"the {self._what} at {start:#x} does not end inside its string table", self._offset)
