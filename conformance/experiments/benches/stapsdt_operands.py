"""Whether the table of who reads which operand is true of the newest tracers."""

import subprocess
from collections.abc import Iterator
from dataclasses import replace

from conformance.arch.x86_64.stapsdt import X86_64
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.inputs import stapsdt_operands as operands
from conformance.formats.elf import Elf
from conformance.formats.stapsdt.arguments import parse_arguments
from conformance.formats.stapsdt.notes import probes
from conformance.formats.stapsdt.readers import obstacles_in
from conformance.live.stapsdt.consumers import Expected, Host, NotInstalled
from conformance.live.stapsdt.values import READERS
from conformance.model.records import Measurement
from conformance.toolchains import debian
from conformance.toolchains.find import host_target

_PACKAGES = ("bpftrace", "libbpf-dev", "libbpfcc", "systemtap", "gdb", "linux-perf", "python3")


@benchmark("tracer-operands", slow=True)
def tracer_operands(bench: Bench) -> Iterator[Measurement]:
    """In how many argument strings the tracers of Debian unstable do otherwise than the suite says."""
    if host_target().name != "x86_64":
        raise CannotMeasure("the operands are x86-64's")
    try:
        root = debian.unpacked_with_dependencies(_PACKAGES, debian.unstable("amd64"))
    except debian.Unavailable as reason:
        raise CannotMeasure(str(reason)) from None
    host = Host(bench.folder, replace(bench.limits, timeout=900), root)
    for tracer in READERS:
        try:
            compared, wrong, has_values = disagreements(host, tracer)
        except NotInstalled as reason:
            yield Measurement("tracer-operands.disagreeing", None, "strings", {"tracer": tracer}, note=str(reason))
            continue
        labels = {"tracer": tracer, "compared": compared, "by": "value" if has_values else "parser"}
        yield Measurement("tracer-operands.disagreeing", len(wrong), "strings", labels, note="; ".join(wrong))


def disagreements(host: Host, tracer: str) -> tuple[int, list[str], bool]:
    """How many strings were compared, those that the tracer treats otherwise, and whether values were read."""
    strings = operands.argument_strings()
    # Their parsers take a vector register. Then bcc gives 0, and perf leaves the name for the kernel to refuse.
    strings = [text for text in strings if tracer not in ("bcc", "perf") or "xmm" not in text]
    parsed = [parse_arguments(text, X86_64) for text in strings]
    (host.folder / "operands.s").write_text(operands.program(parsed))
    path = host.folder / f"operands-{tracer}"
    if host.run("cc", "-nostdlib", "-static", "-no-pie", "-Wl,--build-id", "operands.s", "-o", path).status:
        raise NotInstalled("cc cannot build the program")
    truth = operands.true_values(parsed, subprocess.run([path, "print"], capture_output=True, check=True).stdout)
    sites = {
        probe.name: Expected(probe.pc.value, len(one))
        for probe, one in zip(probes(Elf.open(path)), parsed, strict=True)
    }
    read = READERS[tracer](host, path, sites)
    if not any(read.values()):
        raise NotInstalled(f"{tracer} reads no argument here")
    wrong = []
    for name, text, arguments, right in zip(sites, strings, parsed, truth, strict=True):
        got = read.get(name, [])
        works = len(got) == len(right) and all(value in (None, true) for value, true in zip(got, right, strict=True))
        if works == any(tracer in blocked for blocked in obstacles_in(arguments, X86_64)):
            wrong.append(f"`{text}` {'is read' if works else 'is misread' if got else 'is refused'}")
    return len(strings), wrong, any(value is not None for values in read.values() for value in values)
