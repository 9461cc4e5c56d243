"""The dynamic section and its tags."""

from conformance.base import constants as c
from conformance.formats import dynamic
from conformance.formats.dynamic import Tag, dynamic_entries, dynamic_tags
from conformance.formats.elf import Elf
from conformance.formats.platforms import Platform
from conformance.model.citations import gabi
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Blame, Level
from conformance.rules.gabi._loaders import is_dynamic, loader_of

_SHOW = "readelf -dlSW {}"
_UNTERMINATED = "the dynamic section has no DT_NULL"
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
_NAMES = (Tag.NEEDED, Tag.SONAME, Tag.RPATH, Tag.RUNPATH)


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
    a library names an interpreter. A file for no machine needs only the DT_NULL.
    """
    elf = file.elf
    if not is_dynamic(file):
        if elf.linked and loader_of(file) is Platform.NO_MACHINE and (entries := dynamic_entries(elf)):
            yield ok() if entries[-1][0] == Tag.NULL else fail(_UNTERMINATED, cause="unterminated")
        return
    tags, word, [segment, *_] = dynamic_tags(elf), elf.word_size, elf.segments_of_type(c.PT_DYNAMIC)
    problems = []
    if Tag.NULL not in tags:
        problems.append(("unterminated", _UNTERMINATED))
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

    A shared object has no pre-initialisation functions, which the gABI has the loader ignore; that is a note.
    A static PIE runs its arrays by symbols, and may lack the tags. So may a loader that is not known, so there a
    missing tag is a warning.
    """
    elf = file.elf
    if not is_dynamic(file):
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
            yield fail(f"a shared object has {arrays[0]}", cause="preinit", level=Level.NOTE)
        elif tag not in tags and is_program and not elf.segments_of_type(c.PT_INTERP):
            continue
        elif given != (start, end):
            covered = f"{tag} covers {given[0]:#x}..{given[1]:#x}" if tag in tags else f"there is no {tag}"
            level = None if tag in tags or loader_of(file).is_a_system else Level.WARNING
            yield fail(f"{arrays[0]} is at {start:#x}..{end:#x}, but {covered}", cause="extent", level=level)
        else:
            yield ok()
