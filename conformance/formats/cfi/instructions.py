"""The encoding of call frame instructions (DWARF 5, section 7.24, and the GNU additions)."""

import re
from typing import Any

from conformance.formats.cursor import Cursor

# Operands: u and s are LEB128, b is a block, a is an address, and a digit is a number of that many bytes.
_EXTENDED = {
    0x00: ("nop", ""),
    0x01: ("set_loc", "a"),
    0x02: ("advance_loc", "1"),
    0x03: ("advance_loc", "2"),
    0x04: ("advance_loc", "4"),
    0x05: ("offset", "uu"),
    0x06: ("restore", "u"),
    0x07: ("undefined", "u"),
    0x08: ("same_value", "u"),
    0x09: ("register", "uu"),
    0x0A: ("remember_state", ""),
    0x0B: ("restore_state", ""),
    0x0C: ("def_cfa", "uu"),
    0x0D: ("def_cfa_register", "u"),
    0x0E: ("def_cfa_offset", "u"),
    0x0F: ("def_cfa_expression", "b"),
    0x10: ("expression", "ub"),
    0x11: ("offset", "us"),
    0x12: ("def_cfa_sf", "us"),
    0x13: ("def_cfa_offset_sf", "s"),
    0x14: ("val_offset", "uu"),
    0x15: ("val_offset", "us"),
    0x16: ("val_expression", "ub"),
    0x1D: ("advance_loc", "8"),
    0x2C: ("negate_ra_state", ""),
    0x2D: ("negate_ra_state", ""),
    0x2E: ("args_size", "u"),
    0x2F: ("negative_offset", "uu"),
}

# Splits the usual instructions into (changes, advance) without a Python step for each. The third group takes
# the rest from the first instruction that needs `read_instruction`: one with a block or an address, or damage.
_LEB = rb"[\x80-\xff]*+[\x00-\x7f]"
ROW_PATTERN = re.compile(
    rb"((?:[\x0e\x80-\xbf\x06-\x08\x0d\x13\x2e]%b|[\x00\x0a\x0b\x2c\x2d\xc0-\xff]|[\x05\x09\x0c\x11\x12\x14\x15]%b%b)*+)"
    rb"(?:([\x40-\x7f]|\x02.|\x03..|\x04....)|(.*))" % (_LEB, _LEB, _LEB),
    re.DOTALL,
)


def read_instruction(cursor: Cursor, address_size: int) -> tuple[str, list[Any]]:
    """The name, without `DW_CFA_`, and the operands. Encodings of one operation share a name."""
    opcode = cursor.unsigned(1)
    if opcode >= 0xC0:
        return "restore", [opcode & 0x3F]
    if opcode >= 0x80:
        return "offset", [opcode & 0x3F, cursor.uleb()]
    if opcode >= 0x40:
        return "advance_loc", [opcode & 0x3F]
    if opcode not in _EXTENDED:
        raise cursor.malformed(f"{opcode:#04x} is no call frame instruction")
    name, operands = _EXTENDED[opcode]
    return name, [_operand(cursor, kind, address_size) for kind in operands]


def operand_kinds(opcode: int) -> str | None:
    """In the letters of the table above. None if there is no such instruction."""
    if opcode >= 0x40:
        return "u" if 0x80 <= opcode < 0xC0 else ""
    return _EXTENDED[opcode][1] if opcode in _EXTENDED else None


def _operand(cursor: Cursor, kind: str, address_size: int) -> int | bytes:
    if kind == "u":
        return cursor.uleb()
    if kind == "s":
        return cursor.sleb()
    if kind == "b":
        return cursor.take(cursor.uleb())
    return cursor.take(address_size) if kind == "a" else cursor.unsigned(int(kind))
