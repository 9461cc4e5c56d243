"""Damage to groups, section headers and notes."""

from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.formats.groups import groups
from conformance.fuzz.mutants._symbols import entry_offset, symbol_named
from conformance.fuzz.mutation import Edit, Seed, mutator

_OBJECT = Seed("gabi/object-with-groups-and-records", "a.o")
_PROGRAM = Seed("gabi/collection-follows-references")


def _real(edit: Edit) -> list[Section]:
    return edit.elf.sections[1:]


def _filled(edit: Edit) -> list[Section]:
    return [section for section in _real(edit) if section.type == c.SHT_PROGBITS and section.size]


def _add_flags(edit: Edit, section: Section, flags: int) -> None:
    edit.set_section(section, "sh_flags", section.flags | flags)


@mutator("gabi.groups-only-in-objects", _PROGRAM)
def leave_group_flag(edit: Edit) -> None:
    """A section of an executable has SHF_GROUP."""
    _add_flags(edit, edit.pick(_real(edit)), c.SHF_GROUP)


@mutator("gabi.group-precedes-members", _OBJECT)
def put_group_after_member(edit: Edit) -> None:
    """A group's header changes places with that of its only member."""
    group = next(group for group in groups(edit.elf) if group.signature == "other")
    member, size = edit.elf.sections[group.member_indices[0]], edit.elf.shentsize
    first, second = edit.elf.header_offset(group.section), edit.elf.header_offset(member)
    edit.write(first, edit.elf.read(second, size))
    edit.write(second, edit.elf.read(first, size))
    edit.write_number(group.section.offset + 4, 4, group.section.index)


@mutator("gabi.group-well-formed", _OBJECT)
def set_undefined_group_flag(edit: Edit) -> None:
    """A group's flag word has an undefined generic bit."""
    edit.write_number(edit.pick(groups(edit.elf)).section.offset, 4, c.GRP_COMDAT | 1 << edit.integer(1, 19))


@mutator("gabi.group-well-formed", _OBJECT)
def break_group_header(edit: Edit) -> None:
    """A group has section flags, no signature symbol, or a size that is not whole words."""
    header = edit.pick(groups(edit.elf)).section
    field, value = edit.pick(
        [("sh_flags", c.SHF_ALLOC), ("sh_link", 0), ("sh_info", 1 << 20), ("sh_size", header.size - 1)]
    )
    edit.set_section(header, field, value)


@mutator("gabi.group-well-formed", _OBJECT)
def list_missing_member(edit: Edit) -> None:
    """A group lists a section that does not exist."""
    edit.write_number(edit.pick(groups(edit.elf)).section.offset + 4, 4, len(edit.elf.sections) + edit.integer(0, 999))


@mutator("gabi.group-members-flagged", _OBJECT)
def flip_group_flag(edit: Edit) -> None:
    """A member lacks SHF_GROUP, or a section outside all groups has it."""
    section = edit.pick([section for section in _real(edit) if section.type != c.SHT_GROUP])
    edit.set_section(section, "sh_flags", section.flags ^ c.SHF_GROUP)


