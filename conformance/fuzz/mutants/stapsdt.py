"""Damage to probe notes, their sites and their semaphores."""

import struct

from conformance.base import constants as c
from conformance.formats.code import function_at, listing_of
from conformance.formats.groups import group_by_member
from conformance.formats.stapsdt import BASE, NOTES, SEMAPHORES
from conformance.formats.stapsdt.nops import DRAFT_NOP10
from conformance.formats.stapsdt.notes import Probe, probes
from conformance.fuzz.mutation import Edit, Seed, mutator
from conformance.model.options import Options

_PROGRAM = Seed("stapsdt/executable")
_OBJECT = Seed("stapsdt/comdat-note-in-group", "copy.o")
_ARGUMENTS = Seed("stapsdt/arguments")
_COMBOS = Seed("stapsdt/combos")
_PC, _BASE, _SEMAPHORE = range(3)


def _any(edit: Edit) -> Probe:
    return edit.pick(probes(edit.elf))


def _named(edit: Edit, *names: str) -> Probe:
    return edit.pick([probe for probe in probes(edit.elf) if probe.name in names])


def _set(edit: Edit, probe: Probe, field: int, value: int) -> None:
    edit.write_number(probe.note.descriptor_offset + field * edit.elf.word_size, edit.elf.word_size, value)


def _offset(edit: Edit, address: int) -> int:
    offset = edit.elf.file_offset(address)
    assert offset is not None
    return offset


def _replace(edit: Edit, probe: Probe, old: str, new: str) -> None:
    start = probe.note.descriptor.index(old.encode(), 3 * edit.elf.word_size)
    edit.write(probe.note.descriptor_offset + start, new.encode())


def _rename(edit: Edit, old: str, new: str) -> None:
    edit.write(edit.data.rindex(old.encode() + b"\0"), new.encode())


def _set_semaphores(edit: Edit, value: int) -> None:
    """Of all the sites of one probe, so that they still agree."""
    name = edit.pick(["work", "done"])
    for probe in probes(edit.elf):
        if probe.name == name:
            _set(edit, probe, _SEMAPHORE, value)


@mutator("stapsdt.section-is-unallocated-note", _PROGRAM)
def retype_notes(edit: Edit) -> None:
    """The note section has another type."""
    edit.set_section(edit.section(NOTES), "sh_type", edit.pick([c.SHT_PROGBITS, c.SHT_LOUSER]))


@mutator("stapsdt.section-is-unallocated-note", _OBJECT)
def allocate_notes(edit: Edit) -> None:
    """The note section is allocated."""
    edit.set_section(edit.section(NOTES), "sh_flags", edit.section(NOTES).flags | c.SHF_ALLOC)


@mutator("stapsdt.notes-tile-section", _PROGRAM)
def overlong_note(edit: Edit) -> None:
    """A note's descsz runs past the section."""
    edit.write_number(_any(edit).note.offset + 4, 4, edit.integer(edit.section(NOTES).size, 2**32 - 1))


@mutator("stapsdt.notes-tile-section", _PROGRAM)
def overalign_notes(edit: Edit) -> None:
    """The section's alignment tells readers to step by more than the notes are padded."""
    edit.set_section(edit.section(NOTES), "sh_addralign", edit.pick([8, 16]))


@mutator("stapsdt.notes-are-version-3", _PROGRAM)
def retype_note(edit: Edit) -> None:
    """One note has another type."""
    edit.write_number(_any(edit).note.offset + 8, 4, edit.integer(4, 0xFFFF))


@mutator("stapsdt.notes-are-version-3", _PROGRAM)
def change_owner(edit: Edit) -> None:
    """One note has another owner."""
    edit.data[_any(edit).note.offset + 12 + edit.integer(0, 6)] = ord("x")


@mutator("stapsdt.one-note-section", _PROGRAM)
def split_notes(edit: Edit) -> None:
    """The notes are in two sections of the same name."""
    elf, notes = edit.elf, edit.section(NOTES)
    cut = edit.pick(probes(elf)[1:]).note.offset
    edit.set_section(notes, "sh_size", cut - notes.offset)
    second = bytearray(elf.read(elf.header_offset(notes), elf.shentsize))
    struct.pack_into("<QQ", second, 24, cut, notes.offset + notes.size - cut)
    # GNU ld ends the file with the section headers.
    edit.data += second
    edit.write_number(60, 2, len(elf.sections) + 1)


@mutator("stapsdt.descriptor-is-complete", _PROGRAM)
def unterminate_string(edit: Edit) -> None:
    """One of a note's three strings has lost its NUL."""
    note = _any(edit).note
    ends = [index for index in range(24, len(note.descriptor)) if not note.descriptor[index]]
    edit.data[note.descriptor_offset + edit.pick(ends)] = ord("_")


@mutator("stapsdt.descriptor-ends-with-arguments", _PROGRAM)
def extra_nul(edit: Edit) -> None:
    """A note's descsz counts a byte of its padding."""
    probe = edit.pick([probe for probe in probes(edit.elf) if len(probe.note.descriptor) % 4])
    edit.add_to_number(probe.note.offset + 4, 4, 1)


