"""The form of each function's rows."""

from itertools import pairwise
from operator import lt

from conformance.model.citations import consumer, practice
from conformance.model.finding import Findings, fail, not_checked, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.sframe._access import analysis_of
from conformance.rules.sframe._inputs import excuse_for
from conformance.rules.sframe._placement import misplaced_functions
from conformance.rules.sframe._sources import DUMP, DUMP_BYTES, LINUX, specification


@file_rule(
    "sframe.rows-decode",
    Level.ERROR,
    specification("2.3, 2.4, 3"),
    breaks="every stack trace through the function; Linux then drops the whole table",
    origin=Blame.ASSEMBLER,
    show=DUMP_BYTES,
)
def rows_decode(file: File) -> Findings:
    """Each function's rows lie in the row area and use only defined encodings.

    The offset width, word size and FDE type are defined values. A row has no more words than its ABI
    gives a meaning to, and a flexible row has whole pairs and a CFA based on a register. A row without
    words needs version 2, and only that version names an s390x register by an odd word. A repeating
    function has a block size. Two words on AArch64, a saved RA without FP, are accepted: the
    specification expects one or three, but GNU as writes two and they are right.
    """
    if analysis := analysis_of(file):
        for function, error in analysis.undecodable:
            message = f"{analysis.where(function)}, {error.problem}".replace(f"FDE {function.number}, ", "", 1)
            yield excuse_for(file) or fail(message, cause=error.cause, at=function.at, offset=error.offset)
        for function, *_ in analysis.decoded:
            if function.repeats and not function.repeat_size:
                message = f"{analysis.where(function)}: its rows repeat, but the block size is 0"
                yield fail(message, cause="block-size", at=function.at)
            else:
                yield ok()
        yield ok(analysis.cleared_count)
        if analysis.unread:
            reason = f"{analysis.unread:,} FDEs were not read: they claim many times more rows than the table has bytes"
            yield not_checked(reason, cause="too-large", count=analysis.unread)


@file_rule(
    "sframe.rows-ascend",
    Level.ERROR,
    consumer(
        "the row look-ups of libsframe, glibc and Linux, which stop at the first row beyond the address",
        specification("2.4").url,
    ),
    breaks="look-ups, which stop at the first row beyond the address",
    consumers=("linux",),
    origin=Blame.ASSEMBLER,
    show=DUMP,
)
def rows_ascend(file: File) -> Findings:
    """A function's rows are in the order of their offsets.

    Each row holds until the next begins, so rows out of order give the wrong one. Two rows at one
    offset are a warning: the later one wins in glibc, but the Linux unwinder refuses them.
    """
    if analysis := analysis_of(file):
        for function, offsets, *_ in analysis.decoded:
            if all(map(lt, offsets, offsets[1:])):
                yield ok()
            elif pair := next(((a, b) for a, b in pairwise(offsets) if a > b), None):
                message = f"{analysis.where(function)}: a row at offset {pair[1]:#x} follows one at {pair[0]:#x}"
                yield fail(message, cause="descending", at=function.at)
            else:
                offset = next(a for a, b in pairwise(offsets) if a == b)
                message = f"{analysis.where(function)}: two rows begin at offset {offset:#x}"
                yield fail(message, cause="same-offset", at=function.at, level=Level.WARNING)
        yield ok(analysis.cleared_count)


