"""The suite's own speed beside its peers, as ratios of whole-process wall time."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import conformance
from conformance.constants import ELF_MAGIC
from conformance.errors import UserError
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.inputs.synthetic import SOURCES
from conformance.model.records import Measurement
from conformance.toolchains.find import find_utility, host_target, pinned_tool
from conformance.toolchains.manifest import pinned_toolchains
from conformance.toolchains.provision import provision

Argv = Sequence[str | Path]

_OURS = (sys.executable, "-m", "conformance")
_PYELFTOOLS_LOOP = """
import sys
from elftools.elf.elffile import ELFFile
for path in sys.argv[1:]:
    with open(path, "rb") as stream:
        for section in ELFFile(stream).iter_sections():
            if section["sh_type"] == "SHT_NOTE":
                list(section.iter_notes())
"""
_RUN_AND_TELL_TOOL_TIME = """
import atexit, sys
from conformance.cli import main
from conformance.toolchains import process
atexit.register(lambda: open("tool-seconds", "w").write(str(process.stopwatch.seconds)))
main()
"""
_RUN_AND_TELL_PEAK = """
import os, sys
usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2]
open("peak", "w").write(str(usage.ru_maxrss))
"""


def _peak_memory(argv: Argv, folder: Path) -> float:
    """Resident MiB of the largest process. A child inherits its parent's peak, so a small one starts it."""
    _run((sys.executable, "-S", "-c", _RUN_AND_TELL_PEAK, *argv), folder)
    return int((folder / "peak").read_text()) / 1024


def _run(argv: Argv, folder: Path) -> float:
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


def _ratio(bench: Bench, work: str, ours: Argv, peer: str, theirs: Argv, target: float, repeats: int) -> Measurement:
    """The two take turns, so that a busy moment hits both. A first turn warms the caches and is not counted."""
    turns = [(_run(ours, bench.folder), _run(theirs, bench.folder)) for _ in range(repeats + 1)][1:]
    seconds = [round(statistics.median(side), 4) for side in zip(*turns, strict=True)]
    ratios = [mine / other for mine, other in turns]
    labels = {"work": work, "against": peer, "target": target, "our_seconds": seconds[0], "their_seconds": seconds[1]}
    return Measurement("speed.ratio", statistics.median(ratios), "x", labels, [min(ratios), max(ratios)])


def _pinned(role: str, name: str) -> str:
    try:
        tool = pinned_tool(role, name)
    except UserError as error:
        raise CannotMeasure(str(error)) from None
    assert tool is not None
    return tool.argv[0]


def _build(bench: Bench, kind: str, count: int) -> str:
    """Rows and probes are judged in a linked file; sections and groups in an object."""
    name = f"{kind}{count}"
    (bench.folder / f"{name}.s").write_text(SOURCES[kind](count))
    flags = ["--gsframe"] * (kind == "rows")
    _run([_pinned("assembler", "gnu-as-2.46.1"), *flags, f"{name}.s", "-o", f"{name}.o"], bench.folder)
    if kind in ("sections", "groups"):
        return f"{name}.o"
    _run([_pinned("linker", "gnu-ld-2.46.1"), "--eh-frame-hdr", f"{name}.o", "-o", name], bench.folder)
    return name


def _system_files() -> list[str]:
    found = []
    for folder in ("/usr/bin", f"/usr/lib/{host_target().triple}", "/usr/lib64"):
        for path in sorted(Path(folder).glob("*")):
            if not path.is_symlink() and path.is_file() and os.access(path, os.R_OK):
                with path.open("rb") as stream:
                    found += [str(path)] if stream.read(4) == ELF_MAGIC else []
    return found


@benchmark("speed-start")
def start(bench: Bench) -> Iterator[Measurement]:
    """`check` of one small file, against starting Python."""
    ours, bare = (*_OURS, "check", _build(bench, "probes", 1)), (sys.executable, "-c", "pass")
    yield _ratio(bench, "one small file", ours, "python -c pass", bare, 12, 3 if bench.quick else 21)


@benchmark("speed", slow=True)
def against_peers(bench: Bench) -> Iterator[Measurement]:
    """A system scan, a million SFrame rows and a run on one linker, against their peers."""
    repeats = 1 if bench.quick else 5
    elfutils = pinned_toolchains()["elfutils-0.194"]
    for reason in provision([elfutils]).values():
        raise CannotMeasure(reason)
    files = _system_files()[:: 10 if bench.quick else 1]
    scan, work = (*_OURS, "check", "-j2", *files), f"system scan, {len(files):,} files"
    elflint: Argv = (elfutils.prefix / "bin/eu-elflint", "--gnu-ld", "-q", *files)
    yield _ratio(bench, work, scan, "eu-elflint --gnu-ld -q", elflint, 3, repeats)
    yield _ratio(bench, work, scan, "pyelftools listing", (sys.executable, "-c", _PYELFTOOLS_LOOP, *files), 1, repeats)
    yield Measurement("speed.memory", _peak_memory(scan, bench.folder), "MiB", {"work": work})

    rows = 10_000 if bench.quick else 1_000_000
    program = _build(bench, "rows", rows)
    readelf = (find_utility("readelf", host_target()) or "readelf", "--sframe", "-wF", program)
    yield _ratio(
        bench, f"{rows:,} SFrame rows", (*_OURS, "check", program), "readelf --sframe -wF", readelf, 1, repeats
    )

    for linker in bench.linker_commands or ("gnu-ld-2.46.1", "lld-22"):
        run = ("run", "--linker", linker, *("--only", "buildid") * bench.quick)
        whole = _run((sys.executable, "-c", _RUN_AND_TELL_TOOL_TIME, *run, "-j1"), bench.folder)
        in_tools = float((bench.folder / "tool-seconds").read_text())
        seconds = {"our_seconds": round(whole - in_tools, 3), "their_seconds": round(in_tools, 3)}
        labels = {"work": f"run on {linker}, own overhead", "against": "time in the tools", "target": 1, **seconds}
        yield Measurement("speed.ratio", (whole - in_tools) / in_tools, "x", labels)
        yield Measurement("speed.run", _run((*_OURS, *run, "-j2"), bench.folder), "s", {"linker": linker})


@benchmark("speed-growth", slow=True)
def growth(bench: Bench) -> Iterator[Measurement]:
    """The time and memory for ten times the files, rows, probes, sections and groups."""
    scale = 1 if bench.quick else 20
    for kind, base in {"files": 250, "rows": 5000, "probes": 250, "sections": 250, "groups": 250}.items():
        small, large = (_input(bench, kind, base * scale * factor) for factor in (1, 10))
        work = f"{base * scale * 10:,} {kind}"
        yield _ratio(bench, work, (*_OURS, "check", large), "a tenth of them", (*_OURS, "check", small), 12, 2)
        for count, name in ((base * scale, small), (base * scale * 10, large)) if kind == "files" else ():
            peak = _peak_memory((*_OURS, "check", name), bench.folder)
            yield Measurement("speed.memory", peak, "MiB", {"work": f"{count:,} files"})


def _input(bench: Bench, kind: str, count: int) -> str:
    if kind != "files":
        return _build(bench, kind, count)
    small = (bench.folder / _build(bench, "probes", 1)).read_bytes()
    for number in range(count):
        path = bench.folder / f"files{count}" / str(number // 500) / str(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(small)
    return f"files{count}"
