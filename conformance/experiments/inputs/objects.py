"""Takes a 64-bit object apart, so that sections, groups and relocations can be added and removed.

LIEF cannot do this job: it does not renumber group members or sh_link.
"""

import struct
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.cursor import align_up
from conformance.formats.elf import SECTION_LAYOUT, Elf
from conformance.formats.groups import groups
from conformance.formats.relocations import relocations_of
from conformance.formats.symbols import symbols_in

_HEADER_SIZE = 64
# Made anew on writing, but for the table of symbol indices, which would go stale and is optional.
_DERIVED = (c.SHT_NULL, c.SHT_SYMTAB, c.SHT_STRTAB, c.SHT_RELA, c.SHT_GROUP, c.SHT_SYMTAB_SHNDX, c.SHT_LLVM_ADDRSIG)


class CannotRewrite(ValueError):
    pass


@dataclass(slots=True, eq=False)
class InputSymbol:
    name: str
    section: "InputSection | None" = None
    value: int = 0
    size: int = 0
    binding: int = c.STB_LOCAL
    type: int = c.STT_NOTYPE
    visibility: int = c.STV_DEFAULT
    shndx: int = c.SHN_UNDEF
    """Counts only without a section."""


class InputRelocation(NamedTuple):
    offset: int
    type: int
    symbol: InputSymbol | None
    addend: int = 0


@dataclass(slots=True, eq=False)
class SectionGroup:
    signature: InputSymbol
    flags: int = 0


@dataclass(slots=True, eq=False)
class InputSection:
    name: str
    type: int
    flags: int
    data: bytes
    alignment: int = 1
    entry_size: int = 0
    link: "InputSection | None" = None
    group: SectionGroup | None = None
    relocations: list[InputRelocation] = field(default_factory=list)


class EditableObject:
    def __init__(self, elf: Elf) -> None:
        if not elf.relocatable or elf.word_size != 8 or elf.sections_of_type(c.SHT_REL):
            raise CannotRewrite("only 64-bit objects with RELA relocations can be rewritten")
        self.elf = elf
        self.osabi = elf.osabi
        self.by_index = sections = {
            s.index: InputSection(s.name, s.type, s.flags, elf.raw_data(s) or bytes(s.size), s.alignment, s.entry_size)
            for s in elf.sections
            if s.type not in _DERIVED
        }
        """The sections that were read, by their section's index in `elf`."""
        self.sections = list(sections.values())
        symbols = {}
        for entry in (s for table in elf.sections_of_type(c.SHT_SYMTAB) for s in symbols_in(elf, table)[1:]):
            home = sections.get(entry.section.index) if entry.section else None
            shndx = c.SHN_ABS if entry.section and not home else entry.shndx
            details = entry.value, entry.size, entry.binding, entry.type, entry.visibility, shndx
            symbols[entry.index] = InputSymbol(entry.name, home, *details)
        self.symbols = list(symbols.values())
        self._starts = {symbol.section: symbol for symbol in self.symbols if symbol.type == c.STT_SECTION}
        for index, section in sections.items():
            section.link = sections.get(elf.sections[index].link)
            section.relocations = [
                InputRelocation(r.offset, r.type, symbols[r.symbol.index] if r.symbol else None, r.addend)
                for r in relocations_of(elf, elf.sections[index])
            ]
        for group in groups(elf):
            if group.signature_symbol is None:
                raise CannotRewrite(f"{group.section} has no signature")
            copy = SectionGroup(symbols[group.signature_symbol.index], group.flags)
            for index in sections.keys() & group.member_indices:
                sections[index].group = copy

    def add(self, section: InputSection) -> InputSection:
        self.sections.append(section)
        return section

    def add_symbol(self, symbol: InputSymbol) -> InputSymbol:
        self.symbols.append(symbol)
        return symbol

    def start_of(self, section: InputSection) -> InputSymbol:
        """The section's section symbol."""
        if section not in self._starts:
            self._starts[section] = self.add_symbol(InputSymbol("", section, type=c.STT_SECTION))
        return self._starts[section]

    def remove(self, doomed: Collection[InputSection]) -> None:
        """A symbol in those sections that is still needed becomes undefined, so that a use of it fails the link."""
        self.sections = [section for section in self.sections if section not in doomed]
        needed = {relocation.symbol for section in self.sections for relocation in section.relocations}
        signatures = {section.group.signature for section in self.sections if section.group}
        kept = []
        for symbol in self.symbols:
            if symbol.section in doomed and symbol.section:
                if symbol not in needed and symbol not in signatures:
                    continue
                symbol.name, symbol.section, symbol.shndx = symbol.name or symbol.section.name, None, c.SHN_UNDEF
                symbol.value, symbol.size, symbol.binding, symbol.type = 0, 0, c.STB_GLOBAL, c.STT_NOTYPE
            kept.append(symbol)
        self.symbols = kept
        for section in self.sections:
            section.link = None if section.link in doomed else section.link

    def write(self) -> bytes:
        return _Writer(self).file()


