"""What glibc and Linux each demand of a table. No file can please both, so neither is an error unless asked for."""

from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.sframe._access import in_user_space, tables_of, whole_analysis_of
from conformance.rules.sframe._sources import DUMP, DUMP_BOTH, GLIBC, LINUX, MERGES
from conformance.rules.sframe._walk import callers_without_rows, misread_returns

_NAMED, _LISTED = 8, 1000
"""How many functions a message names, and its evidence."""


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
    breaks="the kernel's stack traces, as in perf or for a livepatch, which then lack this file",
    consumers=("linux",),
    feature=MERGES,
    show=DUMP,
)
def linux_reads_header(file: File) -> Findings:
    """Linux can use the header: version 3, PC-relative starts, no auxiliary header, and at least one row.

    These are the demands of a patch series, whose earlier revisions wanted version 2, as glibc does. So
    the version is only a note, as is a table with nothing in it; `--for linux` makes them errors. The series
    for the kernel's own unwinder asks the same of vmlinux and of each module.
    """
    from conformance.formats.kernel.release import is_module

    tables = tables_of(file) if file.elf.linked or is_module(file.elf) else []
    for table in tables[:1]:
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


@file_rule(
    "sframe.glibc-walks-the-table",
    Level.NOTE,
    GLIBC,
    breaks="backtrace() in glibc, whose trace has wrong callers or ends early",
    remedy="the fault is the reader's; until it is mended, build glibc without --enable-sframe",
    blame=Blame.UNKNOWN,
    consumers=("glibc",),
    show=DUMP_BOTH,
)
def glibc_walks_the_table(file: File) -> Findings:
    """With `--for glibc`: its reader finds the caller of each function, as DWARF does.

    Both failures are the reader's, on a table that is right. After a call that does not return, the next byte may
    have another row or be another function's, and the reader takes that row. It recovers, by way of DWARF, only if what
    it then reads is no address in a file. In a function without rows it stops if the frame pointer is 0; that
    depends on the run, so it is a warning.
    """
    if "glibc" not in file.options.consumers or not in_user_space(file.elf):
        return
    analysis = whole_analysis_of(file)
    if not analysis or [table.header.version for table in analysis.tables] != [2] or analysis.undecodable:
        return
    misread = dict(misread_returns(analysis))
    yield ok(len(analysis.functions) - len(misread))
    if misread:
        calls = [f"{analysis.place(start, None)} (at {misread[start]:#x})" for start in list(misread)[:_LISTED]]
        message = f"glibc's reader takes the row that follows a call, which is another, in {_some(calls, len(misread))}"
        yield fail(message, cause="wrong-row", count=len(misread), functions=calls)
    if bare := [start for start, _ in callers_without_rows(analysis)]:
        names = [analysis.place(start, None) for start in bare[:_LISTED]]
        message = f"glibc's reader finds no row, and stops if the frame pointer is 0, in {_some(names, len(bare))}"
        yield fail(message, cause="may-stop", count=len(bare), level=Level.WARNING, consumers=(), functions=names)


def _some(names: list[str], count: int) -> str:
    return ", ".join(names[:_NAMED]) + (f" and {count - _NAMED:,} more" if count > _NAMED else "")
