"""The note section, and the shape of each note."""

from conformance.base import constants as c
from conformance.formats.groups import group_by_member
from conformance.formats.notes import section_notes
from conformance.formats.stapsdt import NOTES, ON_LIBBPF, OWNER, TRACERS, VERSION, base_section
from conformance.formats.stapsdt.notes import NoteTable, note_tables
from conformance.formats.text import quoted
from conformance.model.citations import consumer, gabi, sourceware_file
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level
from conformance.rules.stapsdt._common import LIBBPF, SDT_H, SHOW_SECTIONS, has_notes, probe_fails, probes_of

_DUMP = f"readelf -x {NOTES} {{}}"
_SEPARATE_SECTION = "put anything that is not a version 3 probe in a note section of its own"


def _tables(file: File) -> list[NoteTable]:
    if not has_notes(file):
        return []
    return note_tables(file.elf)


@file_rule(
    "stapsdt.section-is-unallocated-note",
    Level.ERROR,
    SDT_H,
    breaks="tracers find no probes",
    remedy=f'open the section with `.pushsection {NOTES},"?","note"`, and let no linker script rename it',
    consumers=TRACERS,
    show=SHOW_SECTIONS,
)
def section_is_unallocated_note(file: File) -> Findings:
    """Probes are in a section named `.note.stapsdt`, of type SHT_NOTE, that is not allocated.

    Tracers look the section up by name and type, and SystemTap passes over allocated notes. Probes under
    another name are looked for only in a file that has `.stapsdt.base` and no `.note.stapsdt`.
    """
    elf = file.elf
    for section in elf.sections_named(NOTES):
        if section.type != c.SHT_NOTE and not (section.type == c.SHT_NOBITS and elf.debug_only):
            yield fail(f"{section} has type {section.type:#x}; it must be SHT_NOTE", cause="type")
        elif section.allocated:
            yield fail(f"{section} has SHF_ALLOC; it must not be loaded", cause="allocated", consumers=["systemtap"])
        elif section.flags & c.SHF_COMPRESSED:
            yield fail(f"{section} is compressed; tracers read its bytes as they are", cause="compressed")
        else:
            yield ok()
    if base_section(elf) and not has_notes(file):
        for section in elf.sections_of_type(c.SHT_NOTE):
            if count := sum((n.owner, n.type) == (OWNER, VERSION) for n in section_notes(elf, section, 4).notes):
                yield fail(f"{section} holds {count} probes; tracers read only {NOTES}", cause="name")


@file_rule(
    "stapsdt.notes-tile-section",
    Level.ERROR,
    SDT_H,
    breaks="readers stop at the damage, or lose step, and miss the probes that follow",
    remedy="pad each note's name and descriptor with `.balign 4`, in 64-bit files too",
    show=_DUMP,
)
def notes_tile_section(file: File) -> Findings:
    """The notes fill their section exactly, each padded to 4 bytes.

    `sys/sdt.h` pads to 4 in both ELF classes. Readers built on libelf or BFD take their step from
    sh_addralign, so a larger alignment makes them misread 4-byte padding. Notes that really are padded
    to 8 suit those readers, but pyelftools and LIEF misread them.
    """
    for table in _tables(file):
        section, notes = table.section, table.notes
        empty = next((note for note in notes if not (note.owner or note.type or note.descriptor)), None)
        if table.problem:
            yield fail(f"{section}: {table.problem}", cause="overrun", consumers=TRACERS, offset=table.problem.offset)
        elif table.step == 8:
            yield fail(f"{section} pads its notes to 8 bytes, not 4", cause="padded-to-8")
        elif section.alignment > 4 and notes:
            problem = f"{section} has sh_addralign {section.alignment}, but its notes are padded to 4 bytes"
            yield fail(problem, cause="alignment", consumers=TRACERS)
        elif empty:
            problem = f"{section} has zeros at file offset {empty.offset:#x}, where a note should begin"
            yield fail(problem, cause="gap", consumers=ON_LIBBPF, offset=empty.offset)
        elif notes and not notes[-1].padded:
            problem = f"{section} ends before the padding of its last note, at file offset {notes[-1].offset:#x}"
            yield fail(problem, cause="unpadded", consumers=[*ON_LIBBPF, "bcc", "perf", "systemtap"])
        else:
            yield ok(len(notes))


@file_rule(
    "stapsdt.notes-are-version-3",
    Level.ERROR,
    SDT_H,
    breaks="no tracer sees that note, libbpf refuses every probe in the file, and perf may drop the later ones",
    remedy=_SEPARATE_SECTION,
    consumers=TRACERS,
    show=SHOW_SECTIONS,
)
def notes_are_version_3(file: File) -> Findings:
    """Every note in `.note.stapsdt` has the owner `stapsdt` and type 3.

    The owner is 8 bytes with its NUL. A new type or owner cannot be added beside the old one: libbpf
    gives up on the whole file at the first note that it does not know, and perf stops at another type.
    """
    for table in _tables(file):
        if table.problem:
            continue  # What a walk that lost step takes for notes is noise.
        for note in table.notes:
            where = f"the note at file offset {note.offset:#x}"
            if note.owner == OWNER and note.type == VERSION:
                yield ok()
            elif note.owner == OWNER:
                yield fail(f"{where} has type {note.type}, not {VERSION}", cause="type", offset=note.offset)
            elif note.owner or note.type or note.descriptor:
                problem = f"{where} has the owner {quoted(note.owner[:32])}, not {quoted(OWNER)}"
                yield fail(problem, cause="owner", offset=note.offset)


