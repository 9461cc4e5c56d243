"""What one row of call frame information says."""

from collections.abc import Mapping
from typing import Literal, NamedTuple


class Cfa(NamedTuple):
    """`register + offset`, unless there is an expression. `register` is None until an instruction defines it."""

    register: int | None = None
    offset: int = 0
    expression: bytes | None = None


class Saved(NamedTuple):
    """Where the caller's value of a register is. The kinds are DWARF's register rules."""

    kind: Literal["undefined", "same_value", "offset", "val_offset", "register", "expression", "val_expression"]
    value: int = 0
    """Bytes from the CFA, or for `register` the DWARF number of the register that holds it."""
    expression: bytes = b""
    """To be evaluated with the CFA on the stack."""


class FrameState(NamedTuple):
    """Rows share their states, so never change `registers`."""

    cfa: Cfa
    registers: Mapping[int, Saved]
    """By DWARF number. A register that has no rule is absent."""
    ra_signed: bool = False
    """AArch64: the return address carries a pointer authentication code."""