class _Strings:
    def __init__(self) -> None:
        self.data = bytearray(1)
        self._offsets = {"": 0}

    def offset_of(self, text: str) -> int:
        if text not in self._offsets:
            self._offsets[text] = len(self.data)
            self.data += text.encode("utf-8", "surrogateescape") + b"\0"
        return self._offsets[text]


class _Writer:
    """Groups come first, as the gABI demands, and each relocation section follows its target."""

    def __init__(self, source: EditableObject) -> None:
        self.source = source
        self.prefix = source.elf.struct_prefix
        self.symbols = sorted(source.symbols, key=lambda symbol: symbol.binding != c.STB_LOCAL)
        self.symbol_index: dict[InputSymbol | None, int] = {
            symbol: at for at, symbol in enumerate([None, *self.symbols])
        }
        self.members: dict[SectionGroup, list[int]] = {
            section.group: [] for section in source.sections if section.group
        }
        self.index: dict[InputSection | None, int] = {None: 0}
        position = 1 + len(self.members)
        for section in source.sections:
            self.index[section] = position
            position += 2 if section.relocations else 1
            if section.group:
                self.members[section.group] += range(self.index[section], position)
        self.symtab = position
        if position + 3 >= c.SHN_LORESERVE:
            raise CannotRewrite(f"the object would have {position + 3:,} sections")
        self.body = bytearray(_HEADER_SIZE)
        self.headers = [bytes(64)]
        self.names = _Strings()

    def file(self) -> bytes:
        for group, members in self.members.items():
            words = struct.pack(f"{self.prefix}{1 + len(members)}I", group.flags, *members)
            self._section(
                InputSection(".group", c.SHT_GROUP, 0, words, 4, 4), self.symtab, self.symbol_index[group.signature]
            )
        for section in self.source.sections:
            self._section(section, self.index[section.link])
            if section.relocations:
                pack, index = struct.Struct(self.prefix + "QQq").pack, self.symbol_index
                entries = b"".join(
                    pack(f.offset, index[f.symbol] << 32 | f.type, f.addend) for f in section.relocations
                )
                table = InputSection(
                    f".rela{section.name}", c.SHT_RELA, c.SHF_INFO_LINK, entries, 8, 24, group=section.group
                )
                self._section(table, self.symtab, self.index[section])
        self._symbols()
        self.names.offset_of(".shstrtab")
        self._section(InputSection(".shstrtab", c.SHT_STRTAB, 0, bytes(self.names.data)))
        self.body += bytes(-len(self.body) % 8)
        self.body[:_HEADER_SIZE] = self.source.elf.read(0, _HEADER_SIZE)
        self.body[7] = self.source.osabi
        struct.pack_into(self.prefix + "Q", self.body, 40, len(self.body))
        struct.pack_into(self.prefix + "HH", self.body, 60, len(self.headers), len(self.headers) - 1)
        return bytes(self.body) + b"".join(self.headers)

    def _symbols(self) -> None:
        strings, pack = _Strings(), struct.Struct(self.prefix + "IBBHQQ").pack
        entries = [bytes(24)]
        for symbol in self.symbols:
            home = self.index[symbol.section] if symbol.section else symbol.shndx
            kind = symbol.binding << 4 | symbol.type
            entries.append(
                pack(strings.offset_of(symbol.name), kind, symbol.visibility, home, symbol.value, symbol.size)
            )
        first_global = 1 + sum(symbol.binding == c.STB_LOCAL for symbol in self.symbols)
        self._section(InputSection(".symtab", c.SHT_SYMTAB, 0, b"".join(entries), 8, 24), self.symtab + 1, first_global)
        self._section(InputSection(".strtab", c.SHT_STRTAB, 0, bytes(strings.data)))

    def _section(self, section: InputSection, link: int = 0, info: int = 0) -> None:
        offset = align_up(len(self.body), min(section.alignment, 16) or 1)
        self.body += bytes(offset - len(self.body)) + (b"" if section.type == c.SHT_NOBITS else section.data)
        flags = section.flags & ~c.SHF_GROUP | (c.SHF_GROUP if section.group else 0)
        place = self.names.offset_of(section.name), section.type, flags, 0, offset, len(section.data)
        self.headers.append(
            struct.pack(self.prefix + SECTION_LAYOUT[8], *place, link, info, section.alignment, section.entry_size)
        )
