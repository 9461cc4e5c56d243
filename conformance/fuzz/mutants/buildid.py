"""Damage to build-id notes, to their segments, and to the links to debug files."""

import hashlib

from conformance.base import constants as c
from conformance.formats.buildid import ID_OFFSET, PAGE_SIZE, SECTION_NAME, id_note
from conformance.formats.elf import Segment
from conformance.formats.notes import Note
from conformance.fuzz.mutation import Edit, Seed, mutator

_PROGRAM = Seed("buildid/default-style")
_SPLIT = Seed("buildid/strip-and-split")


def _note(edit: Edit) -> Note:
    note = id_note(edit.elf)
    assert note is not None
    return note


def _segment(edit: Edit) -> Segment:
    offset = _note(edit).offset
    return next(s for s in edit.elf.segments_of_type(c.PT_NOTE) if s.offset <= offset < s.offset + s.file_size)


def _set_length(edit: Edit, length: int) -> None:
    """Shortens the id, with its section and segment."""
    note, segment = _note(edit), _segment(edit)
    edit.write_number(note.offset + 4, 4, length)
    edit.set_section(edit.section(SECTION_NAME), "sh_size", ID_OFFSET + length)
    for field in ("p_filesz", "p_memsz"):
        edit.set_segment(segment, field, note.descriptor_offset + length - segment.offset)


def _flip_a_bit(edit: Edit, offset: int, size: int) -> None:
    edit.data[offset + edit.integer(0, size - 1)] ^= 1 << edit.integer(0, 7)


def _flip_id_bit(edit: Edit) -> None:
    note = _note(edit)
    _flip_a_bit(edit, note.descriptor_offset, len(note.descriptor))


@mutator("buildid.notes-parse", _PROGRAM)
def overrun_note(edit: Edit) -> None:
    """The id's descsz runs past its section."""
    edit.add_to_number(_note(edit).offset + 4, 4, edit.integer(1, 1 << 31))


@mutator("buildid.notes-parse", _PROGRAM)
def unpadded_id(edit: Edit) -> None:
    """The id's length is no multiple of 4, and its section ends with it."""
    _set_length(edit, edit.integer(17, 19))


@mutator("buildid.note-well-formed", _PROGRAM)
def wrong_owner_or_type(edit: Edit) -> None:
    """One bit of the note's type or owner is wrong."""
    _flip_a_bit(edit, _note(edit).offset + 8, 8)


@mutator("buildid.note-well-formed", _PROGRAM)
def empty_id(edit: Edit) -> None:
    """The note has no descriptor."""
    _set_length(edit, 0)


@mutator("buildid.single-id", _PROGRAM)
def second_id(edit: Edit) -> None:
    """The property note becomes a second id."""
    section = edit.section(".note.gnu.property")
    edit.write_number(section.offset + 8, 4, 3)
    _flip_a_bit(edit, section.offset + ID_OFFSET, 8)


@mutator("buildid.length-usable", _PROGRAM)
def short_id(edit: Edit) -> None:
    """The id is too short for rpm."""
    _set_length(edit, 4 * edit.integer(1, 3))


@mutator("buildid.not-placeholder", _PROGRAM)
def placeholder_id(edit: Edit) -> None:
    """The id is zeros, or the hash of nothing."""
    values = [bytes(20), hashlib.sha256(bytes(32 * edit.integer(0, 64))).digest()[:20]]
    edit.write(_note(edit).descriptor_offset, edit.pick(values))


@mutator("buildid.note-in-note-section", _PROGRAM)
def id_in_progbits(edit: Edit) -> None:
    """The id's section is not SHT_NOTE."""
    edit.set_section(edit.section(SECTION_NAME), "sh_type", edit.pick([c.SHT_PROGBITS, c.SHT_LOUSER]))


@mutator("buildid.note-is-loaded", _PROGRAM)
def unallocated_id(edit: Edit) -> None:
    """The id's section lacks SHF_ALLOC."""
    edit.set_section(edit.section(SECTION_NAME), "sh_flags", edit.pick([0, c.SHF_WRITE]))


@mutator("buildid.segment-covers-note", _PROGRAM)
def no_note_segment(edit: Edit) -> None:
    """The id's PT_NOTE is gone, or ends too early."""
    field, value = edit.pick([("p_type", c.PT_NULL), ("p_filesz", edit.integer(0, ID_OFFSET))])
    edit.set_segment(_segment(edit), field, value)


@mutator("buildid.segment-covers-note", _PROGRAM)
def note_segment_at_wrong_address(edit: Edit) -> None:
    """The address of the id's PT_NOTE disagrees with its offset."""
    edit.set_segment(_segment(edit), "p_vaddr", _segment(edit).address + 4 * edit.integer(1, 1 << 20))


@mutator("buildid.note-segments-disjoint", _PROGRAM)
def overlapping_note_segments(edit: Edit) -> None:
    """One PT_NOTE reaches into the next."""
    first, second = sorted(edit.elf.segments_of_type(c.PT_NOTE), key=lambda segment: segment.offset)
    edit.set_segment(first, "p_filesz", second.offset - first.offset + edit.integer(1, second.file_size))


@mutator("buildid.note-in-first-page", _PROGRAM)
def headers_past_first_page(edit: Edit) -> None:
    """The program headers move to the end of the file."""
    elf = edit.elf
    edit.data += bytes(-elf.size % PAGE_SIZE + 8 * edit.integer(0, 64))
    edit.write_number(24 + elf.word_size, elf.word_size, len(edit.data))
    edit.data += elf.read(elf.phoff, len(elf.segments) * elf.phentsize)


@mutator("buildid.readers-agree", _PROGRAM)
def eight_aligned_id(edit: Edit) -> None:
    """The id's segment or section claims 8-byte alignment."""
    if edit.integer(0, 1):
        edit.set_segment(_segment(edit), "p_align", 8)
    else:
        edit.set_section(edit.section(SECTION_NAME), "sh_addralign", 8)


@mutator("buildid.debug-links-well-formed", _SPLIT)
def truncated_debuglink(edit: Edit) -> None:
    """`.gnu_debuglink` ends before its CRC does."""
    section = edit.section(".gnu_debuglink")
    edit.set_section(section, "sh_size", edit.integer(1, section.size - 1))


@mutator("buildid.style-honoured", Seed("buildid/style-hex"))
def hex_not_copied(edit: Edit) -> None:
    """One bit of a chosen id is wrong."""
    _flip_id_bit(edit)


@mutator("buildid.style-honoured", Seed("buildid/style-sha1"))
def sha1_cut_short(edit: Edit) -> None:
    """`sha1` gives fewer than 20 bytes."""
    _set_length(edit, 4 * edit.integer(1, 4))


@mutator("buildid.reproducible", Seed("buildid/same-id-twice"))
def id_varies(edit: Edit) -> None:
    """A repeated link gets another id."""
    _flip_id_bit(edit)


@mutator("buildid.survives-post-processing", _SPLIT)
def objcopy_changes_id(edit: Edit) -> None:
    """objcopy changes one bit of the id."""
    _flip_id_bit(edit)
