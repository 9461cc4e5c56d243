"""Argument strings, and who can read them."""

from collections import defaultdict
from collections.abc import Iterator

from conformance.arch import machine_name
from conformance.base.errors import listed
from conformance.formats.stapsdt import ON_LIBBPF, TRACERS
from conformance.formats.stapsdt.arguments import Argument
from conformance.formats.stapsdt.dialects import dialect_of
from conformance.formats.stapsdt.notes import Probe
from conformance.formats.stapsdt.readers import (
    MAX_ARGUMENTS,
    RESOLVE_SYMBOLS,
    absent_tracers,
    arguments_of,
    obstacles,
    obstacles_in,
    readers_of,
)
from conformance.formats.symbols import all_symbols, defined_symbols
from conformance.model.citations import consumer, sourceware_file
from conformance.model.finding import Findings, fail, not_checked, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.stapsdt._common import SDT_H, SHOW_NOTES, probe_fails, probes_of

_IN_REGISTERS = "compile with -DSTAP_SDT_ARG_CONSTRAINT=r, which puts every argument in a register"
_OBSTACLES = {
    "no-size": ("has no size", "write SIZE@ in front of the operand"),
    "size": ("has a size other than 1, 2, 4 or 8", "pass a pointer, or two halves"),
    "float": ("is marked as floating point", "pass the value's bits as an integer"),
    "register": ("is in an unusual register", "copy the value to a variable of type long first"),
    "constant": ("is a constant", _IN_REGISTERS),
    "memory": ("is a memory operand", _IN_REGISTERS),
    "indexed": ("is an indexed memory operand", _IN_REGISTERS),
    "symbol": ("names a symbol", _IN_REGISTERS),
    "neighbour": ("is a memory operand that an indexed one follows closely", f"swap the two, or {_IN_REGISTERS}"),
    "thread-local": ("is thread-local", _IN_REGISTERS),
    "intel-syntax": ("is in Intel syntax", "compile without -masm=intel"),
    "other": ("has an operand of no known form", _IN_REGISTERS),
}


def _arguments(file: File) -> Iterator[tuple[Probe, str, "Argument"]]:
    """Each with the words that name it in a message. Tracers count from 1."""
    for probe in probes_of(file):
        for number, argument in enumerate(arguments_of(file.elf, probe), 1):
            yield probe, f"argument {number}, `{argument.text[:80]}`,", argument


@file_rule(
    "stapsdt.arguments-are-well-formed",
    Level.ERROR,
    SDT_H,
    breaks="libbpf refuses the probe, and the other tracers cannot read its arguments",
    consumers=TRACERS,
    show=SHOW_NOTES,
)
def arguments_are_well_formed(file: File) -> Findings:
    """Each argument is an optional size and `@`, then an operand of the file's architecture.

    A size is a number of bytes, with `-` for signed and `f` for floating point. An operand is whatever
    the compiler prints, so one of an unfamiliar form is not flagged here. Flagged are a bad size, no
    operand, unmatched brackets, a register that the architecture lacks, and a stray word.
    """
    for probe, named, argument in _arguments(file):
        yield probe_fails(probe, f"{named} is malformed: {argument.problem}") if argument.problem else ok()


