"""The values of a script's expressions, as GNU ld's ldexp.c and LLD's ScriptParser.cpp work them out.

To LLD all is a plain number. GNU ld tells numbers, absolute addresses and offsets in a section apart.
"""

import operator
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple, Protocol

from conformance.formats.scripts.tree import DOT, Expression, Name, Number, Operation, Query, uses_dot
from conformance.linkmodel.inputs.matching import GNU, LLD

WRAP = (1 << 64) - 1
ABSOLUTE = ""
_MOST_READINGS = 48


class NotKnown(Exception):
    pass


class Value(NamedTuple):
    number: int
    section: str | None = ABSOLUTE
    """None for a plain number."""
    base: int = 0
    """The address of that section."""

    @property
    def address(self) -> int:
        return self.base + self.number & WRAP


Term = Value | Callable[[int], Value]
"""A value, or one that waits for the location counter."""


class Scope(Protocol):
    """Each method gives all that the name may stand for, or raises `NotKnown`."""

    def symbol(self, name: str, linker: int) -> Sequence[Value]: ...

    def query(self, query: Query) -> Sequence[int]: ...


def aligned(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment if alignment > 1 else value


def _signed(value: int) -> int:
    return value - (value >> 63 << 64)


def _quotient(left: int, right: int) -> int:
    if not right:
        raise NotKnown
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda left, right: left << right % 64,
    ">>": lambda left, right: left >> right % 64,
    "/": _quotient,
    "%": lambda left, right: left - _quotient(left, right) * right,
}
_LOGIC: dict[str, Callable[[int, int], object]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "&&": lambda left, right: left and right,
    "||": lambda left, right: left or right,
}
_CHOOSING: dict[str, Callable[[int, int], int]] = {"MAX": max, "MIN": min, "ALIGN": aligned}
_UNARY: dict[str, Callable[[int], int]] = {
    "-": operator.neg,
    "~": operator.invert,
    "!": lambda value: int(not value),
    "LOG2CEIL": lambda value: max(value - 1, 0).bit_length(),
    "ASSERT": lambda value: value,
    "DATA_SEGMENT_END": lambda value: value,
}


