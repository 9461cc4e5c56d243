"""Finding a symbol's entry."""

from conformance.formats.symbols import Symbol, all_symbols
from conformance.fuzz.mutation import Edit


def symbol_named(edit: Edit, name: str) -> Symbol:
    return next(symbol for symbol in all_symbols(edit.elf) if symbol.name == name)


def entry_offset(edit: Edit, symbol: Symbol) -> int:
    table = edit.section(".symtab")
    return table.offset + symbol.index * table.entry_size


def offset_of(edit: Edit, name: str) -> int:
    """Where a symbol of a linked file is in that file."""
    symbol = symbol_named(edit, name)
    assert symbol.section
    return symbol.section.offset + symbol.value - symbol.section.address
