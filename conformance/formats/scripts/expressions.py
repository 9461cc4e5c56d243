"""The expressions of a linker script."""

import re

from conformance.formats.scripts.scanner import FILE, Scanner, Unreadable
from conformance.formats.scripts.tree import Expression, Name, Number, Operation, Query

_DEEPEST = 150
_LEVELS = (("||",), ("&&",), ("|",), ("^",), ("&",), ("==", "!="), ("<", ">", "<=", ">="), ("<<", ">>"), ("+", "-"))
_PRECEDENCE = {operator: level for level, own in enumerate((*_LEVELS, ("*", "/", "%"))) for operator in own}
_BINARY = re.compile(r"(?!/DISCARD/)(\|\||&&|[=!<>]=|<<|>>|[-+*/%&|^<>])")
_UNARY = re.compile(r"[-+!~]")
_WORD = re.compile(r"[\w.$\\]+")
_NUMBER = re.compile(r"(?:(?:0x|\$)([0-9a-f]+)|([0-9]+))([km]?)|([0-9][0-9a-f]*)([hxbod])", re.IGNORECASE)
_BASES = {"h": 16, "x": 16, "b": 2, "o": 8, "d": 10}
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20}
_OF_A_NAME = ("ADDR", "LOADADDR", "SIZEOF", "ALIGNOF", "ORIGIN", "LENGTH", "DEFINED", "CONSTANT")
_ARITIES = {
    **dict.fromkeys(("ABSOLUTE", "LOG2CEIL", "NEXT", "BLOCK", "DATA_SEGMENT_END"), (1,)),
    **dict.fromkeys(("MAX", "MIN", "DATA_SEGMENT_ALIGN", "DATA_SEGMENT_RELRO_END"), (2,)),
    "ALIGN": (1, 2),
}


def expression(scanner: Scanner, depth: int = 0) -> Expression:
    condition = _binary(scanner, 0, depth)
    if not scanner.accept("?"):
        return condition
    if_true = expression(scanner, depth + 1)
    scanner.expect(":")
    return Operation("?", (condition, if_true, expression(scanner, depth + 1)))


def in_parentheses(scanner: Scanner, depth: int = 0) -> Expression:
    scanner.expect("(")
    inner = expression(scanner, depth + 1)
    scanner.expect(")")
    return inner


def _binary(scanner: Scanner, least: int, depth: int) -> Expression:
    left = primary(scanner, depth)
    while (found := scanner.peek(_BINARY)) and _PRECEDENCE[found[0]] >= least:
        scanner.take(_BINARY)
        depth += 1
        left = Operation(found[0], (left, _binary(scanner, _PRECEDENCE[found[0]] + 1, depth)))
    return left


def primary(scanner: Scanner, depth: int = 0) -> Expression:
    if depth > _DEEPEST:
        raise Unreadable(f"{scanner.where}: an expression is more than {_DEEPEST} operators deep")
    if scanner.sees("("):
        return in_parentheses(scanner, depth)
    if sign := scanner.take(_UNARY):
        operand = primary(scanner, depth + 1)
        return operand if sign[0] == "+" else Operation(sign[0], (operand,))
    if (quoted := scanner.quoted()) is not None:
        return Name(quoted)
    if not (word := scanner.peek(_WORD)):
        raise scanner.lacks("an expression")
    number = _number(word[0])
    if number is None and word[0][0].isdigit():
        raise scanner.lacks("a number")
    scanner.take(_WORD)
    if word[0] == "SIZEOF_HEADERS":
        return Query(word[0])
    return number or (scanner.sees("(") and _call(scanner, word[0], depth + 1)) or Name(word[0])


def _call(scanner: Scanner, function: str, depth: int) -> Expression | None:
    if function not in (*_OF_A_NAME, *_ARITIES, "SEGMENT_START", "ASSERT"):
        return None
    scanner.expect("(")
    result: Expression
    if function in _OF_A_NAME:
        result = Query(function, scanner.word(FILE))
    elif function == "SEGMENT_START":
        segment = Query(function, scanner.word(FILE))
        scanner.expect(",")
        result = Operation(function, (segment, expression(scanner, depth)))
    elif function == "ASSERT":
        result = Operation(function, (expression(scanner, depth),))
        scanner.expect(",")
        scanner.word(FILE)
    else:
        operands = [expression(scanner, depth)]
        while len(operands) < max(_ARITIES[function]) and scanner.accept(","):
            operands.append(expression(scanner, depth))
        if len(operands) not in _ARITIES[function]:
            raise scanner.lacks("`,`")
        aligns_dot = function in ("ALIGN", "BLOCK") and len(operands) == 1
        result = Operation("NEXT", tuple(operands)) if aligns_dot else Operation(function, tuple(operands))
    scanner.expect(")")
    return result


def _number(word: str) -> Number | None:
    found = _NUMBER.fullmatch(word) if len(word) < 1000 else None
    if not found:
        return None
    hexadecimal, digits, unit, suffixed, base = found.groups()
    try:
        if suffixed:
            return Number(int(suffixed, _BASES[base.lower()]), int(suffixed, _BASES[base.lower()]))
    except ValueError:
        return None
    scale = _UNITS[unit.lower()]
    if hexadecimal:
        return Number(int(hexadecimal, 16) * scale, int(hexadecimal, 16) * scale, "" if unit else hexadecimal)
    is_octal = digits.startswith("0") and max(digits) < "8"
    return Number(int(digits, 8 if is_octal else 10) * scale, int(digits) * scale)
