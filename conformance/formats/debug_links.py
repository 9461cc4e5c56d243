"""The sections that name another debug file: `.gnu_debuglink`, `.gnu_debugaltlink` and `.debug_sup`."""

from typing import NamedTuple

from conformance.formats.cursor import Cursor, Malformed, align_up
from conformance.formats.elf import Elf

DEBUG_SUP_VERSION = 5


class DebugLink(NamedTuple):
    name: str
    crc: int


class AltLink(NamedTuple):
    path: str
    build_id: bytes


class DebugSup(NamedTuple):
    is_supplementary: bool
    path: str
    checksum: bytes


def _cursor(elf: Elf, name: str) -> Cursor | None:
    section = elf.section(name)
    return elf.cursor(section) if section and section.has_bytes and section.size else None


def debug_link(elf: Elf) -> DebugLink | None:
    if (cursor := _cursor(elf, ".gnu_debuglink")) is None:
        return None
    if not (name := cursor.string()):
        raise Malformed(".gnu_debuglink names no file", cursor.base)
    crc_position = align_up(cursor.position, 4)
    if crc_position + 4 > len(cursor.data):
        problem = f".gnu_debuglink has {len(cursor.data)} bytes, but its CRC belongs at offset {crc_position}"
        raise cursor.malformed(problem)
    cursor.seek(crc_position)
    return DebugLink(name, cursor.unsigned(4))


def alt_link(elf: Elf) -> AltLink | None:
    if (cursor := _cursor(elf, ".gnu_debugaltlink")) is None:
        return None
    path = cursor.string()
    if not cursor.remaining:
        raise cursor.malformed(".gnu_debugaltlink has no build-id after its path")
    return AltLink(path, cursor.take(cursor.remaining))


def debug_sup(elf: Elf) -> DebugSup | None:
    if (cursor := _cursor(elf, ".debug_sup")) is None:
        return None
    version, flag = cursor.unpack("HB")
    if version != DEBUG_SUP_VERSION:
        raise Malformed(f".debug_sup has version {version}, not {DEBUG_SUP_VERSION}", cursor.base)
    if flag > 1:
        raise Malformed(f".debug_sup has is_supplementary {flag}, neither 0 nor 1", cursor.base + 2)
    path = cursor.string()
    if bool(path) == bool(flag):
        problem = "is marked supplementary, yet names" if flag else "is not marked supplementary, yet does not name"
        raise Malformed(f".debug_sup {problem} a supplementary file", cursor.base + 2)
    return DebugSup(bool(flag), path, cursor.take(cursor.uleb()))


def has_dwarf(elf: Elf) -> bool:
    section = elf.section(".debug_info") or elf.section(".zdebug_info")
    return bool(section and section.has_bytes and section.size)
