"""The dynamic section and the tables that the loader finds through it."""

import struct
from bisect import bisect_left
from itertools import compress

from conformance import constants as c
from conformance.formats import bulk, dynamic
from conformance.formats.dynamic import Tag, dynamic_entries, dynamic_tags, table_at
from conformance.formats.elf import Elf
from conformance.formats.hash_tables import GnuTable, SysvTable, elf_hash
from conformance.formats.memo import memoised
from conformance.formats.symbols import symbol_entries
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import Source, file_rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Blame, Level, SourceKind
from conformance.rules.citations import gabi
from conformance.rules.gabi.segments import is_loaded_by_the_gabi

_SHOW = "readelf -dlSW {}"
_COMPANIONS = {
    Tag.STRTAB: (Tag.STRSZ,),
    Tag.SYMTAB: (Tag.STRTAB,),
    Tag.RELA: (Tag.RELASZ, Tag.RELAENT),
    Tag.REL: (Tag.RELSZ, Tag.RELENT),
    Tag.RELR: (Tag.RELRSZ, Tag.RELRENT),
    Tag.JMPREL: (Tag.PLTRELSZ, Tag.PLTREL),
    Tag.INIT_ARRAY: (Tag.INIT_ARRAYSZ,),
    Tag.FINI_ARRAY: (Tag.FINI_ARRAYSZ,),
    Tag.PREINIT_ARRAY: (Tag.PREINIT_ARRAYSZ,),
}
_ARRAYS = {c.SHT_INIT_ARRAY: Tag.INIT_ARRAY, c.SHT_FINI_ARRAY: Tag.FINI_ARRAY, c.SHT_PREINIT_ARRAY: Tag.PREINIT_ARRAY}
_CANONICAL = (c.EM_X86_64, c.EM_386)
"""Elsewhere an undefined symbol's value may only serve lazy binding."""
_VISIBLE = (c.STV_DEFAULT, c.STV_PROTECTED)
_MARKERS = (b"end", b"edata", b"etext", b"bss_start")
_NAMES = (Tag.NEEDED, Tag.SONAME, Tag.RPATH, Tag.RUNPATH)
_VERSIONING = Source(
    SourceKind.SPECIFICATION,
    "Linux Standard Base Core 5.0, 10.7: Symbol Versioning",
    "https://refspecs.linuxfoundation.org/LSB_5.0.0/LSB-Core-generic/LSB-Core-generic/symversion.html",
)


@memoised
def _is_dynamic(elf: Elf) -> bool:
    return (
        elf.linked
        and bool(elf.segments_of_type(c.PT_DYNAMIC))
        and is_loaded_by_the_gabi(elf)
        and bool(dynamic_entries(elf))
    )


