"""How much of the code that has `.eh_frame` has SFrame too."""

from bisect import bisect_right
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.cfi import Fde
from conformance.formats.elf import Section
from conformance.formats.memo import memoised
from conformance.formats.symbols import all_symbols
from conformance.model.vocabulary import Level
from conformance.rules.sframe._analysis import Analysis
from conformance.rules.sframe._placement import misplaced_functions


class Coverage(NamedTuple):
    """In bytes of code. The PLT is left out, because many linkers describe it in neither table."""

    total: int
    covered: int
    functions: int
    """How many FDEs describe the program's own code, with or without `.eh_frame`."""
    gaps: list[Fde]

    @property
    def percent(self) -> float:
        if not self.total:
            return 100.0 if self.functions else 0.0
        return 100 * self.covered / self.total

    def describe(self, analysis: Analysis, *, named: bool = True) -> str:
        gaps = nlargest(3, self.gaps, key=attrgetter("size"))
        largest = ", ".join(analysis.place(fde.start, fde.section, named=named) for fde in gaps)
        share = f"SFrame covers {percent_text(self.percent)} of the {self.total:,} bytes of code that have .eh_frame"
        return share + (f"; functions without it: {len(self.gaps):,}, led by {largest}" if self.gaps else "")


def percent_text(percent: float) -> str:
    """Rounded down, so that a gap never reads as 100%."""
    return f"{int(percent * 10) / 10:g}%"


@memoised
def abandoned_code(analysis: Analysis) -> set[int]:
    """The starts of the functions that BOLT has copied elsewhere. It moves their symbols along."""
    elf = analysis.elf
    if not (old := elf.section(".bolt.org.text")) or not elf.sections_of_type(c.SHT_SYMTAB):
        return set()
    named = {one.value for one in all_symbols(elf) if one.type == c.STT_FUNC and ".org." not in one.name}
    starts = {*(one.start for one in analysis.functions), *(one.start for one in analysis.eh_frame.fdes)}
    return {start for start in starts - named if old.holds(start)}


@memoised
def measure(analysis: Analysis) -> Coverage:
    wrong = {
        function for function, finding in misplaced_functions(analysis).items() if finding.level is not Level.WARNING
    }
    excluded = wrong | analysis.stubs | {function for function, _ in analysis.undecodable}
    abandoned = abandoned_code(analysis)
    excluded |= {function for function in analysis.functions if function.start in abandoned}
    twins = analysis.twins
    if not excluded and len(twins) == len(analysis.functions) == len(analysis.eh_frame.fdes) == len({*twins.values()}):
        size = analysis.acquitted.code_size + sum(map(attrgetter("size"), twins))
        return Coverage(size, size, analysis.function_count, [])
    own = [function for function in analysis.functions if function not in excluded]
    whole = {twins[function] for function in own if function in twins}
    parts: dict[Section | None, list[tuple[int, int]]] = {}
    for function in sorted((function for function in own if function not in twins), key=attrgetter("start")):
        parts.setdefault(function.section, []).append((function.start, function.end))
    plt = {analysis.eh_frame.at(function.start) for function in analysis.stubs}
    total = covered = analysis.acquitted.code_size
    gaps = []
    for section, fdes in analysis.eh_frame.by_section.items():
        if section is None and analysis.elf.relocatable:
            continue
        # Folded functions may keep an FDE each.
        for fde in {fde.start: fde for fde in fdes}.values():
            if fde.start in abandoned:
                continue
            if fde in whole:
                share = fde.size
            elif fde in plt or any(stubs.holds(fde.start) for stubs in analysis.plt_sections):
                continue
            elif (share := _covered_bytes(fde, parts.get(section, []))) < fde.size:
                gaps.append(fde)
            total += fde.size
            covered += share
    return Coverage(total, covered, len(own) + analysis.acquitted.functions, gaps)


def _covered_bytes(fde: Fde, parts: list[tuple[int, int]]) -> int:
    first = max(bisect_right(parts, (fde.start,)) - 1, 0)
    count, reached = 0, fde.start
    for start, end in parts[first : first + 64]:
        if start >= fde.end:
            break
        count += max(min(end, fde.end) - max(start, reached), 0)
        reached = max(reached, end)
    return count
