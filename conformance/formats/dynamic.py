"""The dynamic section and the tables that it points at, read as a loader reads them."""

import array
import contextlib
import sys
from enum import IntEnum
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.cursor import Cursor, Malformed
from conformance.formats.elf import Elf, StringTable
from conformance.formats.memo import memoised
from conformance.formats.packed_relocations import expand_android, expand_relr, plain_table

HIDDEN_VERSION = 0x8000


class Tag(IntEnum):
    NULL = 0
    NEEDED = 1
    PLTRELSZ = 2
    PLTGOT = 3
    HASH = 4
    STRTAB = 5
    SYMTAB = 6
    RELA = 7
    RELASZ = 8
    RELAENT = 9
    STRSZ = 10
    SYMENT = 11
    INIT = 12
    FINI = 13
    SONAME = 14
    RPATH = 15
    SYMBOLIC = 16
    REL = 17
    RELSZ = 18
    RELENT = 19
    PLTREL = 20
    TEXTREL = 22
    JMPREL = 23
    BIND_NOW = 24
    INIT_ARRAY = 25
    FINI_ARRAY = 26
    INIT_ARRAYSZ = 27
    FINI_ARRAYSZ = 28
    RUNPATH = 29
    FLAGS = 30
    PREINIT_ARRAY = 32
    PREINIT_ARRAYSZ = 33
    RELRSZ = 35
    RELR = 36
    RELRENT = 37
    ANDROID_REL = 0x6000000F
    ANDROID_RELSZ = 0x60000010
    ANDROID_RELA = 0x60000011
    ANDROID_RELASZ = 0x60000012
    ANDROID_RELR = 0x6FFFE000
    ANDROID_RELRSZ = 0x6FFFE001
    GNU_HASH = 0x6FFFFEF5
    DEPAUDIT = 0x6FFFFEFB
    AUDIT = 0x6FFFFEFC
    VERSYM = 0x6FFFFFF0
    RELACOUNT = 0x6FFFFFF9
    RELCOUNT = 0x6FFFFFFA
    FLAGS_1 = 0x6FFFFFFB
    VERDEF = 0x6FFFFFFC
    VERDEFNUM = 0x6FFFFFFD
    VERNEED = 0x6FFFFFFE
    VERNEEDNUM = 0x6FFFFFFF
    AUXILIARY = 0x7FFFFFFD
    FILTER = 0x7FFFFFFF

    def __str__(self) -> str:
        return f"DT_{self.name}"


DF_SYMBOLIC, DF_TEXTREL, DF_BIND_NOW = 2, 4, 8
DF_1_NOW, DF_1_PIE = 1, 0x8000000


