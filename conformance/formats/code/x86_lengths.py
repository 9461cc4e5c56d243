"""The length of an x86 instruction that is newer than the disassembler.

New instructions come in a few encodings, whose lengths do not depend on what they do. None of them branches.
"""

import re
from collections.abc import Callable

_PREFIXES = re.compile(rb"[\x26\x2e\x36\x3e\x64-\x67\xf0\xf2\xf3]*")
_VEX2, _VEX3, _EVEX, _REX2, _ESCAPE = 0xC5, 0xC4, 0x62, 0xD5, 0x0F
_SYSTEM = (0x00, 0x01, 0x0D, *range(0x18, 0x20), 0xA6, 0xA7, 0xAE, 0xC7)
"""The opcodes of map 1 under which extensions are added. Each has a ModRM byte."""
_BYTE_IMMEDIATE = {1: (0x70, 0x71, 0x72, 0x73, 0xC2, 0xC4, 0xC5, 0xC6), 4: (0x24, 0x2C, 0x6B, 0x80, 0x83, 0xC0, 0xC1)}


def x86_length(code: bytes, wide: bool, known_length: Callable[[bytes], int]) -> int:
    """0 if it is in none of those encodings. `known_length` is the disassembler's answer for other bytes."""
    prefixes = _PREFIXES.match(code)
    at = prefixes.end() if prefixes else 0
    try:
        at += wide and code[at] >> 4 == 4
        is_apx = wide and code[at] == _REX2
        length = _as_with_rex(code, at, known_length) if is_apx else _mapped(code, at, wide)
    except IndexError:
        return 0
    return length if length <= len(code) else 0


def _as_with_rex(code: bytes, at: int, known_length: Callable[[bytes], int]) -> int:
    """APX's prefix stands for REX and, if its top bit is set, for the escape to map 1."""
    payload = code[at + 1]
    if payload & 0x80 == 0 and code[at + 2] >> 4 in (0x4, 0x7, 0xA, 0xE):
        return 0  # reserved, but for an absolute jump
    stand_in = bytes([0x40 | payload & 0x0F, _ESCAPE] if payload & 0x80 else [0x40 | payload & 0x0F])
    length = known_length(code[:at] + stand_in + code[at + 2 :])
    return length and length + 2 - len(stand_in)


def _mapped(code: bytes, at: int, wide: bool) -> int:
    first, second = code[at], code[at + 1]
    if first == _ESCAPE and second in (0x38, 0x3A):
        opcode_map, opcode_at = (2 if second == 0x38 else 3), at + 2
    elif first == _ESCAPE and second in _SYSTEM:
        opcode_map, opcode_at = 1, at + 1
    elif first in (_VEX2, _VEX3, _EVEX) and (wide or second >= 0xC0):
        opcode_map = {_VEX2: 1, _VEX3: second & 0x1F, _EVEX: second & 7}[first]
        opcode_at = at + {_VEX2: 2, _VEX3: 3, _EVEX: 4}[first]
    else:
        return 0
    if not 1 <= opcode_map <= 7 or (not wide and 0x67 in code[:at]):
        return 0
    short = first == _EVEX and code[at + 2] & 0x83 == 0x01
    immediate = _immediate(opcode_map, code[opcode_at], code[opcode_at + 1], 2 if short else 4)
    return opcode_at + 1 + _operand(code, opcode_at + 1) + immediate


def _operand(code: bytes, at: int) -> int:
    """ModRM, SIB and displacement."""
    mode, base = code[at] >> 6, code[at] & 7
    if mode == 3:
        return 1
    has_sib = base == 4
    if mode == 0:
        return 1 + has_sib + (4 if (code[at + 1] & 7 if has_sib else base) == 5 else 0)
    return 1 + has_sib + (1 if mode == 1 else 4)


def _immediate(opcode_map: int, opcode: int, modrm: int, operand_size: int) -> int:
    if opcode_map == 3 or opcode in _BYTE_IMMEDIATE.get(opcode_map, ()):
        return 1
    if opcode_map == 7:
        return 4
    if opcode_map == 4 and opcode in (0xF6, 0xF7) and modrm >> 3 & 7 < 2:
        return 1 if opcode == 0xF6 else operand_size
    return operand_size if opcode_map == 4 and opcode in (0x69, 0x81) else 0
