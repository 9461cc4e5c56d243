"""Flags, links, alignment and extent of the sections of one file."""

import contextlib

from conformance.base import constants as c
from conformance.formats.elf import Elf, Section
from conformance.formats.groups import group_by_member
from conformance.formats.relocations import relocations_of
from conformance.formats.section_kinds import DEFINED_FLAGS, is_excluded
from conformance.model.citations import as_manual, consumer, gabi, gabi_draft
from conformance.model.finding import Finding, Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level
from conformance.rules.gabi._kinds import discard_bit

_SHOW = "readelf -SW {}"
_LARGEST_EXPANDED = 1 << 16


def _flagged(elf: Elf, flags: int) -> list[Section]:
    """The other fields of an SHT_NULL header are undefined."""
    return [section for section in elf.sections if section.flags & flags and section.type != c.SHT_NULL]


@file_rule(
    "gabi.link-order-names-section",
    Level.ERROR,
    gabi("3.4"),
    breaks="linkers, strip and objcopy, which follow the index",
    show=_SHOW,
)
def link_order_names_section(file: File) -> Findings:
    """With SHF_LINK_ORDER, sh_link is the index of another section.

    That section is the one described. 0 is not flagged: compilers write it when the described symbol
    was optimised away, and linkers accept it.
    """
    count = len(file.elf.sections)
    for section in _flagged(file.elf, c.SHF_LINK_ORDER):
        if section.link >= count:
            yield fail(f"{section} has SHF_LINK_ORDER and sh_link {section.link}, of {count} sections", cause="range")
        elif section.link == section.index and file.elf.relocatable:
            yield fail(f"{section} has SHF_LINK_ORDER, and its sh_link names itself", cause="itself")
        else:
            yield ok()


@file_rule(
    "gabi.link-order-describes-one-section",
    Level.WARNING,
    gabi_draft("3.4"),
    breaks="--gc-sections: when the named section is dead, the entries for live code go with it",
    remedy="write one metadata section for each described section",
    show="readelf -SrW {}",
)
def link_order_describes_one_section(file: File) -> Findings:
    """A SHF_LINK_ORDER section has entries only for the code that its sh_link names.

    It is kept, dropped and sorted with that one section, so entries for other code share the wrong
    fate; the draft implies this without stating it. GCC 12 writes one `__patchable_function_entries`
    for all functions. Only references from loaded data to local code outside the section's own group count.
    A Linux module is not flagged, because no linker reads it again.
    """
    elf = file.elf
    linked_again = elf.relocatable and not elf.section(".gnu.linkonce.this_module")
    for section in _flagged(elf, c.SHF_LINK_ORDER) if linked_again else ():
        if not section.allocated or section.executable or not 0 < section.link < len(elf.sections):
            continue
        homes = group_by_member(elf)
        symbols = [r.symbol for r in relocations_of(elf, section) if r.symbol and r.symbol.local]
        code = [symbol.section for symbol in symbols if symbol.section and symbol.section.executable]
        others = [s for s in code if s.index != section.link and homes.get(s.index, s) is not homes.get(section.link)]
        if others and elf.sections[section.link].executable:
            yield fail(f"{section} is tied to {elf.sections[section.link]}, but also has an entry for {others[0]}")
        else:
            yield ok()


@file_rule(
    "gabi.info-link-names-section",
    Level.ERROR,
    gabi("3.4"),
    breaks="strip and objcopy, which renumber the index",
    show=_SHOW,
)
def info_link_names_section(file: File) -> Findings:
    """With SHF_INFO_LINK, sh_info is the index of a section.

    An index past the table is an error. 0 names no section but misleads no tool, so it is a warning,
    and is not flagged on dynamic relocations, which need not apply to one section.
    """
    count = len(file.elf.sections)
    for section in _flagged(file.elf, c.SHF_INFO_LINK):
        if section.info >= count:
            yield fail(f"{section} has SHF_INFO_LINK and sh_info {section.info}, of {count} sections", cause="range")
        elif section.info or (file.elf.linked and section.allocated and section.type in _DYNAMIC_RELOCATIONS):
            yield ok()
        else:
            yield fail(f"{section} has SHF_INFO_LINK, but sh_info is 0", cause="zero", level=Level.WARNING)


