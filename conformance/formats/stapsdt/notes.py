"""The notes of `.note.stapsdt`, and the probes that they describe."""

from dataclasses import dataclass
from typing import NamedTuple

from conformance.formats.cursor import Malformed, decode_name
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised
from conformance.formats.notes import Note, NoteWalk, walk_notes
from conformance.formats.relocations import Relocation, evaluate_field, relocations_at
from conformance.formats.stapsdt import NOTES, OWNER, VERSION


class Field(NamedTuple):
    """One of a note's three addresses."""

    value: int
    """As written in a linked file. In an object, the offset in `section`."""
    section: Section | None = None
    relocation: Relocation | None = None


@dataclass(slots=True, eq=False)
class Probe:
    home: Section
    note: Note
    pc: Field
    base: Field
    semaphore: Field
    provider: str
    name: str
    arguments: str
    trailer: bytes
    """What follows the NUL of `arguments` inside the descriptor."""

    @property
    def label(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def arguments_past_a_nul(self) -> str:
        """The whole argument string, if the trailer is the rest of it."""
        text = decode_name(self.trailer.removesuffix(b"\0"))
        goes_on = self.trailer.endswith(b"\0") and "@" in text and text.replace("\0", "").isprintable()
        return f"{self.arguments}\0{text}" if goes_on else ""

    @property
    def strings(self) -> tuple[str, str, str]:
        return self.provider, self.name, self.arguments

    def __str__(self) -> str:
        where = f"{self.pc.section.name}+" if self.pc.section else ""
        return f"{self.label} at {where}{self.pc.value:#x}"


@dataclass(slots=True, eq=False)
class NoteTable:
    section: Section
    notes: list[Note]
    step: int
    """The padding that the notes turned out to have: 4, or 8."""
    problem: Malformed | None


def is_version_3(note: Note) -> bool:
    return note.owner == OWNER and note.type == VERSION


def read_table(elf: Elf, section: Section) -> NoteTable:
    """Walks a section by steps of 4, or of 8 if only that makes sense of it."""
    data = elf.data(section)
    walk = walk_notes(data, elf.order, 4, section.offset)
    if section.alignment == 8:
        wide = walk_notes(data, elf.order, 8, section.offset)
        if _sense(elf, wide) > _sense(elf, walk):
            return NoteTable(section, wide.notes, 8, wide.problem)
    return NoteTable(section, walk.notes, 4, walk.problem)


@memoised
def note_tables(elf: Elf) -> list[NoteTable]:
    # Sections that share their bytes would multiply the work.
    sections = [section for section in elf.sections_named(NOTES) if section.has_bytes]
    if sum(section.size for section in sections) > elf.size and len(sections) > 1:
        raise Malformed(f"the {len(sections)} {NOTES} sections are larger than the file", sections[0].offset)
    return [read_table(elf, section) for section in sections]


@memoised
def probes(elf: Elf) -> list[Probe]:
    """Every version 3 note whose descriptor can be decoded, in file order."""
    notes = ((table.section, note) for table in note_tables(elf) for note in table.notes if is_version_3(note))
    return [probe for section, note in notes if (probe := decode_probe(elf, section, note))]


def decode_probe(elf: Elf, home: Section, note: Note) -> Probe | None:
    """Reads any note as version 3 lays it out. None unless three addresses and three strings are there."""
    width = elf.word_size
    *strings, trailer = note.descriptor[3 * width :].split(b"\0", 3)
    if len(strings) < 3:
        return None
    fields, relocations = [], relocations_at(elf, home) if elf.relocatable else {}
    for start in range(0, 3 * width, width):
        stored = int.from_bytes(note.descriptor[start : start + width], elf.order)
        value = evaluate_field(relocations.get(note.descriptor_offset - home.offset + start, ()), stored)
        section, offset = value.place
        fields.append(Field(offset, section, value.plus))
    provider, name, arguments = map(decode_name, strings)
    return Probe(home, note, fields[0], fields[1], fields[2], provider, name, arguments, trailer)


def _sense(elf: Elf, walk: NoteWalk) -> tuple[int, bool]:
    """How many notes have their three strings exactly where they belong, and whether the walk came out even."""
    strings = (note.descriptor[3 * elf.word_size :] for note in walk.notes if note.owner == OWNER)
    return sum(text.count(0) == 3 and text[0] != 0 == text[-1] for text in strings), walk.problem is None
