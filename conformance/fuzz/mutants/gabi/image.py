"""Damage to what a loader reads."""

from conformance.base import constants as c
from conformance.formats.dynamic import Tag
from conformance.formats.symbols import symbols_in
from conformance.fuzz.mutation import Edit, Seed, mutator

_LIBRARY = Seed("gabi/loaded-image-of-library")
_STARTS = Seed("gabi/loaded-image-of-program")
_EXPORTS = Seed("gabi/exports-and-visibility")
_ASKED = Seed("gabi/dynamic-section-as-asked")
_IMPORTS = Seed("gabi/imports-and-needed-libraries")


def _dynamic_symbol(edit: Edit, name: str) -> int:
    table = edit.section(".dynsym")
    return table.offset + 24 * next(one.index for one in symbols_in(edit.elf, table) if one.name == name)


@mutator("gabi.segments-loadable", _LIBRARY)
def break_congruence(edit: Edit) -> None:
    """A segment's offset does not agree with its address."""
    load = edit.elf.loads[-1]
    edit.set_segment(load, "p_offset", load.offset - 8 * edit.integer(1, 4))


@mutator("gabi.segments-loadable", _LIBRARY)
def misalign_segment(edit: Edit) -> None:
    """p_align is no power of two."""
    edit.set_segment(edit.pick(edit.elf.loads), "p_align", edit.pick([3, 0x1800]))


@mutator("gabi.tls-template-described", _LIBRARY)
def shrink_template(edit: Edit) -> None:
    """PT_TLS is too short, in the file or in memory, or too loosely aligned."""
    [template] = edit.elf.segments_of_type(c.PT_TLS)
    edit.set_segment(template, edit.pick(["p_filesz", "p_memsz", "p_align"]), edit.integer(1, 2))


@mutator("gabi.relro-spares-writable-data", _LIBRARY)
def protect_data(edit: Edit) -> None:
    """PT_GNU_RELRO reaches a page too far."""
    [relro] = edit.elf.segments_of_type(c.PT_GNU_RELRO)
    edit.set_segment(relro, "p_memsz", relro.memory_size + 0x1000 * edit.integer(1, 2))


@mutator("gabi.dynamic-tags-complete", _LIBRARY)
def remove_size_tag(edit: Edit) -> None:
    """A table's size tag is missing."""
    tag = edit.pick([Tag.RELAENT, Tag.PLTREL])
    edit.rewrite(lambda binary: binary.remove(next(one for one in binary.dynamic_entries if one.tag.value == tag)))


@mutator("gabi.array-tags-cover-arrays", _LIBRARY)
def shorten_array(edit: Edit) -> None:
    """An array's size tag leaves out its last entry."""
    edit.add_to_number(edit.tag_value(edit.pick([Tag.INIT_ARRAYSZ, Tag.FINI_ARRAYSZ])), 8, -8)


@mutator("gabi.hash-finds-every-symbol", _LIBRARY)
def clear_bloom_filter(edit: Edit) -> None:
    """The Bloom filter of DT_GNU_HASH rejects every name."""
    table = edit.section(".gnu.hash")
    edit.write(table.offset + 16, bytes(8 * int.from_bytes(edit.elf.read(table.offset + 8, 4), "little")))


@mutator("gabi.hash-finds-every-symbol", _LIBRARY)
def miscount_chains(edit: Edit) -> None:
    """nchain is not the number of symbols."""
    edit.add_to_number(edit.section(".hash").offset + 4, 4, -edit.integer(1, 3))


@mutator("gabi.version-tables-consistent", _LIBRARY)
def use_undefined_version(edit: Edit) -> None:
    """A symbol has a version index that nothing defines."""
    edit.write_number(edit.section(".gnu.version").offset + 2 * edit.integer(1, 4), 2, edit.integer(9, 99))


@mutator("gabi.dynamic-relocations-writable", _LIBRARY)
def relocate_code(edit: Edit) -> None:
    """A dynamic relocation falls in code, with no DT_TEXTREL."""
    edit.write_number(edit.section(".rela.dyn").offset + 24 * edit.integer(0, 3), 8, edit.section(".text").address)


