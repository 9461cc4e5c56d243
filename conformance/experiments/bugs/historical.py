"""Bugs that mold and LLD had. Each imitates the effect that its fix or report describes."""

import re
from collections.abc import Callable
from pathlib import Path

from conformance.base import constants as c
from conformance.experiments.bugs.wrapper import (
    ADDEND,
    INFO,
    OFFSET,
    OTHER,
    SHNDX,
    SYMBOL,
    TYPE,
    VALUE,
    FaultyLink,
    bug,
    home,
    relocations,
    symbols,
)
from conformance.formats.dynamic import Tag, versions
from conformance.formats.elf import Section
from conformance.fuzz.mutation import Edit

_MOLD = "https://github.com/rui314/mold/commit/"
_LLD = "https://github.com/llvm/llvm-project/issues/"
_RELATIVE, _TP_OFFSET = 8, 18
_DT_DEBUG = 21


def _fold(link: FaultyLink, may_fold: Callable[[Edit, Section], bool]) -> None:
    """Moves each function's symbol to an earlier one with the same bytes."""
    for edit in link.objects() if link.command.has("icf") else ():
        first: dict[bytes, int] = {}
        for at, symbol in symbols(edit):
            if symbol.type == c.STT_FUNC and symbol.section and may_fold(edit, symbol.section):
                edit.write_number(at + SHNDX, 2, first.setdefault(edit.elf.data(symbol.section), symbol.shndx))


@bug("program/folded-twins+no-pie+icf", f"{_LLD}57693", "lld-22")
def icf_ignores_relocations(link: FaultyLink) -> None:
    """Functions are folded although they refer to different things."""
    _fold(link, lambda edit, section: True)


@bug("program/exception-cleanups+pie+icf", f"{_MOLD}a06b6234", "lld-22")
def icf_ignores_exception_tables(link: FaultyLink) -> None:
    """Functions are folded although they catch different types."""
    _fold(link, lambda edit, section: bool(edit.elf.section(section.name.replace(".text", ".gcc_except_table"))))


@bug("reloc/folding-keeps-interposable-callees", f"{_MOLD}17e705ef", "lld-22")
def icf_ignores_interposition(link: FaultyLink) -> None:
    """Callers of different preemptible functions are folded."""
    if link.command.has("icf") and link.command.shared:
        link.words.append("-Bsymbolic-functions")


@bug("program/merged-strings+no-pie+partial", f"{_MOLD}32dcda5a")
def partial_link_keeps_addends(link: FaultyLink) -> None:
    """`-r` does not move the addend of a reference into a mergeable section."""
    with link.output() as edit:
        for at, entry, _ in relocations(edit) if edit.elf.relocatable else ():
            if ".str" in home(entry) and entry.symbol and entry.symbol.type == c.STT_SECTION:
                edit.write_number(at + ADDEND, 8, 0)


@bug("program/pointer-tables+pie+partial", f"{_MOLD}c1b57d99")
def partial_link_drops_stack_note(link: FaultyLink) -> None:
    """`-r` drops `.note.GNU-stack`, so the program's stack becomes executable."""
    with link.output() as edit:
        if edit.elf.relocatable:
            edit.data[:] = edit.data.replace(b".note.GNU-stack", b".note.something")


@bug("reloc/emit-relocs", f"{_MOLD}f18af9e2")
def emitted_symbol_index(link: FaultyLink) -> None:
    """`--emit-relocs` names the global before the right one."""
    with link.output() as edit:
        for at, entry, _ in relocations(edit, ".rela.text") if edit.elf.linked else ():
            if entry.symbol and entry.symbol.binding != c.STB_LOCAL:
                edit.add_to_number(at + SYMBOL, 4, -1)


@bug("reloc/emit-relocs", f"{_LLD}54619")
def emitted_section_symbol_missing(link: FaultyLink) -> None:
    """`--emit-relocs` writes symbol 0 for a section's symbol."""
    with link.output() as edit:
        for at, entry, _ in relocations(edit) if edit.elf.linked else ():
            if entry.symbol and entry.symbol.type == c.STT_SECTION:
                edit.write_number(at + SYMBOL, 4, 0)


@bug("reloc/emit-relocs", f"{_LLD}223356")
def emitted_section_base(link: FaultyLink) -> None:
    """`--emit-relocs` counts from a section symbol that is not at the section's start."""
    with link.output() as edit:
        for at, symbol in symbols(edit) if link.command.has("emit-relocs") else ():
            if symbol.type == c.STT_SECTION and symbol.value:
                edit.add_to_number(at + VALUE, 8, 4)


@bug("program/tls-in-threads+pie", f"{_MOLD}de7d37e1")
def relro_counts_tbss(link: FaultyLink) -> None:
    """With a `.tbss`, PT_GNU_RELRO reaches into the writable data."""
    with link.output() as edit:
        relro = edit.elf.segments_of_type(c.PT_GNU_RELRO)[0]
        edit.set_segment(relro, "p_memsz", relro.memory_size + (edit.section(".tbss").size + 0xFFF & ~0xFFF))