@mutator("stapsdt.site-is-in-code", _PROGRAM)
def point_past_the_code(edit: Edit) -> None:
    """A site is in data, or in no segment."""
    _set(edit, _any(edit), _PC, edit.section(BASE).address + edit.integer(0, 1 << 24))


@mutator("stapsdt.no-stale-note", _PROGRAM)
def leave_tombstone(edit: Edit) -> None:
    """A site is 0 plus an addend, as for discarded code."""
    _set(edit, _any(edit), _PC, edit.integer(0, 0xFFFF))


@mutator("stapsdt.site-is-nop", _PROGRAM)
def overwrite_nop(edit: Edit) -> None:
    """A site holds another one-byte instruction."""
    edit.data[_offset(edit, _any(edit).pc.value)] = edit.pick([0x50, 0x91, 0xC3, 0xCC, 0xF8])


@mutator("stapsdt.site-is-nop", _COMBOS)
def point_into_instruction(edit: Edit) -> None:
    """A site is a byte 90 inside another instruction."""
    probe = _named(edit, "zero", "default")
    inside = probe.pc.value + edit.integer(7, 10)
    edit.data[_offset(edit, inside)] = 0x90
    _set(edit, probe, _PC, inside)


@mutator("stapsdt.sites-are-distinct", _PROGRAM)
def fold_sites(edit: Edit) -> None:
    """Two probes have one site."""
    _set(edit, _named(edit, "start", "done"), _PC, _named(edit, "work").pc.value)


@mutator("stapsdt.sites-of-a-probe-agree", _PROGRAM)
def drop_one_semaphore(edit: Edit) -> None:
    """One of a probe's two sites has no semaphore."""
    _set(edit, _named(edit, "work"), _SEMAPHORE, 0)


@mutator("stapsdt.base-section-present", _PROGRAM)
def rename_base(edit: Edit) -> None:
    """There is no section named .stapsdt.base."""
    _rename(edit, BASE, edit.pick([".rodata.base1", ".stapsdt.bass"]))


@mutator("stapsdt.base-matches-section", _PROGRAM)
def change_base(edit: Edit) -> None:
    """One note has another base, or 0."""
    probe = _any(edit)
    _set(edit, probe, _BASE, edit.pick([0, probe.base.value + edit.integer(1, 0xFFFF)]))


@mutator("stapsdt.base-is-retained", _OBJECT)
def unretain_base(edit: Edit) -> None:
    """An object's base section lacks SHF_GNU_RETAIN."""
    edit.set_section(edit.section(BASE), "sh_flags", edit.section(BASE).flags & ~c.SHF_GNU_RETAIN)


@mutator("stapsdt.base-moves-with-code", _PROGRAM, Options(consumers=frozenset({"perf"})))
def shift_base_in_file(edit: Edit) -> None:
    """The base section is at another distance from its file offset than the code."""
    edit.set_section(edit.section(BASE), "sh_offset", edit.section(BASE).offset - edit.integer(1, 0x800))


@mutator("stapsdt.base-has-notes", _PROGRAM)
def strip_notes(edit: Edit) -> None:
    """The notes are gone, and the base section is not."""
    _rename(edit, NOTES, ".gone")
    edit.set_section(edit.section(NOTES), "sh_type", c.SHT_PROGBITS)


@mutator("stapsdt.required-probes-present", _PROGRAM, Options(required={"stapsdt": None}))
def empty_notes(edit: Edit) -> None:
    """The section of the notes has none."""
    edit.set_section(edit.section(NOTES), "sh_size", 0)


@mutator("stapsdt.semaphore-is-writable-counter", _PROGRAM)
def misplace_semaphore(edit: Edit) -> None:
    """A semaphore is odd, in code, or nowhere."""
    counters = edit.section(SEMAPHORES).address
    _set_semaphores(edit, edit.pick([counters + 1, edit.elf.entry, counters + edit.integer(0x10000, 0xFFFFFF)]))


@mutator("stapsdt.semaphore-is-in-probes-section", _PROGRAM)
def rename_semaphore_section(edit: Edit) -> None:
    """The semaphores are in a section of another name."""
    _rename(edit, SEMAPHORES, edit.pick([".data.1", ".counts"]))


@mutator("stapsdt.semaphore-page-is-mapped-once", _PROGRAM)
def alias_semaphore_page(edit: Edit) -> None:
    """The segment below the semaphores, which shares their file page, is writable."""
    below = edit.elf.load_at(edit.section(BASE).address)
    assert below is not None
    edit.set_segment(below, "p_flags", c.PF_R | c.PF_W)


@mutator("stapsdt.arguments-are-well-formed", _ARGUMENTS)
def garble_argument(edit: Edit) -> None:
    """An argument has a size of 0 or none, an unknown register, or an open bracket."""
    new = edit.pick(["-0@%sil", "-x@%sil", "-1@%siz", "-1@%r99", "-1@4(%r"])
    _replace(edit, _named(edit, "byte"), "-1@%sil", new)