@mutator("gabi.exports-as-declared", _EXPORTS)
def weaken_export(edit: Edit) -> None:
    """A global function is exported as weak, or with no type."""
    edit.write_number(
        _dynamic_symbol(edit, "open") + 4, 1, edit.pick([c.STB_WEAK << 4 | c.STT_FUNC, c.STB_GLOBAL << 4])
    )


@mutator("gabi.exports-as-declared", _EXPORTS)
def unprotect_export(edit: Edit) -> None:
    """A symbol that a reference makes protected has default visibility."""
    edit.write_number(_dynamic_symbol(edit, "guarded") + 5, 1, c.STV_DEFAULT)


@mutator("gabi.imports-as-declared", _IMPORTS)
def swap_import_binding(edit: Edit) -> None:
    """A weak import becomes global, or a global one weak."""
    name, binding = edit.pick([("optional", c.STB_GLOBAL), ("needed", c.STB_WEAK)])
    edit.write_number(_dynamic_symbol(edit, name) + 4, 1, binding << 4 | c.STT_FUNC)


@mutator("gabi.imports-as-declared", _IMPORTS)
def drop_needed_library(edit: Edit) -> None:
    """A library that is used is in no DT_NEEDED."""
    name = edit.pick(["libone.so.1", "libtwo.so"])
    edit.rewrite(lambda binary: binary.remove_library(name))


@mutator("gabi.copy-keeps-aliases", Seed("gabi/copy-keeps-aliases", linker="lld-22"))
def move_alias(edit: Edit) -> None:
    """The name that the library uses is exported beside the copy."""
    edit.add_to_number(_dynamic_symbol(edit, "inner_name") + 8, 8, edit.integer(1, 3))


@mutator("gabi.dynamic-section-as-asked", _ASKED)
def shorten_name(edit: Edit) -> None:
    """The soname or the run path lacks its first characters."""
    edit.add_to_number(edit.tag_value(edit.pick([Tag.SONAME, Tag.RUNPATH])), 8, edit.integer(1, 3))


@mutator("gabi.dynamic-section-as-asked", _ASKED)
def change_flag(edit: Edit) -> None:
    """DT_FLAGS_1 lacks DF_1_NODELETE, or has DF_1_NOOPEN."""
    edit.add_to_number(edit.tag_value(Tag.FLAGS_1), 8, edit.pick([-0x8, 0x40]))


@mutator("gabi.properties-merged", Seed("gabi/properties-of-all-inputs"))
def claim_feature(edit: Edit) -> None:
    """The output claims IBT, which one object lacks."""
    edit.add_to_number(edit.section(".note.gnu.property").offset + 24, 4, 1)


@mutator("gabi.entry-is-the-entry-symbol", _STARTS)
def misplace_entry(edit: Edit) -> None:
    """e_entry is not at `_start`."""
    edit.add_to_number(24, 8, edit.integer(1, 8))


@mutator("gabi.stack-stays-unexecutable", _STARTS)
def make_stack_executable(edit: Edit) -> None:
    """PT_GNU_STACK has PF_X."""
    [stack] = edit.elf.segments_of_type(c.PT_GNU_STACK)
    edit.set_segment(stack, "p_flags", stack.flags | c.PF_X)


@mutator("gabi.relro-covers-its-data", _LIBRARY)
def shorten_relro(edit: Edit) -> None:
    """PT_GNU_RELRO ends before `.data.rel.ro`."""
    [relro] = edit.elf.segments_of_type(c.PT_GNU_RELRO)
    edit.set_segment(relro, "p_memsz", edit.section(".data.rel.ro").address - relro.address - edit.integer(0, 8))


@mutator("gabi.symbol-table-kept", Seed("gabi/strip-debug-keeps-symbols"))
def drop_symbol_table(edit: Edit) -> None:
    """The symbol table is stripped too."""
    edit.rewrite(lambda binary: binary.strip())