@file_rule(
    "sframe.rows-span-function",
    Level.WARNING,
    LINUX,
    breaks="the Linux unwinder, which drops the whole table after a bad look-up",
    consumers=("linux",),
    origin=Blame.ASSEMBLER,
    show=DUMP,
)
def rows_span_function(file: File) -> Findings:
    """A function's first row begins at its first byte, and its last row before its end.

    The specification is silent on both. Assemblers write a row at the very end when a CFI directive
    follows the last instruction; it describes no byte, and is only a note. In a repeating function the limit is
    the block size, and the function is a whole number of blocks. A version 3 function without rows is an
    outermost frame or a signal trampoline. Functions of no bytes are left to `sframe.functions-distinct`.
    """
    if analysis := analysis_of(file):
        for function, offsets, *_ in analysis.decoded:
            limit, what = (function.repeat_size, "block") if function.repeats else (function.size, "function")
            if not limit or not function.size or function in misplaced_functions(analysis):
                continue
            if not (offsets or function.outermost or function.signal_frame):
                yield fail(
                    f"{analysis.where(function)}: the function has no rows", cause="late-first-row", at=function.at
                )
            elif offsets and min(offsets) > 0:
                message = f"{analysis.where(function)}: the first row begins at offset {min(offsets):#x}, not 0"
                yield fail(message, cause="late-first-row", at=function.at)
            elif offsets and max(offsets) >= limit:
                message = f"{analysis.where(function)}: a row begins at offset {max(offsets)} of a {limit}-byte {what}"
                level = Level.NOTE if max(offsets) == limit else None
                yield fail(message, cause="row-past-end", level=level, at=function.at)
            elif function.size % limit:
                message = f"{analysis.where(function)}: its {function.size} bytes are not whole blocks of {limit}"
                yield fail(message, cause="partial-block", at=function.at, consumers=())
            else:
                yield ok()
        yield ok(analysis.cleared_count)


@file_rule(
    "sframe.rows-fill-area",
    Level.WARNING,
    practice("GNU as and GNU ld write each function's rows directly after the last one's"),
    breaks="readers that walk the row area in order, as libsframe does to swap its byte order",
    origin=Blame.ASSEMBLER,
    show=DUMP_BYTES,
)
def rows_fill_area(file: File) -> Findings:
    """Every byte of the row area belongs to a function, and no function's rows begin inside another's.

    Functions that share the very same rows are accepted: that is how a linker could save space.
    """
    analysis = analysis_of(file)
    if not analysis or analysis.undecodable or analysis.unread:
        return
    if analysis.acquitted.functions:
        yield ok(analysis.function_count)  # or none would have been acquitted
        return
    ends = {decoded.function: decoded.end for decoded in analysis.decoded}
    ends.update(analysis.cleared)
    for table in analysis.tables:
        if sum(function.row_count for function in table.functions) != table.header.row_count:
            continue  # sframe.areas-tile-section has said so
        lead, size = table.attribute_size, len(table.row_area)
        starts = sorted([function.rows_at - lead for function in table.functions])
        if [*starts, size] == [0, *sorted(map(ends.__getitem__, table.functions))]:
            yield ok(len(starts))
            continue
        runs = {(function.rows_at - lead, ends[function]) for function in table.functions if function.row_count or lead}
        reached = 0
        for start, end in [*sorted(runs), (size, size)]:
            if start > reached:
                yield fail(f"bytes {reached} to {start - 1} of the row area belong to no function", cause="unowned")
            elif start < reached:
                yield fail(f"bytes {start} to {reached - 1} of the row area belong to two functions", cause="overlap")
            reached = max(reached, end)
        yield ok(len(runs))


@file_rule(
    "sframe.unused-bits-zero",
    Level.WARNING,
    practice("the SFrame specification keeps unused bits for later versions and ABIs"),
    breaks="a later reader that gives those bits a meaning",
    origin=Blame.ASSEMBLER,
    show=DUMP_BYTES,
)
def unused_bits_zero(file: File) -> Findings:
    """The unused bits and the padding of FDEs and rows are zero.

    The key and signed-RA bits count as unused outside AArch64, and the signal-frame bit before version 3.
    The block size of a function that does not repeat may be anything: GNU ld 2.44 writes 16 there.
    """
    if analysis := analysis_of(file):
        for function, _, bodies, *_ in analysis.decoded:
            if field := function.unused_bits(bodies):
                yield fail(f"{analysis.where(function)}: {field} should be zero", cause="unused-bits", at=function.at)
            else:
                yield ok()
        yield ok(analysis.cleared_count)
