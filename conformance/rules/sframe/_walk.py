"""Where glibc's reader leaves the true chain of callers, though the table is right.

It looks a return address up as it is, not the byte before it. Where it finds no row, it falls back to DWARF, unless the
frame pointer is 0, which it takes for the outermost frame (sysdeps/generic/sframe.c, in 2.43).
"""

from collections.abc import Iterator

from conformance.formats.code import code_bytes, disassemble
from conformance.formats.elf import Elf
from conformance.formats.sframe import Frame
from conformance.rules.sframe._analysis import Analysis
from conformance.rules.sframe._coverage import measure

_CALLS = ("call", "bl", "blr", "brasl", "basr")


def misread_returns(analysis: Analysis) -> Iterator[tuple[int, int]]:
    """The function and return address of each call behind which another row begins."""
    for function in analysis.functions:
        if function in analysis.stubs or function.repeats or not (rows := function.rows()):
            continue
        ends = [function.start + row.offset for row in rows[1:]]
        following = [*(row.frame for row in rows[1:]), analysis.sframe.frame_at(function.end)]
        pairs = zip([*ends, function.end], rows, following, strict=True)
        if changes := {end for end, row, after in pairs if after and _steps(row.frame) != _steps(after)}:
            returns = return_addresses(analysis.elf, function.start, max(changes))
            yield from ((function.start, address) for address in returns if address in changes)


def callers_without_rows(analysis: Analysis) -> Iterator[tuple[int, list[int]]]:
    """Each function that only DWARF describes, with its return addresses."""
    for fde in measure(analysis).gaps:
        is_outermost = fde.start <= analysis.elf.entry < fde.end
        if not is_outermost and (returns := return_addresses(analysis.elf, fde.start, fde.end)):
            yield fde.start, returns


def return_addresses(elf: Elf, start: int, end: int) -> list[int]:
    listing = disassemble(elf, code_bytes(elf, start, end - start), start)
    return [one.end for one in listing.instructions if one.mnemonic.rpartition(" ")[2] in _CALLS]


def _steps(frame: Frame) -> tuple[object, ...]:
    return frame.cfa, frame.ra, frame.fp
