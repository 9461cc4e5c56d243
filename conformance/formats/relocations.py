"""REL and RELA tables."""

import struct
from dataclasses import dataclass

from conformance import constants as c
from conformance.arch import DataRelocation, architecture_of
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised
from conformance.formats.symbols import Symbol, symbols_in


@dataclass(slots=True, eq=False)
class Relocation:
    offset: int
    """r_offset: within the section in an object, an address in a linked file."""
    type: int
    symbol: Symbol | None
    addend: int
    """For REL in an object, read from the relocated field if `form` is known; else 0."""
    form: DataRelocation | None
    """What the type does, for the plain data relocations of a known architecture."""

    @property
    def target(self) -> tuple[Section, int] | None:
        """In an object, the section and offset of symbol + addend. None if it is defined elsewhere."""
        if self.symbol is None or self.symbol.section is None:
            return None
        return self.symbol.section, self.symbol.value + self.addend


@memoised
def relocation_tables(elf: Elf) -> dict[int, list[Section]]:
    """The relocation sections, by the index of the section that they apply to."""
    tables: dict[int, list[Section]] = {}
    for table in elf.sections_of_type(c.SHT_REL, c.SHT_RELA):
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


def relocations_in(elf: Elf, table: Section) -> list[Relocation]:
    key = (relocations_in, table.index)
    if key not in elf.memo:
        elf.memo[key] = _read(elf, table)
    entries: list[Relocation] = elf.memo[key]
    return entries


def _read(elf: Elf, table: Section) -> list[Relocation]:
    explicit = table.type == c.SHT_RELA
    layout = ("QQq" if elf.word_size == 8 else "IIi")[: 3 if explicit else 2]
    entry_size = len(layout) * elf.word_size
    data = elf.data(table)
    symbols = symbols_in(elf, elf.linked_section(table)) if table.link else []
    architecture = architecture_of(elf)
    forms = architecture.data_relocations if architecture else {}
    in_place = b""
    if not explicit and elf.relocatable and table.info < len(elf.sections):
        in_place = elf.data(elf.sections[table.info])
    whole_entries = data[: len(data) - len(data) % entry_size]
    entries = []
    for position, entry in enumerate(struct.iter_unpack(elf.struct_prefix + layout, whole_entries)):
        offset = entry[0]
        index, kind = _split_info(elf, entry[1])
        if index and index >= len(symbols):
            problem = f"relocation {position} of {table} names symbol {index}, which does not exist"
            raise Malformed(problem, table.offset + position * entry_size)
        form = forms.get(kind)
        if explicit:
            addend = entry[2]
        else:
            field = in_place[offset : offset + form.width] if form else b""
            addend = int.from_bytes(field, elf.order, signed=True)
        entries.append(Relocation(offset, kind, symbols[index] if index else None, addend, form))
    return entries


def _split_info(elf: Elf, info: int) -> tuple[int, int]:
    if elf.word_size == 4:
        return info >> 8, info & 0xFF
    if elf.machine == c.EM_MIPS:
        # MIPS64 stores a 32-bit symbol, then four single bytes; the last is the first type.
        return (info & 0xFFFFFFFF, info >> 56) if elf.order == "little" else (info >> 32, info & 0xFF)
    return info >> 32, info & 0xFFFFFFFF
