"""What stands at a probe's site: a nop, or on x86-64 a one-byte nop with a long one behind it."""

import re
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.code import code_bytes
from conformance.formats.code.disassembly import LONGEST_INSTRUCTION, code_is_big_endian
from conformance.formats.elf import Elf, Section
from conformance.formats.stapsdt.dialects import dialect_of

NOP5 = bytes.fromhex("0f1f440000")
NOP10 = bytes.fromhex("662e0f1f840000000000")
DRAFT_NOP10 = bytes.fromhex("66660f1f840000000000")
COMBOS = {"nop1+nop5": b"\x90" + NOP5, "nop1+nop10": b"\x90" + NOP10}

# Prefixes, then `90` or `0f 1f /0` in each addressing mode; and the moves that pad 32-bit code.
_X86_NOP = re.compile(
    rb"[\x66\x2e]*(?:\x90|\x0f\x1f(?:\x04.|\x44..|\x84.{5}|[\x05\x80-\x87].{4}|[\x40-\x47].|[\x00-\x07\xc0-\xc7]))",
    re.DOTALL,
)
_I386_NOP = re.compile(rb"\x89\xf6|\x2e?\x8d(?:\x76|\x74\x26|\xb6\0\0\0|\xb4\x26\0\0\0|\xbc\x27\0\0\0)\0")


class Nop(NamedTuple):
    name: str
    """`nop`; on x86 `nop1` to `nop15`, or a key of `COMBOS`."""
    data: bytes
    """With the long nop of a combo."""

    @property
    def is_combo(self) -> bool:
        return self.name in COMBOS


def nop_at(elf: Elf, place: int, section: Section | None = None) -> Nop | None:
    """Judged by bytes alone, as tracers do, so a combo may be an accident."""
    data = code_bytes(elf, place, LONGEST_INSTRUCTION, section)
    if elf.machine == c.EM_X86_64:
        for name, combo in COMBOS.items():
            if data.startswith(combo):
                return Nop(name, combo)
    if elf.machine in (c.EM_X86_64, c.EM_386):
        size = x86_nop_size(elf, data)
        return Nop(f"nop{size}", data[:size]) if size else None
    dialect = dialect_of(elf)
    order = "big" if code_is_big_endian(elf) else "little"
    for written in dialect.nops if dialect else ():
        units = [bytes.fromhex(unit) for unit in written.split()]
        encoded = b"".join(unit if order == "big" else unit[::-1] for unit in units)
        if data.startswith(encoded):
            return Nop("nop", encoded)
    return None


def x86_nop_size(elf: Elf, data: bytes) -> int:
    """The length of the nop that `data` begins with, or 0."""
    found = _X86_NOP.match(data) or (_I386_NOP.match(data) if elf.machine == c.EM_386 else None)
    return found.end() if found else 0
