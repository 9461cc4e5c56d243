"""The GNU build-id of a file, and the id that each consumer's own walk through the notes arrives at."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from conformance.base import constants as c
from conformance.base.constants import ByteOrder
from conformance.formats.cursor import align_up
from conformance.formats.elf import Elf, Section, Segment
from conformance.formats.memo import memoised
from conformance.formats.notes import HEADER_SIZE, Note, step_for, walk_notes

Area = TypeVar("Area", Section, Segment)

SECTION_NAME = ".note.gnu.build-id"
OWNER = b"GNU\0"
NT_GNU_BUILD_ID = 3
ID_OFFSET = HEADER_SIZE + len(OWNER)
"""From the start of the note to the id."""

KERNEL_LENGTHS = range(1, 21)
ELFUTILS_LENGTHS = range(3, 65)
KERNEL_MAX_SEGMENTS = 256
PAGE_SIZE = 4096
"""The smallest page of any Linux target, and so the least that a core holds of each mapped ELF file."""


def is_id(note: Note) -> bool:
    """Owner and type must both match: type 3 of owner CORE is NT_PRPSINFO."""
    return note.type == NT_GNU_BUILD_ID and note.owner == OWNER


def id_signature(order: ByteOrder) -> bytes:
    """The eight bytes before every id."""
    return NT_GNU_BUILD_ID.to_bytes(4, order) + OWNER


def ids_in(data: bytes, order: ByteOrder, step: int, base: int = 0) -> list[Note]:
    """The id notes in a note area, also empty and unpadded ones."""
    if id_signature(order) not in data:
        return []
    return [note for note in walk_notes(data, order, step, base).notes if is_id(note)]


def area_bytes(elf: Elf, area: Section | Segment) -> bytes:
    """Empty if the area lies outside the file, as the segments of a debug file may."""
    size = area.size if isinstance(area, Section) else area.file_size
    return elf.read(area.offset, size) if area.offset + size <= elf.size else b""


def with_bytes(elf: Elf, areas: Iterable[Area]) -> Iterator[tuple[Area, bytes]]:
    """Each area with its bytes. Thousands of headers may claim the same megabytes, so the total is bounded."""
    budget = 4 * elf.size
    for area in areas:
        data = area_bytes(elf, area)
        budget -= len(data)
        if budget < 0:
            return
        yield area, data


@memoised
def section_ids(elf: Elf) -> list[Note]:
    """By sections, each at its own alignment. The section's name does not matter."""
    return [
        note
        for area, data in with_bytes(elf, elf.sections_of_type(c.SHT_NOTE))
        for note in ids_in(data, elf.order, step_for(area.alignment), area.offset)
    ]


@memoised
def _note_segments(elf: Elf) -> list[tuple[Segment, bytes]]:
    """The PT_NOTE segments that may hold an id. The notes of a core describe a process."""
    if elf.type == c.ET_CORE:
        return []
    found = with_bytes(elf, elf.segments_of_type(c.PT_NOTE))
    return [(area, data) for area, data in found if id_signature(elf.order) in data]


@memoised
def id_notes(elf: Elf) -> list[Note]:
    """The file's id notes in file order, found leniently: by sections at either step, or else by segments."""
    sections = with_bytes(elf, (section for section in elf.sections_of_type(c.SHT_NOTE) if section.alignment == 8))
    notes = [*section_ids(elf), *(note for s, data in sections for note in ids_in(data, elf.order, 4, s.offset))]
    notes = notes or [
        note
        for segment, data in _note_segments(elf)
        for step in {4, step_for(segment.alignment)}
        for note in ids_in(data, elf.order, step, segment.offset)
    ]
    by_offset = {note.offset: note for note in notes}
    return [by_offset[offset] for offset in sorted(by_offset)]


def id_note(elf: Elf) -> Note | None:
    """The first note with a non-empty id, which is the one that most consumers take."""
    return next((note for note in id_notes(elf) if note.descriptor), None)


def build_id(elf: Elf) -> bytes | None:
    """The file's id, found leniently. `sightings` tells which consumers would find it too."""
    note = id_note(elf)
    return note.descriptor if note else None


def offset_from_base(elf: Elf, note: Note) -> int | None:
    """How far the id lies in memory from the ELF header. SystemTap saves this, and later reads there."""
    if not elf.linked or not elf.loads:
        return None
    first = elf.loads[0]
    if elf.debug_only:
        # Its file offsets are its own, but its addresses are the program's.
        home = next(
            (s for s in elf.sections if s.allocated and s.has_bytes and 0 <= note.offset - s.offset < s.size), None
        )
        starts_at_header = not first.offset and not first.address % 4096
        return (
            note.descriptor_offset - home.offset + home.address - first.address if home and starts_at_header else None
        )
    segment = next((s for s in elf.loads if s.offset <= note.offset < s.offset + s.file_size), None)
    if segment is None:
        return None
    return note.descriptor_offset - segment.offset + segment.address - (first.address - first.offset)


