"""Data below the x86-64 stack pointer that code still needs after a given instruction."""

import re
from bisect import bisect_left
from typing import NamedTuple

from conformance.formats.code import Function, Instruction, listing_of
from conformance.formats.elf import Elf
from conformance.formats.stapsdt import x86

RED_ZONE = 128
_MAX_STEPS = 2000
_SLOT = re.compile(r"(?:(\w+) ptr )?\[(r[sb]p)( \+ r\w+(?:\*\d)?)? - (\w+)\]")
_WIDTHS = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "xword": 10, "xmmword": 16, "ymmword": 32, "zmmword": 64}
_ONLY_STORES = ("mov", "vmov", "set", "fst", "fist", "fnst", "stmxcsr", "vstmxcsr", "pextr", "vpextr")


class Use(NamedTuple):
    depth: int
    """How far below the stack pointer the highest byte that is read lies: 1 for the byte next to it."""
    instruction: Instruction


def frame_depth(elf: Elf, function: Function) -> int | None:
    """rbp - rsp after a prologue that sets up a frame pointer; None without one, or if rsp is realigned."""
    depth = None
    for instruction in listing_of(elf, function).instructions[:32]:
        if str(instruction) == "mov rbp, rsp":
            depth = 0
        elif x86.is_jump(instruction) or instruction.mnemonic in ("call", "pop", "leave", "ret"):
            break
        elif depth is not None and instruction.mnemonic == "push":
            depth += 8
        elif depth is not None and x86.writes(instruction, "rsp"):
            amount = x86.number(instruction.operands.partition(", ")[2])
            return depth + amount if instruction.mnemonic == "sub" and amount else None
    return depth


def live_red_zone(elf: Elf, function: Function, place: int) -> Use | None:
    """The shallowest read that can follow a place, of bytes that nothing on the way has written."""
    instructions = listing_of(elf, function).instructions
    frame = frame_depth(elf, function)
    uses: list[Use] = []
    seen: set[int] = set()
    pending: list[tuple[int, frozenset[int]]] = [(place, frozenset())]
    while pending and len(seen) < _MAX_STEPS:
        address, written = pending.pop()
        index = bisect_left(instructions, address, key=lambda instruction: instruction.address)
        if address in seen or index == len(instructions) or instructions[index].address != address:
            continue
        seen.add(address)
        instruction = instructions[index]
        depths = _depths(instruction, frame)
        stores = instruction.mnemonic.startswith(_ONLY_STORES) and "[" in instruction.operands.partition(",")[0]
        if stores:
            written |= depths
        elif depths - written:
            uses.append(Use(min(depths - written), instruction))
        if instruction.mnemonic in ("call", "push", "pop", "leave") or x86.writes(instruction, "rsp"):
            continue
        if (target := x86.direct_target(instruction)) is not None:
            pending.append((target, written))
        if not x86.ends_flow(instruction):
            pending.append((instruction.end, written))
    return min(uses, default=None)


def _depths(instruction: Instruction, frame: int | None) -> frozenset[int]:
    slot = _SLOT.search(instruction.operands)
    if not slot or instruction.mnemonic in ("lea", "nop") or (slot[2] == "rbp" and frame is None):
        return frozenset()
    deepest = int(slot[4], 0) - ((frame or 0) if slot[2] == "rbp" else 0)
    if deepest > RED_ZONE:
        return frozenset()
    return frozenset(range(deepest, max(deepest - _WIDTHS.get(slot[1], 8), 0), -1))