# A separate debug file has them as SHT_NOBITS.
_DYNAMIC_RELOCATIONS = (c.SHT_REL, c.SHT_RELA, c.SHT_NOBITS)


@file_rule(
    "gabi.mergeable-elements-whole",
    Level.ERROR,
    gabi("3.4"),
    breaks="linkers that split the section into elements: LLD and mold refuse the object",
    show=_SHOW,
)
def mergeable_elements_whole(file: File) -> Findings:
    """A SHF_MERGE or SHF_STRINGS section holds whole elements of sh_entsize bytes, and its last string ends.

    An entry size of 0 is only a warning, because most linkers then leave the section whole. Not flagged:
    loaded sections of a linked file, where linkers leave these flags on a mixture of inputs, and an
    entry size of 0 with SHF_STRINGS alone or in a linked file. The end of a compressed section
    is read only up to 64 KiB.
    """
    elf = file.elf
    for section in _flagged(elf, c.SHF_MERGE | c.SHF_STRINGS):
        if not section.has_bytes or not section.size or (section.allocated and not elf.relocatable):
            continue
        if section.entry_size:
            yield from _whole_elements(elf, section)
        elif elf.relocatable and section.flags & c.SHF_MERGE:
            message = f"{section} has SHF_MERGE, but sh_entsize is 0; a linker may merge it byte by byte"
            yield fail(message, cause="no-entry-size", level=Level.WARNING)


def _whole_elements(elf: Elf, section: Section) -> Findings:
    width, size = section.entry_size, section.size
    expanded = None
    if section.flags & c.SHF_COMPRESSED or section.name.startswith(".zdebug"):
        if size > _LARGEST_EXPANDED or not elf.relocatable:
            return
        expanded = elf.data(section)
        size = len(expanded)
    if size % width:
        yield fail(f"{section} is {size} bytes, not a multiple of its sh_entsize {width}", cause="partial-element")
    elif size and section.flags & c.SHF_STRINGS:
        last = expanded[-width:] if expanded else elf.read(section.offset + size - width, width, f"section {section}")
        ended = not last.strip(b"\0")
        yield ok() if ended else fail(f"the last string of {section} has no terminator", cause="unterminated")
    else:
        yield ok()


@file_rule(
    "gabi.section-alignment-valid",
    Level.ERROR,
    gabi("3.2"),
    breaks="linkers refuse the object; strip, objcopy and patchelf move the section",
    show=_SHOW,
)
def section_alignment_valid(file: File) -> Findings:
    """sh_addralign is 0 or a power of two, and divides sh_addr.

    0 and 1 mean no constraint. The address of an empty section is not judged, nor is the file offset.
    """
    sound = 0
    for section in file.elf.sections:
        alignment = section.alignment
        if section.type == c.SHT_NULL:
            continue
        if alignment & (alignment - 1):
            yield fail(f"{section} has sh_addralign {alignment}, which is no power of two", cause="not-power-of-two")
        elif alignment and section.address % alignment and section.size:
            yield fail(f"{section} is at {section.address:#x}, but its sh_addralign is {alignment}", cause="misaligned")
        else:
            sound += 1
    yield ok(sound)


@file_rule(
    "gabi.sections-do-not-overlap",
    Level.ERROR,
    gabi("3"),
    breaks="strip, objcopy and patchelf, which treat each section's bytes as its own",
    show=_SHOW,
)
def sections_do_not_overlap(file: File) -> Findings:
    """No byte of the file belongs to two sections.

    Empty and SHT_NOBITS sections have no bytes. Addresses may overlap, as overlays and `.tbss` do.
    A section that runs past the end of the file is left to `elf.contents-readable`.
    """
    size = file.elf.size
    filled = [s for s in file.elf.sections if s.has_bytes and s.size and s.offset + s.size <= size]
    end, reaching, sound = 0, None, 0
    for section in sorted(filled, key=lambda section: section.offset):
        if section.offset < end:
            yield fail(f"{section} starts at offset {section.offset:#x}, inside {reaching}, which ends at {end:#x}")
        else:
            sound += 1
        if section.offset + section.size > end:
            end, reaching = section.offset + section.size, section
    yield ok(sound)


