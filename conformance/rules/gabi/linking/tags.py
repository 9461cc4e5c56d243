"""The dynamic tags and symbols, against the tables and definitions that they stand for."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from conformance.arch.relocations import Dynamic
from conformance.base import constants as c
from conformance.formats import dynamic
from conformance.formats.dynamic import Tag
from conformance.formats.elf import Elf, Section
from conformance.linkmodel.arrays import NONE, Mask, among, at, ints, mask_of
from conformance.linkmodel.view import Aspect, OutputModel, is_reserved, with_output
from conformance.model.citations import gabi, inferred_from
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted

_TABLES = {
    c.SHT_DYNSYM: (Tag.SYMTAB, None),
    c.SHT_HASH: (Tag.HASH, None),
    c.SHT_GNU_HASH: (Tag.GNU_HASH, None),
    c.SHT_GNU_VERSYM: (Tag.VERSYM, None),
    c.SHT_GNU_VERDEF: (Tag.VERDEF, None),
    c.SHT_GNU_VERNEED: (Tag.VERNEED, None),
    c.SHT_STRTAB: (Tag.STRTAB, Tag.STRSZ),
    c.SHT_RELR: (Tag.RELR, Tag.RELRSZ),
}
_ARRAYS = {
    c.SHT_INIT_ARRAY: Tag.INIT_ARRAYSZ,
    c.SHT_FINI_ARRAY: Tag.FINI_ARRAYSZ,
    c.SHT_PREINIT_ARRAY: Tag.PREINIT_ARRAYSZ,
}
_ONLY_ONCE = set(Tag) - {Tag.NEEDED, Tag.FILTER, Tag.AUXILIARY, Tag.AUDIT, Tag.DEPAUDIT, Tag.RPATH, Tag.RUNPATH}
_LOOKED_UP = (c.STT_NOTYPE, c.STT_OBJECT, c.STT_FUNC, c.STT_COMMON, c.STT_TLS, c.STT_GNU_IFUNC)
_Problems = Iterator[tuple[str, str]]


@link_rule(
    "gabi.tags-name-their-tables",
    Level.ERROR,
    gabi("8.3"),
    breaks="the loader, which reads other bytes as a table, skips one, or calls another function",
    show="readelf -dSW {}",
)
@with_output
def tags_name_their_tables(model: OutputModel) -> Findings:
    """Each table for the loader has its tag, once, with its address and size, and each tag has its table.

    DT_INIT and DT_FINI are the functions of `-init` and `-fini`. A lazily bound function with a calling convention of
    its own is marked as such, and the tag for that is there. Not judged: a table that a script discards or joins to
    another section.
    """
    elf = model.output.elf
    if not (tags := dynamic.dynamic_tags(elf)) or model.doubts.about(Aspect.HEADERS):
        return
    repeats = Counter(tag for tag, _ in dynamic.dynamic_entries(elf) if tag in _ONLY_ONCE)
    problems = [("twice", f"there are {count} of {Tag(tag)}") for tag, count in repeats.items() if count > 1]
    problems += [*_tables(model), *_relocation_tables(model), *_functions(model), *_variant_calls(model)]
    if model.request.shared and tags.get(Tag.FLAGS_1, 0) & dynamic.DF_1_PIE:
        problems.append(("flag", "a shared object has DF_1_PIE, for which the loader refuses it"))
    yield from (fail(message, cause=cause) for cause, message in problems)
    yield ok(len(tags))


def _loaded(elf: Elf, *kinds: int) -> list[Section]:
    return [one for one in elf.sections_of_type(*kinds) if one.allocated and one.size]


def _tables(model: OutputModel) -> _Problems:
    elf, scripted = model.output.elf, model.request.scripted
    tags = dynamic.dynamic_tags(elf)
    for kind, (tag, size_tag) in _TABLES.items():
        sections = [one for one in _loaded(elf, kind) if kind != c.SHT_STRTAB or one.name == ".dynstr"]
        # Without versions, their table says nothing.
        is_idle = kind == c.SHT_GNU_VERSYM and not _loaded(elf, c.SHT_GNU_VERDEF, c.SHT_GNU_VERNEED)
        if len(sections) != 1 or (is_idle and tag not in tags):
            if tag in tags and not sections and not scripted and tags.get(size_tag or tag):
                yield "no-table", f"there is a {tag}, but no such section"
        elif tag not in tags:
            yield "missing", f"there is a {sections[0]}, but no {tag}"
        elif not scripted and tags[tag] != sections[0].address:
            yield "address", f"{tag} is {tags[tag]:#x}, but {sections[0]} is at {sections[0].address:#x}"
        elif not scripted and size_tag and tags.get(size_tag) != sections[0].size:
            yield "size", f"{size_tag} is {tags.get(size_tag)}, but {sections[0]} has {sections[0].size} bytes"
    for kind, tag in _ARRAYS.items():
        if tags.get(tag) and not scripted and not _loaded(elf, kind) and not elf.section(f".{tag.name[:-2].lower()}"):
            yield "no-table", f"{tag} is {tags[tag]}, but there is no such section"


def _relocation_tables(model: OutputModel) -> _Problems:
    """That each section is in a table is for `gabi.dynamic-relocations-writable`."""
    elf = model.output.elf
    for table in model.image.tables if not model.request.scripted else ():
        if table.tag in (Tag.RELA, Tag.REL, Tag.JMPREL) and table.entries:
            sections = _loaded(elf, c.SHT_RELA if table.explicit else c.SHT_REL)
            end, size = table.address + len(table.entries), (2 + table.explicit) * elf.word_size
            starts = any(one.holds(table.address) and (table.address - one.address) % size == 0 for one in sections)
            if not starts or len(table.entries) % size or not any(one.holds(end - 1) for one in sections):
                yield (
                    "address",
                    f"{table.tag} covers {table.address:#x}..{end:#x}, which are no whole entries of its kind",
                )


def _functions(model: OutputModel) -> _Problems:
    inputs, placement, tags = model.inputs, model.placement, dynamic.dynamic_tags(model.output.elf)
    for tag in (Tag.INIT, Tag.FINI):
        name = model.link.command.last(tag.name.lower()) or f"_{tag.name.lower()}"
        number = inputs.names.number(name)
        if number <= 0:
            if tags.get(tag) and inputs.all_read:
                yield "function", f"{tag} is {tags[tag]:#x}, but nothing defines {name}"
            continue
        definition = placement.chosen[number : number + 1]
        is_plain = not model.symbols.redirected[number] and not model.doubts.names(Aspect.DEFINITION)[number]
        if is_plain and at(placement.located & inputs.allocated, at(inputs.symbol_section, definition, NONE)).all():
            address = int(placement.addresses(definition)[0]) % (1 << 64)
            if tags.get(tag) != address and model.symbols.defined[number]:
                found = f"{tag} is {tags[tag]:#x}" if tag in tags else f"there is no {tag}"
                yield "function", f"{name} is at {address:#x}, but {found}"


def _variant_calls(model: OutputModel) -> _Problems:
    inputs, image = model.inputs, model.image
    bit, tag = inputs.howtos.relocator.variant_calls
    rows = image.symbol[(image.kind == Dynamic.JUMP_SLOT) & (image.lazy_index >= 0) & (image.symbol >= 0)]
    marked = (inputs.symbols.other & bit != 0) & ~inputs.symbols.local & inputs.linked[inputs.symbols.file]
    rows = rows[mask_of(inputs.symbols.name[marked], len(inputs.names))[image.symbols.name[rows]]]
    for row in rows[(image.symbols.other[rows] & bit == 0) | (tag not in dynamic.dynamic_tags(image.elf))][:1]:
        name = inputs.names.texts[image.symbols.name[row]]
        yield (
            "variant-call",
            f"{name} has a calling convention of its own, but the loader is not told to bind it at once",
        )


@link_rule(
    "gabi.dynamic-symbols-explained",
    Level.ERROR,
    inferred_from(gabi("5.2")),
    breaks="the loader, which passes over a symbol, or binds other modules to an address that is not its own",
    show="readelf --dyn-syms -W {}",
)
@with_output
def dynamic_symbols_explained(model: OutputModel) -> Findings:
    """Each global of `.dynsym` has a known name, a binding and type that are looked up, and a value with a reason.

    An import has the value 0, or that of a stub which leads to it. A definition is an object's, the linker's, a
    script's or a copy. Not judged: links with an input that was not read.
    """
    table, symbols = model.image.symbols, model.symbols
    if not dynamic.dynamic_tags(model.output.elf) or model.doubts.about(Aspect.HEADERS | Aspect.LIBRARIES):
        return
    texts, is_entry = model.image.dynamic_symbols.tables.symbol_texts, np.arange(len(table.name)) > 0
    is_global = is_entry & ~table.local
    is_copy = model.image.load(table.value).kind == Dynamic.COPY
    is_own = ((symbols.count > 0) | symbols.linkers_own | model.inputs.names.mask(model.request.mentioned))[table.name]
    is_own |= mask_of(symbols.base[symbols.count > 0], len(symbols.count))[table.name]
    strange = is_global & ((table.name == 0) | (table.defined & ~is_own & ~is_copy))
    strange &= ~model.doubts.names(Aspect.DEFINITION)[table.name] & (table.defined <= (table.shndx != c.SHN_ABS))
    strange &= model.inputs.howtos.knows_machine
    strange[strange] = [not (table.defined[row] and is_reserved(texts[row])) for row in np.flatnonzero(strange)]
    problems = [
        (
            is_global & ~among(table.binding, c.STB_GLOBAL, c.STB_WEAK, c.STB_GNU_UNIQUE),
            "has no binding that is looked up",
            "binding",
        ),
        (
            is_entry
            & table.local
            & ~table.defined
            & mask_of(model.image.symbol[model.image.symbol >= 0], len(is_entry)),
            "is undefined and local, so no loader looks it up",
            "local",
        ),
        (is_global & table.defined & ~among(table.type, *_LOOKED_UP), "has no type that is looked up", "type"),
        (strange, "is neither defined nor asked for by any input", "stranger"),
        (_stands_for_another(model, is_global), "is imported, but its value is no stub of its own", "value"),
    ]
    for which, problem, cause in problems:
        for row, count in counted(np.flatnonzero(which).tolist()):
            yield fail(f"{texts[row] or f'symbol {row}'} in .dynsym {problem}", cause=cause, count=count)
    yield ok(int(is_global.sum()))


def _stands_for_another(model: OutputModel, is_global: Mask) -> Mask:
    table, output = model.image.symbols, model.output
    rows = np.flatnonzero(is_global & ~table.defined & (table.value != 0) & bool(model.inputs.howtos.relocator.cpu))
    slots = ints(model.references.slot_behind(value) for value in table.value[rows].tolist())
    in_code = at(output.flags, output.sections_at(table.value[rows]), 0) & c.SHF_EXECINSTR != 0
    is_wrong = np.where(
        slots == NONE, ~in_code | model.references.understands_stubs, model.image.load(slots).symbol != rows
    )
    return mask_of(rows[is_wrong], len(is_global))