@file_rule(
    "gabi.dynamic-tags-complete",
    Level.ERROR,
    gabi("8.3"),
    breaks="the loader, which crashes or skips the table",
    show=_SHOW,
)
def dynamic_tags_complete(file: File) -> Findings:
    """The dynamic section is loaded and ends with DT_NULL, and each table in it is loaded and has its size tags.

    It names a symbol table, a string table and a hash table of either kind. Entry sizes fit the class, the PLT has one
    kind of relocation, names lie within the strings, and DT_INIT and DT_FINI point at code. An executable that needs
    a library names an interpreter.
    """
    elf = file.elf
    if not _is_dynamic(elf):
        return
    tags, word, [segment, *_] = dynamic_tags(elf), elf.word_size, elf.segments_of_type(c.PT_DYNAMIC)
    problems = []
    if Tag.NULL not in tags:
        problems.append(("unterminated", "the dynamic section has no DT_NULL"))
    if elf.file_offset(segment.address) != segment.offset:
        problems.append(("unloaded", f"the dynamic section is not loaded at {segment.address:#x}"))
    problems += [("missing", f"there is no {tag}") for tag in (Tag.STRTAB, Tag.SYMTAB) if tag not in tags]
    if tags.keys().isdisjoint((Tag.HASH, Tag.GNU_HASH)) and elf.machine != c.EM_MIPS:
        problems.append(("missing", "there is neither DT_HASH nor DT_GNU_HASH"))
    for tag, companions in _COMPANIONS.items():
        size = 1 if tag is Tag.SYMTAB else tags.get(companions[0], 1)
        if tag in tags and size:
            problems += [("companion", f"{tag} comes without {other}") for other in companions if other not in tags]
            if elf.file_offset(tags[tag], size) is None:
                problems.append(
                    ("unloaded", f"the {size} bytes at {tag}, {tags[tag]:#x}, are not loaded from the file")
                )
    sizes = {Tag.RELAENT: 3 * word, Tag.RELENT: 2 * word, Tag.RELRENT: word, Tag.SYMENT: 8 + 2 * word}
    problems += [
        ("entry-size", f"{tag} is {tags[tag]}, not {size}")
        for tag, size in sizes.items()
        if tags.get(tag, size) != size
    ]
    if tags.get(Tag.PLTREL, Tag.REL) not in (Tag.REL, Tag.RELA):
        problems.append(("plt-kind", f"DT_PLTREL is {tags[Tag.PLTREL]}, neither DT_REL nor DT_RELA"))
    for number, value in dynamic_entries(elf):
        if number in _NAMES and value >= tags.get(Tag.STRSZ, value + 1):
            problems.append(("name", f"{Tag(number)} names offset {value:#x}, beyond DT_STRSZ"))
    for tag in (Tag.INIT, Tag.FINI):
        load = elf.load_at(tags[tag]) if tag in tags else None
        if tag in tags and not (load and (load.executable or _has_descriptors(elf)) and tags[tag]):
            problems.append(("not-code", f"{tag} is {tags[tag]:#x}, where there is no code"))
    yield from (fail(message, cause=cause) for cause, message in problems)
    if elf.type == c.ET_EXEC and Tag.NEEDED in tags and not elf.segments_of_type(c.PT_INTERP):
        # Some linkers have no default, and a loader that is started by hand runs such a program.
        asked = isinstance(file.made_by, Link) and file.made_by.command.has("dynamic-linker")
        level, blame = (Level.ERROR, None) if asked else (Level.WARNING, Blame.PRODUCER)
        message = "the executable needs libraries, but has no PT_INTERP"
        yield fail(message, cause="no-interpreter", level=level, blame=blame)
    yield ok(len(dynamic_entries(elf)))


def _has_descriptors(elf: Elf) -> bool:
    """On these a function's address is that of data."""
    return (
        bool(elf.section(".opd"))
        or elf.machine in (c.EM_PARISC, c.EM_IA_64)
        or (elf.machine == c.EM_PPC64 and elf.order == "big")
    )


@file_rule(
    "gabi.array-tags-cover-arrays",
    Level.ERROR,
    gabi("8.6"),
    breaks="the program, of which some constructors or destructors never run",
    show=_SHOW,
)
def array_tags_cover_arrays(file: File) -> Findings:
    """The address and size tags of each kind of constructor array cover exactly the sections of that type.

    A shared object has no pre-initialisation functions, which no loader would run; that is a warning.
    A static PIE runs its arrays by symbols, and may lack the tags.
    """
    elf = file.elf
    if not _is_dynamic(elf):
        return
    tags = dynamic_tags(elf)
    is_program = elf.type == c.ET_EXEC or bool(
        elf.segments_of_type(c.PT_INTERP) or tags.get(Tag.FLAGS_1, 0) & dynamic.DF_1_PIE
    )
    for kind, tag in _ARRAYS.items():
        if not (arrays := [one for one in elf.sections_of_type(kind) if one.size and one.allocated]):
            continue
        start, end = min(one.address for one in arrays), max(one.address + one.size for one in arrays)
        given = tags.get(tag, 0), tags.get(tag, 0) + tags.get(_COMPANIONS[tag][0], 0)
        if tag is Tag.PREINIT_ARRAY and not is_program:
            yield fail(f"a shared object has {arrays[0]}", cause="preinit", level=Level.WARNING)
        elif tag not in tags and is_program and not elf.segments_of_type(c.PT_INTERP):
            continue
        elif given != (start, end):
            covered = f"{tag} covers {given[0]:#x}..{given[1]:#x}" if tag in tags else f"there is no {tag}"
            yield fail(f"{arrays[0]} is at {start:#x}..{end:#x}, but {covered}", cause="extent")
        else:
            yield ok()


