"""Instructions, decoded by capstone."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

from conformance.arch import machine_name
from conformance.base import constants as c
from conformance.formats.code.functions import Function, code_bytes, is_thumb
from conformance.formats.code.x86_lengths import x86_length
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised

MAX_FUNCTION_SIZE = 4 << 20
LONGEST_INSTRUCTION = 15
UNKNOWN = "(unknown)"
"""The mnemonic of an x86 instruction of which only the length is known."""
# capstone holds all that one call decodes, at 240 bytes an instruction.
_CHUNK = 1 << 14
_EF_ARM_BE8 = 0x00800000


class Instruction(NamedTuple):
    address: int
    size: int
    mnemonic: str
    operands: str
    """As capstone prints them: Intel syntax on x86, and branch targets as addresses except on RISC-V."""

    @property
    def end(self) -> int:
        return self.address + self.size

    def __str__(self) -> str:
        return f"{self.mnemonic} {self.operands}".strip()


@dataclass(slots=True)
class Listing:
    instructions: list[Instruction]
    end: int
    """Where decoding stopped."""
    problem: str = ""
    """Why it stopped early. Empty if every byte was decoded."""


def disassemble(elf: Elf, data: bytes, address: int, *, thumb: bool = False) -> Listing:
    """Decodes `data` for the file's machine, up to the first bytes whose length cannot be told."""
    rows, end, problem = decode_rows(elf, data, address, thumb)
    return Listing(list(map(Instruction._make, rows)), end, problem)


@memoised
def listing_of(elf: Elf, function: Function) -> Listing:
    """A linear sweep of a function, remembered for the file. For boundaries alone, `boundary_in` is lighter."""
    data = code_bytes(elf, function.start, min(function.end - function.start, MAX_FUNCTION_SIZE), function.section)
    listing = disassemble(elf, data, function.start, thumb=function.thumb)
    if not listing.problem and listing.end < function.end:
        listing.problem = f"only the first {len(data)} bytes of {function} can be read"
    return listing


def instruction_at(elf: Elf, place: int, section: Section | None = None) -> Instruction | None:
    """What the processor would run if it came to this place. None if that cannot be decoded."""
    thumb = is_thumb(elf, place, section)
    data = code_bytes(elf, place, LONGEST_INSTRUCTION, section)
    decoder = None if thumb is None or not data else _decoder_for(elf, thumb)
    return next(map(Instruction._make, decoder.disasm_lite(data, place, 1)), None) if decoder else None


def code_is_big_endian(elf: Elf) -> bool:
    """AArch64, RISC-V and BE8 Arm keep instructions little-endian whatever the data is."""
    if elf.machine == c.EM_ARM:
        return elf.order == "big" and not elf.flags & _EF_ARM_BE8
    return elf.order == "big" and elf.machine not in (c.EM_AARCH64, c.EM_RISCV)


def decode_rows(elf: Elf, data: bytes, address: int, thumb: bool) -> tuple[list[tuple[int, int, str, str]], int, str]:
    """The fields of a `Listing`, with plain tuples for instructions."""
    decoder = _decoder_for(elf, thumb)
    if decoder is None:
        return [], address, f"there is no disassembler for {machine_name(elf)}"
    rows: list[tuple[int, int, str, str]] = []
    done = 0
    while done < len(data):
        more = list(decoder.disasm_lite(data[done : done + _CHUNK], address + done))
        if not more and elf.machine in (c.EM_X86_64, c.EM_386):
            code = data[done : done + LONGEST_INSTRUCTION]
            size = x86_length(code, elf.machine == c.EM_X86_64, functools.partial(_known_length, decoder))
            more = [(address + done, size, UNKNOWN, "")] if size else []
        if not more:
            return (
                rows,
                address + done,
                f"the bytes {data[done : done + 6].hex(' ')} at {address + done:#x} do not decode",
            )
        rows += more
        done += sum(row[1] for row in more)
    return rows, address + done, ""


def _known_length(decoder: Any, code: bytes) -> int:
    return next((row[1] for row in decoder.disasm_lite(code, 0, 1)), 0)


def _decoder_for(elf: Elf, thumb: bool) -> Any:
    return _decoder(elf.machine, elf.word_size, code_is_big_endian(elf), thumb)


@functools.cache
def _decoder(machine: int, word_size: int, big_endian: bool, thumb: bool) -> Any:
    import capstone as cs

    riscv = cs.CS_MODE_RISCV64 if word_size == 8 else cs.CS_MODE_RISCV32
    settings = {
        c.EM_X86_64: (cs.CS_ARCH_X86, cs.CS_MODE_64),
        c.EM_386: (cs.CS_ARCH_X86, cs.CS_MODE_32),
        c.EM_AARCH64: (cs.CS_ARCH_ARM64, cs.CS_MODE_ARM),
        c.EM_ARM: (cs.CS_ARCH_ARM, cs.CS_MODE_THUMB if thumb else cs.CS_MODE_ARM),
        c.EM_S390: (cs.CS_ARCH_SYSZ, 0),
        c.EM_PPC64: (cs.CS_ARCH_PPC, cs.CS_MODE_64),
        c.EM_RISCV: (cs.CS_ARCH_RISCV, riscv | cs.CS_MODE_RISCVC),
    }
    if machine not in settings:
        return None
    family, mode = settings[machine]
    swapped = big_endian and machine in (c.EM_ARM, c.EM_PPC64, c.EM_S390)
    return cs.Cs(family, mode | (cs.CS_MODE_BIG_ENDIAN if swapped else 0))