class RelocationTable(NamedTuple):
    tag: Tag
    address: int
    entries: bytes
    explicit: bool

    def column(self, elf: Elf, nth: int, code: str = "") -> "array.array[int]":
        """The nth word of each entry, or with a `code` for `array`, the nth item of that size."""
        size = (2 + self.explicit) * elf.word_size
        items = array.array(code or ("Q" if elf.word_size == 8 else "I"))
        items.frombytes(self.entries[: len(self.entries) - len(self.entries) % size])
        column = items[nth :: size // items.itemsize]
        if elf.order != sys.byteorder:
            column.byteswap()
        return column

    def types_and_highest_symbol(self, elf: Elf) -> "tuple[array.array[int], int]":
        """For the usual layout of r_info."""
        is_big = elf.order == "big"
        if elf.word_size == 8:
            return self.column(elf, 2 + is_big, "I"), max(self.column(elf, 3 - is_big, "I"), default=0)
        return self.column(elf, 4 + 3 * is_big, "B"), max(self.column(elf, 1), default=0) >> 8

    def relative_count(self, elf: Elf) -> int:
        """How many of its first entries the dynamic section counts as relative."""
        return dynamic_tags(elf).get({Tag.RELA: Tag.RELACOUNT, Tag.REL: Tag.RELCOUNT}.get(self.tag, -1), 0)


class Version(NamedTuple):
    name: str
    hash: int
    library: str
    """Empty for one that the file defines."""
    revision: int = 1
    """Of its record's layout."""
    is_base: bool = False
    """It stands for the file, and a loader binds no symbol to it."""


@memoised
def dynamic_entries(elf: Elf) -> list[tuple[int, int]]:
    """Up to and with the first DT_NULL."""
    segment = next((one for one in elf.segments_of_type(c.PT_DYNAMIC) if one.file_size), None)
    if segment is None or elf.debug_only:
        return []
    layout = "QQ" if elf.word_size == 8 else "II"
    entries = elf.table(segment.offset, segment.file_size // (2 * elf.word_size), layout, "the dynamic section")
    return entries[: next((at + 1 for at, entry in enumerate(entries) if entry[0] == Tag.NULL), None)]


@memoised
def dynamic_tags(elf: Elf) -> dict[int, int]:
    return dict(dynamic_entries(elf))


def table_at(elf: Elf, tag: Tag, size: int | None = None, most: int = 1 << 20) -> Cursor:
    """What a tag points at; with no size, `most` bytes or up to the end of its segment."""
    address = dynamic_tags(elf)[tag]
    load = elf.load_at(address)
    if size == 0:
        return Cursor(b"", elf.order)
    if load is None or not load.backs(address, size or 1):
        raise Malformed(f"{tag} points at {address:#x}, where the file has no such table", elf.phoff)
    offset, room = address - load.address + load.offset, load.address + load.file_size - address
    return Cursor(elf.read(offset, size or min(room, most), str(tag)), elf.order, offset, f"the table of {tag}")


@memoised
def dynamic_strings(elf: Elf) -> StringTable:
    tags = dynamic_tags(elf)
    offset = elf.file_offset(tags[Tag.STRTAB]) if Tag.STRTAB in tags else None
    return StringTable(elf, offset or 0, 0 if offset is None else tags.get(Tag.STRSZ, 0), "dynamic string")


def tagged_strings(elf: Elf, *tags: Tag) -> list[str]:
    return [dynamic_strings(elf)[value] for tag, value in dynamic_entries(elf) if tag in tags]


def needed_libraries(elf: Elf) -> list[str]:
    return tagged_strings(elf, Tag.NEEDED)


def soname(elf: Elf) -> str | None:
    offset = dynamic_tags(elf).get(Tag.SONAME)
    return None if offset is None else dynamic_strings(elf)[offset]


def soname_for_linkers(elf: Elf) -> str | None:
    """They read a library by its sections, also where its segments would give a loader other bytes."""
    for section in elf.sections_of_type(c.SHT_DYNAMIC):
        strings = elf.linked_section(section)
        layout = "QQ" if elf.word_size == 8 else "II"
        tags = dict(elf.table(section.offset, section.size // (2 * elf.word_size), layout, "the dynamic section"))
        names = StringTable(elf, strings.offset, strings.size, "dynamic string")
        return names[tags[Tag.SONAME]] if Tag.SONAME in tags else None
    return soname(elf)


def run_path(elf: Elf) -> list[str]:
    return [folder for one in tagged_strings(elf, Tag.RPATH, Tag.RUNPATH) for folder in one.split(":")]


def binds_now(elf: Elf) -> bool:
    tags = dynamic_tags(elf)
    return bool(Tag.BIND_NOW in tags or tags.get(Tag.FLAGS, 0) & DF_BIND_NOW or tags.get(Tag.FLAGS_1, 0) & DF_1_NOW)


def relocation_tables(elf: Elf) -> list[RelocationTable]:
    """All but RELR. With no dynamic section, those that a static program's start-up code may apply."""
    tags = dynamic_tags(elf)
    if not tags:
        sections = [one for one in elf.sections_of_type(c.SHT_REL, c.SHT_RELA) if one.allocated]
        return [RelocationTable(Tag.NULL, one.address, elf.data(one), one.type == c.SHT_RELA) for one in sections]
    plain = [(Tag.JMPREL, Tag.PLTRELSZ, tags.get(Tag.PLTREL) == Tag.RELA)]
    plain += [(Tag.RELA, Tag.RELASZ, True), (Tag.REL, Tag.RELSZ, False)]
    tables = [
        RelocationTable(tag, tags[tag], table_at(elf, tag, tags.get(size, 0)).data, explicit)
        for tag, size, explicit in plain
        if tag in tags
    ]
    for tag, size in ((Tag.ANDROID_RELA, Tag.ANDROID_RELASZ), (Tag.ANDROID_REL, Tag.ANDROID_RELSZ)):
        if tags.get(size) and tag in tags:
            entries, explicit = expand_android(table_at(elf, tag, tags[size]), elf.size), tag is Tag.ANDROID_RELA
            expanded = plain_table(entries, elf.struct_prefix, elf.word_size, explicit)
            tables.append(RelocationTable(tag, tags[tag], expanded, explicit))
    return tables


def relr_addresses(elf: Elf) -> list[int]:
    tags = dynamic_tags(elf)
    pairs = ((Tag.RELR, Tag.RELRSZ), (Tag.ANDROID_RELR, Tag.ANDROID_RELRSZ))
    tables = (table_at(elf, tag, tags.get(size, 0)) for tag, size in pairs if tag in tags)
    return [address for table in tables for address in expand_relr(table, elf.word_size)]


@memoised
def versions(elf: Elf) -> dict[int, Version]:
    """Those defined and those needed, by the index that DT_VERSYM uses."""
    # No tag gives the size of these tables, and nearly all are small.
    with contextlib.suppress(Malformed):
        return _versions(elf, 1 << 13)
    return _versions(elf, 1 << 20)


def _versions(elf: Elf, most: int) -> dict[int, Version]:
    tags, found = dynamic_tags(elf), {}
    if Tag.VERDEF in tags:
        table = table_at(elf, Tag.VERDEF, most=most)
        for position, (revision, flags, index, _, digest, first, _) in _chain(table, 0, "HHHHIII"):
            table.seek(position + first)
            found[index] = Version(dynamic_strings(elf)[table.unsigned(4)], digest, "", revision, bool(flags & 1))
    if Tag.VERNEED in tags:
        table, strings = table_at(elf, Tag.VERNEED, most=most), dynamic_strings(elf)
        for position, (revision, _, library, first, _) in _chain(table, 0, "HHIII"):
            for _, (digest, _, index, name, _) in _chain(table, position + first, "IHHII"):
                found[index & ~HIDDEN_VERSION] = Version(strings[name], digest, strings[library], revision)
    return found


def _chain(table: Cursor, position: int, layout: str) -> list[tuple[int, tuple[int, ...]]]:
    """Records whose last field is the distance to the next. An index has 15 bits, which bounds their number."""
    records = []
    for _ in range(HIDDEN_VERSION):
        table.seek(position)
        records.append((position, fields := table.unpack(layout)))
        if not fields[-1]:
            break
        position += fields[-1]
    return records
