"""Damage to `.eh_frame` and its search table."""

from conformance.formats.cfi import Fde, frame_table
from conformance.fuzz.mutants._symbols import symbol_named
from conformance.fuzz.mutation import Edit, Seed, mutator

_PROGRAM = Seed("ehframe/collection-keeps-exception-data")
_TABLE = Seed("ehframe/search-table")
_INDEX = Seed("ehframe/unwind-index", linker="lld-22", assembler="llvm-mc-22", target="arm")
_START, _SIZE, _LSDA = 8, 12, 17


def _fde_of(edit: Edit, *names: str) -> Fde:
    fde = frame_table(edit.elf).at(symbol_named(edit, edit.pick(names)).value)
    assert fde
    return fde


@mutator("ehframe.function-keeps-fde", _PROGRAM)
def misplace_fde(edit: Edit) -> None:
    """An FDE starts or ends elsewhere than its function."""
    edit.add_to_number(
        _fde_of(edit, "_start", "left", "right").offset + edit.pick([_START, _SIZE]), 4, edit.integer(1, 4)
    )


@mutator("ehframe.function-keeps-fde", _PROGRAM)
def change_frame_rule(edit: Edit) -> None:
    """An FDE gives another CFA offset."""
    edit.add_to_number(_fde_of(edit, "left", "right").instructions_offset + 2, 1, edit.integer(1, 64))


@mutator("ehframe.personality-and-lsda-kept", _PROGRAM)
def misdirect_lsda(edit: Edit) -> None:
    """An FDE's pointer to its exception table is off."""
    edit.add_to_number(_fde_of(edit, "left", "right").offset + _LSDA, 4, edit.integer(1, 16))


def _entry(edit: Edit, position: int) -> int:
    return edit.section(".eh_frame_hdr").offset + 12 + 8 * position


@mutator("ehframe.search-table-right", _TABLE)
def unsort_search_table(edit: Edit) -> None:
    """Two entries of the search table change places."""
    place = _entry(edit, edit.integer(0, 1))
    edit.write(place, edit.elf.read(place + 8, 8) + edit.elf.read(place, 8))


@mutator("ehframe.search-table-right", _TABLE)
def shorten_search_table(edit: Edit) -> None:
    """The search table leaves out its last entries."""
    edit.add_to_number(_entry(edit, 0) - 4, 4, -edit.integer(1, 2))


@mutator("ehframe.no-fde-hidden", _TABLE)
def stretch_fde_over_others(edit: Edit) -> None:
    """The first FDE covers more than the one after it."""
    edit.add_to_number(_fde_of(edit, "_start").offset + _SIZE, 4, edit.integer(64, 96))


@mutator("ehframe.no-fde-of-dead-code", _TABLE)
def revive_dead_fde(edit: Edit) -> None:
    """An FDE covers a function that had none."""
    fde = _fde_of(edit, "early", "late")
    edit.add_to_number(fde.offset + _START, 4, symbol_named(edit, "bare").value - fde.start)


@mutator("ehframe.cfa-not-below-stack-pointer", _TABLE)
def negate_cfa_offset(edit: Edit) -> None:
    """DW_CFA_def_cfa_offset becomes its factored form, and so negative."""
    edit.write(_fde_of(edit, "early", "late").instructions_offset + 1, b"\x13")


@mutator("ehframe.index-follows-functions", _INDEX)
def move_index_entry(edit: Edit) -> None:
    """An entry of `.ARM.exidx` starts after its function does."""
    edit.add_to_number(edit.section(".ARM.exidx").offset + 8 * edit.integer(1, 2), 4, 4)
