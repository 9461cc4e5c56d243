"""Timing whole processes."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import conformance
from conformance.experiments.bench import Bench, CannotMeasure
from conformance.model.records import Measurement

Argv = Sequence[str | Path]
OURS = (sys.executable, "-m", "conformance")
_RUN_AND_TELL_PEAK = """
import os, sys
usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2]
open("peak", "w").write(str(usage.ru_maxrss))
"""


def peak_memory(argv: Argv, folder: Path) -> float:
    """Resident MiB of the largest process. A child inherits its parent's peak, so a small one starts it."""
    wall_seconds((sys.executable, "-S", "-c", _RUN_AND_TELL_PEAK, *argv), folder)
    return int((folder / "peak").read_text()) / 1024


def wall_seconds(argv: Argv, folder: Path) -> float:
    """Wall seconds."""
    environment = os.environ | {"PYTHONPATH": str(Path(conformance.__file__).parent.parent)}
    # Without this, a tree that was never compiled would be compiled again in every timed run.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    status = subprocess.call(argv, cwd=folder, env=environment, stdout=quiet, stderr=quiet)
    if status not in (0, 1):
        raise CannotMeasure(f"{Path(argv[0]).name} ended with status {status}")
    return time.perf_counter() - started


def ratio(
    bench: Bench,
    quantity: str,
    work: str,
    ours: Argv,
    peer: str,
    theirs: Argv,
    target: float,
    repeats: int,
    less: Argv = (),
) -> Measurement:
    """The two take turns, so that a busy moment hits both. A first turn warms the caches and is not counted.

    `quantity` names the ratio whatever the size of the work, which differs between hosts. The time of `less`, which
    `ours` wraps, is not ours.
    """

    def turn() -> tuple[float, float]:
        wrapped = wall_seconds(less, bench.folder) if less else 0
        return wall_seconds(ours, bench.folder) - wrapped, wall_seconds(theirs, bench.folder)

    turns = [turn() for _ in range(repeats + 1)][1:]
    seconds = [round(statistics.median(side), 4) for side in zip(*turns, strict=True)]
    ratios = [mine / other for mine, other in turns]
    labels = {"quantity": quantity, "work": work, "against": peer, "target": target}
    labels |= {"our_seconds": seconds[0], "their_seconds": seconds[1]}
    return Measurement("speed.ratio", statistics.median(ratios), "x", labels, [min(ratios), max(ratios)])
