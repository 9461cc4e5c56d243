"""Takes a 64-bit object apart, so that sections, groups and relocations can be added and removed.

LIEF cannot do this job: it does not renumber group members or sh_link.
"""

import struct
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from conformance import constants as c
from conformance.formats.cursor import align_up
from conformance.formats.elf import SECTION_LAYOUT, Elf
from conformance.formats.groups import groups
from conformance.formats.relocations import relocations_of
from conformance.formats.symbols import symbols_in

_HEADER_SIZE = 64
_SHT_LLVM_ADDRSIG = 0x6FFF4C03
# Made anew on writing, but for the table of symbol indices, which would go stale and is optional.
_DERIVED = (c.SHT_NULL, c.SHT_SYMTAB, c.SHT_STRTAB, c.SHT_RELA, c.SHT_GROUP, c.SHT_SYMTAB_SHNDX, _SHT_LLVM_ADDRSIG)


class CannotRewrite(ValueError):
    pass


@dataclass(slots=True, eq=False)
class Label:
    """A symbol."""

    name: str
    part: "Part | None" = None
    value: int = 0
    size: int = 0
    binding: int = c.STB_LOCAL
    type: int = c.STT_NOTYPE
    visibility: int = c.STV_DEFAULT
    shndx: int = c.SHN_UNDEF
    """Counts only without a part."""


class Fixup(NamedTuple):
    """A relocation."""

    offset: int
    type: int
    label: Label | None
    addend: int = 0


@dataclass(slots=True, eq=False)
class Bundle:
    """A section group."""

    signature: Label
    flags: int = 0


@dataclass(slots=True, eq=False)
class Part:
    """A section, with its relocations."""

    name: str
    type: int
    flags: int
    data: bytes
    alignment: int = 1
    entry_size: int = 0
    link: "Part | None" = None
    bundle: Bundle | None = None
    fixups: list[Fixup] = field(default_factory=list)


