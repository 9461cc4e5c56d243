"""The section and the segment that hold a table."""

from conformance.base import constants as c
from conformance.model.citations import practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Blame, Level
from conformance.rules.sframe._access import containers_of, in_user_space, tables_of
from conformance.rules.sframe._sources import BOTH, DUMP_BYTES, MERGES, RELINK, specification

_HEADERS = "readelf -lSW {}"


@file_rule(
    "sframe.section-loaded-and-typed",
    Level.ERROR,
    specification("1.1"),
    breaks="stack tracers, which read the table from memory, and linkers that go by the type",
    origin=Blame.ASSEMBLER,
    feature=MERGES,
    show=_HEADERS,
)
def section_loaded_and_typed(file: File) -> Findings:
    """The section is loaded, and has the type SHT_GNU_SFRAME.

    The type came with the first erratum to version 2, together with PC-relative starts, so older tables
    are rightly SHT_PROGBITS. A wrong type is a warning: no stack tracer looks at it.
    """
    elf = file.elf
    for container in containers_of(file):
        if not (section := container.section) or not container.tables:
            continue
        generation = container.tables[0].header.generation
        allowed = (c.SHT_GNU_SFRAME, c.SHT_PROGBITS) if generation in ("V1", "V2") else (c.SHT_GNU_SFRAME,)
        if not section.allocated:
            yield fail(f"{section} lacks SHF_ALLOC", cause="not-loaded")
        elif elf.linked and elf.file_offset(section.address, section.size) != section.offset:
            yield fail(f"no PT_LOAD maps {section} at its address {section.address:#x}", cause="not-loaded")
        elif section.type not in allowed:
            message = f"{section} holds a {generation} table but has type {section.type:#x}, not SHT_GNU_SFRAME"
            yield fail(message, cause="type", level=Level.WARNING)
        else:
            yield ok()


@file_rule(
    "sframe.single-table",
    Level.WARNING,
    specification("2"),
    breaks="glibc, Linux and readelf, which see the first table at most; GNU ld refuses such an object",
    remedy=RELINK,
    consumers=BOTH,
    feature=MERGES,
    show=DUMP_BYTES,
)
def single_table(file: File) -> Findings:
    """A file has one SFrame table, not one for each object that went into it.

    A section is one header and its two areas. A linker that does not know SFrame concatenates its
    inputs, which is what the gABI asks for an unknown section type. So in a link that is `unsupported`,
    not a violation, and in a file it is a warning. The missing segment and sort order have the same
    cause and are not reported again. Every table is still checked for wrong addresses and rows.
    """
    tables = tables_of(file)
    if len(tables) > 1:
        generations = " and ".join(sorted({table.header.generation for table in tables}))
        total = sum(table.header.function_count for table in tables)
        message = (
            f"{len(tables)} {generations} tables are concatenated, not merged; "
            f"the first has {tables[0].header.function_count} of the {total} FDEs"
        )
        segment = bool(file.elf.segments_of_type(c.PT_GNU_SFRAME))
        if file.elf.linked:
            message += ", and PT_GNU_SFRAME points at it" if segment else ", and there is no PT_GNU_SFRAME"
        yield fail(message, cause="concatenated", tables=len(tables), segment=segment)
    else:
        yield ok(len(tables))


@file_rule(
    "sframe.segment-locates-table",
    Level.ERROR,
    specification("1.1"),
    breaks="glibc and Linux, which find the table only through PT_GNU_SFRAME",
    consumers=BOTH,
    feature=MERGES,
    show=_HEADERS,
)
def segment_locates_table(file: File) -> Findings:
    """A linked file with a table has one PT_GNU_SFRAME, which begins at the header and holds the whole table.

    A table that has neither the segment nor the sorted flag was copied by a linker that does not know
    SFrame; like a concatenation, that is a warning. A kernel needs no segment, and a linker script with
    PHDRS has to ask for one.
    """
    tables, elf = tables_of(file), file.elf
    if len(tables) != 1 or not in_user_space(elf):
        return
    table, segments = tables[0], elf.segments_of_type(c.PT_GNU_SFRAME)
    if not segments and not table.header.sorted:
        message = "there is no PT_GNU_SFRAME, and the table is not marked as sorted: it was copied, not merged"
        yield fail(message, cause="not-merged", level=Level.WARNING, remedy=RELINK)
    elif not segments:
        scripted = isinstance(file.made_by, Link) and _chooses_segments(file.made_by)
        message = f"the table at {table.address:#x} has no PT_GNU_SFRAME"
        yield fail(message, cause="missing", blame=Blame.PRODUCER if scripted else None)
    elif len(segments) > 1:
        yield fail(f"there are {len(segments)} PT_GNU_SFRAME segments, not one", cause="several", level=Level.WARNING)
    elif (segments[0].address, segments[0].offset) != (table.address, table.offset):
        message = (
            f"PT_GNU_SFRAME is at {segments[0].address:#x} (file offset {segments[0].offset:#x}), "
            f"but the table is at {table.address:#x} ({table.offset:#x})"
        )
        yield fail(message, cause="address")
    elif (size := min(segments[0].file_size, segments[0].memory_size)) < table.size:
        yield fail(f"PT_GNU_SFRAME holds {size} of the table's {table.size} bytes", cause="short")
    else:
        yield ok()


@file_rule(
    "sframe.segment-ends-with-section",
    Level.NOTE,
    practice("a segment that stands for one section has its size, as strip and mold write PT_GNU_SFRAME"),
    breaks="tools that take the table's size from the segment; glibc and Linux go by the header",
    remedy="strip or objcopy corrects the size",
    show=_HEADERS,
)
def segment_ends_with_section(file: File) -> Findings:
    """PT_GNU_SFRAME is no longer than the section.

    GNU ld gives the segment the size that the inputs had before they were merged, so it covers the
    start of whatever follows. No stack trace suffers.
    """
    containers = containers_of(file)
    if len(containers) == 1 and (section := containers[0].section) and containers[0].tables:
        for segment in file.elf.segments_of_type(c.PT_GNU_SFRAME)[:1]:
            size = max(segment.file_size, segment.memory_size)
            if segment.address == section.address and size > section.size:
                yield fail(f"PT_GNU_SFRAME has {size} bytes, but {section.name} has {section.size}", cause="long")
            elif segment.address == section.address:
                yield ok()


@file_rule(
    "sframe.section-not-empty",
    Level.WARNING,
    practice("an SFrame section begins with a header", "https://github.com/rui314/mold/issues/1646"),
    breaks="readers that expect a header; mold 2.42.0 stops on such an object",
    remedy="remove the section with objcopy -R .sframe",
    origin=Blame.ASSEMBLER,
    show=_HEADERS,
)
def section_not_empty(file: File) -> Findings:
    """An SFrame section has at least a header.

    GNU ld leaves a section of no bytes when it drops tables of another generation, and from 2.45 when `-r`
    meets a table without FDEs. A header without FDEs is fine: assemblers write one when they skip every function.
    """
    for container in containers_of(file):
        yield ok() if container.size else fail(f"{container} is there but has no bytes", cause="zero-bytes")


def _chooses_segments(link: Link) -> bool:
    # A file alone needs no model of a link, whose import takes longer than the check.
    from conformance.linkmodel.view import request_of

    return "PHDRS" in request_of(link).script.directives
