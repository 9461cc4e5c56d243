"""Notes as a reader without section headers finds them."""

from bisect import bisect_left

from conformance.base import constants as c
from conformance.formats.elf import Elf, Section, Segment
from conformance.formats.notes import NoteWalk, section_notes, segment_notes, step_for
from conformance.model.citations import practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level

_MOST_SEGMENTS = 64


@file_rule(
    "gabi.note-segment-has-one-alignment",
    Level.WARNING,
    practice("GNU ld, gold and LLD write one PT_NOTE for each alignment; the layout is gABI 7.6"),
    breaks="readers that have only program headers (loaders, core dumps, stripped files) lose their place",
    remedy="write one PT_NOTE for the 4-aligned notes and another for the 8-aligned ones",
    show="readelf -lSW {}",
)
def note_segment_has_one_alignment(file: File) -> Findings:
    """The notes in one PT_NOTE are all padded to that segment's alignment, 4 or 8.

    A reader steps from note to note by p_align. A mixture that happens to read the same either way
    is only advice. Without section headers, a segment is flagged when it can be read to its end
    only with the other step. The first 64 note segments are read.
    """
    elf = file.elf
    if not elf.linked:
        return
    segments = [s for s in elf.segments_of_type(c.PT_NOTE) if s.file_size and s.offset + s.file_size <= elf.size]
    notes = sorted((s for s in elf.sections_of_type(c.SHT_NOTE) if s.allocated and s.size), key=lambda s: s.offset)
    offsets = [section.offset for section in notes]
    for segment in segments[:_MOST_SEGMENTS]:
        inside = notes[bisect_left(offsets, segment.offset) : bisect_left(offsets, segment.offset + segment.file_size)]
        step = step_for(segment.alignment)
        odd = [section for section in inside if step_for(section.alignment) != step]
        if not elf.sections:
            yield from _by_walking(elf, segment, step)
        elif odd and not elf.debug_only:
            yield from _mixture(elf, segment, inside, odd[0])
        elif inside:
            yield ok()


def _mixture(elf: Elf, segment: Segment, inside: list[Section], odd: Section) -> Findings:
    what = f"PT_NOTE {segment.index} has p_align {segment.alignment}, but holds {odd} with alignment {odd.alignment}"
    meant = {place for section in inside for place in _places(section_notes(elf, section))}
    if missed := meant - _places(segment_notes(elf, segment)):
        yield fail(f"{what}; a reader of the segment misses {len(missed)} of {len(meant)} notes", cause="misread")
    else:
        yield fail(f"{what}; these notes happen to read the same", cause="mixed", level=Level.NOTE)


def _places(walk: NoteWalk) -> set[tuple[int, int]]:
    return {(note.offset, note.descriptor_offset) for note in walk.notes if note.owner}


def _by_walking(elf: Elf, segment: Segment, step: int) -> Findings:
    other = 4 if step == 8 else 8
    if segment_notes(elf, segment).problem is None:
        yield ok()
    elif segment_notes(elf, segment, other).problem is None:
        message = (
            f"PT_NOTE {segment.index} has p_align {segment.alignment}, but its notes read only in steps of {other}"
        )
        yield fail(message, cause="misread")
