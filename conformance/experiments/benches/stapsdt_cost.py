"""What one hit of a probe costs, for each form of site."""

import errno
import math
import os
import shutil
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from conformance.experiments.bench import Bench, CannotMeasure, benchmark, median_of, processor
from conformance.model.records import Measurement
from conformance.toolchains.process import run_tool

_BASELINE = ("nop1", 0)
_REFUSALS = {
    errno.EACCES: "uprobes need CAP_SYS_ADMIN",
    errno.EPERM: "uprobes need CAP_SYS_ADMIN",
    errno.ENOENT: "the kernel offers no uprobe events",
    524: "the kernel refuses a uprobe on this instruction (errno 524)",
}


@dataclass
class _Uprobe:
    nanoseconds: list[float] = field(default_factory=list)
    patched: bytes = b""
    problem: str = ""


@benchmark("uprobe-cost")
def uprobe_cost(bench: Bench) -> Iterator[Measurement]:
    """Cost per hit of nop1, nop5, nop10 and the combos, with and without a uprobe."""
    rounds, hits = (9, 3000) if bench.quick else (31, 20000)
    done = run_tool([str(_build(bench)), str(rounds), str(hits)], bench.folder, bench.limits)
    if done.status:
        raise CannotMeasure(f"the test program exited with status {done.status}")
    idle, probed = _parsed(done.output)
    labels: dict[str, Any] = {"kernel": os.uname().release, "processor": processor(), "rounds": rounds}
    for form, samples in idle.items():
        yield median_of("uprobe-cost", samples, "ns", form=form, attached=False, **labels)
    for (form, step), uprobe in probed.items():
        described = _described(form, step, uprobe) | labels
        if uprobe.problem:
            yield Measurement("uprobe-cost", None, "ns", described, note=f"not measured: {uprobe.problem}")
        else:
            ratio = round(
                statistics.median(uprobe.nanoseconds) / statistics.median(probed[_BASELINE].nanoseconds or [math.inf]),
                3,
            )
            yield median_of("uprobe-cost", uprobe.nanoseconds, "ns", ratio_to_nop1=ratio, **described)


@benchmark("uprobe-cost-emulated", slow=True)
def uprobe_cost_emulated(bench: Bench) -> Iterator[Measurement]:
    """The same on Debian's kernel under QEMU's emulation, as ratios to nop1."""
    from conformance.experiments.packages.kernels import busybox, debian_kernel
    from conformance.live.qemu import Guest, GuestFailed, run_guest
    from conformance.toolchains.debian import Unavailable

    rounds, hits = (5, 500) if bench.quick else (21, 2000)
    program = _build(bench, "-static")
    try:
        kernel = debian_kernel("amd64")
        script = f"/uprobe_cost {rounds} {hits} > /out/times"
        finished = run_guest(Guest("amd64", kernel.image, busybox("amd64"), script, {"/uprobe_cost": program}))
    except (Unavailable, GuestFailed) as reason:
        raise CannotMeasure(str(reason)) from None
    if finished.status:
        raise CannotMeasure(f"the test program exited with status {finished.status} in the guest")
    _, probed = _parsed(finished.files["times"].decode())
    for (form, step), uprobe in probed.items():
        labels = _described(form, step, uprobe) | {"kernel": kernel.release, "emulated": True, "rounds": rounds}
        if problem := uprobe.problem or probed[_BASELINE].problem:
            yield Measurement("uprobe-cost-emulated", None, "x nop1", labels, note=f"not measured: {problem}")
        else:
            yield median_of("uprobe-cost-emulated", _ratios(uprobe, probed[_BASELINE]), "x nop1", **labels)


def _build(bench: Bench, *flags: str) -> Path:
    compiler = shutil.which("cc")
    if os.uname().machine != "x86_64" or compiler is None:
        raise CannotMeasure("it needs an x86-64 host with a C compiler")
    (bench.folder / "cost.c").write_bytes(files("conformance.live.stapsdt").joinpath("uprobe_cost.c").read_bytes())
    done = run_tool([compiler, "-O1", "-no-pie", *flags, "cost.c", "-o", "cost"], bench.folder, bench.limits)
    if done.status:
        raise CannotMeasure(f"cc cannot build the test program: {' '.join(done.output.split())[:200]}")
    return bench.folder / "cost"


def _parsed(output: str) -> tuple[dict[str, list[float]], dict[tuple[str, int], _Uprobe]]:
    """The times without a uprobe by form, and the uprobes by form and distance from the site."""
    idle: dict[str, list[float]] = {}
    probed: dict[tuple[str, int], _Uprobe] = {}
    for kind, form, step, *values in map(str.split, output.splitlines()):
        if kind == "time" and values[0] == "0":
            idle.setdefault(form, []).append(float(values[1]))
            continue
        uprobe = probed.setdefault((form, int(step)), _Uprobe())
        if kind == "time":
            uprobe.nanoseconds.append(float(values[1]))
        elif kind == "refused":
            uprobe.problem = _REFUSALS.get(int(values[0])) or os.strerror(int(values[0]))
        else:
            uprobe.patched = bytes.fromhex(values[2])
            uprobe.problem = "" if values[0] == values[1] else f"the kernel counted {values[0]} of {values[1]} hits"
    return idle, dict(sorted(probed.items(), key=lambda item: ("+" in item[0][0], len(item[0][0]), item[0])))


def _described(form: str, step: int, uprobe: _Uprobe) -> dict[str, Any]:
    labels = {"form": form, "attached": True, "at": f"pc+{step}" if step else "pc"}
    if uprobe.patched:
        labels |= {"path": "breakpoint" if uprobe.patched[step] == 0xCC else "optimised", "bytes": uprobe.patched.hex()}
    return labels


def _ratios(uprobe: _Uprobe, baseline: _Uprobe) -> list[float]:
    """Round by round, so that a slow spell of the machine cancels out."""
    return [time / base for time, base in zip(uprobe.nanoseconds, baseline.nanoseconds, strict=False) if base]
