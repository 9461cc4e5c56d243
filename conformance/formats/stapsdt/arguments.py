"""A probe's argument string: `[-]SIZE[f]@OPERAND`, parted by spaces, with operands as the compiler prints them."""

import re
from typing import NamedTuple

from conformance.arch.stapsdt import ProbeDialect
from conformance.formats.stapsdt.dialects import compiled

LONGEST_OPERAND = 4096
_SIZED = re.compile(r"(-?\d{1,6})(f?)@(.*)", re.ASCII | re.DOTALL)
_INTEL_WORDS = re.compile(r"(?i)(byte|[dqfox]?word|[xyz]mmword|tbyte|ptr|offset|flat:)")
_THREAD_LOCAL = re.compile(r"(?i)%?\b[fg]s:|@\w*tpoff|tprel")
_INTEL = re.compile(r"(?i)\bptr\b|^offset |\[")
_BRACKETS = {")": "(", "]": "["}


class Argument(NamedTuple):
    text: str
    size: int | None
    """In bytes. Hand-written assembly may leave it out."""
    signed: bool
    floating: bool
    operand: str
    form: str
    """`register`, `constant`, `memory`, `indexed`, `symbol`, `thread-local`, `intel-syntax` or `other`."""
    symbol: str
    """The symbol that the operand names, if any."""
    problem: str
    """Why this is no argument on this architecture."""


def parse_arguments(text: str, dialect: ProbeDialect | None, *, intel: bool = False) -> list[Argument]:
    """`intel` allows for x86's second syntax. Without a dialect, only what is the same everywhere is decoded."""
    pieces = [] if text == ":" else split_arguments(text)
    sized = any(_SIZED.match(piece) for piece in pieces)
    return [_parse(piece, dialect, intel, sized) for piece in pieces]


def split_arguments(text: str) -> list[str]:
    """A space inside brackets, after a comma or within Intel's `DWORD PTR` parts nothing."""
    pieces: list[list[str]] = []
    depth = 0
    for word in filter(None, text.split(" ")):
        last = pieces[-1][-1].rpartition("@")[2] if pieces else ""
        continues = depth > 0 or last.endswith(",") or last in ("+", "-") or word in ("+", "-")
        if pieces and (continues or _INTEL_WORDS.fullmatch(last)) and not _SIZED.match(word):
            pieces[-1].append(word)
        else:
            pieces.append([word])
            depth = 0
        depth += word.count("(") + word.count("[") - word.count(")") - word.count("]")
    return [" ".join(piece) for piece in pieces]


def matches(pattern: str, dialect: ProbeDialect, operand: str) -> re.Match[str] | None:
    return compiled(pattern, dialect.registers).fullmatch(operand) if len(operand) <= LONGEST_OPERAND else None


def _parse(text: str, dialect: ProbeDialect | None, intel: bool, among_sized: bool) -> Argument:
    sized = _SIZED.match(text)
    size, operand = (int(sized[1]), sized[3]) if sized else (None, text)
    form, symbol = _form_of(operand, dialect, intel) if dialect else ("other", "")
    problem = _problem(operand, dialect) if form in ("other", "symbol", "intel-syntax") else ""
    if size == 0:
        problem = "its size is 0"
    elif size is None and re.match(r"([-\d]\w*)?@|\w+@\W", text):
        problem = "what stands before the @ is no size"
    elif size is None and among_sized and form in ("symbol", "other") and (dialect or text.isidentifier()):
        problem = "it has no size, unlike its neighbours, and is no register, constant or memory operand"
    floating = bool(sized and sized[2])
    return Argument(text, size and abs(size), bool(size and size < 0), floating, operand, form, symbol, problem)


def _form_of(operand: str, dialect: ProbeDialect, intel: bool) -> tuple[str, str]:
    if _THREAD_LOCAL.search(operand):
        return "thread-local", ""
    if intel and (_INTEL.search(operand) or matches("<R>", dialect, "%" + operand) or matches("<N>", dialect, operand)):
        return "intel-syntax", ""
    for form, pattern in dialect.forms.items():
        if found := matches(pattern, dialect, operand):
            return form, found["symbol"] if form == "symbol" else ""
    return "other", ""


def _problem(operand: str, dialect: ProbeDialect | None) -> str:
    if not operand:
        return "it has no operand"
    if any(ord(character) < 32 for character in operand):
        return "it holds a control character"
    opened: list[str] = []
    for character in operand:
        if character in "([":
            opened.append(character)
        elif character in _BRACKETS and (not opened or opened.pop() != _BRACKETS[character]):
            return "its brackets do not match"
    if opened:
        return "its brackets do not match"
    if dialect and len(operand) <= LONGEST_OPERAND:
        for found in compiled(dialect.register_places, dialect.registers).finditer(operand):
            if not matches("<R>", dialect, name := found[found.lastindex or 0]):
                return f"{name} is no register of this architecture"
    return ""
