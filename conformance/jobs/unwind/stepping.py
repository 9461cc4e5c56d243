"""Applies one row to one frame of a sample."""

from enum import StrEnum

from conformance.arch import architectures
from conformance.arch.unwind import PerfRegisters
from conformance.base.constants import ByteOrder
from conformance.formats.cfi.expression import ExpressionError, evaluate
from conformance.jobs.unwind.rows import Expression, Recipe, Row

Registers = dict[int, int]
"""By DWARF number. An unknown register is absent."""


class Stop(StrEnum):
    """Why a walk ended. docs/unwind.md explains each. The spellings are stored in results files."""

    OUTERMOST = "outermost"
    NULL_RETURN_ADDRESS = "null-return-address"
    NULL_FRAME_POINTER = "null-frame-pointer"
    BAD_FRAME_POINTER = "bad-frame-pointer"
    NO_ROW = "no-row"
    UNREADABLE_TABLE = "unreadable-table"
    STACK_TOO_SHORT = "stack-too-short"
    BELOW_STACK = "below-stack"
    REGISTER_UNKNOWN = "register-unknown"
    UNMAPPED_ADDRESS = "unmapped-address"
    NO_FILE = "no-file"
    BINARY_UNAVAILABLE = "binary-unavailable"
    BINARY_MISMATCH = "binary-mismatch"
    NO_PROGRESS = "no-progress"
    NO_USER_REGISTERS = "no-user-registers"
    UNSUPPORTED_ABI = "unsupported-abi"


class Stopped(Exception):
    def __init__(self, reason: Stop) -> None:
        self.reason = reason


class Snapshot:
    """The registers and stack bytes of one sample."""

    def __init__(self, task: PerfRegisters, order: ByteOrder, registers: Registers, stack: bytes, pac_mask: int):
        self.task = task
        self.architecture = architectures()[task.machine]
        self.sp, self.fp, _ = self.architecture.frame_registers
        self.word_size = task.word_size
        self.registers = registers
        self.pac_mask = pac_mask
        self._order: ByteOrder = order
        self._stack = stack
        self._base = registers.get(self.sp)
        self._word_mask = (1 << 8 * self.word_size) - 1

    def read(self, address: int, size: int) -> int:
        if self._base is None:
            raise Stopped(Stop.REGISTER_UNKNOWN)
        start = address - self._base
        if start < 0:
            raise Stopped(Stop.BELOW_STACK)
        if start + size > len(self._stack):
            raise Stopped(Stop.STACK_TOO_SHORT)
        return int.from_bytes(self._stack[start : start + size], self._order)

    def locate(self, recipe: Recipe, registers: Registers, cfa: int | None) -> int:
        """The recipe's value, or if it loads one, the address. `cfa` is None for the CFA's own recipe."""
        try:
            if isinstance(recipe, Expression):
                return evaluate(recipe.code, registers.__getitem__, self.read, cfa, self.word_size, self._order)
            base = (cfa or 0) if recipe.base is None else registers[recipe.base]
        except KeyError:
            raise Stopped(Stop.REGISTER_UNKNOWN) from None
        except ExpressionError:
            raise Stopped(Stop.UNREADABLE_TABLE) from None
        return (base + recipe.offset) & self._word_mask

    def value(self, recipe: Recipe, registers: Registers, cfa: int | None = None) -> int:
        place = self.locate(recipe, registers, cfa)
        return self.read(place, self.word_size) if recipe.load else place

    def return_address(self, row: Row, registers: Registers, cfa: int) -> int:
        if row.ra is None:
            raise Stopped(Stop.OUTERMOST)
        address = self.value(row.ra, registers, cfa)
        return address & ~self.pac_mask if row.signed else address

    def callers_value(self, number: int, recipe: Recipe | None, registers: Registers, cfa: int) -> int | None:
        """None if it cannot be known, which ends a walk only when a later row needs the register."""
        try:
            return None if recipe is None else self.value(recipe, registers, cfa)
        except Stopped as stopped:
            # Compilers keep a register's rule after an epilogue has popped it. Its slot is then below
            # the stack pointer and not in the sample, and the register itself has the caller's value.
            return registers.get(number) if stopped.reason is Stop.BELOW_STACK else None

    def step(self, row: Row, registers: Registers, preserved: frozenset[int]) -> Registers:
        """The caller's registers. Those in `preserved` keep their values unless the row says otherwise."""
        if row.cfa is None:
            raise Stopped(Stop.OUTERMOST)
        cfa = self.value(row.cfa, registers)
        caller = {number: registers[number] for number in preserved if number in registers}
        caller[self.sp] = cfa
        for number, recipe in row.restored:
            if (value := self.callers_value(number, recipe, registers, cfa)) is None:
                caller.pop(number, None)
            else:
                caller[number] = value
        caller[self.task.pc] = self.return_address(row, registers, cfa)
        return caller
