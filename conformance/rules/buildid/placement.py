"""Where the note lies, and so which consumers find it."""

from conformance.base import constants as c
from conformance.base.errors import listed
from conformance.formats import buildid as ids
from conformance.formats.elf import Elf
from conformance.formats.notes import Note
from conformance.model.citations import consumer, linux_file, practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.buildid import _areas as areas
from conformance.rules.buildid._shared import (
    DESIGN,
    KERNEL,
    SHOW_PLACES,
    SYSTEMTAP,
    consumers_of,
    fail_with_losers,
    link_of,
    readers_evidence,
    script_blame,
    spelt,
)


def _program_note(elf: Elf) -> Note | None:
    note = ids.id_note(elf)
    return note if note and ids.is_loadable(elf) else None


def _why_not_loaded(elf: Elf, note: Note) -> str | None:
    section = areas.section_of(elf, note)
    if section and not section.allocated:
        return f"the id is in section {section}, which lacks SHF_ALLOC"
    if not any(areas.holds(segment, note) for segment in elf.loads):
        return f"no PT_LOAD covers the id at file offset {note.descriptor_offset:#x}"
    if section and not _maps(elf, section.address, section.offset):
        return f"section {section} has address {section.address:#x}, but no PT_LOAD puts its bytes there"
    return None


def _maps(elf: Elf, address: int, offset: int) -> bool:
    return any(load.backs(address) and address - load.address == offset - load.offset for load in elf.loads)


@file_rule(
    "buildid.note-in-note-section",
    Level.WARNING,
    consumer("elfutils, dwelf_elf_gnu_build_id; gdb, through BFD"),
    breaks="gdb and elfutils find no id, and so no debug file by id",
    consumers=("gdb", "elfutils", "systemtap"),
    show=SHOW_PLACES,
)
def note_in_note_section(file: File) -> Findings:
    """In a file that has sections, the id is in a section of type SHT_NOTE.

    gdb and elfutils look at note sections only, whatever their names, as soon as there are section
    headers. A file without section headers is not flagged.
    """
    elf = file.elf
    note = ids.id_note(elf) if elf.sections else None
    section = areas.section_of(elf, note) if note else elf.section(ids.SECTION_NAME)
    if section and section.type == c.SHT_NOTE:
        yield ok(1 if note else 0)
    elif note or (section and section.has_bytes and ids.ids_in(ids.area_bytes(elf, section), elf.order, 4)):
        where = f"section {section}, of type {section.type:#x}" if section else "no section"
        fault = f"the id is in {where}; it belongs in an SHT_NOTE section"
        yield fail_with_losers(elf, fault, ("gdb", "elfutils", "systemtap"), blame=script_blame(file))


@file_rule(
    "buildid.note-is-loaded",
    Level.WARNING,
    SYSTEMTAP,
    breaks="the id is not in memory, so nothing can tell from a process or core which build it is",
    consumers=("systemtap",),
    show=SHOW_PLACES,
)
def note_is_loaded(file: File) -> Findings:
    """In a loadable file, the id is allocated and a PT_LOAD puts it at its section's address.

    SystemTap notes the id's address when it translates a script, and compares the bytes there before it
    places a probe. Objects, debug files and dwz's common files are never loaded, and are not flagged.
    """
    if note := _program_note(file.elf):
        fault = _why_not_loaded(file.elf, note)
        yield fail_with_losers(file.elf, fault, ("systemtap",), blame=script_blame(file)) if fault else ok()


