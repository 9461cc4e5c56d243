"""Damage to the layout that a script or an option asked for."""

from conformance.base import constants as c
from conformance.fuzz.mutants._symbols import entry_offset, symbol_named
from conformance.fuzz.mutation import Edit, Seed, mutator

_FIRMWARE = Seed("gabi/script-fills-regions")


def _move_symbol(edit: Edit, *names: str) -> None:
    edit.add_to_number(entry_offset(edit, symbol_named(edit, edit.pick(names))) + 8, 8, edit.integer(1, 3))


@mutator("gabi.script-places-inputs", Seed("gabi/script-sorts-by-name"))
def exchange_sorted_sections(edit: Edit) -> None:
    """Two sections that a script sorts change places."""
    edit.write(edit.data.index(b"<NAME-A>"), edit.pick([b"<NAME-B><NAME-A><NAME-C>", b"<NAME-A><NAME-C><NAME-B>"]))


@mutator("gabi.script-places-outputs", Seed("gabi/script-aligns-sections"))
def move_output_section(edit: Edit) -> None:
    """An output section is not at the address of its statement."""
    section = edit.section(edit.pick([".one", ".two", ".three"]))
    edit.set_section(section, "sh_addr", section.address + 0x1000 * edit.integer(1, 8))


@mutator("gabi.script-load-addresses-right", _FIRMWARE)
def move_load_address(edit: Edit) -> None:
    """Data is stored elsewhere than the start-up code will read it."""
    load = edit.elf.load_at(edit.section(".data").address)
    assert load
    edit.set_segment(load, "p_paddr", load.physical_address + 4 * edit.integer(1, 64))


@mutator("gabi.script-symbols-right", Seed("gabi/script-computes-symbols"))
def miscompute_symbol(edit: Edit) -> None:
    """A symbol that a script assigns is off."""
    _move_symbol(edit, "sums", "bits", "tests", "bounds", "base", "known", "inside", "fixed", "wanted")


@mutator("gabi.script-data-written", Seed("gabi/script-writes-data"))
def change_script_data(edit: Edit) -> None:
    """A byte of a data statement or of a fill is changed."""
    section = edit.section(edit.pick([".header", ".filled"]))
    edit.add_to_number(section.offset + edit.integer(0, section.size - 1), 1, edit.integer(1, 255))


@mutator("gabi.script-segments-as-declared", Seed("gabi/script-declares-segments"))
def ignore_segment_flags(edit: Edit) -> None:
    """A segment has other flags than PHDRS gives it."""
    edit.set_segment(edit.pick(edit.elf.loads), "p_flags", c.PF_R | c.PF_W | c.PF_X)


@mutator("gabi.linker-symbols-right", Seed("gabi/symbols-of-the-linker"))
def move_linkers_symbol(edit: Edit) -> None:
    """A symbol that the linker defines is off."""
    _move_symbol(edit, "_end", "__ehdr_start", "__stop_list")


@mutator("gabi.address-options-obeyed", Seed("gabi/section-at-given-address"))
def ignore_section_start(edit: Edit) -> None:
    """A section is not where --section-start asks."""
    edit.set_section(edit.section(".one"), "sh_addr", 0x700000 + 0x1000 * edit.integer(1, 8))
