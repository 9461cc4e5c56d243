"""Each way of flagging a nop combo in its note, against each consumer that is installed."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.inputs import stapsdt_source as source
from conformance.formats.elf import Elf
from conformance.formats.stapsdt.nops import COMBOS
from conformance.formats.symbols import defined_symbols
from conformance.fuzz.witnesses import judge_bytes
from conformance.live.stapsdt.consumers import CONSUMERS, Expected, Host, NotInstalled, Reading
from conformance.model.options import Options
from conformance.model.records import Measurement
from conformance.model.vocabulary import Outcome
from conformance.toolchains.find import host_target
from conformance.toolchains.probing import Workbench
from conformance.toolchains.process import ToolDied
from conformance.toolchains.tool import Toolchain

_NAME = "probe-flags"
_PROBES = ("before", "marked", "after")
_ARGUMENT = "-4@%edi"
_PLAIN = source.note("marked", "marked", _ARGUMENT)
ENCODINGS = {
    "no flag": _PLAIN,
    "extra NUL after the arguments": source.note("marked", "marked", _ARGUMENT, trailer=".byte 0"),
    "flag word after the arguments": source.note("marked", "marked", _ARGUMENT, trailer=".4byte 1"),
    "type 4 in place of 3": source.note("marked", "marked", _ARGUMENT, kind=4),
    "type 4 companion, same section": _PLAIN + source.note("marked+1", "marked", _ARGUMENT, kind=4),
    "new owner": source.note("marked", "marked", _ARGUMENT, owner="stapsdx"),
    "token in the arguments": source.note("marked", "marked", f"{_ARGUMENT} nop10"),
    "companion section, own owner": _PLAIN
    + source.note("marked+1", "marked", kind=1, owner="sdtflag", section=".note.sdtflag"),
    "companion section, same owner": _PLAIN + source.note("marked+1", "marked", kind=4, section=".note.stapsdt.flags"),
    "no flag, notes padded to 8": source.note("marked", "marked", _ARGUMENT, alignment=8),
}


def flagged_program(encoding: str, combo: str = "") -> str:
    """Three probes, of which the middle one is flagged. By default its site is the combo that the flag promises."""
    site = COMBOS.get(combo or ("nop1+nop5" if "NUL" in encoding else "nop1+nop10"), b"\x90")
    alignment = 8 if "padded" in encoding else 4
    before, after = (source.note(name, name, _ARGUMENT, alignment=alignment) for name in ("before", "after"))
    code = f"before: nop\nmarked: {source.directive_for(site)}\nafter: nop\n    mov $60, %eax\n    syscall"
    return source.program(code, before + ENCODINGS[encoding] + after)


@benchmark(_NAME)
def probe_flags(bench: Bench) -> Iterator[Measurement]:
    """What each installed consumer makes of each encoding of a flag in a probe's note."""
    programs = _built(bench)
    for encoding, path in zip(ENCODINGS, programs, strict=True):
        results = judge_bytes(path.read_bytes(), Options(), "stapsdt")
        failed = sorted({result.rule for result in results if result.outcome is Outcome.FAIL})
        labels = {"encoding": encoding, "consumer": "elfconform"}
        yield Measurement(_NAME, ", ".join(failed) or "ok", labels=labels)
    for consumer, read in CONSUMERS.items():
        try:
            if bench.quick and consumer == "systemtap":
                raise NotInstalled("it takes a second for each file, so --quick leaves it out")
            readings = read(Host(bench.folder, bench.limits), programs)
        except (NotInstalled, ToolDied) as reason:
            yield Measurement(_NAME, None, labels={"consumer": consumer}, note=f"not measured: {reason}")
            continue
        for (encoding, probes), reading in zip(
            zip(ENCODINGS, programs.values(), strict=True), readings.by_program, strict=True
        ):
            labels = {"encoding": encoding, "consumer": consumer, "version": readings.version}
            yield Measurement(_NAME, _summary(reading, probes), labels=labels | {"usable": sorted(reading.arguments)})


def _built(bench: Bench) -> dict[Path, dict[str, Expected]]:
    """With the first linker that works. In the default set that is GNU ld, whose layout suits every consumer."""
    if host_target().name != "x86_64":
        raise CannotMeasure("nop combos exist only on x86-64")
    for assembler, linker in ((a, linker) for a in bench.assemblers[:2] for linker in bench.linkers):
        workbench = Workbench(Toolchain(host_target(), assembler, linker), bench.folder, bench.limits)
        programs = {}
        for number, encoding in enumerate(ENCODINGS):
            name = f"encoding{number}"
            if not workbench.link("--build-id", workbench.assemble(flagged_program(encoding)), output=name):
                break
            symbols = defined_symbols(Elf.open(bench.folder / name))
            programs[bench.folder / name] = {probe: Expected(symbols[probe].value, 1) for probe in _PROBES}
        else:
            return programs
    raise CannotMeasure("no assembler and linker build the test programs")


def _summary(reading: Reading, probes: Mapping[str, Expected]) -> str:
    lost = [name for name in probes if name not in reading.arguments]
    misread = [name for name, count in reading.arguments.items() if name in probes and count != probes[name].arguments]
    losses = {0: "", len(probes): "loses every probe"}.get(len(lost), f"loses {' and '.join(lost)}")
    parts = [losses, *(f"misreads the arguments of {name}" for name in misread), reading.complaint.lower()]
    return "; ".join(filter(None, parts)) or "ok"
