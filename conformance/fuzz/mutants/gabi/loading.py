"""Damage to what only a linker writes: headers, tags, and the loader's tables."""

from conformance.base import constants as c
from conformance.formats.dynamic import Tag
from conformance.fuzz.mutation import Edit, Seed, mutator

_PROGRAM = Seed("gabi/linker-made-bytes")
_SYMBOL, _RELOCATION = 24, 24


@mutator("gabi.header-accepted", _PROGRAM)
def spoil_identification(edit: Edit) -> None:
    """The version, ABI version or padding of the ELF header is off."""
    edit.add_to_number(edit.pick([6, 8, 9, 15, 20]), 1, edit.integer(4, 200))


@mutator("gabi.sections-lie-in-segments", _PROGRAM)
def map_other_bytes(edit: Edit) -> None:
    """The segment of the code brings another page of the file."""
    load = next(one for one in edit.elf.loads if one.executable)
    edit.set_segment(load, "p_offset", load.offset - 0x1000)


@mutator("gabi.loader-knows-relocations", _PROGRAM)
def change_relocation_type(edit: Edit) -> None:
    """A lazily bound relocation has a type that the loader does not take there."""
    edit.write_number(edit.section(".rela.plt").offset + 8, 4, edit.pick([1, 6, 8, 24, 100]))


@mutator("gabi.header-follows-inputs", _PROGRAM)
def change_machine(edit: Edit) -> None:
    """The output names another machine than its objects."""
    edit.write_number(18, 2, edit.pick([c.EM_AARCH64, c.EM_RISCV, c.EM_PPC64]))


@mutator("gabi.segments-as-needed", _PROGRAM)
def lose_program_header(edit: Edit) -> None:
    """A program header that the loader needs is gone."""
    [segment] = edit.elf.segments_of_type(edit.pick([c.PT_PHDR, c.PT_INTERP, c.PT_DYNAMIC]))
    edit.set_segment(segment, "p_type", c.PT_NULL)


@mutator("gabi.tags-name-their-tables", _PROGRAM)
def move_tag(edit: Edit) -> None:
    """A tag points beside its table or function."""
    edit.add_to_number(edit.tag_value(edit.pick([Tag.SYMTAB, Tag.INIT, Tag.JMPREL])), 8, edit.integer(1, 7))


@mutator("gabi.dynamic-symbols-explained", _PROGRAM)
def give_import_a_value(edit: Edit) -> None:
    """An imported function has a value that is not its stub."""
    edit.write_number(edit.section(".dynsym").offset + _SYMBOL + 8, 8, edit.elf.entry + edit.integer(1, 3))


@mutator("reloc.imports-bind", _PROGRAM)
def spoil_lazy_path(edit: Edit) -> None:
    """The first call through a slot does not come to the resolver as it should."""
    slot, header = edit.section(".got.plt").offset + _RELOCATION, edit.section(".plt").offset
    edit.add_to_number(edit.pick([slot + 1, header + 2, header + 8, edit.tag_value(Tag.PLTGOT)]), 1, 8)


@mutator("reloc.padding-that-runs-does-nothing", Seed("reloc/padding-in-init"))
def put_trap_in_init(edit: Edit) -> None:
    """A trap stands between two pieces of `.init`."""
    section = edit.section(".init")
    edit.write(section.offset + len("<PIECE-A>"), b"\xcc" * edit.integer(1, 7))


@mutator("reloc.debug-units-joined", Seed("reloc/debug-index", linker="lld-22"))
def move_indexed_unit(edit: Edit) -> None:
    """gdb's index has a unit at another offset."""
    index = edit.section(".gdb_index")
    units = int.from_bytes(edit.elf.read(index.offset + 4, 4), "little")
    edit.add_to_number(index.offset + units + 16, 8, edit.integer(1, 4))
