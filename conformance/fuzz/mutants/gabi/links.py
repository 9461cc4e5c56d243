"""Damage to what a linker made of its inputs."""

from conformance.base import constants as c
from conformance.fuzz.mutants._symbols import entry_offset, offset_of, symbol_named
from conformance.fuzz.mutation import Edit, Seed, mutator

_PROGRAM = Seed("gabi/collection-follows-references")


def _at(edit: Edit, marker: str) -> int:
    return edit.data.index(marker.encode())


def _erase(edit: Edit, *markers: str) -> None:
    """As if the linker had left one of these sections out."""
    marker = edit.pick(markers)
    edit.write(_at(edit, marker), bytes(len(marker)))


def _bring_back(edit: Edit, marker: str) -> None:
    """As if the linker had kept that section: it becomes the contents of `.comment`."""
    edit.set_section(edit.section(".comment"), "sh_offset", len(edit.data))
    edit.set_section(edit.section(".comment"), "sh_size", len(marker))
    edit.data += marker.encode()


def _with_comment(case: str) -> Seed:
    """LLD always writes the `.comment` that `_bring_back` needs."""
    return Seed(f"gabi/{case}", linker="lld-22")


@mutator("gabi.retained-section-survives", Seed("gabi/retain-is-a-root"))
def lose_retained_section(edit: Edit) -> None:
    """A retained section is not in the output."""
    _erase(edit, "<KEEP-ME>")


@mutator("gabi.needed-section-survives", _PROGRAM)
def lose_reached_section(edit: Edit) -> None:
    """A section that the entry point reaches is not in the output."""
    _erase(edit, "<ENTRY>", "<FUNC-F>", "<TABLE>", "<FUNC-G>")


@mutator("gabi.note-survives", Seed("gabi/loaded-note-under-gc"))
def lose_note_or_its_target(edit: Edit) -> None:
    """A loaded note, or what it points at, is not in the output."""
    _erase(edit, "<NOTE-F>", "<FUNC-F>")


@mutator("gabi.start-stop-keeps-sections", Seed("gabi/start-stop-keeps-sections"))
def lose_enclosed_section(edit: Edit) -> None:
    """A section between __start_ and __stop_ is not in the output."""
    _erase(edit, "<ENTRY-A>", "<ENTRY-B>")


@mutator("gabi.start-stop-enclose-sections", Seed("gabi/start-stop-over-mixed-flags"))
def narrow_bounds(edit: Edit) -> None:
    """__start_ is too high, or __stop_ too low."""
    word, direction = edit.pick([(8, 1), (16, -1)])
    edit.add_to_number(_at(edit, "<ENTRY>") + word, 8, direction * edit.integer(1, 9))


@mutator("gabi.unrecognized-section-kept", Seed("gabi/unknown-type-concatenated"))
def lose_unknown_section(edit: Edit) -> None:
    """A section of unknown type is not in the output."""
    _erase(edit, "<ODD-A>", "<ODD-B>")


@mutator("gabi.unrecognized-section-kept", Seed("gabi/unknown-type-concatenated"))
def forget_unknown_type(edit: Edit) -> None:
    """A section of unknown type becomes SHT_PROGBITS."""
    edit.set_section(edit.section(".odd"), "sh_type", c.SHT_PROGBITS)


@mutator("gabi.unrecognized-sections-concatenated", Seed("gabi/unknown-type-concatenated"))
def reverse_unknown_sections(edit: Edit) -> None:
    """Two sections of unknown type are joined against their input order."""
    edit.write(_at(edit, "<ODD-A>"), b"<ODD-B><ODD-A>")


@mutator("gabi.unlike-sections-kept-apart", Seed("gabi/unknown-types-share-a-name"))
def join_unknown_types(edit: Edit) -> None:
    """Sections of two unknown types become one."""
    first, second = sorted(edit.elf.sections_named(".odd"), key=lambda section: section.offset)
    edit.set_section(first, "sh_size", second.offset + second.size - first.offset)
    edit.set_section(second, "sh_size", 0)


