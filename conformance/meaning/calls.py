"""What each function calls, and whose address it takes."""

from typing import NamedTuple

from conformance.arch import machine_name
from conformance.formats.code.disassembly import MAX_FUNCTION_SIZE, decode_rows
from conformance.formats.memo import memoised
from conformance.meaning.contents import misled
from conformance.meaning.pair import Agreement, Pair
from conformance.meaning.side import Anchor, Side, Target
from conformance.model.difference import Compared, Kind, Remarks, Skipped

_SLACK = 1
"""A relaxed instruction may be a byte shorter, with a nop before or after it."""


class _Use(NamedTuple):
    end: int
    """Of its instruction, from the start of the function."""
    target: Target | None


def calls(pair: Pair) -> Remarks:
    if pair.is_one_link:
        yield from _moved_code(pair)
    elif not pair.first.relocator.branches:
        yield Skipped(Kind.REFERENCES, f"those in code, because no code of {machine_name(pair.first.elf)} is decoded")
    else:
        for one, other in pair.functions:
            yield from _uses(pair, one.name, _of_function(pair.first, one), _of_function(pair.second, other))


def _moved_code(pair: Pair) -> Remarks:
    """Its bytes are compared, and the same bytes lead elsewhere if they moved apart from the rest."""
    for one, other in pair.contents.items():
        if one.executable and one.has_bytes and pair.shift_of(one) != pair.shift:
            first = _decoded(pair.first, one.address, one.size, False)
            yield from _uses(pair, one.name, first, _decoded(pair.second, other.address, other.size, False))


def _of_function(side: Side, function: Anchor) -> list[_Use]:
    return _decoded(side, function.address, function.size, function.symbol.value != function.address)


@memoised
def _decoded(side: Side, start: int, size: int, thumb: bool) -> list[_Use]:
    rows, _, _ = decode_rows(side.elf, side.read(start, min(size, MAX_FUNCTION_SIZE)), start, thumb)
    return [
        _Use(end - start, side.used_by_code(address & side.wrap))
        for end, address in side.relocator.leads(rows)
        if not start <= address & side.wrap < start + size
    ]


def _uses(pair: Pair, name: str, first: list[_Use], second: list[_Use]) -> Remarks:
    """Only a reference that took another's place counts: linkers remove and rewrite some in their own ways."""
    if len(first) == len(second):
        both = list(zip(first, second, strict=True))
    else:
        by_end = {use.end + step: use for step in (-_SLACK, _SLACK, 0) for use in second}
        both = [(use, by_end[use.end]) for use in first if use.end in by_end]
    yield Compared(Kind.REFERENCES, len(both))
    for one, other in both:
        if one.target is None or other.target is None or not pair.targets(one.target, other.target).differs:
            continue
        is_kept = any(pair.targets(one.target, use.target) is Agreement.SAME for use in second)
        is_old = any(pair.targets(use.target, other.target) is Agreement.SAME for use in first)
        if not (is_kept and is_old):
            yield from misled(pair, f"in {name}", one.target, other.target)