class Evaluator:
    def __init__(self, scope: Scope, linker: int, inside: Value | None, *, is_sane: bool = False) -> None:
        """`inside` is the start of the output section that the expression stands in."""
        self._scope, self._linker = scope, linker
        self._inside = inside if linker == GNU else None
        self._numbers_are_addresses = self._inside is None and not (is_sane and linker == GNU)

    def results(self, expression: Expression) -> list[Term]:
        """As an assignment stores them: inside a section, GNU ld takes a number for an offset."""
        return self._lifted(self._stored, self.terms(expression))

    def terms(self, expression: Expression) -> list[Term]:
        match expression:
            case Number():
                number = (expression.decimal if self._linker == LLD else expression.value) & WRAP
                return [Value(number, ABSOLUTE if self._numbers_are_addresses else None)]
            case Name() if expression == DOT:
                return [self._here]
            case Name():
                return list(map(self._as_operand, self._scope.symbol(expression.text, self._linker)))
            case Query():
                return [self._answer(expression, number) for number in self._scope.query(expression)]
        return self._operation(expression)

    def _operation(self, operation: Operation) -> list[Term]:
        name, operands = operation
        if name == "?":
            return self._conditional(*operands)
        if name == "SEGMENT_START":
            # LLD takes the default whatever the options say.
            assert isinstance(operands[0], Query)
            given = self._scope.query(operands[0]) if self._linker == GNU else ()
            return [self._here(one) for one in given] or self._lifted(
                lambda one: self._here(one.number), self.terms(operands[1])
            )
        terms = [self.terms(operand) for operand in operands]
        if name == "NEXT":
            return self._lifted(lambda dot, step: self._here(aligned(dot.address, step.number)), [self._here], *terms)
        if name == "ABSOLUTE":
            return self._lifted(lambda one: Value(one.address), *terms)
        if len(terms) == 1:
            return self._lifted(lambda one: one._replace(number=_UNARY[name](one.number) & WRAP), *terms)
        if name.startswith("DATA_SEGMENT"):
            raise NotKnown
        return self._lifted(lambda left, right: self._binary(name, left, right), *terms)

    def _conditional(self, condition: Expression, if_true: Expression, if_false: Expression) -> list[Term]:
        """The branch that is not taken may name a symbol that does not exist."""
        conditions = self.terms(condition)
        if uses_dot(condition):
            branches = self.terms(if_true), self.terms(if_false)
            return self._lifted(lambda test, one, other: one if test.number else other, conditions, *branches)
        taken = {bool(one.number) for one in conditions if isinstance(one, Value)}
        return [term for holds in taken for term in self.terms(if_true if holds else if_false)]

    def _binary(self, name: str, left: Value, right: Value) -> Value:
        if None not in (left.section, right.section) and left.section != right.section:
            left, right = Value(left.address), Value(right.address)
        kind = left if right.section is None else right
        if name in _LOGIC:
            return Value(int(bool(_LOGIC[name](left.number, right.number))), None)
        if name in _CHOOSING:
            return kind._replace(number=_CHOOSING[name](left.number, right.number) & WRAP)
        numbers = left.number, right.number
        is_signed = name in "/%" and self._linker == GNU
        number = _ARITHMETIC[name](*(map(_signed, numbers) if is_signed else numbers)) & WRAP
        if left.section == right.section:
            return Value(number, ABSOLUTE if self._numbers_are_addresses else None)
        return kind._replace(number=number)

    def _here(self, address: int) -> Value:
        return (
            self._inside._replace(number=address - self._inside.base & WRAP) if self._inside else Value(address & WRAP)
        )

    def _as_operand(self, value: Value) -> Value:
        if self._linker == LLD:
            return Value(value.address)
        return Value(value.number, None) if value.section == ABSOLUTE and not self._numbers_are_addresses else value

    def _answer(self, query: Query, number: int) -> Value:
        if self._linker == LLD or query.function == "LOADADDR":
            return Value(number)
        if query.function == "ADDR":
            return Value(0, query.name, number)
        return self._here(number) if query.function == "ORIGIN" else Value(number, None)

    def _stored(self, value: Value) -> Value:
        if value.section is not None:
            return value
        return self._inside._replace(number=value.number) if self._inside else Value(value.number)

    @staticmethod
    def _lifted(function: Callable[..., Value], *operands: list[Term]) -> list[Term]:
        results: dict[Term, None] = {}
        for terms in product(*operands):
            if all(isinstance(term, Value) for term in terms):
                results[function(*terms)] = None
            else:
                results[lambda dot, terms=terms: function(*(value_at(term, dot) for term in terms))] = None  # type: ignore[misc]
            if len(results) > _MOST_READINGS:
                raise NotKnown
        return list(results)


def value_at(term: Term, dot: int) -> Value:
    return term if isinstance(term, Value) else term(dot)


def grows_with_dot(expression: Expression) -> bool:
    """Whether a later location counter never gives a smaller value."""
    if not isinstance(expression, Operation) or not uses_dot(expression):
        return True
    name, (first, *others) = expression
    if name == "?":
        return not uses_dot(first) and all(map(grows_with_dot, others))
    if name == "SEGMENT_START":
        return grows_with_dot(others[0])
    if name == "NEXT":
        return not uses_dot(first)
    if name in ("ABSOLUTE", "DATA_SEGMENT_END", "MAX", "MIN", "+"):
        return all(map(grows_with_dot, expression.operands))
    rounds_down = name == "&" and isinstance(others[0], Operation) and others[0].operator == "~"
    follows = bool(others) and (name in ("-", "ALIGN") or rounds_down)
    return follows and grows_with_dot(first) and not uses_dot(others[0])
