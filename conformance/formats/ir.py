"""The symbols of a compiler's intermediate code: GCC's LTO sections, and LLVM's bitcode.

The layouts are those that GCC's lto-plugin.c parses, and those of LLVM's IRSymtab.h and bitstream format.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.contents import Contents
from conformance.formats.cursor import Cursor, Malformed, decode_name
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised

_BITCODE, _WRAPPER = b"BC\xc0\xde", b"\xde\xc0\x17\x0b"
_GCC_TABLE, _EMBEDDED = ".gnu.lto_.symtab", ".llvm.lto"
_GCC_VISIBILITIES = (c.STV_DEFAULT, c.STV_PROTECTED, c.STV_INTERNAL, c.STV_HIDDEN)
_DEFINED, _WEAK, _UNDEFINED, _WEAK_UNDEFINED, _COMMON = range(5)
_LLVM_VISIBILITIES = (c.STV_DEFAULT, c.STV_HIDDEN, c.STV_PROTECTED, c.STV_DEFAULT)
_IS_UNDEFINED, _IS_WEAK, _IS_COMMON, _IS_USED, _MAY_OMIT, _IS_GLOBAL, _IS_LLVMS = (
    1 << bit for bit in (3, 4, 5, 7, 9, 10, 11)
)
_STRTAB_BLOCK, _SYMTAB_BLOCK = 23, 25
_ONE_BLOB = bytes.fromhex("120394")
"""How such a block begins: it defines a record that is one blob, and uses it."""
_NO_DEDUPLICATION = 3


class IrSymbol(NamedTuple):
    name: str
    defined: bool
    weak: bool
    common: bool
    visibility: int
    comdat: str
    used: bool = False
    """The compiler keeps it whatever it is told."""
    may_omit: bool = False
    """Each user has a copy and nobody compares its address, so it need not be exported."""


class IrTable(NamedTuple):
    symbols: list[IrSymbol]
    """But for the local ones."""
    names_libraries: bool = False


def is_bitcode(head: bytes) -> bool:
    return head.startswith((_BITCODE, _WRAPPER))


@memoised
def has_gcc_ir(elf: Elf) -> bool:
    return elf.may_have_section(_GCC_TABLE) and any(one.name.startswith(_GCC_TABLE) for one in elf.sections)


@memoised
def has_llvm_ir(elf: Elf) -> bool:
    return elf.may_have_section(_EMBEDDED) and bool(elf.section(_EMBEDDED))


def is_slim(elf: Elf) -> bool:
    """Whether an object with IR has no machine code to link in its place."""
    return any(b"__gnu_lto_slim\0" in elf.data(table) for table in elf.sections_of_type(c.SHT_STRTAB))


def ir_in_object(elf: Elf) -> IrTable:
    if embedded := elf.section(_EMBEDDED):
        return ir_in_bitcode(Contents(elf.data(embedded)))
    tables = (elf.data(one) for one in elf.sections if one.name.startswith(_GCC_TABLE))
    return IrTable([symbol for table in tables for symbol in _gcc_symbols(table)])


def _gcc_symbols(table: bytes) -> Iterator[IrSymbol]:
    position = 0
    while position < len(table):
        name_end = table.find(b"\0", position)
        key_end = table.find(b"\0", name_end + 1)
        # After the kind and the visibility come a size and a slot.
        if min(name_end, key_end) < 0 or key_end + 15 > len(table):
            raise Malformed("GCC's symbol table ends inside an entry", 0)
        kind, visibility = table[key_end + 1 : key_end + 3]
        if kind > _COMMON or visibility >= len(_GCC_VISIBILITIES):
            raise Malformed(f"GCC's symbol table has the kind {kind} with the visibility {visibility}", 0)
        yield IrSymbol(
            name=decode_name(table[position:name_end]),
            defined=kind not in (_UNDEFINED, _WEAK_UNDEFINED),
            weak=kind in (_WEAK, _WEAK_UNDEFINED),
            common=kind == _COMMON,
            visibility=_GCC_VISIBILITIES[visibility],
            comdat=decode_name(table[name_end + 1 : key_end]),
        )
        position = key_end + 15


def ir_in_bitcode(contents: Contents) -> IrTable:
    if contents.head(4) == _WRAPPER:
        start, size = struct.unpack("<II", contents.read(8, 8))
        contents = contents.window(start, size, "the wrapped bitcode")
    table, strings = _tables(contents)
    version, *header = Cursor(table, "little", 0, "the bitcode's symbol table").unpack("19I")
    if version not in (2, 3, 4):
        raise Malformed(f"the bitcode's symbol table has version {version}, which is not known", 0)

    def entries(field: int, words: int) -> Iterator[tuple[int, ...]]:
        start, count = header[field : field + 2]
        return struct.iter_unpack(f"<{words}I", Contents(table).read(start, 4 * words * count, "a list of symbols"))

    def text(start: int, size: int) -> str:
        return decode_name(Contents(strings).read(start, size, "a symbol's name"))

    comdats = {
        index: text(start, size)
        for index, (start, size, *kind) in enumerate(entries(4, 2 if version == 2 else 3))
        if kind != [_NO_DEDUPLICATION]
    }
    symbols = [
        IrSymbol(
            name=text(start, size),
            defined=not flags & _IS_UNDEFINED,
            weak=bool(flags & _IS_WEAK),
            common=bool(flags & _IS_COMMON),
            visibility=_LLVM_VISIBILITIES[flags & 3],
            comdat=comdats.get(comdat, ""),
            used=bool(flags & _IS_USED),
            may_omit=bool(flags & _MAY_OMIT),
        )
        for start, size, _, _, comdat, flags in entries(6, 6)
        if flags & _IS_GLOBAL and not flags & _IS_LLVMS
    ]
    return IrTable(symbols, names_libraries=bool(header[17]))


def _tables(contents: Contents) -> tuple[bytes, bytes]:
    """The symbol table, and the first string table after it."""
    position, table = 4, None
    while position + 8 < contents.size:
        opening, words = struct.unpack("<II", contents.read(position, 8))
        if opening & 3 != 1:
            break
        block, kind = contents.window(position + 8, 4 * words, "a block of the bitcode"), opening >> 2 & 0xFF
        if kind == _SYMTAB_BLOCK and table is None:
            table = _blob(block)
        elif kind == _STRTAB_BLOCK and table is not None:
            return table, _blob(block)
        position += 8 + block.size
    raise Malformed("the bitcode has no symbol table", position)


def _blob(block: Contents) -> bytes:
    head = block.head(12)
    if not head.startswith(_ONE_BLOB):
        raise Malformed("a table of the bitcode is no blob", 0)
    # Its length has five bits in every six, and the sixth says that more follow.
    bits, size, chunks = int.from_bytes(head[3:], "little"), 0, 0
    while not chunks or bits >> 6 * chunks - 1 & 1:
        size |= (bits >> 6 * chunks & 31) << 5 * chunks
        chunks += 1
    return block.read((24 + 6 * chunks + 31) // 32 * 4, size, "a table of the bitcode")
