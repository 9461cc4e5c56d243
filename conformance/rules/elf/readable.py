"""Damage that keeps the other rules from seeing a file."""

from conformance.formats.cursor import Malformed
from conformance.formats.elf import SECTION_FIELDS, SECTION_LAYOUT
from conformance.model.citations import gabi
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level

_EXTENDED_NUMBERING = ("sh_size", "sh_link", "sh_info")
_BREAKS = "every tool that reads the damaged part"


@file_rule("elf.headers-readable", Level.ERROR, gabi("2"), breaks=_BREAKS, show="readelf -hlSW {}")
def headers_readable(file: File) -> Findings:
    """The ELF header, the program headers and the section headers can be read.

    The class and byte order are defined values, both header tables lie inside the file, and each
    section's name ends inside the name table. No other rule looks at a file that fails this one.
    """
    try:
        yield ok(1 + len(file.elf.segments) + len(file.elf.sections))
    except Malformed as error:
        yield fail(str(error), offset=error.offset)


@file_rule("elf.contents-readable", Level.ERROR, gabi("3.2"), breaks=_BREAKS, show="readelf -lSW {}")
def contents_readable(file: File) -> Findings:
    """Sections and loadable segments lie inside the file, and the tables in them can be read.

    A truncated download is the usual cause. Damage that another rule meets in a symbol, relocation
    or string table is reported here, and that rule is `not-checked`. A separate debug file keeps
    its program's segments without their bytes, which is no damage.
    """
    elf = file.elf
    sections, segments, end = [s for s in elf.sections if s.has_bytes], [] if elf.debug_only else elf.loads, elf.size
    outside = [(f"section {s}", s.offset, s.size) for s in sections if s.offset + s.size > end]
    outside += [(f"segment {s.index}", s.offset, s.file_size) for s in segments if s.offset + s.file_size > end]
    outside = [area for area in outside if area[2]]
    for what, offset, size in outside:
        yield fail(f"{what} spans {offset:#x}..{offset + size:#x}, but the file ends at {end:#x}", offset=offset)
    yield ok(len(sections) + len(segments) - len(outside))


@file_rule(
    "elf.null-section-is-zero",
    Level.ERROR,
    gabi("3.6"),
    breaks="tools that take the first section header at its word",
    show="readelf -SW {}",
)
def null_section_is_zero(file: File) -> Findings:
    """The first section header is all zeros, but for the fields that extended numbering uses.

    It stands for no section. Other values mean that a tool wrote over the start of the table. sh_size,
    sh_link and sh_info may hold counts too large for the ELF header, and are not examined.
    """
    elf = file.elf
    if not elf.sections:
        return
    [header] = elf.table(elf.shoff, 1, SECTION_LAYOUT[elf.word_size], "the first section header")
    fields = zip(SECTION_FIELDS, header, strict=True)
    if wrong := [f"{name} {value:#x}" for name, value in fields if value and name not in _EXTENDED_NUMBERING]:
        yield fail(f"section header 0, at file offset {elf.shoff:#x}, has {', '.join(wrong)}", offset=elf.shoff)
    else:
        yield ok()