@file_rule(
    "stapsdt.one-note-section",
    Level.WARNING,
    LIBBPF,
    breaks="libbpf and perf read the first section only, and miss the probes of the others",
    remedy=f"give every input's {NOTES} the same type and flags",
    consumers=(*ON_LIBBPF, "perf"),
    show=SHOW_SECTIONS,
)
def one_note_section(file: File) -> Findings:
    """A linked file has one `.note.stapsdt` section.

    An object may have several, one for each COMDAT group. The linker joins them.
    """
    sections = file.elf.sections_named(NOTES)
    if sections and file.elf.linked:
        hidden = [section for section in sections[1:] if section.size]
        yield fail(f"{hidden[0]} follows {sections[0]}; they should be one section") if hidden else ok()


@file_rule(
    "stapsdt.descriptor-is-complete",
    Level.ERROR,
    SDT_H,
    breaks="tracers skip the probe, and libbpf refuses every probe in the file",
    consumers=TRACERS,
    show=_DUMP,
)
def descriptor_is_complete(file: File) -> Findings:
    """A note holds three addresses, then a provider, a name and arguments, each ending in NUL.

    The addresses are as wide as the ELF class. The arguments may be empty, but libbpf refuses an empty name.
    """
    decoded = {probe.note.offset: probe for probe in probes_of(file)}
    least = 3 * file.elf.word_size + 3
    for note in (note for table in _tables(file) if not table.problem for note in table.notes):
        if (note.owner, note.type) != (OWNER, VERSION):
            continue
        where = f"the note at file offset {note.offset:#x}"
        if len(note.descriptor) < least:
            yield fail(f"{where} has descsz {len(note.descriptor)}; it needs at least {least}", cause="short")
        elif note.offset not in decoded:
            ended = note.descriptor[least - 3 :].count(0)
            yield fail(f"{where} has {ended} strings that end inside it; it needs 3", cause="unterminated")
        elif not decoded[note.offset].name:
            yield fail(f"{where} has an empty probe name", cause="empty-name", consumers=ON_LIBBPF)
        else:
            yield ok()


@file_rule(
    "stapsdt.descriptor-ends-with-arguments",
    Level.ERROR,
    consumer(
        "SystemTap, tapsets.cxx (setup_note_probe_entry); gdb, bcc and elfutils do the same",
        sourceware_file("systemtap", "tapsets.cxx"),
    ),
    breaks="gdb, bcc and SystemTap silently lose the probe, and GNU readelf exits with status 1",
    remedy=f"count no padding in descsz, and {_SEPARATE_SECTION}",
    consumers=("bcc", "gdb", "systemtap", "elfutils"),
    show=_DUMP,
)
def descriptor_ends_with_arguments(file: File) -> Findings:
    """The NUL of the argument string is the descriptor's last byte.

    So nothing can be appended to a note, not even the one extra NUL that was proposed as a mark for
    nop combos. libbpf and perf do not mind.
    """
    for probe in probes_of(file):
        if whole := probe.arguments_past_a_nul.replace("\0", "\\0"):
            problem = f"a NUL inside the argument string cuts it short: `{whole[:120]}`"
            remedy = "have the compiler print each size in digits; the NUL stands where sys/sdt.h asks for one"
            yield probe_fails(probe, problem, cause="extra-bytes", remedy=remedy, consumers=TRACERS)
        elif probe.trailer and probe.name:
            problem = (
                f"descsz counts {len(probe.trailer)} more byte(s) after the arguments: {probe.trailer[:8].hex(' ')}"
            )
            yield probe_fails(probe, problem, cause="extra-bytes" if any(probe.trailer) else "extra-nul")
        else:
            yield ok()


@file_rule(
    "stapsdt.note-joins-its-group",
    Level.ERROR,
    gabi("3.9"),
    breaks="when the function has two copies, GNU ld and gold refuse the link, and LLD and mold leave a stale note",
    remedy=f'open the section with the "?" flag: `.pushsection {NOTES},"?","note"`',
    show="readelf -grW {}",
)
def note_joins_its_group(file: File) -> Findings:
    """In an object, the note of a probe in a COMDAT function is in that function's group.

    The gABI forbids a reference from outside a group to a local symbol in it, because the group may be
    discarded. `sys/sdt.h` joins the group; libbpf's `usdt.h` does not, which shows in C++ inline functions.
    """
    if not file.elf.relocatable or not has_notes(file):
        return
    groups = group_by_member(file.elf)
    for probe in probes_of(file):
        symbol = probe.pc.relocation.symbol if probe.pc.relocation else None
        group = groups.get(probe.pc.section.index) if probe.pc.section else None
        if group and group.comdat and symbol and symbol.local:
            problem = f"its code is in COMDAT group {group.signature}, but its note, in {probe.home}, is not"
            yield ok() if groups.get(probe.home.index) is group else probe_fails(probe, problem)