@file_rule(
    "stapsdt.arguments-are-readable",
    Level.WARNING,
    consumer("the operand parsers of libbpf, which bpftrace uses, bcc, gdb, perf and SystemTap"),
    breaks="the named tracers cannot give the value; if libbpf is one, it refuses to attach at all",
    remedy=_IN_REGISTERS,
    blame=Blame.PRODUCER,
    consumers=TRACERS,
    show=SHOW_NOTES,
)
def arguments_are_readable(file: File) -> Findings:
    """Every tracer can read every argument.

    Ordinary C is enough to break this: a global, a thread-local, a double or an `__int128`. perf also
    drops constants, and loses every probe in a file that has a size above 8. libbpf takes at most 12
    arguments. What only one tracer cannot read is a note. `--for TRACER` makes an error of what that tracer
    cannot read.

    The verdicts are for libbpf 1.7, bpftrace 0.27, bcc 0.26 and later, gdb 13 and later, perf 6.1 and later and
    SystemTap 4.8 and later; a form that a newer release is known to read is not flagged. A tracer that
    reads no operand at all on an architecture is named only under `--for`.
    """
    probes = probes_of(file)
    if not any(probe.arguments for probe in probes):
        return
    dialect = dialect_of(file.elf)
    if dialect is None:
        yield not_checked(f"the operands of {machine_name(file.elf)} are not known", cause="architecture")
        return
    if absent := [tracer for tracer in absent_tracers(dialect) if tracer in file.options.consumers]:
        problem = f"{listed(absent)} cannot read probe arguments on this architecture"
        yield fail(problem, cause="architecture", consumers=absent, remedy="use another tracer", blame=Blame.UNKNOWN)
    for tracer in file.options.consumers.intersection(TRACERS).difference(readers_of(dialect)):
        yield not_checked(f"what {tracer} reads on this architecture is not known", cause=f"unknown-{tracer}")
    for probe in probes:
        if (count := len(arguments_of(file.elf, probe))) > MAX_ARGUMENTS:
            problem = f"it has {count} arguments; libbpf takes at most {MAX_ARGUMENTS}"
            yield probe_fails(probe, problem, cause="too-many", consumers=ON_LIBBPF, remedy="pass a structure")
    in_the_way = (one for probe in probes for one in obstacles_in(arguments_of(file.elf, probe), dialect))
    for (probe, named, argument), found in zip(_arguments(file), in_the_way, strict=True):
        if argument.problem:
            continue
        if not found:
            yield ok()
        for cause in dict.fromkeys(found.values()):
            tracers = [tracer for tracer in TRACERS if found.get(tracer) == cause]
            description, remedy = _OBSTACLES[cause]
            problem = f"{named} {description}, which {listed(tracers)} cannot read"
            yield probe_fails(
                probe,
                problem,
                cause=cause,
                consumers=tracers,
                level=Level.NOTE if len(tracers) == 1 else None,
                remedy=remedy,
                argument=argument.text[:80],
                size=argument.size or 0,
            )


@file_rule(
    "stapsdt.argument-symbols-are-defined",
    Level.WARNING,
    consumer(
        "SystemTap, tapsets.cxx (try_parse_arg_varname); bcc, usdt_args.cc", sourceware_file("systemtap", "tapsets.cxx")
    ),
    breaks="even bcc and SystemTap, which look symbols up, cannot give the argument's value",
    remedy=_IN_REGISTERS,
    blame=Blame.PRODUCER,
    consumers=("bcc", "systemtap"),
    show="readelf -nsW {}",
)
def argument_symbols_are_defined(file: File) -> Findings:
    """A symbol that an operand names is in `.symtab` or `.dynsym`.

    No relocation ties the operand's text to its symbol. So stripping removes a static variable's name,
    and `--gc-sections` drops a variable that only a probe reads. A separate debug file can make up for
    the first. Labels that begin with `.L` are never in a table.
    """
    elf = file.elf
    for probe, named, argument in _arguments(file):
        if not argument.symbol or argument.problem or not elf.linked:
            continue
        dialect = dialect_of(elf)
        assert dialect is not None
        blocked = obstacles(argument, dialect)
        hopeful = [tracer for tracer in RESOLVE_SYMBOLS if tracer in dialect.readers and tracer not in blocked]
        if argument.symbol in defined_symbols(elf):
            yield ok()
        else:
            problem = f"{named} names {argument.symbol[:80]}, which no symbol table defines"
            cause = "local-label" if argument.symbol.startswith(".L") else "undefined"
            yield probe_fails(probe, problem, cause=cause, consumers=hopeful)


@file_rule(
    "stapsdt.argument-symbol-is-unique",
    Level.WARNING,
    consumer(
        "SystemTap, tapsets.cxx (try_parse_arg_varname); bcc, usdt_args.cc", sourceware_file("systemtap", "tapsets.cxx")
    ),
    breaks="bcc and SystemTap, which look the name up, may read the other variable without a word",
    remedy=f"rename one of them, or {_IN_REGISTERS}",
    blame=Blame.PRODUCER,
    consumers=RESOLVE_SYMBOLS,
    show="readelf -nsW {}",
)
def argument_symbol_is_unique(file: File) -> Findings:
    """A symbol that an operand names has one address.

    An operand is only text, so it cannot say which of two static variables of one name it means.
    """
    named = [one for one in _arguments(file) if one[2].symbol and not one[2].problem] if file.elf.linked else []
    addresses: dict[str, set[int]] = defaultdict(set)
    for symbol in all_symbols(file.elf) if named else ():
        if symbol.section:
            addresses[symbol.name].add(symbol.value)
    for probe, words, argument in named:
        if len(places := sorted(addresses[argument.symbol])) > 1:
            where = listed([f"{place:#x}" for place in places[:4]])
            yield probe_fails(
                probe,
                f"{words} is ambiguous: {len(places)} symbols are called {argument.symbol[:80]}, at {where}",
                cause="ambiguous",
            )
        elif places:
            yield ok()
