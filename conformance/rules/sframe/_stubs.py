"""How deep the stack is at each instruction of an x86-64 PLT."""

from collections.abc import Iterable

from conformance.formats.code import Instruction, code_bytes, disassemble
from conformance.formats.elf import Elf
from conformance.formats.sframe import Function

_CALL_PUSHED = 8
_PADDING = ("nop", "int3")
_MOST_BYTES = 4 << 20


def cfa_offsets(elf: Elf, stubs: Iterable[Function]) -> dict[Function, list[tuple[Instruction, int]]]:
    """For each function that can be followed: the instructions that run, and the CFA's offset from rsp at each.

    A stub is a straight run that ends in a jump. It is entered by a call, or through its GOT slot with the stack as
    the call left it. Only the resolver's entry is reached by a direct jump, and starts as deep as that jump is.
    """
    runs: dict[Function, list[list[Instruction]]] = {}
    room = _MOST_BYTES
    for function in sorted(stubs, key=lambda function: function.start):
        if 0 < function.size <= room:
            room -= function.size
            if found := _runs(elf, function):
                runs[function] = found
    arrivals: dict[int, set[int]] = {}
    for run in (run for found in runs.values() for run in found):
        if run[-1].operands[:1].isdigit():
            arrivals.setdefault(int(run[-1].operands, 0), set()).add(_depths(run, _CALL_PUSHED)[-1][1])
    offsets: dict[Function, list[tuple[Instruction, int]]] = {}
    for function, found in runs.items():
        for run in found:
            depths = arrivals.get(run[0].address, {_CALL_PUSHED})
            unused_resolver = run[0].address not in arrivals and run[0].mnemonic == "push" and "[" in run[0].operands
            if len(depths) == 1 and not unused_resolver:
                offsets.setdefault(function, []).extend(_depths(run, min(depths)))
    return offsets


def _runs(elf: Elf, function: Function) -> list[list[Instruction]]:
    """Empty if the code holds anything that a plain PLT does not, such as a retpoline."""
    listing = disassemble(elf, code_bytes(elf, function.start, function.size), function.start)
    runs: list[list[Instruction]] = [[]]
    for instruction in listing.instructions:
        operation = instruction.mnemonic.rpartition(" ")[2]
        if operation in _PADDING and not runs[-1]:
            continue
        if operation not in ("jmp", "push", "endbr64", "nop", "mov", "lea") or "sp" in instruction.operands:
            return []
        runs[-1].append(instruction)
        if operation == "jmp":
            runs.append([])
    return [] if listing.problem or runs[-1] else runs[:-1]


def _depths(run: list[Instruction], depth: int) -> list[tuple[Instruction, int]]:
    depths = []
    for instruction in run:
        depths.append((instruction, depth))
        depth += 8 * (instruction.mnemonic == "push")
    return depths