def kernel_walk(data: bytes, order: ByteOrder) -> bytes | None:
    """As lib/buildid.c: 4-byte steps whatever the alignment, passing over ids that do not fit in 20 bytes."""
    usable = (note for note in ids_in(data, order, 4) if note.padded and len(note.descriptor) in KERNEL_LENGTHS)
    return next((note.descriptor for note in usable), None)


def kernel_id(elf: Elf) -> bytes | None:
    """What Linux gives to perf's mmap events, BPF stack traces and PROCMAP_QUERY."""
    segments = [data for segment, data in _note_segments(elf) if segment.index < KERNEL_MAX_SEGMENTS and elf.linked]
    return next(filter(None, (kernel_walk(data, elf.order) for data in segments)), None)


def segment_id(elf: Elf) -> bytes | None:
    """What readelf and elfutils find without section headers: they step by p_align, and drop an unpadded note."""
    for segment, data in _note_segments(elf):
        for note in ids_in(data, elf.order, step_for(segment.alignment)):
            if note.padded and note.descriptor:
                return note.descriptor
    return None


def elfutils_id(elf: Elf) -> bytes | None:
    """What elfutils, and so SystemTap, reads from the file: the first id in the sections, if there are any."""
    if not elf.sections:
        return segment_id(elf)
    return next((note.descriptor for note in section_ids(elf) if note.padded and note.descriptor), None)


def gdb_id(elf: Elf) -> bytes | None:
    """gdb reads sections only, and each id that it meets replaces the one before."""
    return next((note.descriptor for note in reversed(section_ids(elf)) if note.descriptor), None)


def in_first_page(elf: Elf, segment: Segment) -> bool:
    """Whether a dump of the file's first page holds the program headers and all of this segment."""
    headers_end = elf.phoff + len(elf.segments) * elf.phentsize
    return max(headers_end, segment.offset + segment.file_size) <= PAGE_SIZE


def core_id(elf: Elf) -> bytes | None:
    """What elfutils finds in a core that holds only the file's first page."""
    segments = [(segment, data) for segment, data in _note_segments(elf) if in_first_page(elf, segment)]
    return next(filter(None, (_core_walk(elf, data, step_for(s.alignment)) for s, data in segments)), None)


def _core_walk(elf: Elf, data: bytes, step: int) -> bytes | None:
    # libdwfl rounds up namesz itself and not the position after it, so under a p_align of 8 it loses its place.
    position = 0
    while len(data) - position > HEADER_SIZE:
        name_size, size, kind = struct.unpack_from(f"{elf.struct_prefix}III", data, position)
        name = position + HEADER_SIZE
        start = name + align_up(name_size, step)
        position = start + align_up(size, step)
        named_gnu = name_size == len(OWNER) and data.startswith(OWNER, name)
        if position <= len(data) and named_gnu and kind == NT_GNU_BUILD_ID and size in ELFUTILS_LENGTHS:
            return data[start : start + size]
    return None


def maps_its_header(elf: Elf) -> bool:
    """Whether the first page is loaded, as in every ordinary program. Kernels and firmware differ."""
    return any(segment.offset < PAGE_SIZE and segment.file_size for segment in elf.loads)


class Reader(NamedTuple):
    name: str
    description: str
    consumers: tuple[str, ...]
    read: Callable[[Elf], bytes | None]
    applies: Callable[[Elf], bool]


def is_loadable(elf: Elf) -> bool:
    return elf.linked and bool(elf.loads) and not elf.debug_only


def _is_program(elf: Elf) -> bool:
    return is_loadable(elf) and maps_its_header(elf)


READERS = (
    Reader("elfutils", "elfutils", ("elfutils", "systemtap"), elfutils_id, lambda elf: True),
    Reader("gdb", "gdb", ("gdb",), gdb_id, lambda elf: bool(elf.sections)),
    Reader("kernel", "the kernel", ("linux", "perf"), kernel_id, is_loadable),
    Reader("segments", "readers that step by p_align", ("elfutils",), segment_id, is_loadable),
    Reader("core", "elfutils in a core", ("elfutils",), core_id, _is_program),
)


@memoised
def sightings(elf: Elf) -> dict[Reader, bytes | None]:
    """The id that each reader gets, for the readers that have any business with this kind of file."""
    return {reader: reader.read(elf) for reader in READERS if reader.applies(elf)}
