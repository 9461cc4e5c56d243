"""The parts of Power instructions. A prefixed one has its prefix in the low word."""

from typing import Any

from conformance.arch.relocations import Field, bits

NOP = 0x60000000
RELOAD_TOC = 0xE8410018  # ld r2, 24(r1)
ADDI, ADDIS, BRANCH, EXTENDED, LD, STD, PREFIX = 14, 15, 18, 31, 58, 62, 1
STACK, TOC, ENTRY, THREAD = 1, 2, 12, 13
WHOLE = bits(4, (0, -16, 0))
LOW, HIGH_ADJUSTED = WHOLE._replace(covers=0xFFFF), bits(4, (0, -16, 16), covers=~0xFFFF, rounding=0x8000)
BRANCH24, BRANCH14 = bits(4, (2, -24, 2)), bits(4, (2, -14, 2))
PREFIXED = bits(8, (32, 16, 0), (0, -18, 16))


def _scaled(word: Any) -> Any:
    """A DQ form keeps four bits for its opcode, and a DS form two."""
    is_quad = (opcode(word) == 6) | (opcode(word) == 56) | ((opcode(word) == 61) & (word & 3 == 1))
    return WHOLE.decode(word) & ~(3 + 12 * is_quad)


WHOLE_DS = Field(4, 0xFFFC, _scaled)
LOW_DS = WHOLE_DS._replace(covers=0xFFFF)


def opcode(word: Any) -> Any:
    return word >> 26 & 63


def result(word: int) -> int:
    return word >> 21 & 31


def base(word: int) -> int:
    return word >> 16 & 31


def index(word: int) -> int:
    return word >> 11 & 31


def d_form(operation: int, target: int, source: int) -> int:
    return operation << 26 | target << 21 | source << 16


def word_of(code: bytes) -> int:
    return int.from_bytes(code, "little")
