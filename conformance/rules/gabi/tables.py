"""The shape of string, symbol and relocation tables."""

from collections import Counter
from itertools import compress

from conformance.base import constants as c
from conformance.formats.elf import Elf, Section
from conformance.formats.symbols import symbol_columns, symbol_name
from conformance.model.citations import gabi
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.gabi._loaders import has_loader, loader_of

_SYMBOL_TABLES = (c.SHT_SYMTAB, c.SHT_DYNSYM)
_LINKS_TO = {
    c.SHT_SYMTAB: (c.SHT_STRTAB,),
    c.SHT_DYNSYM: (c.SHT_STRTAB,),
    c.SHT_DYNAMIC: (c.SHT_STRTAB,),
    c.SHT_HASH: _SYMBOL_TABLES,
    c.SHT_SYMTAB_SHNDX: _SYMBOL_TABLES,
    c.SHT_REL: _SYMBOL_TABLES,
    c.SHT_RELA: _SYMBOL_TABLES,
}
_SINGLE = {c.SHT_SYMTAB: "SHT_SYMTAB", c.SHT_DYNSYM: "SHT_DYNSYM", c.SHT_HASH: "SHT_HASH", c.SHT_DYNAMIC: "SHT_DYNAMIC"}
_RESERVED = {
    ".bss": c.SHF_ALLOC | c.SHF_WRITE,
    ".data": c.SHF_ALLOC | c.SHF_WRITE,
    ".text": c.SHF_ALLOC | c.SHF_EXECINSTR,
    ".init": c.SHF_ALLOC | c.SHF_EXECINSTR,
    ".fini": c.SHF_ALLOC | c.SHF_EXECINSTR,
    ".rodata": c.SHF_ALLOC,
    ".tdata": c.SHF_ALLOC | c.SHF_TLS,
    ".tbss": c.SHF_ALLOC | c.SHF_TLS,
}
_RESERVED_TYPES = {
    ".init_array": c.SHT_INIT_ARRAY,
    ".fini_array": c.SHT_FINI_ARRAY,
    ".preinit_array": c.SHT_PREINIT_ARRAY,
}
_RESERVED_TYPES |= {".dynamic": c.SHT_DYNAMIC, ".dynsym": c.SHT_DYNSYM, ".symtab": c.SHT_SYMTAB, ".hash": c.SHT_HASH}
_IS_LOCAL = bytes(info >> 4 == c.STB_LOCAL for info in range(256))
_IS_HIDDEN = bytes(other & 3 in (c.STV_HIDDEN, c.STV_INTERNAL) for other in range(256))
_IS_GLOBAL_FILE = bytes(info & 15 == c.STT_FILE and info >> 4 != c.STB_LOCAL for info in range(256))


@file_rule(
    "gabi.string-table-terminated", Level.ERROR, gabi("4"), breaks="whoever reads a name from it", show="readelf -SW {}"
)
def string_table_terminated(file: File) -> Findings:
    """A string table that is not empty begins and ends with a NUL.

    Index 0 is the empty name, and the last string needs its terminator. A wrong first byte is a note in a table
    that nothing indexes, such as annobin's, and in the dynamic one of a program that has no loader.
    """
    elf = file.elf
    for table in elf.sections_of_type(c.SHT_STRTAB):
        if table.size and not table.flags & c.SHF_COMPRESSED and table.offset + table.size <= elf.size:
            first, last = elf.read(table.offset, 1), elf.read(table.offset + table.size - 1, 1)
            if last != b"\0":
                yield fail(f"{table} ends with the byte {last[0]:#04x}", cause="end")
            elif first != b"\0":
                used = table.index in {user.link for user in elf.sections_of_type(*_LINKS_TO)}
                is_read = used and not (table.allocated and elf.type == c.ET_EXEC and not has_loader(elf))
                message = f"{table} begins with the byte {first[0]:#04x}, so no name is empty"
                yield fail(message, cause="start", level=Level.WARNING if is_read else Level.NOTE)
            else:
                yield ok()


