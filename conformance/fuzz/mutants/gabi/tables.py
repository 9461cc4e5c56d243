"""Damage to string and symbol tables."""

from conformance.base import constants as c
from conformance.fuzz.mutants._symbols import entry_offset, symbol_named
from conformance.fuzz.mutation import Edit, Seed, mutator

_OBJECT = Seed("gabi/loaded-image-of-library", "lib.o")
_STATIC = Seed("gabi/hidden-symbols-in-static-program", linker="lld-22")


@mutator("gabi.string-table-terminated", _OBJECT)
def drop_last_terminator(edit: Edit) -> None:
    """A string table ends with a letter."""
    table = edit.section(".strtab")
    edit.write_number(table.offset + table.size - 1, 1, edit.integer(65, 90))


@mutator("gabi.table-headers-consistent", _OBJECT)
def link_to_other_table(edit: Edit) -> None:
    """A relocation section's sh_link names no symbol table."""
    edit.set_section(edit.pick(edit.elf.sections_of_type(c.SHT_RELA)), "sh_link", edit.section(".strtab").index)


@mutator("gabi.symbol-table-ordered", _OBJECT)
def miscount_locals(edit: Edit) -> None:
    """sh_info is not the index of the first global."""
    table = edit.section(".symtab")
    edit.set_section(table, "sh_info", table.info + edit.pick([-1, 1, 2]))


@mutator("gabi.special-sections-as-listed", _STATIC)
def retype_array(edit: Edit) -> None:
    """.init_array is plain data."""
    edit.set_section(edit.section(".init_array"), "sh_type", c.SHT_PROGBITS)


@mutator("gabi.hidden-symbols-made-local", _STATIC)
def leave_hidden_global(edit: Edit) -> None:
    """A global of an executable is hidden."""
    edit.write_number(entry_offset(edit, symbol_named(edit, edit.pick(["_start", "datum"]))) + 5, 1, c.STV_HIDDEN)
