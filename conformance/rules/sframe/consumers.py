"""What glibc and Linux each demand of a header. No file can please both, so neither is an error unless asked for."""

from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.sframe._access import in_user_space, tables_of
from conformance.rules.sframe._sources import DUMP, GLIBC, LINUX, MERGES


@file_rule(
    "sframe.glibc-reads-header",
    Level.NOTE,
    GLIBC,
    breaks="backtrace() in glibc, which falls back to DWARF",
    consumers=("glibc",),
    feature=MERGES,
    show=DUMP,
)
def glibc_reads_header(file: File) -> Findings:
    """glibc can use the header: it has version 2, and the FDEs follow it directly.

    glibc 2.42 takes no other version, and assumes that the FDE offset is 0 without reading it. Linux
    wants version 3, so the version is only a note; `--for glibc` makes it an error.
    """
    for table in tables_of(file)[:1]:
        if not in_user_space(file.elf):
            return
        header = table.header
        if header.version != 2:
            message = f"the table has version {header.version}; glibc reads only version 2"
            yield fail(message, cause="version", blame=Blame.ASSEMBLER, remedy="build with binutils 2.41 to 2.45")
        elif header.functions_offset:
            message = (
                f"the FDEs begin {header.functions_offset} bytes after the header; glibc reads them directly after"
            )
            yield fail(message, cause="fde-offset", level=Level.WARNING)
        else:
            yield ok()


@file_rule(
    "sframe.linux-reads-header",
    Level.NOTE,
    LINUX,
    breaks="the kernel's user-space stack traces, as in perf, which then lack this file",
    consumers=("linux",),
    feature=MERGES,
    show=DUMP,
)
def linux_reads_header(file: File) -> Findings:
    """Linux can use the header: version 3, PC-relative starts, no auxiliary header, and at least one row.

    These are the demands of a patch series, whose earlier revisions wanted version 2, as glibc does. So
    the version is only a note, as is a table with nothing in it; `--for linux` makes them errors.
    """
    tables = tables_of(file)
    for table in tables[:1]:
        if not in_user_space(file.elf):
            return
        header = table.header
        if header.version != 3:
            message = f"the table has version {header.version}; Linux reads only version 3"
            yield fail(message, cause="version", blame=Blame.ASSEMBLER, remedy="build with binutils 2.46 or later")
        elif not header.pc_relative:
            yield fail("the header lacks the flag FUNC_START_PCREL", cause="not-pc-relative", level=Level.WARNING)
        elif header.auxiliary_size:
            message = f"there is an auxiliary header of {header.auxiliary_size} bytes; Linux takes none"
            yield fail(message, cause="auxiliary-header", level=Level.WARNING)
        elif not (header.function_count and header.row_count) and len(tables) == 1:
            yield fail("the table has no rows, so Linux refuses it", cause="empty", blame=Blame.PRODUCER)
        else:
            yield ok()
