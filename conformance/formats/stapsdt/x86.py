"""Reads capstone's text for x86-64."""

import re

from conformance.formats.code import Instruction

_RIP_RELATIVE = re.compile(r"\[rip(?: ([-+]) (\w+))?\]")
_ENDS_FLOW = ("jmp", "ljmp", "ret", "retf", "ud2", "hlt", "int3")
_REGISTER = re.compile(r"[re]?([abcd])[xlh]|[re]?([sd]i|[sb]p)l?|(r\d+)[dwb]?")


def verb(instruction: Instruction) -> str:
    """The mnemonic without prefixes such as `notrack` and `bnd`."""
    return instruction.mnemonic.rpartition(" ")[2]


def is_jump(instruction: Instruction) -> bool:
    return verb(instruction).startswith(("j", "loop", "xbegin", "ljmp"))


def ends_flow(instruction: Instruction) -> bool:
    return verb(instruction) in _ENDS_FLOW


def number(text: str) -> int | None:
    return int(text, 0) if re.fullmatch(r"-?(0x[\da-f]+|\d)", text) else None


def direct_target(instruction: Instruction) -> int | None:
    """Of a jump or call."""
    return number(instruction.operands) if is_jump(instruction) or verb(instruction) == "call" else None


def rip_target(instruction: Instruction) -> int | None:
    found = _RIP_RELATIVE.search(instruction.operands)
    return instruction.end + (int(found[1] + found[2], 0) if found[1] else 0) if found else None


def family(register: str) -> str | None:
    """One name for all widths of a general register; None for any other operand."""
    found = _REGISTER.fullmatch(register)
    return found[found.lastindex or 0] if found else None


def writes(instruction: Instruction, register: str) -> bool:
    """Whether the register is the instruction's destination operand."""
    reads_only = verb(instruction) in ("cmp", "test", "push", "bt", "call") or is_jump(instruction)
    return not reads_only and family(instruction.operands.partition(",")[0]) == family(register)
