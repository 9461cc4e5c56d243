"""What a row of `.eh_frame` says in SFrame's terms, and whether an SFrame row says the same."""

from typing import NamedTuple

from conformance.arch import Architecture
from conformance.formats.cfi import Cie, FrameState, Saved
from conformance.formats.cfi.expression import evaluate
from conformance.formats.sframe import Frame, Recovery
from conformance.formats.sframe.frames import OUTERMOST

_WORD = (1 << 64) - 1
_UNCHANGED = Saved("same_value")
_X86_64_PC = 16


class Difference(NamedTuple):
    cause: str
    ours: str
    theirs: str


def tracked_registers(cie: Cie, architecture: Architecture) -> frozenset[int]:
    return frozenset((architecture.frame_registers.fp, cie.return_address))


def plain_frame(state: FrameState, cie: Cie, architecture: Architecture) -> Frame | None:
    """The row that an assembler writes for an everyday state. None for any other, which `difference` must judge."""
    registers = architecture.frame_registers
    ra, fp = (state.registers.get(number, _UNCHANGED) for number in (cie.return_address, registers.fp))
    if ra.kind == "undefined":
        return OUTERMOST
    if state.cfa.expression is not None or cie.return_address != registers.ra:
        return None
    if not {ra.kind, fp.kind} <= {"same_value", "offset"} or state.cfa.register is None:
        return None
    slots = [Recovery(None, saved.value, True) if saved.kind == "offset" else None for saved in (ra, fp)]
    return Frame(Recovery(state.cfa.register, state.cfa.offset), slots[0], slots[1], state.ra_signed)


def has_expression(state: FrameState) -> bool:
    return state.cfa.expression is not None or any(saved.expression for saved in state.registers.values())


def difference(frame: Frame, state: FrameState, cie: Cie, architecture: Architecture, pc: int) -> Difference | None:
    """Unwinds an imaginary machine by both rules, so that two spellings of one rule are equal.

    Raises `ExpressionError` if `.eh_frame` has an expression that cannot be evaluated.
    """
    registers = architecture.frame_registers
    ra = state.registers.get(cie.return_address)
    undefined = ra is not None and ra.kind == "undefined"
    if frame.cfa is None:
        return None if undefined else Difference("outermost", "an outermost frame", "a caller")
    if undefined:
        return Difference("not-outermost", "a caller", "an outermost frame (RA undefined)")
    if state.cfa.register is None and state.cfa.expression is None:
        return None  # .cfi_startproc simple, before its first rule
    machine = _Machine(cie, pc if architecture.name == "x86_64" else None)
    cfa = machine.cfa(state)
    if machine.recovered(frame.cfa, 0) != cfa:
        return Difference("cfa", f"CFA {frame.cfa.describe(architecture)}", machine.describe_cfa(state, architecture))
    for name, recovery, own, number in (
        ("ra", frame.ra, registers.ra, cie.return_address),
        ("fp", frame.fp, registers.fp, registers.fp),
    ):
        saved = state.registers.get(number, _UNCHANGED)
        # Neither gives a value to disagree with: x86-64 has no register that could still hold the return address.
        if saved.kind == "undefined" or (machine.pc is not None and number == _X86_64_PC and saved == _UNCHANGED):
            continue
        if machine.recovered(recovery or Recovery(own, 0), cfa) != machine.restored(saved, number, cfa):
            ours = recovery.describe(architecture) if recovery else "unchanged"
            return Difference(name, f"{name.upper()} {ours}", _describe(saved, number, architecture))
    if architecture.name == "aarch64" and frame.ra_signed != state.ra_signed:
        words = ("an unsigned RA", "a signed RA")
        return Difference("signed-ra", words[frame.ra_signed], words[state.ra_signed])
    return None


def _describe(saved: Saved, number: int, architecture: Architecture) -> str:
    if saved.expression:
        return f"the expression {saved.expression[:16].hex(' ')}"
    if saved.kind in ("offset", "val_offset"):
        return Recovery(None, saved.value, saved.kind == "offset").describe(architecture)
    return architecture.register_name(saved.value) if saved.kind == "register" else "unchanged"


class _Machine:
    """Every register and every word of memory holds a different value."""

    def __init__(self, cie: Cie, pc: int | None) -> None:
        self.cie = cie
        self.pc = pc

    def register(self, number: int) -> int:
        return self.pc if self.pc is not None and number == _X86_64_PC else self.memory(~number) & ~0xF

    def memory(self, address: int, size: int = 8) -> int:
        mixed = (address & _WORD) * 0x9E3779B97F4A7C15 & _WORD
        return (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 & (1 << 8 * min(size, 8)) - 1

    def evaluate(self, expression: bytes, cfa: int | None = None) -> int:
        return evaluate(expression, self.register, self.memory, cfa, 8, self.cie.order)

    def cfa(self, state: FrameState) -> int:
        if state.cfa.expression is not None:
            return self.evaluate(state.cfa.expression)
        return self.register(state.cfa.register or 0) + state.cfa.offset & _WORD

    def describe_cfa(self, state: FrameState, architecture: Architecture) -> str:
        cfa = state.cfa
        if cfa.expression is None:
            return Recovery(cfa.register, cfa.offset).describe(architecture)
        sp = architecture.frame_registers.sp
        if abs(offset := self.cfa(state) - self.register(sp)) < 1 << 32:
            return Recovery(sp, offset).describe(architecture)
        return f"the expression {cfa.expression[:16].hex(' ')}"

    def recovered(self, recovery: Recovery, cfa: int) -> int:
        value = (cfa if recovery.base is None else self.register(recovery.base)) + recovery.offset
        return self.memory(value) if recovery.load else value & _WORD

    def restored(self, saved: Saved, number: int, cfa: int) -> int:
        if saved.kind in ("same_value", "register"):
            return self.register(saved.value if saved.kind == "register" else number)
        value = self.evaluate(saved.expression, cfa) if saved.kind.endswith("expression") else cfa + saved.value
        return value & _WORD if saved.kind.startswith("val_") else self.memory(value)
