"""Symbol tables."""

from dataclasses import dataclass
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section, StringTable
from conformance.formats.memo import memoised


@dataclass(slots=True, eq=False)
class Symbol:
    index: int
    name: str
    value: int
    size: int
    binding: int
    type: int
    visibility: int
    shndx: int
    """The raw st_shndx, for telling SHN_ABS from SHN_COMMON."""
    section: Section | None
    """The defining section, extended indices resolved; None if undefined, absolute or common."""

    @property
    def defined(self) -> bool:
        return self.shndx != c.SHN_UNDEF

    @property
    def local(self) -> bool:
        return self.binding == c.STB_LOCAL

    def __str__(self) -> str:
        return self.name or (self.section.name if self.section else f"symbol {self.index}")


@memoised
def all_symbols(elf: Elf) -> list[Symbol]:
    """The entries of `.symtab`, then those of `.dynsym`, without the null symbols."""
    tables = elf.sections_of_type(c.SHT_SYMTAB) + elf.sections_of_type(c.SHT_DYNSYM)
    return [symbol for table in tables for symbol in symbols_in(elf, table)[1:]]


@memoised
def defined_symbols(elf: Elf) -> dict[str, Symbol]:
    """By name. Of several with one name the last wins, so a global hides a local."""
    return {symbol.name: symbol for symbol in all_symbols(elf) if symbol.name and symbol.defined}


class SymbolColumns(NamedTuple):
    first: bytes
    """The whole of entry 0."""
    info: bytes
    other: bytes
    section: tuple[bytes, bytes]
    """The two bytes of st_shndx."""

    def is_defined(self, index: int) -> bool:
        return any(column[index] for column in self.section)


@memoised
def symbol_columns(elf: Elf, table: Section) -> SymbolColumns:
    """One byte for each symbol, which is all that some questions about a large table need."""
    size, info = (24, 4) if elf.word_size == 8 else (16, 12)
    data = elf.read(table.offset, table.size - table.size % size, f"symbol table {table}")
    return SymbolColumns(
        data[:size], data[info::size], data[info + 1 :: size], (data[info + 2 :: size], data[info + 3 :: size])
    )


def symbol_name(elf: Elf, table: Section, index: int) -> str:
    offset = int.from_bytes(elf.read(table.offset + index * (8 + 2 * elf.word_size), 4), elf.order)
    return _names(elf, table)[offset]


def function_extents(elf: Elf) -> list[tuple[int, int, int, StringTable]]:
    """(value, size, name's offset, names) of each sized function in a linked file's code, in `all_symbols` order.

    This makes no `Symbol` and decodes no name, which matters when only a few of very many are wanted.
    """
    code = {section.index for section in elf.sections if section.executable}
    kinds = {c.STT_FUNC, c.STT_GNU_IFUNC}
    extents = []
    for table in elf.sections_of_type(c.SHT_SYMTAB) + elf.sections_of_type(c.SHT_DYNSYM):
        entries, names = symbol_entries(elf, table)
        extents += [
            (value, size, name, names)
            for name, info, _, shndx, value, size in entries
            if shndx in code and size and info & 15 in kinds
        ]
    return extents


def _names(elf: Elf, table: Section) -> StringTable:
    strings = elf.linked_section(table)
    return StringTable(elf, strings.offset, strings.size, "symbol name")


def symbol_entries(elf: Elf, table: Section) -> tuple[list[tuple[int, ...]], StringTable]:
    """(st_name, st_info, st_other, st_shndx, st_value, st_size) in either class."""
    if table.type not in (c.SHT_SYMTAB, c.SHT_DYNSYM):
        raise Malformed(f"{table} is used as a symbol table but is not one", elf.header_offset(table))
    names = _names(elf, table)
    layout = "IBBHQQ" if elf.word_size == 8 else "IIIBBH"
    entries = elf.table(table.offset, table.size // (8 + 2 * elf.word_size), layout, f"symbol table {table}")
    return entries if elf.word_size == 8 else [(e[0], e[3], e[4], e[5], e[1], e[2]) for e in entries], names


@memoised
def symbols_in(elf: Elf, table: Section) -> list[Symbol]:
    """Indexed as in the file, so entry 0 is the null symbol."""
    entries, names = symbol_entries(elf, table)
    entry_size = 8 + 2 * elf.word_size
    extended = _extended_indices(elf, table)
    sections = elf.sections
    symbols = []
    for index, (name, info, other, shndx, value, size) in enumerate(entries):
        home = shndx if shndx < c.SHN_LORESERVE else 0
        if shndx == c.SHN_XINDEX:
            if index >= len(extended):
                problem = f"symbol {index} of {table} has SHN_XINDEX but no extended index"
                raise Malformed(problem, table.offset + index * entry_size)
            home = extended[index][0]
        # strip leaves stale indices in .dynsym, so one that is out of range is not damage.
        section = sections[home] if 0 < home < len(sections) else None
        symbols.append(Symbol(index, names[name], value, size, info >> 4, info & 15, other & 3, shndx, section))
    return symbols


def _extended_indices(elf: Elf, table: Section) -> list[tuple[int]]:
    for section in elf.sections_of_type(c.SHT_SYMTAB_SHNDX):
        if section.link == table.index:
            return elf.table(section.offset, section.size // 4, "I", f"section {section}")
    return []
