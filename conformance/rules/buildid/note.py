"""The note itself: its form, its number, and its value."""

from conformance.base import constants as c
from conformance.base.errors import listed
from conformance.formats import buildid as ids
from conformance.formats.elf import Section
from conformance.formats.notes import walk_notes
from conformance.formats.text import quoted
from conformance.model.citations import consumer, gabi
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.buildid import _areas as areas
from conformance.rules.buildid._shared import (
    DESIGN,
    KERNEL,
    SHOW_NOTES,
    fail_with_losers,
    hex_asked_for,
    link_of,
    readers_evidence,
    spelt,
)

_USUAL_LENGTH = 20
_RPM_LENGTHS = range(16, 65)
_MAX_IDS_SHOWN = 4
_OF_REDACTED_GO = bytes.fromhex("498919aff001d8366249403a2544fba2d833084f")
"""The SHA-256 of that word, with its first byte inverted."""
# The first two bytes of each id that `hash_of_nothing` knows. They spare nearly every file the import of hashlib.
SUSPECT_STARTS = (
    "e3b0 6668 f5a5 2ea9 3872 b393 5d89 6eb6 5341 2d55 7b64 627f a1a4 4cc7 5c55 4b48 076a 44dd 1a02 4beb 9e13 f792 "
    "2dd2 c6c9 ef11 6704 e008 0ed9 d54f 2021 3dc4 5f51 5f70 10e2 0e40 5cc2 4cf9 7081 97d3 2c25 bfe4 2c76 d457 49a2 "
    "bffe 52db 9232 f7f8 8042 7fbc e61f 235a 755b bf75 7636 52e2 7b4f d683 8df3 7db7 155e 7791 5b4a d263 e5a0 d41d "
    "da39 af13"
)


@file_rule(
    "buildid.notes-parse",
    Level.ERROR,
    consumer("readelf and elfutils, which drop a note that overruns its area; the layout is gABI 7.6", gabi("7.6").url),
    breaks="readers stop at the bad note, and miss it and every note after it",
    show=f"{SHOW_NOTES}; readelf -SW {{}} | grep NOTE",
)
def notes_parse(file: File) -> Findings:
    """Loaded notes and the build-id note parse to the end of their area, padding included.

    A note's name and descriptor are each padded to the note alignment, and the sizes in its header do
    not count that padding. readelf and elfutils drop a last note whose padding is missing, which is
    what `--build-id=0xHEX` yields in several linkers when the length is no multiple of 4. Damage to an
    area with no id in it is only a warning. An area that parses at either step, 4 or 8, is not flagged.
    """
    elf = file.elf
    for area, data, problem in areas.parsed_areas(elf):
        if problem is None:
            yield ok()
            continue
        holds_id = ids.id_signature(elf.order) in data or (isinstance(area, Section) and area.name == ids.SECTION_NAME)
        level = Level.ERROR if holds_id else Level.WARNING
        yield fail_with_losers(elf, f"{areas.describe(area)}: {problem}", cause="overrun", level=level)
    for note in filter(areas.lacks_padding, ids.id_notes(elf)[:_MAX_IDS_SHOWN]):
        size = len(note.descriptor)
        fault = (
            f"the {size}-byte id at {note.descriptor_offset:#x} ends its area without {-size % 4} byte(s) of padding"
        )
        yield fail_with_losers(elf, fault, cause="unpadded", remedy="give an id whose length is a multiple of 4")


@file_rule(
    "buildid.note-well-formed",
    Level.ERROR,
    KERNEL,
    breaks="no consumer recognises the note, so the file has no id",
    show=f"readelf -x {ids.SECTION_NAME} {{}}",
)
def note_well_formed(file: File) -> Findings:
    """A build-id note has owner `GNU`, type 3 and a non-empty id, and is 4-aligned.

    Consumers match the owner, with its NUL, and the type NT_GNU_BUILD_ID; the section's name means
    nothing to most of them. A section named `.note.gnu.build-id` that holds only some other note is
    flagged here. A file with no id at all is not: an id is optional.
    """
    elf = file.elf
    link = link_of(file)
    for note in ids.id_notes(elf):
        if not note.descriptor:
            blame = Blame.PRODUCER if link and link.command.build_id == "0x" else None
            yield fail(f"the build-id note at {note.offset:#x} has descsz 0", cause="empty", blame=blame)
        elif elf.linked and note.offset % 4:
            yield fail(f"the build-id note is at {note.offset:#x}, which is no multiple of 4", cause="misaligned")
        else:
            yield ok()
    section = elf.section(ids.SECTION_NAME)
    if section and section.type == c.SHT_NOTE and not any(areas.holds(section, note) for note in ids.id_notes(elf)):
        data = ids.area_bytes(elf, section)
        walk = walk_notes(data, elf.order, 4)
        if walk.notes and not walk.problem:
            found = f"a note of owner {quoted(walk.notes[0].owner[:16])} and type {walk.notes[0].type}"
            message = f"section {section} holds {found}; a build-id has owner 'GNU\\x00' and type 3"
            yield fail(message, cause="not-an-id")