@mutator("stapsdt.arguments-are-readable", _ARGUMENTS)
def exotic_argument(edit: Edit) -> None:
    """An argument is floating point, 16 bytes wide, a constant or in a register that gdb misnames."""
    _replace(edit, _named(edit, "byte"), "-1@%sil", edit.pick(["8f@%rax", "16@%rax", "-4@$100", "-1@%r9b"]))


@mutator("stapsdt.argument-symbols-are-defined", Seed("stapsdt/gc-keeps-tied-argument-variable"))
def misname_variable(edit: Edit) -> None:
    """An operand names a symbol that the file lacks."""
    _replace(edit, _any(edit), "counter", edit.pick(["missing", ".LC1000"]))


@mutator("stapsdt.note-joins-its-group", _OBJECT)
def note_leaves_group(edit: Edit) -> None:
    """The note of a COMDAT function, with its relocations, is in no group."""
    group = group_by_member(edit.elf)[edit.section(NOTES).index]
    for section in (edit.section(NOTES), edit.section(".rela" + NOTES)):
        edit.set_section(section, "sh_flags", section.flags & ~c.SHF_GROUP)
    edit.set_section(group.section, "sh_size", group.section.size - 8)


@mutator("stapsdt.combo-is-exact", _COMBOS)
def draft_nop10(edit: Edit) -> None:
    """A combo has the ten-byte nop of early drafts."""
    edit.write(_offset(edit, _named(edit, "zero", "default").pc.value + 1), DRAFT_NOP10)


@mutator("stapsdt.combo-has-one-entry", _COMBOS)
def branch_into_combo(edit: Edit) -> None:
    """A conditional branch lands past a combo's first byte."""
    function = function_at(edit.elf, edit.elf.entry)
    assert function is not None
    branch = next(i for i in listing_of(edit.elf, function).instructions if i.mnemonic == "ja")
    edit.add_to_number(_offset(edit, branch.end - 1), 1, edit.integer(1, 10))


@mutator("stapsdt.combo-has-one-entry", _COMBOS)
def table_into_combo(edit: Edit) -> None:
    """An entry of a jump table leads to a combo's long nop."""
    edit.add_to_number(edit.section(".rodata").offset + 4 * edit.integer(0, 1), 4, 1)


@mutator("stapsdt.combo-has-one-entry", _COMBOS)
def landing_pad_in_combo(edit: Edit) -> None:
    """A landing pad lies past a combo's first byte."""
    edit.add_to_number(edit.section(".gcc_except_table").offset + 6, 1, edit.integer(1, 10))


@mutator("stapsdt.long-nop-can-be-probed", Seed("stapsdt/combo-at-page-end"))
def slide_combo_over_page(edit: Edit) -> None:
    """A combo's nop10 crosses a page."""
    probe, slide = _any(edit), edit.integer(1, 9)
    start = _offset(edit, probe.pc.value)
    edit.write(start, b"\xf8" * slide + edit.elf.read(start, 11))
    _set(edit, probe, _PC, probe.pc.value + slide)


@mutator("stapsdt.nop5-spares-red-zone", _COMBOS)
def keep_data_in_red_zone(edit: Edit) -> None:
    """A variable that is live across a nop5 combo moves below the stack pointer."""
    displacement = -4 * edit.integer(1, 8)
    for instruction in (b"\x89\x7c\x24\x08", b"\x8b\x44\x24\x08"):
        edit.write_number(edit.data.index(instruction, edit.section(".text").offset) + 3, 1, displacement)


@mutator("stapsdt.flag-tells-the-truth", Seed("stapsdt/flagged-combo"), Options(proposals=True))
def break_flagged_combo(edit: Edit) -> None:
    """A flagged site is followed by other instructions than a long nop."""
    edit.write(_offset(edit, _any(edit).pc.value + 1), bytes([edit.pick([0x90, 0xF8])]) * 10)


@mutator("stapsdt.link-keeps-probes", _PROGRAM)
def lose_last_note(edit: Edit) -> None:
    """The linker leaves out the last notes."""
    notes = edit.section(NOTES)
    edit.set_section(notes, "sh_size", edit.pick(probes(edit.elf)[1:]).note.offset - notes.offset)


@mutator("stapsdt.link-keeps-probes", _PROGRAM)
def misrelocate_note(edit: Edit) -> None:
    """The linker gives a note the address of another nop, or of another semaphore."""
    field = edit.pick([_PC, _SEMAPHORE])
    other = _named(edit, "work")
    _set(edit, _named(edit, "done"), field, (other.pc, other.base, other.semaphore)[field].value)


@mutator("stapsdt.link-keeps-probes", _ARGUMENTS)
def change_string(edit: Edit) -> None:
    """The linker changes an argument string."""
    _replace(edit, _named(edit, "byte"), "%sil", edit.pick(["%dil", "%bpl"]))


@mutator("stapsdt.strip-keeps-probes", Seed("stapsdt/strip-gnu", "stripped"))
def strip_changes_note(edit: Edit) -> None:
    """strip changes a note's address."""
    probe = _any(edit)
    _set(edit, probe, _PC, probe.pc.value + edit.integer(1, 0xFF))