@bug("program/pointer-tables+pie", f"{_MOLD}9f5b7064")
def relro_leaves_out_data(link: FaultyLink) -> None:
    """A `.data.rel.ro` with a suffix stays writable."""
    for edit in link.objects():
        edit.data[:] = edit.data.replace(b".data.rel.ro.", b".data.rel.xx.")


@bug("gabi/strip-debug-keeps-symbols", f"{_MOLD}d752bac2")
def strip_debug_strips_all(link: FaultyLink) -> None:
    """`--strip-debug` removes the symbol table too."""
    link.words = ["-s" if word in ("-S", "--strip-debug") else word for word in link.words]


@bug("program/interposition+shared", f"{_MOLD}af36625a")
def needed_library_dropped(link: FaultyLink) -> None:
    """The first library, which is used, is in no DT_NEEDED."""
    with link.output() as edit:
        edit.write_number(edit.tag_value(Tag.NEEDED) - 8, 8, _DT_DEBUG)


@bug("program/symbol-versions", f"{_MOLD}29d956a7")
def default_version_ignored(link: FaultyLink) -> None:
    """An import has no version, so the loader binds the oldest."""
    with link.output() as edit:
        for _, symbol in symbols(edit, ".dynsym"):
            if not symbol.defined and not symbol.name.startswith("_"):
                edit.write_number(edit.section(".gnu.version").offset + 2 * symbol.index, 2, 1)


@bug("gabi/loaded-image-of-library", f"{_MOLD}36633895")
def import_gets_own_version(link: FaultyLink) -> None:
    """A library's undefined symbols get the version that it defines."""
    with link.output() as edit:
        own = [index for index, version in versions(edit.elf).items() if not version.library][1]
        for _, symbol in symbols(edit, ".dynsym"):
            if not symbol.defined:
                edit.write_number(edit.section(".gnu.version").offset + 2 * symbol.index, 2, own)


@bug("program/copied-variables", f"{_MOLD}e6db53fa")
def canonical_entry_is_ifunc(link: FaultyLink) -> None:
    """A PLT entry that stands for a function is listed as an ifunc, so the loader would run it."""
    with link.output() as edit:
        for at, symbol in symbols(edit, ".dynsym"):
            if symbol.value and not symbol.defined:
                edit.write_number(at + INFO, 1, c.STB_GLOBAL << 4 | c.STT_GNU_IFUNC)
                edit.write_number(at + SHNDX, 2, edit.section(".plt").index)


@bug("gabi/wrap-and-defsym-lead-on", f"{_MOLD}27b543a7")
def defsym_target_collected(link: FaultyLink) -> None:
    """The target of `--defsym` is collected, and the symbol becomes 0."""
    link.words = [re.sub(r"(--defsym=\w+=).*", r"\g<1>0", word) for word in link.words]


@bug("gabi/exports-and-visibility", f"{_MOLD}adde0130")
def hidden_symbol_exported(link: FaultyLink) -> None:
    """A library exports its hidden symbols."""
    for edit in link.objects() if link.command.shared else ():
        for at, _ in symbols(edit):
            edit.write_number(at + OTHER, 1, edit.data[at + OTHER] if edit.data[at + OTHER] != c.STV_HIDDEN else 0)


@bug("gabi/exports-and-visibility", f"{_MOLD}b1630680")
def local_symbol_exported(link: FaultyLink) -> None:
    """A symbol that the version script makes local is exported."""
    for position, word in enumerate(link.words):
        if word.startswith("--version-script="):
            text = Path(word.partition("=")[2]).read_bytes()
            link.substitute(position, re.sub(rb"local: \w+;", b"local: nothing;", text))


@bug("gabi/excluded-library-is-not-exported", f"{_MOLD}10a318d5")
def exclude_libs_ignored(link: FaultyLink) -> None:
    """`--exclude-libs` hides nothing."""
    link.words = [word for word in link.words if not word.startswith("--exclude-libs=")]


@bug("program/library-calls-back+shared", f"{_MOLD}6b0ecea2", "lld-22")
def library_references_ignored(link: FaultyLink) -> None:
    """A program does not export what its library needs from it."""
    if not link.command.shared and any(name.endswith(".so") and "/" not in name for name in link.command.inputs):
        Path("faulty.map").write_text("{ local: *; };")
        link.words += ["--version-script=faulty.map", "--allow-shlib-undefined"]


@bug("program/library-calls-back+shared", f"{_MOLD}72e26d9b")
def weak_import_resolved_to_zero(link: FaultyLink) -> None:
    """In a library, an undefined weak symbol is settled as absent, though the program may define it."""
    for edit in link.objects() if link.command.shared else ():
        for at, symbol in symbols(edit):
            if symbol.binding == c.STB_WEAK and not symbol.defined:
                edit.write_number(at + OTHER, 1, c.STV_HIDDEN)


