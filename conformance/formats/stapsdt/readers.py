"""Which tracers can read an argument. The operands that each reads are in `arch/NAME/stapsdt.py`."""

import re
from collections.abc import Sequence

from conformance.arch.stapsdt import UNSUPPORTED, ProbeDialect
from conformance.base import constants as c
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.formats.stapsdt import ON_LIBBPF
from conformance.formats.stapsdt.arguments import Argument, matches, parse_arguments
from conformance.formats.stapsdt.dialects import dialect_of
from conformance.formats.stapsdt.notes import Probe

MAX_ARGUMENTS = 12
SIZES = (1, 2, 4, 8)
RESOLVE_SYMBOLS = ("bcc", "systemtap")
_X86 = (c.EM_X86_64, c.EM_386)
# libbpf 1.7 tries the indexed form first, and takes up to 15 characters that are no comma for the base register.
_TAKEN_FOR_INDEXED = re.compile(r"[^(]*\(%[^,]{1,15} *, *%[^)]")
_WITHIN_REACH = 6


def arguments_of(elf: Elf, probe: Probe) -> list[Argument]:
    """None of a string that a NUL cuts short."""
    return [] if probe.arguments_past_a_nul else _parsed(elf, probe.arguments)


@memoised
def _parsed(elf: Elf, arguments: str) -> list[Argument]:
    return parse_arguments(arguments, dialect_of(elf), intel=elf.machine in _X86)


def readers_of(dialect: ProbeDialect) -> dict[str, str]:
    return dict.fromkeys(ON_LIBBPF, dialect.readers["libbpf"]) | dict(dialect.readers)


def absent_tracers(dialect: ProbeDialect) -> list[str]:
    """Those that read no argument at all on an architecture."""
    return [tracer for tracer, pattern in readers_of(dialect).items() if pattern == UNSUPPORTED]


def obstacles_in(arguments: Sequence[Argument], dialect: ProbeDialect) -> list[dict[str, str]]:
    """The same for a whole string, in which an argument's `neighbour` can be in the way too."""
    found = [obstacles(argument, dialect) for argument in arguments]
    for at, argument in enumerate(arguments if dialect.machine in _X86 else ()):
        rest = " ".join(one.text for one in arguments[at : at + _WITHIN_REACH])
        if argument.form == "memory" and _TAKEN_FOR_INDEXED.match(rest):
            found[at] = dict.fromkeys(ON_LIBBPF, "neighbour") | found[at]
    return found


def obstacles(argument: Argument, dialect: ProbeDialect) -> dict[str, str]:
    """For each tracer that cannot read it, what is in the way: `no-size`, `size`, `float` or the operand's form."""
    found = {tracer: _obstacle(tracer, argument, dialect) for tracer, pattern in readers_of(dialect).items() if pattern}
    return {tracer: obstacle for tracer, obstacle in found.items() if obstacle}


def _obstacle(tracer: str, argument: Argument, dialect: ProbeDialect) -> str:
    lenient = tracer == "bcc" and dialect.machine in _X86
    if argument.size is None and tracer in (*ON_LIBBPF, "bcc") and not lenient:
        return "no-size"
    if argument.size not in (None, *SIZES) and not lenient and (tracer, argument.form) != ("systemtap", "register"):
        return "size"
    # perf takes the bits for an integer, which is all that it has.
    if argument.floating and tracer not in ("perf", "systemtap"):
        return "float"
    if tracer == "systemtap" and _overflows(argument):
        return "constant"
    # bcc scales the index by the size.
    if (tracer, dialect.machine, argument.form) == ("bcc", c.EM_PPC64, "indexed") and argument.size != 1:
        return argument.form
    # Intel's `edi` has the shape of a symbol, which no tracer will find.
    bare_word = argument.form == "intel-syntax" and argument.operand.isidentifier()
    return "" if matches(readers_of(dialect)[tracer], dialect, argument.operand) and not bare_word else argument.form


def _overflows(argument: Argument) -> bool:
    """SystemTap 5.6 gives up the whole script for a signed constant of 4 bytes that does not fit."""
    digits = re.fullmatch(r"[$#i]?(-?\d{1,20})", argument.operand) if argument.form == "constant" else None
    return bool(digits and argument.signed and argument.size == 4 and not -(1 << 31) <= int(digits[1]) < 1 << 31)