@mutator("gabi.info-link-renumbered", Seed("gabi/unknown-type-info-link"))
def leave_info_link_stale(edit: Edit) -> None:
    """An unknown section keeps SHF_INFO_LINK, with the index of another section than before."""
    edit.set_section(edit.section(".odd"), "sh_flags", c.SHF_INFO_LINK)
    edit.set_section(edit.section(".odd"), "sh_info", edit.section(".text").index)


@mutator("gabi.unrecognized-padding-zero", Seed("gabi/unknown-type-alignment"))
def fill_padding(edit: Edit) -> None:
    """A byte between two sections of unknown type is not zero."""
    edit.write_number(_at(edit, "<ODD-64>") - edit.integer(1, 50), 1, edit.integer(1, 255))


@mutator("gabi.unrecognized-segment-follows-flags", Seed("gabi/unknown-type-segments"))
def make_segment_read_only(edit: Edit) -> None:
    """A writable or executable section of unknown type is in a read-only segment."""
    edit.set_segment(edit.pick([load for load in edit.elf.loads if load.flags != c.PF_R]), "p_flags", c.PF_R)


@mutator("gabi.input-alignment-honoured", Seed("gabi/unknown-type-alignment"))
def understate_output_alignment(edit: Edit) -> None:
    """An output section is less aligned than one of its inputs."""
    edit.set_section(edit.section(".odd"), "sh_addralign", 1 << edit.integer(0, 5))


@mutator("gabi.contents-copied", _PROGRAM)
def change_copied_byte(edit: Edit) -> None:
    """A byte that no relocation touches is changed."""
    edit.add_to_number(_at(edit, "<TABLE>") + len("<TABLE>"), 1, edit.integer(1, 255))


@mutator("gabi.references-resolve", _PROGRAM)
def misrelocate_word(edit: Edit) -> None:
    """A relocated word is off."""
    edit.add_to_number(_at(edit, edit.pick(["<ENTRY>", "<FUNC-F>", "<TABLE>"])) + 8, 8, edit.integer(1, 64))


@mutator("gabi.references-resolve", _with_comment("folding-respects-relocations"))
def fold_unlike_functions(edit: Edit) -> None:
    """Two functions with equal bytes but different relocations are folded."""
    pointers = _at(edit, "<ENTRY>") + 8
    edit.write(pointers, edit.elf.read(pointers + edit.pick([0, 8]), 8) * 2)


@mutator("gabi.merged-references-resolve", Seed("gabi/merge-strings"))
def misrelocate_string(edit: Edit) -> None:
    """A pointer to a merged string is off."""
    edit.add_to_number(_at(edit, edit.pick(["<SLOT-A>", "<SLOT-B>"])) + edit.pick([8, 16]), 8, edit.integer(1, 3))


@mutator("gabi.merged-references-resolve", Seed("gabi/merge-with-relocations"))
def merge_before_relocating(edit: Edit) -> None:
    """Two constants that differ only after relocation are merged."""
    edit.write(_at(edit, "<SLOT-G>") + 8, edit.elf.read(_at(edit, "<SLOT-F>") + 8, 8))


@mutator("gabi.comdat-deduplicated", _with_comment("comdat-duplicate"))
def keep_losing_member(edit: Edit) -> None:
    """A member of the losing COMDAT copy is in the output."""
    _bring_back(edit, edit.pick(["<SECOND-COPY>", "<EXTRA-MEMBER>"]))


@mutator("gabi.first-comdat-copy-wins", _with_comment("comdat-duplicate"))
def keep_later_copy(edit: Edit) -> None:
    """The second COMDAT copy is kept in the place of the first."""
    _erase(edit, "<FIRST-COPY>")
    _bring_back(edit, "<SECOND-COPY>")


