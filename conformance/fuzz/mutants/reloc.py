"""Damage to the references and layout of a linked program."""

from conformance.base import constants as c
from conformance.formats.relocations import relocations_in
from conformance.fuzz.mutants._symbols import entry_offset, offset_of, symbol_named
from conformance.fuzz.mutation import Edit, Seed, mutator

_PIE = Seed("reloc/calls-and-addresses")
_IMPORTS = Seed("reloc/imports")
_RELA_SIZE = 24


def _flip(edit: Edit, label: str) -> None:
    """One bit of the four-byte field that ends at a label."""
    bit = edit.integer(0, 31)
    edit.data[offset_of(edit, label) - 4 + bit // 8] ^= 1 << bit % 8


def _relocation(edit: Edit, table: str, position: int = 0) -> int:
    return edit.section(table).offset + position * _RELA_SIZE


def _move_symbol(edit: Edit, name: str, address: int) -> None:
    edit.write_number(entry_offset(edit, symbol_named(edit, name)) + 8, 8, address)


@mutator("reloc.code-reaches-target", _PIE)
def misdirect_call(edit: Edit) -> None:
    """One bit of a call's displacement is wrong."""
    _flip(edit, "at_call")


@mutator("reloc.rewrites-keep-meaning", _PIE)
def relax_into_another_register(edit: Edit) -> None:
    """A relaxed GOT load sets another register."""
    edit.data[offset_of(edit, "at_load") - 5] ^= edit.integer(1, 7) << 3


@mutator("reloc.undefined-weak-is-zero", Seed(_PIE.case, linker="lld-22"))
def relax_weak_load(edit: Edit) -> None:
    """The load of an undefined weak symbol becomes a `lea` of the load base."""
    edit.write(offset_of(edit, "at_weak") - 6, b"\x8d")
    edit.write_number(offset_of(edit, "at_weak") - 4, 4, -symbol_named(edit, "at_weak").value)


@mutator("reloc.symbols-agree", _PIE)
def misplace_symbol(edit: Edit) -> None:
    """A function's symbol is not where its code is."""
    name = edit.pick(["first", "second"])
    _move_symbol(edit, name, symbol_named(edit, name).value + edit.integer(1, 4))


@mutator("reloc.sections-mapped", _PIE)
def withhold_permission(edit: Edit) -> None:
    """Code is not executable, or data not writable."""
    flag = edit.pick([c.PF_X, c.PF_W])
    for load in edit.elf.loads:
        edit.set_segment(load, "p_flags", load.flags & ~flag)


@mutator("reloc.overlap-only-by-folding", _PIE)
def overlap_variables(edit: Edit) -> None:
    """Two zero-filled variables share bytes."""
    _move_symbol(edit, "right", symbol_named(edit, "left").value + edit.integer(0, 15))


@mutator("reloc.no-stray-dynamic-relocation", _PIE)
def relocate_plain_word(edit: Edit) -> None:
    """A dynamic relocation falls on a word that is no pointer."""
    edit.write_number(_relocation(edit, ".rela.dyn", edit.integer(0, 1)), 8, symbol_named(edit, "plain_word").value)


@mutator("reloc.tls-reaches-variable", Seed("reloc/tls-models-relaxed"))
def miscount_thread_offset(edit: Edit) -> None:
    """One bit of an offset from the thread pointer is wrong."""
    _flip(edit, edit.pick(["at_offset", "at_initial"]))


@mutator("reloc.tls-reaches-variable", Seed("reloc/tls-models-shared"))
def drop_thread_relocation(edit: Edit) -> None:
    """A TLS slot of a shared object is left unrelocated."""
    count = edit.section(".rela.dyn").size // _RELA_SIZE
    edit.write(_relocation(edit, ".rela.dyn", edit.integer(0, count - 1)), bytes(_RELA_SIZE))


@mutator("reloc.imports-bind", _IMPORTS)
def swap_lazy_relocations(edit: Edit) -> None:
    """Each PLT entry makes the loader bind the other's slot."""
    first, second = (edit.elf.read(_relocation(edit, ".rela.plt", n), _RELA_SIZE) for n in (0, 1))
    edit.write(_relocation(edit, ".rela.plt"), second + first)


@mutator("reloc.imports-bind", _IMPORTS)
def bind_other_version(edit: Edit) -> None:
    """An import asks for a version in which the library does not have it."""
    one, other = (entry.symbol for entry in relocations_in(edit.elf, edit.section(".rela.plt")))
    assert one
    assert other
    versions = edit.section(".gnu.version").offset
    edit.write(versions + 2 * one.index, edit.elf.read(versions + 2 * other.index, 2))


@mutator("reloc.imports-bind", _IMPORTS)
def copy_too_little(edit: Edit) -> None:
    """The copy of a library's variable is smaller than the variable."""
    [copy] = relocations_in(edit.elf, edit.section(".rela.dyn"))
    assert copy.symbol
    edit.write_number(edit.section(".dynsym").offset + 24 * copy.symbol.index + 16, 8, edit.integer(0, 15))


@mutator("reloc.ifuncs-resolved", Seed("reloc/ifunc-in-static-program"))
def call_resolver(edit: Edit) -> None:
    """A call goes to the resolver, not to what it returns."""
    distance = symbol_named(edit, "chosen").value - symbol_named(edit, "at_call").value
    edit.write_number(offset_of(edit, "at_call") - 4, 4, distance)


@mutator("reloc.written-relocations-agree", Seed("reloc/partial-link-moves-addends"))
def leave_addend(edit: Edit) -> None:
    """An addend in the output of -r is off."""
    edit.add_to_number(_relocation(edit, ".rela.text", edit.integer(0, 5)) + 16, 8, edit.integer(1, 4))


@mutator("reloc.written-relocations-agree", Seed("reloc/emit-relocs"))
def leave_offset(edit: Edit) -> None:
    """A relocation of --emit-relocs names another place."""
    edit.add_to_number(_relocation(edit, ".rela.text", edit.integer(0, 5)), 8, edit.integer(1, 7))


@mutator("reloc.debug-references-exact", Seed("reloc/emit-relocs"))
def shift_debug_string(edit: Edit) -> None:
    """A name in debug data loses its first letters."""
    edit.add_to_number(edit.data.index(edit.pick([b"<INFO-A>", b"<INFO-B>"])) + 16, 4, edit.integer(1, 3))


@mutator("reloc.tombstone-ends-no-list", Seed("reloc/range-list-with-dead-entry"))
def end_range_list(edit: Edit) -> None:
    """The entry of a collected function becomes the end of its list, or a new base."""
    edit.write(edit.section(".debug_ranges").offset, edit.pick([b"\0", b"\xff"]) * 16)


@mutator("reloc.debug-offset-reaches-kept-copy", Seed("reloc/debug-import-of-discarded-copy"))
def import_first_unit(edit: Edit) -> None:
    """The offset of a discarded copy becomes 0."""
    edit.write_number(edit.data.index(b"<UNIT-B>") + 8, 4, 0)


@mutator("reloc.safe-folding-keeps-addresses", Seed("reloc/safe-folding-of-compared-functions", linker="lld-22"))
def fold_compared_functions(edit: Edit) -> None:
    """Two functions whose addresses are taken get one address."""
    address = symbol_named(edit, "left").value
    _move_symbol(edit, "right", address)
    edit.write_number(offset_of(edit, "table") + 8, 8, address)
