"""Where the functions of a table are, and their order."""

from itertools import pairwise
from operator import add, attrgetter, le

from conformance.base import constants as c
from conformance.formats.sframe import Function
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.sframe._access import analysis_of, in_user_space
from conformance.rules.sframe._inputs import excuse_for
from conformance.rules.sframe._placement import misplaced_functions
from conformance.rules.sframe._sources import BOTH, DUMP, DUMP_BOTH, LINUX, MERGES, specification


@file_rule(
    "sframe.function-addresses-right",
    Level.ERROR,
    specification("2.3.1"),
    breaks="stack tracers, which unwind code by another function's rows",
    origin=Blame.ASSEMBLER,
    feature=MERGES,
    show=DUMP_BOTH,
)
def function_addresses_right(file: File) -> Findings:
    """Each FDE's start and size, read as the header's flag says, are those of a function.

    The range is executable code, and agrees with the `.eh_frame` FDE there, or failing that with the
    symbols. Objects of every generation hold starts that count from their own field. Before binutils
    2.45 the header does not say so, and only a merging linker converts them: through any other linker
    every address comes out wrong. An FDE of a discarded function also ends up here.

    A wrong size that reaches no other function is a warning. A function may be split over several FDEs,
    as linkers split the PLT.
    """
    if analysis := analysis_of(file):
        yield from (excuse_for(file) or finding for finding in misplaced_functions(analysis).values())
        placed = [f for f in analysis.functions if f.section] if file.elf.relocatable else analysis.functions
        yield ok(len(placed) + analysis.acquitted.functions - len(misplaced_functions(analysis)))


@file_rule(
    "sframe.functions-sorted",
    Level.ERROR,
    specification("2.1.3"),
    breaks="glibc and Linux, which find a function by binary search",
    consumers=BOTH,
    feature=MERGES,
    show=DUMP,
)
def functions_sorted(file: File) -> Findings:
    """A linked table is marked as sorted, and its functions do ascend by address.

    A false mark is an error. The specification does not demand the mark, but glibc and Linux ignore a
    table without it, so its absence is a warning. The order is that of the addresses, not of the stored
    PC-relative values. Objects have no addresses yet, and are not judged.
    """
    analysis = analysis_of(file)
    if not analysis or not file.elf.linked:
        return
    misplaced = misplaced_functions(analysis)
    for table in analysis.tables:
        starts = [function.start for function in analysis.functions_of(table) if function not in misplaced]
        if table.header.sorted and all(map(le, starts, starts[1:])):
            yield ok(len(starts) + analysis.acquitted.functions)
        elif table.header.sorted:
            first, second = next((a, b) for a, b in pairwise(starts) if a > b)
            message = f"the table is marked as sorted, but the FDE for {second:#x} follows that for {first:#x}"
            yield fail(message, cause="out-of-order")
        elif len(analysis.tables) == 1 and in_user_space(file.elf) and file.elf.segments_of_type(c.PT_GNU_SFRAME):
            yield fail("the header lacks the flag FDE_SORTED", cause="not-marked", level=Level.WARNING)


@file_rule(
    "sframe.functions-distinct",
    Level.WARNING,
    LINUX,
    breaks="a binary search, which may land on either FDE; the Linux validator refuses two with one start",
    consumers=("linux",),
    origin=Blame.ASSEMBLER,
    feature=MERGES,
    show=DUMP,
)
def functions_distinct(file: File) -> Findings:
    """No two FDEs share a start or any byte, and none has size 0.

    Duplicates come from folded or discarded functions whose FDEs were kept. GNU as writes an FDE for an
    empty function, as it does in `.eh_frame`, and the specification does not forbid it, so that is only a note.
    """
    analysis = analysis_of(file)
    if not analysis:
        return
    if file.elf.linked and not misplaced_functions(analysis) and _follow_each_other(analysis.functions):
        yield ok(analysis.function_count)
        return
    faults, misplaced = 0, misplaced_functions(analysis)
    for functions in analysis.sframe.by_section.values():
        placed = [f for f in functions if f not in misplaced and (f.section or not file.elf.relocatable)]
        for first, second in [(a, b) for a, b in pairwise(placed) if b.start < a.start + a.size]:
            faults += 1
            if first.start == second.start:
                yield fail(f"{analysis.where(first)} has two FDEs", cause="duplicate")
            else:
                message = f"the FDE for {analysis.where(second)} begins inside that for {analysis.where(first)}"
                yield fail(message, cause="overlap", consumers=())
    for function in [f for f in analysis.functions if not f.size and f not in misplaced_functions(analysis)]:
        faults += 1
        if analysis.sframe.function_at(function.start, function.section):
            yield fail(
                f"{analysis.where(function)} has a second FDE, of size 0", cause="empty-duplicate", level=Level.NOTE
            )
        else:
            yield fail(
                f"{analysis.where(function)} has an FDE of size 0", cause="empty", level=Level.NOTE, consumers=()
            )
    yield ok(max(len(analysis.functions) - len(misplaced_functions(analysis)) - faults, 0))


def _follow_each_other(functions: list[Function]) -> bool:
    """The usual case, decided without sorting."""
    starts, sizes = (list(map(attrgetter(name), functions)) for name in ("start", "size"))
    return all(sizes) and all(map(le, map(add, starts, sizes), starts[1:]))