@file_rule(
    "gabi.hash-finds-every-symbol",
    Level.ERROR,
    gabi("8.5"),
    breaks="the loader and dlsym, which do not find the symbol",
    show="readelf -I --dyn-syms -W {}",
)
def hash_finds_every_symbol(file: File) -> Findings:
    """Each hash table leads a lookup to every global definition in `.dynsym`, and nchain is the number of symbols.

    For DT_GNU_HASH that takes the Bloom filter, the bucket, an unbroken chain and the stored hash. An undefined
    function that has a value stands for its PLT entry, and must be found too. gold leaves markers such as `_end` out
    when a version script makes them local, which is a note.
    """
    elf = file.elf
    tables = elf.sections_of_type(c.SHT_DYNSYM) if _is_dynamic(elf) else []
    if not tables or not tables[0].size:
        return
    tags, count = dynamic_tags(elf), tables[0].size // (8 + 2 * elf.word_size)
    hashed: dict[Tag, GnuTable | SysvTable] = {Tag.GNU_HASH: GnuTable.read(elf, count)} if Tag.GNU_HASH in tags else {}
    if Tag.HASH in tags:
        sysv = hashed[Tag.HASH] = SysvTable.read(elf)
        if sysv.length != count:
            yield fail(f"nchain is {sysv.length}, but there are {count} dynamic symbols", cause="count")
    canonical = elf.type == c.ET_EXEC and elf.machine in _CANONICAL
    if bulk.pays(count):
        from conformance.formats.bulk.hashes import Exports

        exports = Exports(elf, tables[0], canonical)
        if all(map(exports.all_found, hashed.values())):
            yield from (ok(len(exports.indices)) for _ in hashed)
            return
    entries, names = symbol_entries(elf, tables[0])
    wanted = [
        (names.raw(name), index)
        for index, (name, info, other, shndx, value, _) in enumerate(entries)
        if info >> 4 != c.STB_LOCAL and name and other & 3 in _VISIBLE and (shndx or (value and canonical))
    ]
    for tag, table in hashed.items():
        finds = table.lookup(elf)
        lost = [name for name, index in wanted if not finds(name, index)]
        yield ok(len(wanted) - len(lost))
        for name in lost:
            message = f"a lookup through {tag} does not find {name.decode(errors='replace')}"
            unimportant = name.lstrip(b"_") in _MARKERS
            yield fail(message, cause="marker", level=Level.NOTE) if unimportant else fail(message, cause="lost")


@file_rule(
    "gabi.version-tables-consistent",
    Level.ERROR,
    _VERSIONING,
    breaks="the loader, which refuses the file or binds another version",
    show="readelf -VdW {}",
)
def version_tables_consistent(file: File) -> Findings:
    """Each dynamic symbol's version is defined or needed, with the right hash, and from a library that is needed.

    The version table has one entry for each symbol. With DT_RELR, a file that needs versions of glibc also needs
    `GLIBC_ABI_DT_RELR`, without which glibc refuses it; that is a warning, because the option that packs may not
    promise it.
    """
    elf = file.elf
    if not _is_dynamic(elf) or not (versions := dynamic.versions(elf)):
        return
    tags, needed = dynamic_tags(elf), dynamic.needed_libraries(elf)
    for version in versions.values():
        if version.hash != elf_hash(version.name.encode(errors="surrogateescape")):
            yield fail(
                f"the version {version.name} has the hash {version.hash:#x}, which is not its name's", cause="hash"
            )
        elif version.library and version.library not in needed:
            # The loader also accepts a library that another one brings in.
            message = f"{version.name} is needed from {version.library}, which is in no DT_NEEDED"
            yield fail(message, cause="library", level=Level.WARNING)
        else:
            yield ok()
    names = {version.name for version in versions.values()}
    from_glibc = any(one.library.startswith("libc.so.") and one.name.startswith("GLIBC_") for one in versions.values())
    if tags.get(Tag.RELRSZ) and from_glibc and "GLIBC_ABI_DT_RELR" not in names:
        yield fail("the file has DT_RELR, but does not need GLIBC_ABI_DT_RELR", cause="relr", level=Level.WARNING)
    for table in elf.sections_of_type(c.SHT_DYNSYM)[:1]:
        count, listed = table.size // (8 + 2 * elf.word_size), elf.sections_of_type(c.SHT_GNU_VERSYM)
        if Tag.VERSYM not in tags:
            yield fail("there are versions, but no DT_VERSYM", cause="table")
        elif listed and listed[0].size != 2 * count:
            yield fail(f"{listed[0]} has {listed[0].size // 2} entries for {count} symbols", cause="table")
        elif strange := {
            index & ~dynamic.HIDDEN_VERSION for index in set(table_at(elf, Tag.VERSYM, 2 * count).unpack(f"{count}H"))
        } - {0, 1, *versions}:
            yield fail(f"a symbol has the version index {min(strange)}, which nothing defines or needs", cause="index")


