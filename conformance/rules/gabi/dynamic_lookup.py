"""The tables through which the loader finds a symbol: hashes and versions."""

from conformance.base import constants as c
from conformance.formats import bulk, dynamic
from conformance.formats.dynamic import Tag, dynamic_tags, table_at
from conformance.formats.hash_tables import GnuTable, SysvTable, elf_hash
from conformance.formats.symbols import symbol_entries
from conformance.model.citations import gabi
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import Source, file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level, SourceKind
from conformance.rules.gabi._loaders import is_dynamic

_CANONICAL = (c.EM_X86_64, c.EM_386)
"""Elsewhere an undefined symbol's value may only serve lazy binding."""
_VISIBLE = (c.STV_DEFAULT, c.STV_PROTECTED)
_MARKERS = (b"end", b"edata", b"etext", b"bss_start")
_VERSIONING = Source(
    SourceKind.SPECIFICATION,
    "Linux Standard Base Core 5.0, 10.7: Symbol Versioning",
    "https://refspecs.linuxfoundation.org/LSB_5.0.0/LSB-Core-generic/LSB-Core-generic/symversion.html",
)


@file_rule(
    "gabi.hash-finds-every-symbol",
    Level.ERROR,
    gabi("8.5"),
    breaks="the loader and dlsym, which do not find the symbol",
    show="readelf -I --dyn-syms -W {}",
)
def hash_finds_every_symbol(file: File) -> Findings:
    """Each hash table leads a lookup to every global definition in `.dynsym`, and nchain is the number of symbols.

    A lookup of any other name comes to an end within the table. For DT_GNU_HASH that takes the Bloom filter, the
    bucket, an unbroken chain and the stored hash. An undefined function that has a value stands for its PLT entry, and
    must be found too. gold leaves markers such as `_end` out when a version script makes them local, which is a note.
    """
    elf = file.elf
    tables = elf.sections_of_type(c.SHT_DYNSYM) if is_dynamic(file) else []
    if not tables or not tables[0].size:
        return
    tags, count = dynamic_tags(elf), tables[0].size // (8 + 2 * elf.word_size)
    hashed: dict[Tag, GnuTable | SysvTable] = {Tag.GNU_HASH: GnuTable.read(elf, count)} if Tag.GNU_HASH in tags else {}
    if Tag.HASH in tags:
        sysv = hashed[Tag.HASH] = SysvTable.read(elf)
        if sysv.length != count:
            yield fail(f"nchain is {sysv.length}, but there are {count} dynamic symbols", cause="count")
    yield from (fail(problem, cause="broken") for one in hashed.values() if (problem := one.defect(elf, count)))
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
    if not is_dynamic(file) or not (versions := dynamic.versions(elf)):
        return
    tags, needed = dynamic_tags(elf), dynamic.needed_libraries(elf)
    for index, version in versions.items():
        if version.revision != 1 or (version.is_base and index > 1):
            problem = (
                "is marked as the file's own"
                if version.revision == 1
                else f"has a record of revision {version.revision}"
            )
            yield fail(f"the version {version.name} {problem}", cause="record")
        elif version.hash != elf_hash(version.name.encode(errors="surrogateescape")):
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
