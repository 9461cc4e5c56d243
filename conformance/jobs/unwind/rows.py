"""A row of either table, in the one form that a step applies."""

from typing import NamedTuple

from conformance.arch import Architecture
from conformance.formats.cfi import Saved, frame_table
from conformance.formats.elf import Elf
from conformance.formats.sframe import Recovery, sframe_of


class Expression(NamedTuple):
    """A value is what a DWARF expression gives, or with `load` the word at that address."""

    code: bytes
    load: bool

    def describe(self, architecture: Architecture) -> str:
        text = f"expression({self.code[:24].hex(' ')})"
        return f"[{text}]" if self.load else text


Recipe = Recovery | Expression


class Row(NamedTuple):
    cfa: Recipe | None
    """None in an outermost frame."""
    ra: Recipe | None = None
    restored: tuple[tuple[int, Recipe | None], ...] = ()
    """The other registers that have a rule, by DWARF number. None stands for one whose value is lost."""
    signed: bool = False
    signal_frame: bool = False
    """The caller was interrupted, so its PC is no return address."""
    function: int = 0
    """Its start."""
    version: int = 0
    """Of an SFrame table."""

    def recipe_for(self, register: int) -> Recipe | None:
        return dict(self.restored).get(register, Recovery(register, 0))

    def describe(self, architecture: Architecture) -> str:
        if self.cfa is None or self.ra is None:
            return "an outermost frame"
        number = architecture.frame_registers.fp
        fp = self.recipe_for(number)
        kept = "lost" if fp is None else "unchanged" if fp == Recovery(number, 0) else fp.describe(architecture)
        ra = self.ra.describe(architecture) + " (signed)" * self.signed
        return f"CFA {self.cfa.describe(architecture)}, RA {ra}, FP {kept}"


def sframe_row(elf: Elf, architecture: Architecture, address: int) -> Row | None:
    """None if no row covers the address. Raises `Malformed` if the one that might cannot be read."""
    sframe = sframe_of(elf)
    function = sframe.function_at(address)
    if function is None and sframe.damage:
        raise sframe.damage[0].with_traceback(None)
    frame = function.frame_at(address) if function else None
    if function is None or frame is None:
        return None
    registers = architecture.frame_registers
    ra = frame.ra or Recovery(registers.ra, 0)
    restored = ((registers.fp, frame.fp),) if frame.fp else ()
    version = function.table.header.version
    return Row(frame.cfa, ra, restored, frame.ra_signed, function.signal_frame, function.start, version)


def eh_frame_row(elf: Elf, architecture: Architecture, address: int) -> Row | None:
    """The same for `.eh_frame`."""
    fde = frame_table(elf).at(address)
    if fde is None:
        return None
    state = fde.state_at(address)
    recipes = {number: _recipe(number, saved) for number, saved in state.registers.items()}
    ra = recipes.pop(fde.cie.return_address, Recovery(fde.cie.return_address, 0))
    if ra is None:
        return Row(None, function=fde.start)
    cfa: Recipe
    if state.cfa.expression is not None:
        cfa = Expression(state.cfa.expression, load=False)
    elif state.cfa.register is not None:
        cfa = Recovery(state.cfa.register, state.cfa.offset)
    else:
        return None
    return Row(cfa, ra, tuple(recipes.items()), state.ra_signed, fde.cie.signal_frame, fde.start)


def _recipe(number: int, saved: Saved) -> Recipe | None:
    match saved.kind:
        case "offset" | "val_offset":
            return Recovery(None, saved.value, load=saved.kind == "offset")
        case "expression" | "val_expression":
            return Expression(saved.expression, load=saved.kind == "expression")
        case "register":
            return Recovery(saved.value, 0)
        case "same_value":
            return Recovery(number, 0)
    return None
