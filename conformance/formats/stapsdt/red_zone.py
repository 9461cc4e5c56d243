"""Data below the x86-64 stack pointer that code still needs after a given instruction."""

import re
from bisect import bisect_left
from typing import NamedTuple

from conformance.formats.code import Function, Instruction, listing_of
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.formats.stapsdt import x86

RED_ZONE = 128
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
    """The shallowest byte that code after a place may read before it writes it."""
    return _liveness(elf, function).use_after(place)


@memoised
def _liveness(elf: Elf, function: Function) -> "_Liveness":
    return _Liveness(listing_of(elf, function).instructions, frame_depth(elf, function))


class _Liveness:
    """Backward data flow over one function. Bit N of a mask is the byte N below the stack pointer."""

    def __init__(self, instructions: list[Instruction], frame: int | None) -> None:
        self._live: dict[int, int] = {}
        self._readers: dict[int, list[Instruction]] = {}
        written: dict[int, int] = {}
        sources: dict[int, list[int]] = {}
        for instruction in instructions:
            depths = _depths(instruction, frame)
            mask = sum(1 << depth for depth in depths)
            if instruction.mnemonic.startswith(_ONLY_STORES) and "[" in instruction.operands.partition(",")[0]:
                written[instruction.address] = mask
            elif mask:
                self._live[instruction.address] = mask
                for depth in depths:
                    self._readers.setdefault(depth, []).append(instruction)
            for successor in _successors(instruction):
                sources.setdefault(successor, []).append(instruction.address)
        pending = list(self._live)
        while pending:
            address = pending.pop()
            for source in sources.get(address, ()):
                if more := self._live[address] & ~written.get(source, 0) & ~self._live.get(source, 0):
                    self._live[source] = self._live.get(source, 0) | more
                    pending.append(source)

    def use_after(self, place: int) -> Use | None:
        if not (mask := self._live.get(place, 0)):
            return None
        depth = (mask & -mask).bit_length() - 1
        readers = self._readers[depth]
        return Use(depth, readers[bisect_left(readers, place, key=lambda reader: reader.address) % len(readers)])


def _successors(instruction: Instruction) -> list[int]:
    """None where the stack pointer moves, since depths then mean other bytes."""
    if instruction.mnemonic in ("call", "push", "pop", "leave") or x86.writes(instruction, "rsp"):
        return []
    target = x86.direct_target(instruction)
    return ([] if target is None else [target]) + ([] if x86.ends_flow(instruction) else [instruction.end])


def _depths(instruction: Instruction, frame: int | None) -> range:
    slot = _SLOT.search(instruction.operands)
    if not slot or instruction.mnemonic in ("lea", "nop") or (slot[2] == "rbp" and frame is None):
        return range(0)
    deepest = int(slot[4], 0) - ((frame or 0) if slot[2] == "rbp" else 0)
    return range(0) if deepest > RED_ZONE else range(deepest, max(deepest - _WIDTHS.get(slot[1], 8), 0), -1)