@mutator("gabi.group-locals-stay-inside", _OBJECT)
def refer_to_local_in_group(edit: Edit) -> None:
    """A relocation in .text names a local symbol inside a COMDAT group."""
    table = edit.section(".rela.text")
    entry = table.offset + table.entry_size * edit.integer(0, table.size // table.entry_size - 1)
    edit.write_number(entry + 12, 4, symbol_named(edit, "inner").index)


@mutator("gabi.group-signature-named", _OBJECT)
def take_signature_name(edit: Edit) -> None:
    """A COMDAT group's signature symbol has no name."""
    signature = edit.pick([group.signature for group in groups(edit.elf)])
    edit.write_number(entry_offset(edit, symbol_named(edit, signature)), 4, 0)


@mutator("gabi.group-not-linked-from-outside", _OBJECT)
def link_to_member(edit: Edit) -> None:
    """A SHF_LINK_ORDER section outside all groups names a member."""
    edit.set_section(edit.section(".record"), "sh_link", edit.section(edit.pick([".text.f", ".data.other"])).index)


@mutator("gabi.link-order-names-section", _OBJECT)
def link_to_nothing(edit: Edit) -> None:
    """The sh_link of a SHF_LINK_ORDER section is past the section table."""
    section = edit.section(edit.pick([".record", ".meta"]))
    edit.set_section(section, "sh_link", len(edit.elf.sections) + edit.integer(0, 999))


@mutator("gabi.link-order-describes-one-section", _OBJECT)
def tie_record_to_other_code(edit: Edit) -> None:
    """A record with an entry for one function is tied to another."""
    edit.set_section(edit.section(".record"), "sh_link", edit.section(edit.pick([".text", ".text.h"])).index)


@mutator("gabi.info-link-names-section", _OBJECT)
def point_info_at_nothing(edit: Edit) -> None:
    """The sh_info of a SHF_INFO_LINK section is past the section table."""
    section = edit.pick([section for section in _real(edit) if section.flags & c.SHF_INFO_LINK])
    edit.set_section(section, "sh_info", len(edit.elf.sections) + edit.integer(0, 999))


@mutator("gabi.mergeable-elements-whole", _OBJECT)
def unterminate_string(edit: Edit) -> None:
    """The last string of a SHF_STRINGS section has no terminator."""
    section = edit.section(".rodata.str1.1")
    edit.write_number(section.offset + section.size - 1, 1, edit.integer(1, 255))


@mutator("gabi.mergeable-elements-whole", _OBJECT)
def cut_constant(edit: Edit) -> None:
    """A SHF_MERGE section ends inside an element."""
    section = edit.section(".rodata.cst8")
    edit.set_section(section, "sh_size", section.size - edit.integer(1, 7))


@mutator("gabi.section-alignment-valid", _OBJECT)
def set_odd_alignment(edit: Edit) -> None:
    """A section's alignment is no power of two."""
    edit.set_section(edit.pick(_real(edit)), "sh_addralign", 3 << edit.integer(0, 20))


@mutator("gabi.section-alignment-valid", _PROGRAM)
def overstate_alignment(edit: Edit) -> None:
    """A section's alignment does not divide its address."""
    section = edit.pick([section for section in _filled(edit) if section.address])
    edit.set_section(section, "sh_addralign", (section.address & -section.address) << edit.integer(1, 8))


@mutator("gabi.sections-do-not-overlap", _OBJECT)
def overlap_sections(edit: Edit) -> None:
    """A section starts inside .text."""
    text = edit.section(".text")
    section = edit.pick([section for section in _filled(edit) if section is not text])
    edit.set_section(section, "sh_offset", text.offset + edit.integer(0, text.size - 1))


@mutator("gabi.section-flags-defined", _OBJECT)
def set_undefined_flag(edit: Edit) -> None:
    """A section has a flag bit that nothing defines."""
    _add_flags(edit, edit.pick(_filled(edit)), 1 << edit.pick([3, *range(13, 20), *range(32, 64)]))


@mutator("gabi.compression-allowed", _OBJECT)
def compress_nobits(edit: Edit) -> None:
    """An SHT_NOBITS section has SHF_COMPRESSED."""
    _add_flags(edit, edit.pick(edit.elf.sections_of_type(c.SHT_NOBITS)), c.SHF_COMPRESSED)


@mutator("gabi.compression-allowed", _PROGRAM)
def compress_loaded_section(edit: Edit) -> None:
    """A loaded section of an executable has SHF_COMPRESSED."""
    _add_flags(edit, edit.pick([section for section in _filled(edit) if section.allocated]), c.SHF_COMPRESSED)


@mutator("gabi.retain-needs-gnu-osabi", _OBJECT)
def clear_osabi(edit: Edit) -> None:
    """An object with SHF_GNU_RETAIN has EI_OSABI 0."""
    edit.write_number(7, 1, c.ELFOSABI_NONE)


@mutator("gabi.no-excluded-section-in-output", _PROGRAM)
def leave_exclude_flag(edit: Edit) -> None:
    """An unloaded section of an executable has SHF_EXCLUDE."""
    _add_flags(edit, edit.pick([section for section in _real(edit) if not section.allocated]), c.SHF_EXCLUDE)


@mutator("gabi.note-segment-has-one-alignment", Seed("gabi/note-alignment-classes"))
def widen_note_segment(edit: Edit) -> None:
    """A segment of 4-aligned notes claims alignment 8."""
    narrow = [segment for segment in edit.elf.segments_of_type(c.PT_NOTE) if segment.alignment == 4]
    edit.set_segment(edit.pick(narrow), "p_align", 8)
