"""Damage to the ELF container itself."""

from conformance.fuzz.mutation import Edit, Seed, mutator

_PROGRAM = Seed("gabi/retain-through-partial-link")


@mutator("elf.headers-readable", _PROGRAM)
def truncate(edit: Edit) -> None:
    """The file ends before its section headers do."""
    del edit.data[edit.integer(4, len(edit.data) - 1) :]


@mutator("elf.contents-readable", _PROGRAM)
def move_section_past_the_end(edit: Edit) -> None:
    """A section's offset lies beyond the end of the file."""
    section = edit.pick([section for section in edit.elf.sections if section.allocated and section.size])
    edit.set_section(section, "sh_offset", edit.elf.size + edit.integer(0, 1 << 30))


@mutator("elf.null-section-is-zero", _PROGRAM)
def fill_null_section(edit: Edit) -> None:
    """A field of the first section header is not zero."""
    field = edit.pick(["sh_type", "sh_flags", "sh_addr", "sh_offset", "sh_addralign", "sh_entsize"])
    edit.set_section(edit.elf.sections[0], field, edit.integer(1, 0xFFFF))