@file_rule(
    "gabi.dynamic-relocations-writable",
    Level.ERROR,
    gabi("8.3"),
    breaks="the loader, which faults as it relocates",
    show="readelf -rdlW {}",
)
def dynamic_relocations_writable(file: File) -> Findings:
    """Each dynamic relocation falls in a loadable segment, and in a writable one unless the file says DT_TEXTREL.

    None falls on the dynamic section, which is not relocated. Each loaded relocation section is part of a table that
    the dynamic section names, and the entries that DT_RELACOUNT counts have one type.
    """
    elf = file.elf
    if not _is_dynamic(elf):
        return
    tags, tables, [segment, *_] = dynamic_tags(elf), dynamic.relocation_tables(elf), elf.segments_of_type(c.PT_DYNAMIC)
    flagged = Tag.TEXTREL in tags or tags.get(Tag.FLAGS, 0) & dynamic.DF_TEXTREL
    places = dynamic.relr_addresses(elf)
    dynamic_end = segment.address + len(dynamic_entries(elf)) * 2 * elf.word_size
    if bulk.pays(sum(len(table.entries) for table in tables) // (16 * elf.word_size)):
        from conformance.formats.bulk.relocations import count_if_writable

        if count := count_if_writable(elf, tables, places, range(segment.address, dynamic_end)):
            yield ok(count)
            yield from _unnamed_tables(elf, tables)
            return
    for table in tables:
        width = 3 if table.explicit else 2
        count = len(table.entries) // (width * elf.word_size)
        words = struct.unpack_from(
            f"{elf.struct_prefix}{count * width}{'Q' if elf.word_size == 8 else 'I'}", table.entries
        )
        infos = words[1::width]
        places += compress(words[::width], infos)
        relative = table.relative_count(elf)
        if len(set(infos[:relative])) > 1:
            yield fail(
                f"the first {relative} entries of {table.tag} are counted as relative, but are not all", cause="count"
            )
    places.sort()
    within = [
        bisect_left(places, load.address + load.memory_size) - bisect_left(places, load.address) for load in elf.loads
    ]
    for load, count in zip(elf.loads, within, strict=True):
        if count and not load.writable and not flagged:
            first = places[bisect_left(places, load.address)]
            yield fail(
                f"a relocation writes to {first:#x}, which is read-only, with no DT_TEXTREL",
                cause="read-only",
                count=count,
            )
        else:
            yield ok(count)
    if sum(within) < len(places):
        first = next(place for place in places if not elf.load_at(place))
        yield fail(
            f"a relocation writes to {first:#x}, which no segment holds",
            cause="unmapped",
            count=len(places) - sum(within),
        )
    if bisect_left(places, segment.address) < bisect_left(places, dynamic_end):
        yield fail("a relocation writes to the dynamic section", cause="dynamic")
    yield from _unnamed_tables(elf, tables)


def _unnamed_tables(elf: Elf, tables: list[dynamic.RelocationTable]) -> Findings:
    """Under a script, one section may hold two tables."""
    spans = sorted((one.address, one.address + len(one.entries)) for one in tables)
    for section in elf.sections_of_type(c.SHT_REL, c.SHT_RELA):
        if not section.allocated or "iplt" in section.name:
            continue
        reached = section.address
        for start, end in spans:
            reached = max(reached, end) if start <= reached else reached
        if reached < section.address + section.size and any(elf.raw_data(section)[reached - section.address :]):
            yield fail(f"{section} is not all within a table that the dynamic section names", cause="unnamed")
