"""ELF objects that stand for inputs which are none: plain data under `-b binary`, and a compiler's IR."""

import re
import struct
from collections.abc import Iterable
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.elf import SECTION_LAYOUT, Elf
from conformance.formats.ir import IrTable

_SECTION_NAMES = b"\0.data\0.symtab\0.strtab\0.shstrtab\0"


class _Symbol(NamedTuple):
    name: str
    section: int
    value: int = 0
    binding: int = c.STB_GLOBAL
    visibility: int = c.STV_DEFAULT


def blob_object(data: bytes, name: str, like: Elf) -> bytes:
    """One `.data` section and three symbols, called after the file's `name` as the command spells it."""
    stem = "_binary_" + re.sub(rb"[^0-9A-Za-z]", b"_", name.encode(errors="surrogateescape")).decode()
    symbols = (("_start", 1, 0), ("_end", 1, len(data)), ("_size", c.SHN_ABS, len(data)))
    return _object([_Symbol(stem + suffix, section, value) for suffix, section, value in symbols], data, like)


def ir_object(table: IrTable, like: Elf) -> bytes:
    """It has no sections, so its definitions are absolute."""
    symbols = (
        _Symbol(
            name=one.name,
            section=c.SHN_COMMON if one.common else c.SHN_ABS if one.defined else c.SHN_UNDEF,
            binding=c.STB_WEAK if one.weak else c.STB_GLOBAL,
            visibility=one.visibility,
        )
        for one in table.symbols
    )
    return _object(symbols, None, like)


def _object(listed: Iterable[_Symbol], data: bytes | None, like: Elf) -> bytes:
    prefix, is_wide = like.struct_prefix, like.word_size == 8
    entry = struct.Struct(prefix + ("IBBHQQ" if is_wide else "IIIBBH"))
    strings, symbols = bytearray(1), bytearray(entry.size)
    for one in listed:
        kind = (one.binding << 4, one.visibility, one.section)
        symbols += entry.pack(len(strings), *((*kind, one.value, 0) if is_wide else (one.value, 0, *kind)))
        strings += one.name.encode(errors="surrogateescape") + b"\0"
    header = struct.Struct(prefix + ("16sHHIQQQIHHHHHH" if is_wide else "16sHHIIIIIHHHHHH"))
    section_header = struct.Struct(prefix + SECTION_LAYOUT[like.word_size])
    sections = (
        (b".data", c.SHT_NULL if data is None else c.SHT_PROGBITS, c.SHF_ALLOC | c.SHF_WRITE, data or b"", 0, 0, 0),
        (b".symtab", c.SHT_SYMTAB, 0, symbols, 3, 1, entry.size),
        (b".strtab", c.SHT_STRTAB, 0, strings, 0, 0, 0),
        (b".shstrtab", c.SHT_STRTAB, 0, _SECTION_NAMES, 0, 0, 0),
    )
    table, offset = bytes(section_header.size), header.size
    for own_name, type_, flags, body, link, info, entry_size in sections:
        table += section_header.pack(
            _SECTION_NAMES.index(own_name), type_, flags, 0, offset, len(body), link, info, 1, entry_size
        )
        offset += len(body)
    sizes = (header.size, 0, 0, section_header.size, len(sections) + 1, len(sections))
    head = header.pack(like.read(0, 7).ljust(16, b"\0"), c.ET_REL, like.machine, 1, 0, 0, offset, like.flags, *sizes)
    return b"".join([head, *(section[3] for section in sections), table])
