"""Turns the `.eh_frame` of an x86-64 binary back into assembler directives.

No distribution ships SFrame of every generation. Replaying a real library's call frame information through each
assembler gives the table that it would have written for that code, without the library's source.
"""

from collections.abc import Iterable, Iterator

from conformance.formats.cfi import Fde
from conformance.formats.cfi.instructions import read_instruction
from conformance.formats.cursor import Cursor

# What `.cfi_startproc` stands for: the CFA is rsp+8, and the return address is below it.
_INITIAL = bytes.fromhex("0c07089001")
_SAME_OPERANDS = frozenset(
    {
        *("def_cfa", "def_cfa_offset", "def_cfa_register", "register", "remember_state", "restore", "restore_state"),
        *("same_value", "undefined"),
    }
)


def replay(fdes: Iterable[Fde]) -> Iterator[str]:
    """Source for functions of the same sizes and directives, with filler for code. Exception tables are left out."""
    yield '.section .note.GNU-stack,"",%progbits\n.text\n'
    for fde in fdes:
        initial = fde.cie.instructions
        simple = not initial.startswith(_INITIAL)
        lines = [".cfi_startproc" + " simple" * simple] + [".cfi_signal_frame"] * fde.cie.signal_frame
        lines += _directives(fde, initial.removeprefix(_INITIAL) + fde.instructions)
        yield "\n".join([*lines, ".cfi_endproc\n"])


def _directives(fde: Fde, instructions: bytes) -> Iterator[str]:
    cursor, left = Cursor(instructions, "little"), fde.size
    while cursor.remaining:
        start = cursor.position
        name, operands = read_instruction(cursor, 4)
        if name == "advance_loc":
            distance = min(operands[0] * fde.cie.code_alignment, left)
            left -= distance
            yield f".skip {distance}" if distance else ""
        elif name in _SAME_OPERANDS:
            yield f".cfi_{name} {','.join(map(str, operands))}"
        elif name in ("offset", "val_offset"):
            yield f".cfi_{name} {operands[0]},{operands[1] * fde.cie.data_alignment}"
        elif name != "nop":
            yield f".cfi_escape {','.join(map(str, instructions[start : cursor.position]))}"
    if left:
        yield f".skip {left}"