@file_rule(
    "buildid.segment-covers-note",
    Level.WARNING,
    KERNEL,
    breaks="perf's mmap events, BPF stack traces and cores carry no id for this file",
    consumers=("linux", "perf", "elfutils"),
    show=SHOW_PLACES,
)
def segment_covers_note(file: File) -> Findings:
    """A PT_NOTE segment covers the id, and its address agrees with its offset.

    The kernel reads the first 256 program headers and never the sections. Readers of a process's
    memory go by the segment's address, so that must be where a PT_LOAD puts the same bytes. Go's own
    linker covers only Go's note, up to 1.24 at least; such programs work, but hide their id from the kernel.
    """
    elf = file.elf
    note = _program_note(elf)
    if note is None or _why_not_loaded(elf, note):
        return
    blame = script_blame(file)
    segment = areas.segment_of(elf, note)
    if segment is None:
        fault = f"no PT_NOTE covers the id at file offset {note.descriptor_offset:#x}"
        yield fail_with_losers(elf, fault, cause="uncovered", blame=blame)
    elif segment.index >= ids.KERNEL_MAX_SEGMENTS:
        fault = (
            f"the id's PT_NOTE is program header {segment.index}, past the {ids.KERNEL_MAX_SEGMENTS} that Linux reads"
        )
        yield fail_with_losers(elf, fault, cause="too-many-segments", blame=blame)
    elif not _maps(elf, segment.address, segment.offset):
        message = (
            f"{areas.describe(segment)} has offset {segment.offset:#x} and address {segment.address:#x}, "
            "but no PT_LOAD puts those bytes there; readers of memory look in the wrong place"
        )
        yield fail(message, cause="address-disagrees", blame=blame, consumers=("elfutils",))
    else:
        yield ok()


@file_rule(
    "buildid.note-segments-disjoint",
    Level.WARNING,
    practice("GNU ld and LLD give each run of equally aligned notes its own PT_NOTE"),
    breaks="a reader walks notes of another alignment, and may lose its place before the id",
    consumers=("linux", "perf", "elfutils"),
    show=SHOW_PLACES,
)
def note_segments_disjoint(file: File) -> Findings:
    """PT_NOTE segments do not overlap.

    Overlap means that notes of two alignments are interleaved, and that each segment spans some of the
    other's. Where every reader still finds the id, or there is none, this is only a note.
    """
    elf = file.elf
    segments = elf.segments_of_type(c.PT_NOTE)
    if len(segments) < 2 or not ids.is_loadable(elf):
        return
    for first, second in areas.overlaps(elf):
        spans = [
            f"{s.index} ({s.offset:#x}..{areas.extent(s).stop:#x}, p_align {s.alignment})" for s in (first, second)
        ]
        level = None if ids.build_id(elf) and None in ids.sightings(elf).values() else Level.NOTE
        yield fail_with_losers(elf, f"PT_NOTE segments {listed(spans)} overlap", level=level, blame=script_blame(file))
    yield ok(len(segments) - len(areas.overlaps(elf)))


@file_rule(
    "buildid.note-in-first-page",
    Level.WARNING,
    DESIGN,
    breaks="a core may not say which build crashed; older kernels give perf and BPF no id",
    remedy="keep loaded notes small, and set the RPATH when linking, because patchelf may move the note",
    consumers=("gdb", "elfutils"),
    show=SHOW_PLACES,
)
def note_in_first_page(file: File) -> Findings:
    """The program headers and the whole PT_NOTE with the id lie in the file's first 4096 bytes.

    By default Linux dumps only the first page of a mapped ELF file, and elfutils wants all of the
    segment. An id further on survives only if its page happens to be dumped, as one that was written to
    is; larger pages hold more. Files that do not load their own header, such as kernels, are not flagged.
    The producer is blamed if its notes or its script leave the linker no room.
    """
    elf = file.elf
    note = _program_note(elf)
    segment = note and areas.segment_of(elf, note)
    if not note or not segment or not ids.maps_its_header(elf):
        return
    if ids.in_first_page(elf, segment):
        yield ok()
        return
    end = areas.extent(segment).stop
    headers_end = elf.phoff + len(elf.segments) * elf.phentsize
    if note.descriptor_offset + len(note.descriptor) > ids.PAGE_SIZE:
        cause, fault = "id-beyond", f"the id is at file offset {note.descriptor_offset:#x}, past the first page"
    elif end > ids.PAGE_SIZE:
        cause, fault = (
            "segment-beyond",
            f"{areas.describe(segment)} holds the id but ends at {end:#x}, past the first page",
        )
    else:
        cause, fault = "headers-beyond", f"the program headers end at {headers_end:#x}, past the first page"
    notes_size = sum(other.file_size for other in elf.segments_of_type(c.PT_NOTE))
    crowded = link_of(file) and headers_end + notes_size > ids.PAGE_SIZE
    yield fail(
        f"{fault}, which may be all that a core holds of this file",
        cause=cause,
        blame=Blame.PRODUCER if crowded else script_blame(file),
        consumers=("elfutils",) if cause == "segment-beyond" else None,
        readers=readers_evidence(elf),
    )


