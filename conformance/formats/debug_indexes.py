"""The units of `.debug_info`, and those that gdb's index and DWARF 5's name."""

import struct
from typing import NamedTuple

from conformance.base.constants import ByteOrder
from conformance.formats.cursor import Cursor

_LONG_FORM = 0xFFFFFFFF
_DW_UT_COMPILE, _DW_UT_SKELETON = 1, 4


class GdbIndex(NamedTuple):
    units: dict[int, int]
    """The size of each, by offset."""
    highest_unit: int
    """That an address range names; -1 if there is none."""


def _length(cursor: Cursor) -> tuple[int, int]:
    """Of a unit, and the size of its offsets."""
    length = cursor.unsigned(4)
    return (cursor.unsigned(8), 8) if length == _LONG_FORM else (length, 4)


def units_in(data: bytes, order: ByteOrder) -> dict[int, int]:
    """The size of each, by offset. Empty unless they fill the section."""
    cursor, units = Cursor(data, order), {}
    while cursor.remaining >= 12 or (cursor.remaining >= 4 and data[cursor.position] != 0xFF):
        start, (length, _) = cursor.position, _length(cursor)
        if not 2 <= length <= cursor.remaining:
            return {}
        cursor.seek(cursor.position + length)
        units[start] = cursor.position - start
    return {} if cursor.remaining else units


def is_compilation_unit(data: bytes, offset: int, order: ByteOrder) -> bool:
    cursor = Cursor(data[offset : offset + 16].ljust(16), order)
    _length(cursor)
    return cursor.unsigned(2) < 5 or cursor.unsigned(1) in (_DW_UT_COMPILE, _DW_UT_SKELETON)


def gdb_index(data: bytes) -> GdbIndex | None:
    """None for a version that is not known. It is little-endian everywhere."""
    cursor = Cursor(data, "little", 0, ".gdb_index")
    if not data or cursor.unsigned(4) not in (7, 8, 9):
        return None
    units, types, addresses, symbols = cursor.unpack("4I")
    cursor.seek(units)
    listed = dict(struct.iter_unpack("<QQ", cursor.take(max(types - units, 0) // 16 * 16)))
    cursor.seek(addresses)
    ranges = struct.iter_unpack("<QQI", cursor.take(max(symbols - addresses, 0) // 20 * 20))
    return GdbIndex(listed, max((unit for _, _, unit in ranges), default=-1))


def named_units(data: bytes, order: ByteOrder) -> list[int]:
    """The offsets of the compilation units in each index of `.debug_names`."""
    cursor, offsets = Cursor(data, order, 0, ".debug_names"), list[int]()
    for start in units_in(data, order):
        cursor.seek(start)
        _, width = _length(cursor)
        _, _, count, *_, augmentation = cursor.unpack("HH7I")
        cursor.take(augmentation + -augmentation % 4)
        offsets += (cursor.unsigned(width) for _ in range(count))
    return offsets
