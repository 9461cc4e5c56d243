"""Whether a loader takes the file, and finds in memory what the sections say is there."""

from conformance.arch import architecture_of
from conformance.arch.relocations import Dynamic, relocator_of
from conformance.base import constants as c
from conformance.formats import dynamic
from conformance.formats.dynamic import RelocationTable, Tag
from conformance.formats.elf import Elf, Section
from conformance.formats.platforms import Platform
from conformance.model.citations import consumer, gabi, sourceware_file
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Level
from conformance.rules.gabi._loaders import is_dynamic, is_loaded_by_the_gabi, loader_of

_NAMES = {
    c.PT_DYNAMIC: "PT_DYNAMIC",
    c.PT_INTERP: "PT_INTERP",
    c.PT_GNU_EH_FRAME: "PT_GNU_EH_FRAME",
    c.PT_GNU_PROPERTY: "PT_GNU_PROPERTY",
}
_LAZY = (Dynamic.JUMP_SLOT, Dynamic.DESCRIPTOR, Dynamic.IRELATIVE)


@file_rule(
    "gabi.header-accepted",
    Level.ERROR,
    gabi("2.2"),
    breaks="the loader, which refuses the file",
    show="readelf -h {}",
)
def header_accepted(file: File) -> Findings:
    """The ELF header of a file for a system has version 1, zeros for padding, and the right sizes.

    A file for glibc also has an OS ABI and an ABI version that glibc takes. Only a library is refused for its
    identification, so in a program that is a warning.
    """
    elf, platform = file.elf, loader_of(file)
    if not is_loaded_by_the_gabi(file) or not platform.is_a_system:
        return
    head, architecture = elf.read(0, 24), architecture_of(elf)
    level = Level.WARNING if elf.type == c.ET_EXEC or elf.segments_of_type(c.PT_INTERP) else None
    if head[6] != 1 or int.from_bytes(head[20:], elf.order) != 1:
        yield fail("EI_VERSION or e_version is not 1", cause="version", level=level)
    if any(head[9:16]) and platform is Platform.GLIBC:
        yield fail(f"the padding of e_ident is {head[9:16].hex(' ')}, not zeros", cause="padding", level=level)
    if platform is Platform.GLIBC and architecture:
        is_gnu = elf.osabi == c.ELFOSABI_GNU
        if elf.osabi not in architecture.os_abis or head[8] > 3 * is_gnu:
            yield fail(f"glibc does not take OS ABI {elf.osabi} in version {head[8]}", cause="os-abi", level=level)
    if elf.ehsize != (size := 40 + 3 * elf.word_size):
        yield fail(f"e_ehsize is {elf.ehsize}, not {size}", cause="size", level=Level.WARNING)
    if elf.segments and elf.phentsize != (size := 8 + 6 * elf.word_size):
        yield fail(f"e_phentsize is {elf.phentsize}, not {size}", cause="entry-size")
    yield ok()


@file_rule(
    "gabi.sections-lie-in-segments",
    Level.ERROR,
    gabi("7.5"),
    breaks="the program, which runs or reads other bytes than its sections hold",
    show="readelf -lSW {}",
)
def sections_lie_in_segments(file: File) -> Findings:
    """A loadable segment brings each allocated section's bytes to its address, and each other segment is in one.

    PT_DYNAMIC is at the dynamic section. Code is in a segment that may be run. Not flagged: a section whose offset is
    stale if the same bytes are mapped, and a section other than code or a loader's table that no segment holds.
    """
    elf = file.elf
    if not is_loaded_by_the_gabi(file) or not loader_of(file).is_a_system or not elf.loads:
        return
    sections = [one for one in elf.sections if one.allocated and one.size and one.has_bytes]
    problems = [problem for section in sections if (problem := _misplaced(elf, section))]
    yield from (fail(message, cause=cause) for cause, message in problems)
    yield ok(len(sections) - len(problems))
    for section in elf.sections_of_type(c.SHT_DYNAMIC)[:1]:
        for segment in elf.segments_of_type(c.PT_DYNAMIC) if section.size and section.allocated else ():
            if segment.address != section.address or not segment.file_size:
                place = f"{segment.file_size} bytes at {segment.address:#x}"
                yield fail(f"PT_DYNAMIC has {place}, but {section} is at {section.address:#x}", cause="dynamic")
    for segment in elf.segments:
        # The loader reads these by address, and the kernel the interpreter by offset.
        if segment.type in _NAMES and segment.file_size and segment.address and elf.load_at(segment.address):
            mapped = elf.read_at(segment.address, min(segment.file_size, 64))
            if segment.offset + segment.file_size > elf.size or mapped != elf.read(segment.offset, len(mapped or "")):
                place = f"address {segment.address:#x} and offset {segment.offset:#x}"
                is_stale = segment.type == c.PT_GNU_PROPERTY
                message = f"{_NAMES[segment.type]} has {place}, which hold different bytes"
                yield fail(message, cause="segment", level=Level.WARNING if is_stale else None)


