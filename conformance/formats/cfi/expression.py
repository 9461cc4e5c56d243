"""Evaluates the DWARF expressions that call frame information may hold (DWARF 5, sections 2.5 and 6.4.2)."""

import operator
from collections.abc import Callable

from conformance.base.constants import ByteOrder
from conformance.formats.cursor import Cursor, Malformed

_MAX_STEPS = 1000

# Each takes the former second and top entries of the stack.
_UNSIGNED: dict[int, Callable[[int, int], int]] = {
    0x1A: operator.and_,
    0x1C: operator.sub,
    0x1D: operator.mod,
    0x1E: operator.mul,
    0x21: operator.or_,
    0x22: operator.add,
    0x24: lambda value, bits: value << min(bits, 64),
    0x25: lambda value, bits: value >> min(bits, 64),
    0x27: operator.xor,
}
_SIGNED: dict[int, Callable[[int, int], int]] = {
    0x1B: lambda left, right: abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1),
    0x26: lambda value, bits: value >> (bits if 0 <= bits < 64 else 64),
    0x29: operator.eq,
    0x2A: operator.ge,
    0x2B: operator.gt,
    0x2C: operator.le,
    0x2D: operator.lt,
    0x2E: operator.ne,
}
_UNARY: dict[int, Callable[[int], int]] = {0x19: abs, 0x1F: operator.neg, 0x20: operator.invert}


class ExpressionError(Exception):
    """The expression is damaged, does not end, or uses an operation that has no meaning in a frame."""


def evaluate(
    expression: bytes,
    register: Callable[[int], int],
    memory: Callable[[int, int], int],
    cfa: int | None = None,
    word_size: int = 8,
    order: ByteOrder = "little",
) -> int:
    """The value on top of the stack at the end.

    `register(number)` and `memory(address, size)` give unsigned values; what they raise passes through.
    Pass `cfa` for a register's rule, which starts with it on the stack.
    """
    machine = _Machine(Cursor(expression, order, what="the expression"), register, memory, word_size)
    if cfa is not None:
        machine.push(cfa)
    try:
        for _ in range(_MAX_STEPS):
            if not machine.cursor.remaining:
                return machine.pop()
            machine.step()
    except Malformed as error:
        raise ExpressionError(error.problem) from None
    except ZeroDivisionError:
        raise ExpressionError("the expression divides by zero") from None
    raise ExpressionError(f"the expression does not end within {_MAX_STEPS} steps")


class _Machine:
    def __init__(
        self, cursor: Cursor, register: Callable[[int], int], memory: Callable[[int, int], int], word_size: int
    ) -> None:
        self.cursor = cursor
        self.register = register
        self.memory = memory
        self.word_size = word_size
        self.modulus = 1 << 8 * word_size
        self.stack: list[int] = []

    def push(self, *values: int) -> None:
        self.stack += [value % self.modulus for value in values]

    def peek(self, depth: int) -> int:
        if depth >= len(self.stack):
            raise ExpressionError("the expression takes more from its stack than it put there")
        return self.stack[-1 - depth]

    def pop(self) -> int:
        self.peek(0)
        return self.stack.pop()

    def pop_signed(self) -> int:
        value = self.pop()
        return value - self.modulus if value >= self.modulus // 2 else value

    def step(self) -> None:
        cursor = self.cursor
        opcode = cursor.unsigned(1)
        if 0x30 <= opcode <= 0x4F:  # lit
            self.push(opcode - 0x30)
        elif 0x70 <= opcode <= 0x8F:  # breg
            self.push(self.register(opcode - 0x70) + cursor.sleb())
        elif 0x50 <= opcode <= 0x6F:  # reg, which libgcc reads as the register's value
            self.push(self.register(opcode - 0x50))
        elif 0x08 <= opcode <= 0x0F:  # const1u to const8s
            size = 1 << (opcode - 0x08) // 2
            self.push(cursor.signed(size) if opcode & 1 else cursor.unsigned(size))
        elif opcode in _UNSIGNED:
            right = self.pop()
            self.push(_UNSIGNED[opcode](self.pop(), right))
        elif opcode in _SIGNED:
            right = self.pop_signed()
            self.push(_SIGNED[opcode](self.pop_signed(), right))
        elif opcode in _UNARY:
            self.push(_UNARY[opcode](self.pop_signed()))
        else:
            self._other(opcode)

    def _other(self, opcode: int) -> None:
        cursor = self.cursor
        match opcode:
            case 0x03:  # addr
                self.push(cursor.unsigned(self.word_size))
            case 0x06:  # deref
                self.push(self.memory(self.pop(), self.word_size))
            case 0x94:  # deref_size
                self.push(self.memory(self.pop(), cursor.unsigned(1)))
            case 0x10:  # constu
                self.push(cursor.uleb())
            case 0x11:  # consts
                self.push(cursor.sleb())
            case 0x12:  # dup
                self.push(self.peek(0))
            case 0x13:  # drop
                self.pop()
            case 0x14:  # over
                self.push(self.peek(1))
            case 0x15:  # pick
                self.push(self.peek(cursor.unsigned(1)))
            case 0x16:  # swap
                self.push(self.pop(), self.pop())
            case 0x17:  # rot
                top, second, third = self.pop(), self.pop(), self.pop()
                self.push(top, third, second)
            case 0x23:  # plus_uconst
                self.push(self.pop() + cursor.uleb())
            case 0x28 | 0x2F:  # bra, skip
                distance = cursor.signed(2)
                if opcode == 0x2F or self.pop():
                    cursor.seek(cursor.position + distance)
            case 0x90:  # regx
                self.push(self.register(cursor.uleb()))
            case 0x92:  # bregx
                self.push(self.register(cursor.uleb()) + cursor.sleb())
            case 0x96:  # nop
                pass
            case _:
                raise ExpressionError(f"operation {opcode:#04x} has no meaning in call frame information")
