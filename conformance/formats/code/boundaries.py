"""Whether a place begins an instruction.

Only x86 needs a disassembler for this. Elsewhere the first bits give an instruction's length, so an
extension that capstone does not know is no obstacle.
"""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from conformance.arch import instruction_alignment
from conformance.base import constants as c
from conformance.formats.code.disassembly import MAX_FUNCTION_SIZE, UNKNOWN, code_is_big_endian, decode_rows
from conformance.formats.code.functions import Function, code_bytes, function_at, is_thumb, mapping_symbols
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised

_LENGTH_FROM_HALFWORD: dict[int, Callable[[int], int]] = {
    c.EM_ARM: lambda first: 4 if first >> 11 >= 0b11101 else 2,
    c.EM_S390: lambda first: (2, 4, 4, 6)[first >> 14],
    c.EM_RISCV: lambda first: 4 if first & 3 == 3 else 2,
}


class Boundary(NamedTuple):
    starts: bool | None
    """True at an instruction's first byte, False inside one, None if that cannot be told."""
    enclosing: int = 0
    """If False, where the instruction that covers the place begins."""
    reason: str = ""
    """If None, why."""


@dataclass(slots=True)
class _Sweep:
    marks: bytearray
    """1 at each offset where an instruction begins. As long as the part that was decoded."""
    problem: str = ""
    trusted: bool = True
    """False if the sweep may have read data as code."""


def boundary_at(elf: Elf, place: int, section: Section | None = None) -> Boundary:
    """Whether an instruction begins at a place."""
    alignment = instruction_alignment(elf)
    if place % alignment:
        return Boundary(False, place - place % alignment)
    if alignment == 4:
        return Boundary(True)
    if elf.machine == c.EM_ARM and is_thumb(elf, place, section) is False:
        return Boundary(False, place - 2) if place % 4 else Boundary(True)
    function = function_at(elf, place, section)
    if function is None:
        return Boundary(None, reason=f"no function symbol or FDE covers {place:#x}")
    return boundary_in(elf, function, place)


def boundary_in(elf: Elf, function: Function, place: int) -> Boundary:
    """The same, for a caller that knows the function. Each function is swept once, and one byte kept per byte."""
    if place == function.start:
        return Boundary(True)
    alignment = 4 if elf.machine == c.EM_ARM and not function.thumb else instruction_alignment(elf)
    if elf.machine == c.EM_ARM and function.origin != "symbol":
        return Boundary(None, reason=f"no symbol tells whether {function} is A32 or Thumb")
    if alignment == 4:
        return Boundary(False, place - place % 4) if place % 4 else Boundary(True)
    sweep = _sweep(elf, function)
    offset = place - function.start
    if not 0 <= offset < len(sweep.marks):
        if offset == len(sweep.marks) and place < function.end:
            return Boundary(True)
        return Boundary(None, reason=sweep.problem or f"{place:#x} is past the readable bytes of {function}")
    if sweep.marks[offset]:
        return Boundary(True)
    enclosing = sweep.marks.rfind(1, 0, offset)
    if not sweep.trusted or enclosing < 0:
        return Boundary(None, reason=sweep.problem or f"{function} may hold data among its instructions")
    return Boundary(False, function.start + enclosing)


@memoised
def _sweep(elf: Elf, function: Function) -> _Sweep:
    data = code_bytes(elf, function.start, min(function.end - function.start, MAX_FUNCTION_SIZE), function.section)
    if elf.machine in _LENGTH_FROM_HALFWORD:
        return _sweep_by_length(elf, function, data)
    rows, end, problem = decode_rows(elf, data, function.start, thumb=False)
    marks = bytearray(end - function.start)
    offset = 0
    for row in rows:
        marks[offset] = 1
        offset += row[1]
    # A branch into the middle of a decoded instruction shows that the sweep lost step, as after embedded data.
    targets = (int(row[3], 16) - function.start for row in rows if row[2][0] == "j" and _is_address(row[3]))
    in_step = all(marks[target] for target in targets if 0 <= target < len(marks))
    return _Sweep(marks, problem, trusted=in_step and not problem and all(row[2] != UNKNOWN for row in rows))


def _is_address(operand: str) -> bool:
    return operand[:1].isdigit() and operand.isalnum()


def _sweep_by_length(elf: Elf, function: Function, data: bytes) -> _Sweep:
    length_of = _LENGTH_FROM_HALFWORD[elf.machine]
    high = 0 if code_is_big_endian(elf) else 1
    symbols = mapping_symbols(elf, function.section)
    inside = symbols[bisect_right(symbols, (function.start, "~")) : bisect_right(symbols, (function.end - 1, "~"))]
    runs = [(0, "x"), *((place - function.start, letter) for place, letter in inside)]
    marks = bytearray(len(data))
    trusted = bool(symbols) or elf.machine != c.EM_ARM  # Thumb code holds literal pools and branch tables
    for (offset, letter), (end, _) in zip(runs, [*runs[1:], (len(data), "")], strict=True):
        while letter != "d" and offset + 2 <= min(end, len(data)):
            marks[offset] = 1
            offset += 4 if letter == "a" else length_of(data[offset + high] << 8 | data[offset + 1 - high])
        trusted &= letter == "d" or offset == end
    return _Sweep(marks, trusted=trusted)