@file_rule(
    "gabi.table-headers-consistent",
    Level.ERROR,
    gabi("3.5"),
    breaks="linkers, debuggers and strip, which follow sh_link and step by sh_entsize",
    show="readelf -SW {}",
)
def table_headers_consistent(file: File) -> Findings:
    """Symbol, relocation, hash and dynamic sections name the right kind of table, and have whole entries.

    A file has at most one symbol table of each type, one hash table and one dynamic section. An object's relocation
    section names the section that it applies to. Not flagged: sh_link 0 in a loaded relocation section, which is what
    is left of a static program's once it is stripped, and a separate debug file's emptied sections. In
    another loaded table it is a note if the file is for no known system, as a boot loader or Guile's bytecode is.
    """
    elf, word = file.elf, file.elf.word_size
    sizes = {c.SHT_REL: 2 * word, c.SHT_RELA: 3 * word, c.SHT_DYNAMIC: 2 * word} | dict.fromkeys(
        _SYMBOL_TABLES, 8 + 2 * word
    )
    tables = elf.sections_of_type(*_LINKS_TO)
    for kind, count in Counter(table.type for table in tables).items():
        if count > 1 and kind in _SINGLE:
            yield fail(f"there are {count} sections of type {_SINGLE[kind]}", cause="several")
    for table in tables:
        relocates = table.type in c.RELOCATION_TABLES
        linked = elf.sections[table.link].type if table.link < len(elf.sections) else None
        excused = (relocates and not table.link and (elf.linked or not table.size)) or linked == c.SHT_NOBITS
        if linked not in _LINKS_TO[table.type] and not excused:
            message = f"sh_link of {table} is {table.link}, which is not the kind of table that it needs"
            is_unread = elf.linked and table.allocated and not table.link and not loader_of(file).is_a_system
            yield fail(message, cause="link", level=Level.NOTE if is_unread else None)
        elif (size := sizes.get(table.type)) and table.size % size and not table.flags & c.SHF_COMPRESSED:
            yield fail(f"{table} has {table.size} bytes, which are no whole entries of {size}", cause="size")
        elif size and table.size and table.entry_size != size:
            yield fail(
                f"sh_entsize of {table} is {table.entry_size}, not {size}", cause="entry-size", level=Level.WARNING
            )
        elif relocates and elf.relocatable and table.size and not 0 < table.info < len(elf.sections):
            yield fail(f"sh_info of {table} is {table.info}, which is no section to apply it to", cause="info")
        else:
            yield ok()


@file_rule("gabi.special-sections-as-listed", Level.NOTE, gabi("3.10"), show="readelf -SW {}")
def special_sections_as_listed(file: File) -> Findings:
    """A section with a reserved name has that name's type and flags, and one that is not loaded has address 0.

    Loaders look at neither, so this is a note. More flags than the listed ones are not flagged.
    """
    elf = file.elf
    for name in (*_RESERVED, *_RESERVED_TYPES):
        for section in elf.sections_named(name):
            if not section.size or section.type in (c.SHT_GROUP, c.SHT_NULL):
                continue
            if missing := _RESERVED.get(name, 0) & ~section.flags:
                yield fail(f"{section} lacks the flags {missing:#x}", cause="flags")
            elif section.type not in (_RESERVED_TYPES.get(name, section.type), c.SHT_NOBITS):
                yield fail(f"{section} has type {section.type:#x}, not {_RESERVED_TYPES[name]:#x}", cause="type")
            else:
                yield ok()
    for section in elf.sections[1:] if elf.linked else ():
        if section.address and not section.allocated and section.type != c.SHT_NULL:
            yield fail(f"{section} is not loaded, but has the address {section.address:#x}", cause="address")


@file_rule(
    "gabi.symbol-table-ordered",
    Level.ERROR,
    gabi("5.2"),
    breaks="linkers, which take the symbols before sh_info for local and those after for global",
    show="readelf -sSW {}",
)
def symbol_table_ordered(file: File) -> Findings:
    """A symbol table starts with a null entry and its locals, and sh_info is the index of the first other symbol.

    File symbols are local. Nothing links against the `.symtab` of a linked file, and loaders do not read sh_info, so
    in a linked file this is a warning.
    """
    elf = file.elf
    level = None if elf.relocatable else Level.WARNING
    for table in _symbol_tables(elf):
        columns = symbol_columns(elf, table)
        local = columns.info.translate(_IS_LOCAL)
        count = len(local.rstrip(b"\0"))
        if any(columns.first):
            yield fail(f"entry 0 of {table} is not all zeros", cause="null", level=level)
        elif (first := local.find(0, 0, count)) >= 0:
            yield fail(
                f"in {table}, the local symbol {count - 1} follows the global symbol {first}",
                cause="order",
                level=level,
            )
        elif table.info != count:
            yield fail(
                f"sh_info of {table} is {table.info}, but it has {count} local symbols", cause="info", level=level
            )
        elif (index := columns.info.translate(_IS_GLOBAL_FILE).find(1)) >= 0:
            yield fail(f"symbol {index} of {table} names a file, but is not local", cause="file", level=Level.WARNING)
        else:
            yield ok(len(local))


@file_rule("gabi.hidden-symbols-made-local", Level.NOTE, gabi("5.4"), blame=Blame.LINKER, show="readelf -sW {}")
def hidden_symbols_made_local(file: File) -> Findings:
    """In a linked file, a hidden or internal definition is local or gone.

    GNU ld leaves them global in the `.symtab` of a static program, which harms nobody. That none is exported is for
    `gabi.exports-as-declared`.
    """
    elf = file.elf
    for table in _symbol_tables(elf) if elf.linked else ():
        columns = symbol_columns(elf, table)
        hidden = columns.other.translate(_IS_HIDDEN)
        first = len(columns.info.translate(_IS_LOCAL).rstrip(b"\0"))
        left = [index for index in compress(range(first, len(hidden)), hidden[first:]) if columns.is_defined(index)]
        yield ok(hidden.count(1) - len(left))
        if left:
            name = symbol_name(elf, table, left[0])
            yield fail(f"{name} is hidden, but global in {table}", cause="global", count=len(left))


def _symbol_tables(elf: Elf) -> list[Section]:
    return [
        one
        for one in elf.sections_of_type(*_SYMBOL_TABLES)
        if one.size >= 8 + 2 * elf.word_size and one.offset + one.size <= elf.size
    ]
