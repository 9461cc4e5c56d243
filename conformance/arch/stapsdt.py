"""What USDT probes look like on an architecture, and which operands each tracer reads there."""

from collections.abc import Mapping
from typing import NamedTuple

UNSUPPORTED = ""


class ProbeDialect(NamedTuple):
    """Patterns are regular expressions, in which <R> is a register, <N> a decimal number and <S> a symbol."""

    machine: int
    nops: tuple[str, ...]
    """In hexadecimal, as a manual prints them: a space parts the units that are stored in byte order."""
    registers: str
    register_places: str
    """Finds, as its last group, each word of an operand that can only be meant as a register."""
    forms: Mapping[str, str]
    """The first that matches names an operand's form. `symbol` has a group of that name."""
    readers: Mapping[str, str]
    """What each tracer's newest known release reads; `UNSUPPORTED` if it reads nothing on this
    architecture. A tracer that is left out gets no verdict."""