def _misplaced(elf: Elf, section: Section) -> tuple[str, str] | None:
    last = section.address + section.size - 1
    offsets = elf.file_offset(section.address), elf.file_offset(last)
    load = elf.load_at(section.address)
    if offsets == (section.offset, section.offset + section.size - 1):
        if section.executable and load and not load.executable and section.name in (".text", ".plt", ".init"):
            return "permissions", f"{section} is in segment {load.index}, which may not be run"
        return None
    if offsets[0] is None or offsets[1] is None:
        is_needed = section.executable or section.type in (c.SHT_DYNAMIC, c.SHT_DYNSYM)
        return ("unmapped", f"no segment brings all of {section} to {section.address:#x}") if is_needed else None
    if max(offsets[0], section.offset) + section.size > elf.size:
        return None
    if elf.read(offsets[0], section.size) == elf.raw_data(section):
        return None
    place = f"address {section.address:#x} and offset {section.offset:#x}"
    return "other-bytes", f"{section} has {place}, but its segment maps that address from offset {offsets[0]:#x}"


@file_rule(
    "gabi.loader-knows-relocations",
    Level.ERROR,
    consumer("glibc, elf_machine_rela and elf_machine_lazy_rel", sourceware_file("glibc", "elf/do-rel.h")),
    breaks="the loader, which stops with an error or an assertion",
    show="readelf -rdW {}",
)
def loader_knows_relocations(file: File) -> Findings:
    """Each dynamic relocation has a type that the loader applies from its table, and names a symbol that exists.

    A lazily bound DT_JMPREL has only jump slots, TLS descriptors and IRELATIVE. DT_RELACOUNT counts no more entries
    than there are, and only relative ones. On a machine that has addends, glibc applies no DT_REL; that is a note,
    since only an option asks for it. A type that the link's inputs have themselves may be meant for another loader,
    and is a warning. Judged only for glibc and musl, on machines whose types are known.
    """
    elf, platform = file.elf, loader_of(file)
    relocator = relocator_of(elf)
    if not is_dynamic(file) or platform not in (Platform.GLIBC, Platform.MUSL) or not relocator:
        return
    symbols = next((one.size // (8 + 2 * elf.word_size) for one in elf.sections_of_type(c.SHT_DYNSYM)), None)
    for table in dynamic.relocation_tables(elf):
        types, highest = table.types_and_highest_symbol(elf)
        kinds = {number: relocator.dynamic.get(number) for number in set(types)}
        is_lazy = table.tag is Tag.JMPREL and platform is Platform.GLIBC and not dynamic.binds_now(elf)
        if unknown := [number for number, kind in kinds.items() if number and kind is None]:
            message = f"{table.tag} has a relocation of type {min(unknown)}, which the loader lacks"
            yield fail(message, cause="type", level=Level.WARNING if _is_an_inputs(file, unknown) else None)
        elif is_lazy and relocator.lazy_words and (eager := [one for one, kind in kinds.items() if kind not in _LAZY]):
            yield fail(f"{table.tag} is bound lazily, but has a relocation of type {min(eager)}", cause="lazy-type")
        elif symbols is not None and highest >= max(symbols, 1):
            yield fail(f"{table.tag} names symbol {highest}, but there are {symbols}", cause="symbol")
        else:
            yield ok(len(types))
        if platform is Platform.GLIBC:
            counted = {kinds[number] for number in set(types[: table.relative_count(elf)])}
            yield from _counted_and_kind(elf, table, len(types), counted, relocator.has_addends)


def _is_an_inputs(file: File, types: list[int]) -> bool:
    if not isinstance(file.made_by, Link):
        return False
    from conformance.linkmodel.view import model_of

    inputs = model_of(file.made_by).inputs
    return bool((inputs.howto == 0).any()) or set(types) <= set(inputs.relocations.type.tolist())


def _counted_and_kind(
    elf: Elf, table: RelocationTable, entries: int, counted: set[Dynamic | None], has_addends: bool
) -> Findings:
    count = table.relative_count(elf)
    if count > entries:
        yield fail(f"{count} entries of {table.tag} are counted as relative, but it has {entries}", cause="count")
    elif counted - {Dynamic.RELATIVE}:
        yield fail(f"the first {count} entries of {table.tag} are counted as relative, but are not all", cause="count")
    if entries and has_addends and not table.explicit and table.tag in (Tag.REL, Tag.JMPREL):
        yield fail(f"{table.tag} has no addends, which glibc needs on this machine", cause="rel", level=Level.NOTE)