@mutator("gabi.plain-groups-all-kept", Seed("gabi/plain-groups-share-a-signature"))
def deduplicate_plain_group(edit: Edit) -> None:
    """One of two groups without GRP_COMDAT is dropped."""
    _erase(edit, "<PLAIN-A>", "<PLAIN-B>")


@mutator("gabi.discarded-group-symbols-removed", Seed("gabi/comdat-symbols-vanish"))
def keep_losing_symbol(edit: Edit) -> None:
    """The symbol table defines a symbol of the losing COMDAT copy."""
    edit.write(_at(edit, "first_local"), b"later_local")


@mutator("gabi.discarded-group-leaves-undefined", Seed("gabi/undefined-stays-in-partial-link"))
def drop_undefined_symbol(edit: Edit) -> None:
    """-r drops an undefined symbol that only the losing copy used."""
    edit.write_number(entry_offset(edit, symbol_named(edit, "nowhere")), 4, 0)


@mutator("gabi.linkonce-deduplicated", Seed("gabi/linkonce-duplicate"))
def keep_second_linkonce(edit: Edit) -> None:
    """Both copies of a .gnu.linkonce section are in the output."""
    section = edit.section(".text")
    edit.set_section(section, "sh_size", len("<SECOND-COPY>"))
    edit.write(section.offset, b"<SECOND-COPY>")


@mutator("gabi.excluded-section-dropped", _with_comment("exclude-unloaded"))
def keep_excluded_section(edit: Edit) -> None:
    """An unloaded SHF_EXCLUDE section is in the output."""
    _bring_back(edit, "<EXCLUDED>")


@mutator("gabi.partial-link-keeps-excluded", Seed("gabi/exclude-in-partial-link"))
def clear_exclude_flag(edit: Edit) -> None:
    """-r clears SHF_EXCLUDE."""
    edit.set_section(edit.section(".private"), "sh_flags", 0)


@mutator("gabi.script-discard-obeyed", _with_comment("discard-beats-retain"))
def keep_discarded_section(edit: Edit) -> None:
    """A section that /DISCARD/ names is in the output."""
    _bring_back(edit, "<GONE>")


@mutator("gabi.link-order-shares-fate", _with_comment("link-order-under-gc"))
def keep_orphan_record(edit: Edit) -> None:
    """The record of a collected function is in the output."""
    _bring_back(edit, "<META-G>")


@mutator("gabi.link-order-sorted", Seed("gabi/link-order-sorted"))
def swap_records(edit: Edit) -> None:
    """Two records are against the order of their functions."""
    first, second = _at(edit, "<META-F>"), _at(edit, "<META-G>")
    edit.write(first, edit.elf.read(second, 16))
    edit.write(second, edit.elf.read(first, 16))


@mutator("gabi.group-is-one-unit", Seed("gabi/group-keeps-unreferenced-member"))
def lose_group_member(edit: Edit) -> None:
    """The unreferenced member of a live group is not in the output."""
    _erase(edit, "<LIVE-DATA>")


_CONSTRUCTORS = Seed("gabi/constructors-by-priority")


@mutator("gabi.constructors-run-once", _CONSTRUCTORS)
def end_array_early(edit: Edit) -> None:
    """The start-up code's bound leaves out the last constructors."""
    edit.add_to_number(offset_of(edit, "_start") + 10, 4, -8 * edit.integer(1, 3))


@mutator("gabi.constructors-in-priority-order", _CONSTRUCTORS)
def swap_constructors(edit: Edit) -> None:
    """Two constructors change places."""
    place = edit.section(".init_array").offset + 8 * edit.integer(0, 3)
    edit.write(place, edit.elf.read(place + 8, 8) + edit.elf.read(place, 8))


@mutator("gabi.common-symbols-allocated", Seed("gabi/common-symbols"))
def shrink_common(edit: Edit) -> None:
    """A common symbol gets the smaller of its sizes."""
    edit.write_number(entry_offset(edit, symbol_named(edit, "pool")) + 16, 8, edit.integer(8, 255))
