"""The object that a linker makes of a file of plain data, under `-b binary` or TARGET(binary)."""

import re
import struct

from conformance import constants as c
from conformance.formats.elf import SECTION_LAYOUT, Elf

_SECTION_NAMES = b"\0.data\0.symtab\0.strtab\0.shstrtab\0"


def blob_object(data: bytes, name: str, like: Elf) -> bytes:
    """One `.data` section and three symbols, called after the file's `name` as the command spells it."""
    prefix, is_wide = like.struct_prefix, like.word_size == 8
    stem = b"_binary_" + re.sub(rb"[^0-9A-Za-z]", b"_", name.encode(errors="surrogateescape"))
    strings, symbols = b"\0", bytes(24 if is_wide else 16)
    for suffix, section, value in ((b"_start", 1, 0), (b"_end", 1, len(data)), (b"_size", c.SHN_ABS, len(data))):
        kind = (c.STB_GLOBAL << 4, 0, section)
        fields = (*kind, value, 0) if is_wide else (value, 0, *kind)
        symbols += struct.pack(prefix + ("IBBHQQ" if is_wide else "IIIBBH"), len(strings), *fields)
        strings += stem + suffix + b"\0"
    header = struct.Struct(prefix + ("16sHHIQQQIHHHHHH" if is_wide else "16sHHIIIIIHHHHHH"))
    section_header = struct.Struct(prefix + SECTION_LAYOUT[like.word_size])
    sections = (
        (b".data", c.SHT_PROGBITS, c.SHF_ALLOC | c.SHF_WRITE, data, 0, 0, 0),
        (b".symtab", c.SHT_SYMTAB, 0, symbols, 3, 1, len(symbols) // 4),
        (b".strtab", c.SHT_STRTAB, 0, strings, 0, 0, 0),
        (b".shstrtab", c.SHT_STRTAB, 0, _SECTION_NAMES, 0, 0, 0),
    )
    table, offset = bytes(section_header.size), header.size
    for own_name, type_, flags, body, link, info, entry in sections:
        table += section_header.pack(
            _SECTION_NAMES.index(own_name), type_, flags, 0, offset, len(body), link, info, 1, entry
        )
        offset += len(body)
    sizes = (header.size, 0, 0, section_header.size, len(sections) + 1, len(sections))
    head = header.pack(like.read(0, 7).ljust(16, b"\0"), c.ET_REL, like.machine, 1, 0, 0, offset, like.flags, *sizes)
    return b"".join([head, *(section[3] for section in sections), table])
