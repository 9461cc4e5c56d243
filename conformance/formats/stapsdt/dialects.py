"""Finds an architecture's nops and operand syntax."""

import functools
import re

from conformance.arch.stapsdt import ProbeDialect
from conformance.base.discovery import declared_in_each
from conformance.formats.elf import Elf

_NUMBER = r"[-+]?\d+"
_SYMBOL = r"[A-Za-z_.][\w.$]*"


def dialect_of(elf: Elf) -> ProbeDialect | None:
    return _dialects().get(elf.machine)


@functools.cache
def compiled(pattern: str, registers: str) -> re.Pattern[str]:
    """A dialect's pattern, with its placeholders filled in."""
    for placeholder, text in (("<R>", registers), ("<N>", _NUMBER), ("<S>", _SYMBOL)):
        pattern = pattern.replace(placeholder, f"(?:{text})")
    return re.compile(pattern, re.ASCII)


@functools.cache
def _dialects() -> dict[int, ProbeDialect]:
    return {dialect.machine: dialect for dialect in declared_in_each("conformance.arch", "stapsdt", ProbeDialect)}
