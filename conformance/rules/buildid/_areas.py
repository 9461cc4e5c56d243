"""The note areas around an id. Rules use these to leave a lost id to the rule that names its cause."""

from itertools import pairwise

from conformance.base import constants as c
from conformance.formats import buildid as ids
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section, Segment
from conformance.formats.memo import memoised
from conformance.formats.notes import Note, step_for, walk_notes


def extent(area: Section | Segment) -> range:
    return range(area.offset, area.offset + (area.size if isinstance(area, Section) else area.file_size))


def holds(area: Section | Segment, note: Note) -> bool:
    offsets = extent(area)
    return offsets.start <= note.offset and note.descriptor_offset + len(note.descriptor) <= offsets.stop


def section_of(elf: Elf, note: Note) -> Section | None:
    """Of sections that overlap, readers look only at a note section."""
    holders = [section for section in elf.sections if section.has_bytes and holds(section, note)]
    return min(holders, key=lambda section: section.type != c.SHT_NOTE, default=None)


def segment_of(elf: Elf, note: Note) -> Segment | None:
    return next((segment for segment in elf.segments_of_type(c.PT_NOTE) if holds(segment, note)), None)


def describe(area: Section | Segment) -> str:
    return f"section {area}" if isinstance(area, Section) else f"PT_NOTE segment {area.index}"


@memoised
def parsed_areas(elf: Elf) -> list[tuple[Section | Segment, bytes, Malformed | None]]:
    """Loaded notes and those beside an id, each with what stops a walk through them at either step."""
    signature = ids.id_signature(elf.order)
    areas: list[tuple[Section | Segment, bytes]] = [
        (section, data)
        for section, data in ids.with_bytes(elf, elf.sections_of_type(c.SHT_NOTE))
        if section.allocated or section.name == ids.SECTION_NAME or data[8:16] == signature
    ]
    if not elf.sections and elf.linked:
        areas += ids.with_bytes(elf, elf.segments_of_type(c.PT_NOTE))
    return [(area, data, _problem(elf, area, data)) for area, data in areas if data]


def _problem(elf: Elf, area: Section | Segment, data: bytes) -> Malformed | None:
    step = step_for(area.alignment)
    problem = walk_notes(data, elf.order, step, area.offset).problem
    # Readers stop quietly at a few bytes of zero padding.
    if problem is None or not any(data[problem.offset - area.offset :]):
        return None
    return problem if walk_notes(data, elf.order, 4 if step == 8 else 8).problem else None


def lacks_padding(note: Note) -> bool:
    return bool(len(note.descriptor) % 4) and not note.padded


@memoised
def overlaps(elf: Elf) -> list[tuple[Segment, Segment]]:
    segments = sorted((s for s in elf.segments_of_type(c.PT_NOTE) if s.file_size), key=lambda s: s.offset)
    return [(a, b) for a, b in pairwise(segments) if b.offset < extent(a).stop]