@bug("program/interposition+shared", f"{_MOLD}e088db72")
def symbol_table_has_plt_addresses(link: FaultyLink) -> None:
    """`.symtab` gives a function the address of its PLT entry."""
    with link.output() as edit:
        called = [entry.symbol.name for _, entry, _ in relocations(edit, ".rela.plt") if entry.symbol]
        for at, symbol in symbols(edit):
            if symbol.defined and symbol.name in called:
                edit.write_number(at + VALUE, 8, edit.section(".plt").address + 16 * (1 + called.index(symbol.name)))


@bug("program/zero-filled-data+pie", f"{_MOLD}100922b6")
def offset_after_large_alignment(link: FaultyLink) -> None:
    """A segment with a section aligned to a page is mapped from the wrong offset."""
    with link.output() as edit:
        section = next(one for one in edit.elf.sections if one.allocated and one.alignment >= 0x1000)
        if load := edit.elf.load_at(section.address):
            edit.set_segment(load, "p_offset", load.offset - 0x1000)


@bug("program/constructor-priorities+pie", f"{_MOLD}41986279")
def second_init_array(link: FaultyLink) -> None:
    """Constructors without a priority go to a second output section, which nothing runs."""
    for edit in link.objects():
        for section in edit.elf.sections_named(".init_array"):
            edit.set_section(section, "sh_type", c.SHT_PROGBITS)
            edit.data[:] = edit.data.replace(b".init_array\0", b".init_other\0")


@bug("program/merged-strings+pie", f"{_MOLD}d908d4c6")
def symbol_in_merged_section(link: FaultyLink) -> None:
    """A symbol in a mergeable section stands for that section's first element."""
    for edit in link.objects():
        for at, symbol in symbols(edit):
            if symbol.section and symbol.section.flags & c.SHF_MERGE:
                edit.write_number(at + VALUE, 8, 0)


@bug("program/packed-relocations+pie", f"{_MOLD}1d0a8549")
def relr_bitmap(link: FaultyLink) -> None:
    """Each bitmap of packed relocations is 3."""
    with link.output() as edit:
        table = edit.section(".relr.dyn")
        for at in range(table.offset, table.offset + table.size, 8):
            if edit.data[at] & 1:
                edit.write_number(at, 8, 3)


@bug("program/pointer-tables+pie", f"{_MOLD}2bb42bad")
def dynamic_relocation_misplaced(link: FaultyLink) -> None:
    """A dynamic relocation does not move with its word."""
    with link.output() as edit:
        places = [at for at, entry, _ in relocations(edit, ".rela.dyn") if entry.type == _RELATIVE]
        edit.add_to_number(places[len(places) // 2] + OFFSET, 8, 4)


@bug("program/tls-initial-exec+shared", f"{_MOLD}d1161137")
def initial_exec_offset(link: FaultyLink) -> None:
    """The slot of a library's own thread-local variable lacks its offset."""
    with link.output() as edit:
        for at, entry, _ in relocations(edit, ".rela.dyn"):
            if entry.type == _TP_OFFSET:
                edit.write_number(at + ADDEND, 8, 0)


@bug("program/tls-local-dynamic+pie", f"{_MOLD}4aa4bfa4")
def tls_relaxation_too_short(link: FaultyLink) -> None:
    """A relaxed TLS sequence is a byte short, and the last byte of the old call stays."""
    with link.output() as edit:
        load = bytes.fromhex("64488b042500000000")
        edit.data[:] = edit.data.replace(b"\x66\x66\x66" + load, b"\x66\x66" + load + b"\xff")


@bug("program/debug-info+pie", f"{_MOLD}0abd0a40")
def tombstone_for_live_string(link: FaultyLink) -> None:
    """A debug section's reference to a merged string gets the tombstone."""
    for edit in link.objects():
        for at, entry, _ in relocations(edit, ".rela.debug_info"):
            if home(entry) == ".debug_str":
                edit.write(at + TYPE, bytes(16))


@bug("gabi/absolute-symbol-in-pie", f"{_MOLD}7f8d77d8")
def absolute_symbol_moves(link: FaultyLink) -> None:
    """An absolute symbol is relocated with the image."""
    for edit in link.objects():
        for at, symbol in symbols(edit):
            if symbol.shndx == c.SHN_ABS and symbol.binding == c.STB_GLOBAL:
                edit.write_number(at + SHNDX, 2, edit.section(".text").index)


@bug("program/constructor-priorities+pie", f"{_MOLD}86b142e5")
def init_tag_is_zero(link: FaultyLink) -> None:
    """DT_INIT is 0."""
    with link.output() as edit:
        edit.write_number(edit.tag_value(Tag.INIT), 8, 0)