@file_rule(
    "buildid.single-id",
    Level.ERROR,
    DESIGN,
    breaks="the kernel, perf and elfutils take the first id and gdb the last, so they mean different builds",
    remedy=f"remove the id from the input: objcopy -R {ids.SECTION_NAME}",
    show=SHOW_NOTES,
)
def single_id(file: File) -> Findings:
    """A file holds at most one build-id.

    Nothing says which of two ids names the file. The usual source is an object made by
    `ld -r --build-id`: when its id comes first, every program that links the object looks the same to
    a profiler. The linker is not blamed if the input hid its id in a section of another name. Two ids
    in a relocatable file are a warning, and two copies of one id only a note.
    """
    elf = file.elf
    values = [note.descriptor for note in ids.id_notes(elf) if note.descriptor]
    if len(values) < 2:
        yield ok(len(values))
        return
    if len(set(values)) == 1:
        yield fail(f"the id {spelt(values[0])} is there {len(values)} times", cause="repeated", level=Level.NOTE)
        return
    origins = _origins(file)
    named = [spelt(value) + (f" (from {origins[value][0]})" if value in origins else "") for value in values]
    message = f"{len(values)} build-ids instead of one: {listed(named[:_MAX_IDS_SHOWN])}"
    takers: dict[bytes, list[str]] = {}
    for reader, value in ids.sightings(elf).items():
        if value and reader.name in ("kernel", "elfutils", "gdb"):
            takers.setdefault(value, []).append(reader.description)
    message += "".join(f"; {value.hex()[:8]} is read by {listed(names)}" for value, names in takers.items())
    inherited = [origins[value][1] for value in values if value in origins]
    disguised = bool(inherited) and ids.SECTION_NAME not in inherited
    yield fail(
        message,
        cause="id-in-another-section" if disguised else "several-ids",
        level=Level.WARNING if elf.relocatable else None,
        blame=Blame.PRODUCER if disguised else None,
        remedy="remove the id note from the input, or name its section .note.gnu.build-id" if disguised else "",
        consumers=("linux", "perf", "elfutils", "systemtap", "gdb"),
        readers=readers_evidence(elf),
    )


def _origins(file: File) -> dict[bytes, tuple[str, str]]:
    """For each id among the link's objects: the object and the section that it came in."""
    link = link_of(file)
    objects = [source for source in link.inputs if source.elf.relocatable] if link else []
    return {
        note.descriptor: (source.name, section.name)
        for source in objects
        for note in ids.id_notes(source.elf)
        if (section := areas.section_of(source.elf, note))
    }


@file_rule(
    "buildid.length-usable",
    Level.WARNING,
    consumer(
        "Linux, BUILD_ID_SIZE_MAX; elfutils, libdwfl; rpm", "https://github.com/rpm-software-management/rpm/issues/950"
    ),
    breaks="the consumers named ignore the id, or refuse the file",
    remedy="link with --build-id=sha1",
    consumers=("linux", "perf", "elfutils", "systemtap", "rpm"),
    show=SHOW_NOTES,
)
def length_usable(file: File) -> Findings:
    """The id is 20 bytes long, the one length that every consumer takes.

    No specification fixes a length. The kernel passes over an id of more than 20 bytes, elfutils looks
    up only 3 to 64, and rpm wants 16 to 64. From 16 to 19 bytes all of those work, and the finding is a
    note: `perf buildid-list -i` 6.1 rejects such a file. A length that the command line chose is the
    producer's; the linker answers only for its default.
    """
    value = ids.build_id(file.elf)
    if value is None or len(value) == _USUAL_LENGTH:
        yield ok(1 if value else 0)
        return
    limits = {
        "the kernel takes at most 20": (ids.KERNEL_LENGTHS, ("linux", "perf")),
        "elfutils looks up 3 to 64": (ids.ELFUTILS_LENGTHS, ("elfutils", "systemtap")),
        "rpm wants 16 to 64": (_RPM_LENGTHS, ("rpm",)),
    }
    broken = {text: names for text, (lengths, names) in limits.items() if len(value) not in lengths}
    link = link_of(file)
    yield fail(
        f"the id has {len(value)} bytes; {listed(list(broken)) or 'some tools expect 20'}",
        cause="unusual" if not broken else "too-long" if len(value) > _USUAL_LENGTH else "too-short",
        level=None if broken else Level.NOTE,
        blame=Blame.PRODUCER if link and link.command.build_id else None,
        consumers=[name for names in broken.values() for name in names],
        readers=readers_evidence(file.elf),
    )


def placeholder(value: bytes) -> str | None:
    """Says what an id is, if it cannot have come from the file's contents."""
    if not any(value):
        return "all zeros"
    if value == _OF_REDACTED_GO:
        return "what Go's linker makes of -buildid=redacted"
    if len(value) < 8 or value[:2].hex() not in SUSPECT_STARTS:
        return None
    from conformance.formats.buildid_recipes import hash_of_nothing

    return hash_of_nothing(value)


@file_rule(
    "buildid.not-placeholder",
    Level.ERROR,
    DESIGN,
    breaks="unrelated programs share the id, so debuggers and symbol caches mix them up",
    show=SHOW_NOTES,
)
def not_placeholder(file: File) -> Findings:
    """The id is neither all zeros nor the hash of nothing.

    Linkers zero the id while they hash the file, and fill it in last. One that skips that step, or
    hashes before the contents are there, gives every program the same id; mold 1.7.0 wrote the SHA-256
    of a few zero bytes. Go derives the id from its own, so `-buildid=redacted` makes it a constant too.
    An object is not flagged, since it may reserve room for a later tool.
    """
    value = ids.build_id(file.elf)
    if value is None or not file.elf.linked:
        return
    if what := placeholder(value):
        link = link_of(file)
        blame = Blame.PRODUCER if link and hex_asked_for(link.command.build_id) == value else None
        cause = "hash-of-nothing" if any(value) else "zeros"
        if value == _OF_REDACTED_GO:
            blame, cause = Blame.PRODUCER, "constant"
        yield fail(f"the id {spelt(value)} is {what}, so it names no build", cause=cause, blame=blame)
    else:
        yield ok()
