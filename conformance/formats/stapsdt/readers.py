"""Which tracers can read an argument. The operands that each reads are in `arch/NAME/probes.py`."""

from conformance import constants as c
from conformance.arch.stapsdt import UNSUPPORTED, ProbeDialect
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.formats.stapsdt.arguments import Argument, matches, parse_arguments
from conformance.formats.stapsdt.dialects import dialect_of
from conformance.formats.stapsdt.notes import Probe

MAX_ARGUMENTS = 12
SIZES = (1, 2, 4, 8)
RESOLVE_SYMBOLS = ("bcc", "systemtap")
_X86 = (c.EM_X86_64, c.EM_386)


def arguments_of(elf: Elf, probe: Probe) -> list[Argument]:
    return _parsed(elf, probe.arguments)


@memoised
def _parsed(elf: Elf, arguments: str) -> list[Argument]:
    return parse_arguments(arguments, dialect_of(elf), intel=elf.machine in _X86)


def absent_tracers(dialect: ProbeDialect) -> list[str]:
    """Those that read no argument at all on an architecture."""
    return [tracer for tracer, pattern in dialect.readers.items() if pattern == UNSUPPORTED]


def obstacles(argument: Argument, dialect: ProbeDialect) -> dict[str, str]:
    """For each tracer that cannot read it, what is in the way: `no-size`, `size`, `float` or the operand's form."""
    found = {tracer: _obstacle(tracer, argument, dialect) for tracer, pattern in dialect.readers.items() if pattern}
    return {tracer: obstacle for tracer, obstacle in found.items() if obstacle}


def _obstacle(tracer: str, argument: Argument, dialect: ProbeDialect) -> str:
    lenient = tracer == "bcc" and dialect.machine in _X86
    if argument.size is None and tracer in ("libbpf", "bcc") and not lenient:
        return "no-size"
    if argument.size not in (None, *SIZES) and not lenient and (tracer, argument.form) != ("systemtap", "register"):
        return "size"
    # perf takes the bits for an integer, which is all that it has.
    if argument.floating and tracer not in ("perf", "systemtap"):
        return "float"
    # Intel's `edi` has the shape of a symbol, which no tracer will find.
    bare_word = argument.form == "intel-syntax" and argument.operand.isidentifier()
    return "" if matches(dialect.readers[tracer], dialect, argument.operand) and not bare_word else argument.form
