"""Short digests of the parts of a file that stripping, splitting and patchelf leave alone."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised

_PIECE = 1 << 20
# What patchelf moves or resizes. In a debug file every type is NOBITS, so only names can tell.
# PHDR and EHDR are headers, which mold lists as sections of its debug files.
_LOADER_TABLES = ("PHDR", "EHDR", ".interp", ".dyn", ".hash", ".gnu.hash", ".gnu.version", ".note", ".rel", ".MIPS.")
_DWARF_TABLES = ("info", "abbrev", "line", "str", "line_str")

Span = tuple[int, int]
"""File offset and size."""


def crc_of(elf: Elf, spans: Iterable[Span]) -> int:
    crc = 0
    for start, size in spans:
        for offset in range(start, start + size, _PIECE):
            crc = zlib.crc32(elf.read(offset, min(_PIECE, start + size - offset)), crc)
    return crc


def file_crc(elf: Elf) -> int:
    """The checksum that `.gnu_debuglink` holds."""
    return crc_of(elf, [(0, elf.size)])


@memoised
def code_sections(elf: Elf) -> list[Section]:
    return _by_address(section for section in elf.sections if section.allocated and section.executable)


@memoised
def data_sections(elf: Elf) -> list[Section]:
    loaded = (section for section in elf.sections if section.allocated and not section.executable)
    return _by_address(s for s in loaded if s.type != c.SHT_NOTE and not s.name.startswith(_LOADER_TABLES))


def _by_address(sections: Iterable[Section]) -> list[Section]:
    return sorted((section for section in sections if section.size), key=lambda s: (s.address, s.name))


def code_spans(elf: Elf) -> list[Span]:
    """Without section headers: the executable segments, less the file's own headers, which tools rewrite."""
    if elf.sections:
        return _within(elf, [(section.offset, section.size) for section in code_sections(elf) if section.has_bytes])
    headers_end = elf.phoff + len(elf.segments) * elf.phentsize if elf.phoff <= elf.ehsize else elf.ehsize
    bounds = [(max(s.offset, headers_end), s.offset + s.file_size) for s in elf.loads if s.executable]
    return _within(elf, [(start, end - start) for start, end in bounds if start < end])


def data_spans(elf: Elf) -> list[Span]:
    return _within(elf, [(s.offset, s.size) for s in data_sections(elf) if s.type == c.SHT_PROGBITS])


def _within(elf: Elf, spans: list[Span]) -> list[Span]:
    """Spans that add up to more than the file are damage, and could take for ever to read."""
    return spans if sum(size for _, size in spans) <= elf.size else []


def layout_digest(sections: Iterable[Section]) -> int:
    return zlib.crc32(repr([(section.address, section.size) for section in sections]).encode())


class DwarfDigest(NamedTuple):
    names: int
    """The strings that are not paths. Neither debugedit nor dwz on one file changes them."""
    encoding: int
    """Paths and abbreviations, which those tools do change."""
    entries: int


def dwarf_sections(elf: Elf) -> dict[str, Section]:
    found = {name: elf.section(f".debug_{name}") or elf.section(f".zdebug_{name}") for name in _DWARF_TABLES}
    return {name: section for name, section in found.items() if section and section.has_bytes}


def dwarf_digest(elf: Elf) -> DwarfDigest:
    """Of the expanded sections, so compression makes no difference."""
    sections = dwarf_sections(elf)

    def data(name: str) -> bytes:
        return elf.data(sections[name]) if name in sections else b""

    strings = set(data("str").split(b"\0"))
    paths = {text for text in strings if b"/" in text or text[:1] in (b"", b".")}
    encoding = zlib.crc32(data("abbrev"), zlib.crc32(data("line_str"), zlib.crc32(b"\0".join(sorted(paths)))))
    entries = zlib.crc32(data("line"), zlib.crc32(data("info")))
    return DwarfDigest(zlib.crc32(b"\0".join(sorted(strings - paths))), encoding, entries)
