"""Which FDEs are not where a function is."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection
from operator import attrgetter

from conformance.base import constants as c
from conformance.formats.cfi import Fde
from conformance.formats.code import function_at
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised
from conformance.formats.sframe import Function, Table
from conformance.formats.symbols import all_symbols
from conformance.model.finding import Finding, fail
from conformance.model.vocabulary import Level
from conformance.rules.sframe._analysis import Analysis
from conformance.rules.sframe._sources import RELINK


@memoised
def misplaced_functions(analysis: Analysis) -> dict[Function, Finding]:
    """A warning among them is a function whose rows are still worth comparing."""
    found: dict[Function, Finding] = {}
    twins = analysis.twins
    if analysis.elf.linked and len(twins) + len(analysis.stubs - twins.keys()) < len(analysis.functions):
        starts = {fde.start for fde in analysis.eh_frame.fdes}
        starts |= {s.value for s in all_symbols(analysis.elf) if s.section and s.section.executable}
        for table in analysis.tables:
            found |= _read_from_the_wrong_base(table, starts)
    for function in _outside_code(analysis.elf, analysis.functions):
        if function not in found:
            message = f"FDE {function.number} covers {_extent(function)}, which is not all executable code"
            # With a twin the table is faithful: the source gave call frame information to data.
            level = Level.WARNING if function in twins else Level.ERROR
            found[function] = fail(message, cause="outside-code", level=level, consumers=("linux",))
    ends = {(f.section, f.start): f.end for f in analysis.functions if f not in twins and f.size}
    starts_at = {(section, end) for (section, _), end in ends.items()}
    matched = set(twins.values()) if ends else set()
    vacant = {fde.size: fde for fde in analysis.eh_frame.fdes if fde not in matched} if ends else {}
    for function in [function for function in analysis.functions if function not in twins]:
        if function in found or function in analysis.stubs or not function.size:
            continue
        if function.section or not analysis.elf.relocatable:
            joined = (function.section, function.start) in starts_at, (function.section, function.end) in ends
            if finding := _against_neighbours(analysis, function, vacant.get(function.size), *joined):
                found[function] = finding
    return found


def overlapped(analysis: Analysis, function: Function) -> list[Fde]:
    """The first few `.eh_frame` FDEs that share an address with a function."""
    fdes = analysis.eh_frame.by_section.get(function.section, [])
    first = max(bisect_right(fdes, function.start, key=attrgetter("start")) - 1, 0)
    last = bisect_left(fdes, function.end, key=attrgetter("start"))
    return [fde for fde in fdes[first : min(last, first + 4)] if fde.end > function.start]


def _extent(function: Function | Fde) -> str:
    section = f"{function.section.name}+" if function.section else ""
    return f"{section}{function.start:#x}..{function.end:#x}"


def _read_from_the_wrong_base(table: Table, starts: Collection[int]) -> dict[Function, Finding]:
    """Every function of a table whose starts make sense only with the opposite PCREL flag."""
    sign = -1 if table.header.pc_relative else 1
    meant = {f: (f.start + sign * (f.position - table.position)) % (1 << 64) for f in table.functions}
    hits = sum(start in starts for start in meant.values())
    if 2 * hits <= len(meant) or hits <= sum(function.start in starts for function in meant):
        return {}
    if table.header.pc_relative:
        cause, remedy, why = (
            "section-relative",
            "",
            "the flag FUNC_START_PCREL is set, but starts count from the header",
        )
    else:
        cause, remedy = "field-relative", RELINK
        why = "starts still count from their own field, as in an object, but the flag FUNC_START_PCREL is clear"
    return {
        function: fail(
            f"FDE {function.number} reads as {function.start:#x}, but its function is at {start:#x}: {why}",
            cause=cause,
            remedy=remedy,
        )
        for function, start in meant.items()
    }


def _outside_code(elf: Elf, functions: list[Function]) -> list[Function]:
    if elf.relocatable:
        placed = [(function, function.section) for function in functions if function.section]
        return [f for f, home in placed if not (home.executable and 0 <= f.start <= home.size - f.size)]
    code = [(s.address, s.address + s.size) for s in elf.sections if s.executable and s.flags & c.SHF_ALLOC]
    code = sorted(code or [(s.address, s.address + s.memory_size) for s in elf.loads if s.executable])
    outside = []
    low = high = -1
    for function in functions:
        if not low <= function.start <= high - function.size:
            index = bisect_right(code, (function.start, 1 << 65))
            low, high = code[index - 1] if index else (-1, -1)
            if function.end > high:
                outside.append(function)
    return outside


def _against_neighbours(
    analysis: Analysis, function: Function, vacant: Fde | None, follows: bool, followed: bool
) -> Finding | None:
    """For a function without a twin.

    `vacant` is an `.eh_frame` FDE of its size that has no twin either. `follows` and `followed` say that another
    function without a twin adjoins it.
    """
    ours = f"FDE {function.number} covers {_extent(function)}"
    if fdes := overlapped(analysis, function):
        fde = fdes[0]
        starts_well = function.start == fde.start or (function.start > fde.start and follows)
        if starts_well and (function.end == fde.end or (function.end < fde.end and followed)):
            return None  # one function, split into several FDEs
        message = f"{ours}, but .eh_frame has {_extent(fde)} ({analysis.place(fde.start, fde.section)})"
        if not starts_well:
            return fail(message, cause="start")
        return fail(message, cause="size", level=Level.ERROR if fdes[1:] else Level.WARNING)
    named = function_at(analysis.elf, function.start, function.section)
    if named and named.start < function.start and named.end < function.end:
        message = f"{ours}, which begins inside {named} and runs past its end at {named.end:#x}"
        return fail(message, cause="straddles-symbol", level=Level.WARNING)
    if vacant and not named and (function.section, function.start) not in _labels(analysis.elf):
        message = f"{ours}, where nothing says that a function is; {_extent(vacant)} has that size and no SFrame"
        return fail(message, cause="no-function", level=Level.WARNING)
    return None


@memoised
def _labels(elf: Elf) -> set[tuple[Section | None, int]]:
    return {(s.section if elf.relocatable else None, s.value) for s in all_symbols(elf) if s.section}
