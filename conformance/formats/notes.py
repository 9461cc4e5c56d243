"""Note areas. Readers disagree on the step between notes, so the caller chooses it."""

import struct
from dataclasses import dataclass

from conformance.base.constants import ByteOrder
from conformance.base.errors import OverLimit
from conformance.formats.cursor import Malformed, align_up
from conformance.formats.elf import Elf, Section, Segment

HEADER_SIZE = 12
MOST_NOTES = 250_000


@dataclass(slots=True)
class Note:
    owner: bytes
    """All namesz bytes, so normally with the final NUL."""
    type: int
    descriptor: bytes
    offset: int
    descriptor_offset: int
    padded: bool
    """False if the area ends before this note's padding does. Some readers then drop the note."""


@dataclass(slots=True)
class NoteWalk:
    notes: list[Note]
    problem: Malformed | None
    """Why the walk stopped before the end of the area."""


def step_for(alignment: int) -> int:
    """The step that readelf and elfutils take for an sh_addralign or p_align."""
    return 8 if alignment == 8 else 4


def walk_notes(data: bytes, order: ByteOrder, step: int, base: int = 0) -> NoteWalk:
    """The notes in `data`, which begins at file offset `base`."""
    header = struct.Struct("<III" if order == "little" else ">III")
    notes: list[Note] = []
    position = 0
    while position < len(data):
        if len(notes) == MOST_NOTES:
            raise OverLimit(f"a note area has more than the limit of {MOST_NOTES:,} notes")
        if len(data) - position < HEADER_SIZE:
            problem = f"the last {len(data) - position} bytes are too few for a note header"
            return NoteWalk(notes, Malformed(problem, base + position))
        name_size, descriptor_size, kind = header.unpack_from(data, position)
        name_end = position + HEADER_SIZE + name_size
        start = align_up(name_end, step)
        end = start + descriptor_size
        if (end if descriptor_size else name_end) > len(data):
            problem = f"a note with namesz {name_size} and descsz {descriptor_size} runs past its area"
            return NoteWalk(notes, Malformed(problem, base + position))
        following = align_up(end, step)
        owner = data[position + HEADER_SIZE : name_end]
        notes.append(Note(owner, kind, data[start:end], base + position, base + start, following <= len(data)))
        position = following
    return NoteWalk(notes, None)


def section_notes(elf: Elf, section: Section, step: int | None = None) -> NoteWalk:
    return walk_notes(elf.data(section), elf.order, step or step_for(section.alignment), section.offset)


def segment_notes(elf: Elf, segment: Segment, step: int | None = None) -> NoteWalk:
    data = elf.read(segment.offset, segment.file_size, f"note segment {segment.index}")
    return walk_notes(data, elf.order, step or step_for(segment.alignment), segment.offset)
