"""The header of a table, and the areas that it describes."""

from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.sframe._access import analysis_of, containers_of, tables_of
from conformance.rules.sframe._sources import DUMP, DUMP_BYTES, linker_warned, specification


@file_rule(
    "sframe.header-valid",
    Level.ERROR,
    specification("2.1, 2.2"),
    breaks="every reader, which refuses the table or misreads all its rows",
    origin=Blame.ASSEMBLER,
    show=DUMP_BYTES,
)
def header_valid(file: File) -> Findings:
    """A table's header has the magic, a defined version and flags, and the ABI of its file.

    The magic is 0xdee2 in the file's byte order. Flag bits that the version does not define are zero.
    The ABI id fits e_machine, and s390x exists from version 2. The fixed RA offset is -8 on AMD64; the
    other ABIs track the return address in each row and have none. No ABI fixes the FP offset. A section
    without a header is only a warning where the linker was seen to print one, as over tables that it ignores.
    """
    for container in containers_of(file):
        if (damage := container.damage) and damage.cause != "bounds":
            level = Level.WARNING if linker_warned(file) else None
            yield fail(f"{container}: {damage}", cause=damage.cause, level=level, offset=damage.offset)
    for table in tables_of(file):
        header, abi = table.header, table.abi
        if header.undefined_flags:
            cause, problem = "flags", f"flags {header.undefined_flags:#x} are not defined in version {header.version}"
        elif abi.machine != file.elf.machine:
            cause, problem = "abi", f"the ABI id is {abi.id} ({abi.name}), but e_machine is {file.elf.machine}"
        elif abi.name == "s390x" and header.version == 1:
            cause, problem = "abi", "the ABI is s390x, which version 1 does not define"
        elif header.fixed_ra_offset != abi.fixed_ra_offset:
            cause = "fixed-ra-offset"
            problem = f"the fixed RA offset is {header.fixed_ra_offset}; on {abi.name} it is {abi.fixed_ra_offset}"
        elif header.fixed_fp_offset:
            cause, problem = "fixed-fp-offset", f"the fixed FP offset is {header.fixed_fp_offset}; {abi.name} has none"
        else:
            yield ok()
            continue
        yield fail(f"the table at file offset {table.offset:#x}: {problem}", cause=cause, offset=table.offset)


@file_rule(
    "sframe.version-not-obsolete",
    Level.WARNING,
    specification("1.3"),
    breaks="every reader and linker after binutils 2.40",
    remedy="assemble with GNU as 2.41 or later",
    blame=Blame.ASSEMBLER,
    show=DUMP,
)
def version_not_obsolete(file: File) -> Findings:
    """A table is not of version 1.

    The specification calls that version obsolete and says that it should not be used. The other rules
    still judge such a table in full.
    """
    for table in tables_of(file):
        yield fail("the table has version 1, which is obsolete") if table.header.version == 1 else ok()


@file_rule(
    "sframe.areas-tile-section",
    Level.ERROR,
    specification("2.2"),
    breaks="readers, which take FDEs or rows from the wrong bytes or refuse the table",
    origin=Blame.ASSEMBLER,
    show=DUMP_BYTES,
)
def areas_tile_section(file: File) -> Findings:
    """The header's counts and offsets describe the section: the FDEs, then the rows, and nothing else.

    Both areas are in bounds, the rows begin where the FDEs end, and the row count is the sum of the
    FDEs' counts. Bytes after the last table are a warning, since readers go by the header; zeros up to
    the next multiple of 8 are padding. A second header is left to `sframe.single-table`. Without
    section headers the end is not judged, because GNU ld makes the segment too long.
    """
    analysis = analysis_of(file)
    for container in containers_of(file):
        if (damage := container.damage) and damage.cause == "bounds":
            yield fail(f"{container}: {damage}", cause="bounds", offset=damage.offset)
        for table in container.tables:
            header = table.header
            place = f"the table at file offset {table.offset:#x}"
            if gap := table.rows_position - table.functions_end:
                side = f"{gap} bytes after" if gap > 0 else f"{-gap} bytes before"
                message = f"{place}: its rows begin {side} the end of its {header.function_count} FDEs"
                yield fail(message, cause="gap" if gap > 0 else "overlap", offset=table.offset)
            elif analysis and analysis.acquitted.functions:
                yield ok()  # or none would have been acquitted
            elif (rows := sum(function.row_count for function in table.functions)) == header.row_count:
                yield ok()
            elif analysis and not analysis.undecodable:
                message = f"{place}: the header counts {header.row_count} rows, but its FDEs have {rows}"
                yield fail(message, cause="row-count", offset=table.offset)
        if container.section and container.tables and not container.damage:
            last = container.tables[-1]
            rest = last.data[last.end :]
            if len(rest) > -last.end % 8 or any(rest):
                message = f"{container} has {len(rest)} bytes after the end of its table, at offset {last.end}"
                yield fail(message, cause="trailing-bytes", level=Level.WARNING)
