"""REL, RELA and CREL tables."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from conformance.arch.relocations import DataRelocation, data_relocations
from conformance.base import constants as c
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised
from conformance.formats.packed_relocations import crel_has_addends, expand_crel, plain_table
from conformance.formats.symbols import Symbol, symbols_in


@dataclass(slots=True, eq=False)
class Relocation:
    offset: int
    """r_offset: within the section in an object, an address in a linked file."""
    type: int
    symbol: Symbol | None
    addend: int
    """For REL, read from the relocated field if that is a word or `form` is known; else 0."""
    form: DataRelocation | None
    """What the type does, for the plain data relocations of a known architecture."""

    @property
    def target(self) -> tuple[Section, int] | None:
        """In an object, the section and offset of symbol + addend. None if it is defined elsewhere."""
        if self.symbol is None or self.symbol.section is None:
            return None
        return self.symbol.section, self.symbol.value + self.addend


class FieldValue(NamedTuple):
    """`plus` - `minus` + `constant`, each relocation standing for its symbol and addend."""

    plus: Relocation | None
    minus: Relocation | None
    constant: int

    @property
    def place(self) -> tuple[Section | None, int]:
        """A section and offset. For a distance, or a symbol that is defined elsewhere, no section."""
        section, offset = self.plus.target or (None, self.plus.addend) if self.plus else (None, 0)
        if self.minus and self.minus.target:
            return None, offset - self.minus.target[1] + self.constant
        return section, offset + self.constant


@memoised
def relocation_tables(elf: Elf) -> dict[int, list[Section]]:
    """The relocation sections, by the index of the section that they apply to."""
    tables: dict[int, list[Section]] = {}
    for table in elf.sections_of_type(*c.RELOCATION_TABLES):
        tables.setdefault(table.info, []).append(table)
    return tables


def relocations_of(elf: Elf, section: Section) -> list[Relocation]:
    """The static relocations that apply to a section: an object's, or those kept by `--emit-relocs`."""
    tables = relocation_tables(elf).get(section.index, [])
    return [entry for table in tables if not table.allocated for entry in relocations_in(elf, table)]


def dynamic_relocations(elf: Elf) -> list[Relocation]:
    """The entries of the allocated REL and RELA sections."""
    tables = [table for table in elf.sections_of_type(c.SHT_REL, c.SHT_RELA) if table.allocated]
    return [entry for table in tables for entry in relocations_in(elf, table)]


@memoised
def relocations_at(elf: Elf, section: Section | None) -> dict[int, list[Relocation]]:
    """By offset, those of a section of an object; by address, the dynamic ones. Without R_*_NONE."""
    entries = dynamic_relocations(elf) if section is None else []
    # Allocated tables too: a live patch keeps some of its relocations in those.
    for table in relocation_tables(elf).get(section.index, []) if section else ():
        entries += relocations_in(elf, table)
    found: dict[int, list[Relocation]] = {}
    for entry in entries:
        if entry.type:
            found.setdefault(entry.offset, []).append(entry)
    return found


def evaluate_field(relocations: Sequence[Relocation], stored: int) -> FieldValue:
    """What a data field of an object stands for, given the relocations at it and the number in it."""
    first = next(iter(relocations), None)
    paired = {entry.form.kind: entry for entry in relocations if entry.form}
    if "add" in paired or "subtract" in paired:
        return FieldValue(paired.get("add"), paired.get("subtract"), stored)
    return FieldValue(first, None, 0 if first else stored)


@memoised
def relocations_in(elf: Elf, table: Section) -> list[Relocation]:
    data, explicit = plain_entries(elf, table)
    layout = ("QQq" if elf.word_size == 8 else "IIi")[: 3 if explicit else 2]
    entry_size = len(layout) * elf.word_size
    symbols = symbols_in(elf, elf.linked_section(table)) if table.link else []
    forms = data_relocations(elf.machine, elf.word_size)
    in_place, default_width = b"", elf.word_size if table.allocated and elf.linked else 0
    if not explicit and elf.relocatable and table.info < len(elf.sections):
        in_place = elf.data(elf.sections[table.info])
    whole_entries = data[: len(data) - len(data) % entry_size]
    entries = []
    for position, entry in enumerate(struct.iter_unpack(elf.struct_prefix + layout, whole_entries)):
        offset = entry[0]
        index, kind = split_info(elf, entry[1])
        if index and index >= len(symbols):
            problem = f"relocation {position} of {table} names symbol {index}, which does not exist"
            raise Malformed(problem, table.offset + position * entry_size)
        form = forms.get(kind)
        if explicit:
            addend = entry[2]
        else:
            width = form.width if form else default_width
            field = in_place[offset : offset + width] if elf.relocatable else elf.read_at(offset, width) or b""
            addend = int.from_bytes(field, elf.order, signed=True)
        entries.append(Relocation(offset, kind, symbols[index] if index else None, addend, form))
    return entries


def plain_entries(elf: Elf, table: Section) -> tuple[bytes, bool]:
    """A table as REL or RELA entries, and whether they have addends."""
    if table.type != c.SHT_CREL:
        return elf.data(table), table.type == c.SHT_RELA
    cursor = elf.cursor(table)
    explicit = crel_has_addends(cursor.data)
    return plain_table(expand_crel(cursor, elf.word_size), elf.struct_prefix, elf.word_size, explicit), explicit


def split_info(elf: Elf, info: Any) -> tuple[Any, Any]:
    """The symbol index and type of an r_info, or of an array of them."""
    if elf.word_size == 4:
        return info >> 8, info & 0xFF
    if elf.machine == c.EM_MIPS:
        # MIPS64 stores a 32-bit symbol, then four single bytes; the last is the first type.
        return (info & 0xFFFFFFFF, info >> 56 & 0xFF) if elf.order == "little" else (info >> 32, info & 0xFF)
    return info >> 32, info & 0xFFFFFFFF