class EditableObject:
    def __init__(self, elf: Elf) -> None:
        if not elf.relocatable or elf.word_size != 8 or elf.sections_of_type(c.SHT_REL):
            raise CannotRewrite("only 64-bit objects with RELA relocations can be rewritten")
        self.elf = elf
        self.osabi = elf.osabi
        self.by_index = parts = {
            s.index: Part(s.name, s.type, s.flags, elf.raw_data(s) or bytes(s.size), s.alignment, s.entry_size)
            for s in elf.sections
            if s.type not in _DERIVED
        }
        """The parts that were read, by their section's index in `elf`."""
        self.parts = list(parts.values())
        labels = {}
        for symbol in (s for table in elf.sections_of_type(c.SHT_SYMTAB) for s in symbols_in(elf, table)[1:]):
            home = parts.get(symbol.section.index) if symbol.section else None
            shndx = c.SHN_ABS if symbol.section and not home else symbol.shndx
            details = symbol.value, symbol.size, symbol.binding, symbol.type, symbol.visibility, shndx
            labels[symbol.index] = Label(symbol.name, home, *details)
        self.labels = list(labels.values())
        self._starts = {label.part: label for label in self.labels if label.type == c.STT_SECTION}
        for index, part in parts.items():
            part.link = parts.get(elf.sections[index].link)
            part.fixups = [
                Fixup(r.offset, r.type, labels[r.symbol.index] if r.symbol else None, r.addend)
                for r in relocations_of(elf, elf.sections[index])
            ]
        for group in groups(elf):
            if group.signature_symbol is None:
                raise CannotRewrite(f"{group.section} has no signature")
            bundle = Bundle(labels[group.signature_symbol.index], group.flags)
            for index in parts.keys() & group.member_indices:
                parts[index].bundle = bundle

    def add(self, part: Part) -> Part:
        self.parts.append(part)
        return part

    def label(self, label: Label) -> Label:
        self.labels.append(label)
        return label

    def start_of(self, part: Part) -> Label:
        """The part's section symbol."""
        if part not in self._starts:
            self._starts[part] = self.label(Label("", part, type=c.STT_SECTION))
        return self._starts[part]

    def remove(self, doomed: Collection[Part]) -> None:
        """A symbol in those parts that is still needed becomes undefined, so that a use of it fails the link."""
        self.parts = [part for part in self.parts if part not in doomed]
        needed = {fixup.label for part in self.parts for fixup in part.fixups}
        signatures = {part.bundle.signature for part in self.parts if part.bundle}
        kept = []
        for label in self.labels:
            if label.part in doomed and label.part:
                if label not in needed and label not in signatures:
                    continue
                label.name, label.part, label.shndx = label.name or label.part.name, None, c.SHN_UNDEF
                label.value, label.size, label.binding, label.type = 0, 0, c.STB_GLOBAL, c.STT_NOTYPE
            kept.append(label)
        self.labels = kept
        for part in self.parts:
            part.link = None if part.link in doomed else part.link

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
        self.labels = sorted(source.labels, key=lambda label: label.binding != c.STB_LOCAL)
        self.label_index: dict[Label | None, int] = {label: at for at, label in enumerate([None, *self.labels])}
        self.members: dict[Bundle, list[int]] = {part.bundle: [] for part in source.parts if part.bundle}
        self.index: dict[Part | None, int] = {None: 0}
        position = 1 + len(self.members)
        for part in source.parts:
            self.index[part] = position
            position += 2 if part.fixups else 1
            if part.bundle:
                self.members[part.bundle] += range(self.index[part], position)
        self.symtab = position
        if position + 3 >= c.SHN_LORESERVE:
            raise CannotRewrite(f"the object would have {position + 3:,} sections")
        self.body = bytearray(_HEADER_SIZE)
        self.headers = [bytes(64)]
        self.names = _Strings()

    def file(self) -> bytes:
        for bundle, members in self.members.items():
            words = struct.pack(f"{self.prefix}{1 + len(members)}I", bundle.flags, *members)
            self._section(Part(".group", c.SHT_GROUP, 0, words, 4, 4), self.symtab, self.label_index[bundle.signature])
        for part in self.source.parts:
            self._section(part, self.index[part.link])
            if part.fixups:
                pack, index = struct.Struct(self.prefix + "QQq").pack, self.label_index
                entries = b"".join(pack(f.offset, index[f.label] << 32 | f.type, f.addend) for f in part.fixups)
                table = Part(f".rela{part.name}", c.SHT_RELA, c.SHF_INFO_LINK, entries, 8, 24, bundle=part.bundle)
                self._section(table, self.symtab, self.index[part])
        self._symbols()
        self.names.offset_of(".shstrtab")
        self._section(Part(".shstrtab", c.SHT_STRTAB, 0, bytes(self.names.data)))
        self.body += bytes(-len(self.body) % 8)
        self.body[:_HEADER_SIZE] = self.source.elf.read(0, _HEADER_SIZE)
        self.body[7] = self.source.osabi
        struct.pack_into(self.prefix + "Q", self.body, 40, len(self.body))
        struct.pack_into(self.prefix + "HH", self.body, 60, len(self.headers), len(self.headers) - 1)
        return bytes(self.body) + b"".join(self.headers)

    def _symbols(self) -> None:
        strings, pack = _Strings(), struct.Struct(self.prefix + "IBBHQQ").pack
        entries = [bytes(24)]
        for label in self.labels:
            home = self.index[label.part] if label.part else label.shndx
            kind = label.binding << 4 | label.type
            entries.append(pack(strings.offset_of(label.name), kind, label.visibility, home, label.value, label.size))
        first_global = 1 + sum(label.binding == c.STB_LOCAL for label in self.labels)
        self._section(Part(".symtab", c.SHT_SYMTAB, 0, b"".join(entries), 8, 24), self.symtab + 1, first_global)
        self._section(Part(".strtab", c.SHT_STRTAB, 0, bytes(strings.data)))

    def _section(self, part: Part, link: int = 0, info: int = 0) -> None:
        offset = align_up(len(self.body), min(part.alignment, 16) or 1)
        self.body += bytes(offset - len(self.body)) + (b"" if part.type == c.SHT_NOBITS else part.data)
        flags = part.flags & ~c.SHF_GROUP | (c.SHF_GROUP if part.bundle else 0)
        place = self.names.offset_of(part.name), part.type, flags, 0, offset, len(part.data)
        self.headers.append(
            struct.pack(self.prefix + SECTION_LAYOUT[8], *place, link, info, part.alignment, part.entry_size)
        )