@file_rule(
    "gabi.section-flags-defined",
    Level.ERROR,
    gabi("3.4"),
    breaks="any future tool that gives the bit a meaning",
    show="readelf -tW {}",
)
def section_flags_defined(file: File) -> Findings:
    """Flag bits that the gABI does not define are zero.

    Bits under SHF_MASKOS and SHF_MASKPROC belong to others and are not flagged. With `--proposals`,
    neither is the bit that stands for SHF_OS_NONCONFORMING_DISCARD.
    """
    defined = DEFINED_FLAGS
    if file.options.proposals:
        with contextlib.suppress(ValueError):
            defined |= discard_bit(file.options)
    wrong = _flagged(file.elf, ~defined)
    for section in wrong:
        yield fail(f"{section} has the undefined flag bits {section.flags & ~defined:#x}")
    yield ok(len(file.elf.sections[1:]) - len(wrong))


@file_rule(
    "gabi.compression-allowed",
    Level.ERROR,
    gabi("3.4"),
    breaks="the program, which is loaded with the compressed bytes; readers that look for a header that is not there",
    show=_SHOW,
)
def compression_allowed(file: File) -> Findings:
    """SHF_COMPRESSED is never on an SHT_NOBITS section, nor on a loaded section of a linked file.

    Edition 4.2 also forbids it with SHF_ALLOC in an object. The 4.3 draft allows that, so it is not flagged.
    """
    for section in _flagged(file.elf, c.SHF_COMPRESSED):
        yield _compression_verdict(file.elf, section)


def _compression_verdict(elf: Elf, section: Section) -> Finding:
    if section.type == c.SHT_NOBITS:
        return fail(f"{section} is SHT_NOBITS, but has SHF_COMPRESSED", cause="nobits")
    if section.allocated and elf.linked:
        return fail(f"{section} has both SHF_ALLOC and SHF_COMPRESSED", cause="allocated")
    return ok()


@file_rule(
    "gabi.retain-needs-gnu-osabi",
    Level.WARNING,
    consumer("GNU ld and gold, which honour SHF_GNU_RETAIN only under the GNU or FreeBSD OS ABI"),
    breaks="GNU ld and gold ignore the flag, so --gc-sections removes the section",
    remedy="set EI_OSABI to ELFOSABI_GNU in an object that uses the flag",
    show="readelf -hSW {}",
)
def retain_needs_gnu_osabi(file: File) -> Findings:
    """An object that uses SHF_GNU_RETAIN declares the GNU or FreeBSD OS ABI.

    The bit lies in the OS-specific mask, so EI_OSABI gives it its meaning. Only ELFOSABI_NONE is
    flagged, since another system may have its own use for the bit. In a linked file the flag does nothing.
    """
    elf = file.elf
    if not elf.relocatable or elf.osabi not in (c.ELFOSABI_NONE, c.ELFOSABI_GNU, c.ELFOSABI_FREEBSD):
        return
    for section in _flagged(elf, c.SHF_GNU_RETAIN):
        yield ok() if elf.osabi else fail(f"{section} has SHF_GNU_RETAIN, but EI_OSABI is 0, not 3 (GNU)")


@file_rule(
    "gabi.no-excluded-section-in-output",
    Level.WARNING,
    as_manual(".section flag e (SHF_EXCLUDE)"),
    breaks="the file ships data that was meant for the linker alone, such as LTO or split-DWARF sections",
    show=_SHOW,
)
def no_excluded_section_in_output(file: File) -> Findings:
    """A linked file has no unloaded section with SHF_EXCLUDE.

    The flag, from Solaris and GNU, tells the linker to leave the section out. Not flagged: loaded
    sections, for which Solaris ignores it, and MIPS and PA-RISC, whose psABIs use the bit otherwise.
    """
    elf = file.elf
    if not elf.linked:
        return
    left = [s for s in _flagged(elf, c.SHF_EXCLUDE) if not s.allocated and is_excluded(elf, s)]
    for section in left:
        yield fail(f"{section} has SHF_EXCLUDE, but is in a linked file")
    yield ok(len(elf.sections[1:]) - len(left))