def _excused_readers(elf: Elf, note: Note) -> set[str]:
    """Readers whose loss of the id another rule explains."""
    everyone = {reader.name for reader in ids.READERS}
    by_segment = {"kernel", "segments", "core"}
    if areas.lacks_padding(note) or any(problem for _, _, problem in areas.parsed_areas(elf)):
        return everyone
    section, segment = areas.section_of(elf, note), areas.segment_of(elf, note)
    excused = set() if not elf.sections or (section and section.type == c.SHT_NOTE) else everyone - by_segment
    if segment is None or any(segment in pair for pair in areas.overlaps(elf)):
        return excused | by_segment
    if len(note.descriptor) not in ids.KERNEL_LENGTHS or segment.index >= ids.KERNEL_MAX_SEGMENTS:
        excused.add("kernel")
    if len(note.descriptor) not in ids.ELFUTILS_LENGTHS or not ids.in_first_page(elf, segment):
        excused.add("core")
    return excused


@file_rule(
    "buildid.readers-agree",
    Level.WARNING,
    consumer(
        "Linux, lib/buildid.c; elfutils, gelf_getnote and dwfl_segment_report_module", linux_file("lib/buildid.c")
    ),
    breaks="`readelf -n` shows the id, yet the readers named cannot tell which build this is",
    consumers=("linux", "perf", "elfutils", "systemtap", "gdb"),
    show=SHOW_PLACES,
)
def readers_agree(file: File) -> Findings:
    """The walk by sections, the walk by p_align and the kernel's 4-byte walk reach the same id.

    The kernel steps through a PT_NOTE by 4 bytes; readelf and elfutils step by its p_align. Both work
    only if the segment holds notes of one alignment. A 20-byte id makes a 36-byte note, which never
    fills an 8-aligned slot, and elfutils' core reader finds no id in any segment of p_align 8. Losing
    the id is a warning, and reading another one is an error. A loss that another rule explains, such
    as by the id's length, is left to that rule.
    """
    elf = file.elf
    note = ids.id_note(elf)
    if note is None:
        return
    seen = ids.sightings(elf)
    own = {other.descriptor for other in ids.id_notes(elf)}
    if misled := {reader: value for reader, value in seen.items() if value and value not in own}:
        names = listed([reader.description for reader in misled])
        message = (
            f"the file's id is {spelt(note.descriptor)}, but {spelt(next(iter(misled.values())))} is read by {names}"
        )
        consumers, readers = consumers_of(misled), readers_evidence(elf)
        yield fail(message, cause="another-id", level=Level.ERROR, consumers=consumers, readers=readers)
        return
    lost = [reader for reader, value in seen.items() if value is None]
    excused = _excused_readers(elf, note) if lost else set()
    lost = [reader for reader in lost if reader.name not in excused]
    if not lost:
        yield ok(sum(value is not None for value in seen.values()))
        return
    section, segment = areas.section_of(elf, note), areas.segment_of(elf, note)
    if section and (section.alignment == 8 or not segment):
        fault = f"the id, a 4-aligned note, is in section {section} of alignment {section.alignment}"
    elif segment and segment.alignment == 8:
        fault = f"the id, a 4-aligned note, is in {areas.describe(segment)} of p_align 8"
    else:
        fault = f"what precedes the id at {note.offset:#x} in its PT_NOTE is not a run of 4-aligned notes"
    yield fail(
        f"{fault}; the id is lost to {listed([reader.description for reader in lost])}",
        cause="lost-to-kernel" if any(reader.name == "kernel" for reader in lost) else "lost-to-elfutils",
        blame=script_blame(file),
        consumers=consumers_of(lost),
        readers=readers_evidence(elf),
    )
