"""Damage to `.eh_frame` and its search table."""

from conformance.formats.cfi import Fde, frame_table
from conformance.fuzz.mutants._symbols import symbol_named
from conformance.fuzz.mutation import Edit, Seed, mutator

_PROGRAM = Seed("ehframe/collection-keeps-exception-data")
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
