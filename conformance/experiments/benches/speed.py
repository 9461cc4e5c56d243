"""The suite's own speed beside its peers, as ratios of whole-process wall time."""

import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from conformance.base.constants import ELF_MAGIC
from conformance.base.errors import UserError
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.inputs.synthetic import SOURCES, script_of
from conformance.experiments.timing import OURS, Argv, peak_memory, ratio, wall_seconds
from conformance.model.records import Measurement
from conformance.toolchains.find import find_utility, host_target, pinned_tool
from conformance.toolchains.manifest import pinned_toolchains
from conformance.toolchains.provision import provision

_OF_A_LINK = {"relocations": [], "linked sections": [], "symbols": ["-shared"], "script lines": ["-T"]}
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


def _pinned(role: str, name: str) -> str:
    try:
        tool = pinned_tool(role, name)
    except UserError as error:
        raise CannotMeasure(str(error)) from None
    assert tool is not None
    return tool.argv[0]


def _build(bench: Bench, kind: str, count: int) -> str:
    """Sections and groups are judged in an object, and the rest in a linked file."""
    name = f"{kind.replace(' ', '-')}{count}"
    (bench.folder / f"{name}.s").write_text(SOURCES[kind](count))
    flags = ["--gsframe"] * (kind == "rows")
    wall_seconds([_pinned("assembler", "gnu-as-2.46.1"), *flags, f"{name}.s", "-o", f"{name}.o"], bench.folder)
    if kind in ("sections", "groups"):
        return f"{name}.o"
    if kind == "script lines":
        (bench.folder / f"{name}.ld").write_text(script_of(count))
    wall_seconds([_pinned("linker", "gnu-ld-2.46.1"), *_link_words(kind, name)], bench.folder)
    return name


def _link_words(kind: str, name: str) -> list[str]:
    return [
        *_OF_A_LINK.get(kind, ()),
        *[f"{name}.ld"] * (kind == "script lines"),
        "--eh-frame-hdr",
        f"{name}.o",
        "-o",
        name,
    ]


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
    ours, bare = (*OURS, "check", _build(bench, "probes", 1)), (sys.executable, "-c", "pass")
    yield ratio(bench, "start", "one small file", ours, "python -c pass", bare, 6, 7 if bench.quick else 21)


@benchmark("speed", slow=True)
def against_peers(bench: Bench) -> Iterator[Measurement]:
    """A system scan and a million SFrame rows, against their peers."""
    repeats = 1 if bench.quick else 5
    elfutils = pinned_toolchains()["elfutils-0.194"]
    for reason in provision([elfutils]).values():
        raise CannotMeasure(reason)
    files = _system_files()[:: 10 if bench.quick else 1]
    scan, work = (*OURS, "check", "-j2", *files), f"system scan, {len(files):,} files"
    elflint: Argv = (elfutils.prefix / "bin/eu-elflint", "--gnu-ld", "-q", *files)
    peer, listing = "eu-elflint --gnu-ld -q", (sys.executable, "-c", _PYELFTOOLS_LOOP, *files)
    yield ratio(bench, "scan", work, scan, peer, elflint, 6, repeats)
    yield ratio(bench, "scan-pyelftools", work, scan, "pyelftools listing", listing, 1, min(repeats, 2))
    yield Measurement("speed.memory", peak_memory(scan, bench.folder), "MiB", {"work": work})

    rows = 10_000 if bench.quick else 1_000_000
    program = _build(bench, "rows", rows)
    readelf = (find_utility("readelf", host_target()) or "readelf", "--sframe", "-wF", program)
    ours = (*OURS, "check", program)
    yield ratio(bench, "rows", f"{rows:,} SFrame rows", ours, "readelf --sframe -wF", readelf, 0.7, repeats)


@benchmark("speed-run", slow=True)
def whole_run(bench: Bench) -> Iterator[Measurement]:
    """A run of all cases on one linker, and the suite's own share of it."""
    for linker in bench.linker_commands or ("gnu-ld-2.46.1", "lld-22"):
        run = ("run", "--linker", linker, *("--only", "buildid") * bench.quick)
        whole = wall_seconds((sys.executable, "-c", _RUN_AND_TELL_TOOL_TIME, *run, "-j1"), bench.folder)
        in_tools = float((bench.folder / "tool-seconds").read_text())
        seconds = {"our_seconds": round(whole - in_tools, 3), "their_seconds": round(in_tools, 3)}
        labels = {
            "quantity": f"run-{linker}",
            "work": f"run on {linker}, own overhead",
            "against": "time in the tools",
            "target": 1,
            **seconds,
        }
        yield Measurement("speed.ratio", (whole - in_tools) / in_tools, "x", labels)
        yield Measurement("speed.run", wall_seconds((*OURS, *run, "-j2"), bench.folder), "s", {"linker": linker})


@benchmark("speed-growth", slow=True)
def growth(bench: Bench) -> Iterator[Measurement]:
    """The time and memory for ten times as much of each thing that a file, a link or a build has many of."""
    scale = 1 if bench.quick else 20
    bases = {"files": 100, "rows": 5000, "probes": 250, "relocations": 2500, "sections": 250, "groups": 250}
    bases |= {"linked sections": 250, "symbols": 500, "script lines": 25, "links": 1}
    for kind, base in bases.items():
        small, large = (_input(bench, kind, base * scale * factor) for factor in (1, 10))
        work = f"{base * scale * 10:,} {kind}"
        yield ratio(bench, f"growth-{kind}", work, _judge(kind, large), "a tenth of them", _judge(kind, small), 12, 2)
        for count, name in ((base * scale, small), (base * scale * 10, large)) if kind == "files" else ():
            peak = peak_memory((*OURS, "check", name), bench.folder)
            yield Measurement("speed.memory", peak, "MiB", {"work": f"{count:,} files"})


def _judge(kind: str, name: str) -> Argv:
    """A single link is done already, so `true` stands in for the linker."""
    if kind == "links":
        return (*OURS, "build", "--", "sh", name)
    if kind in _OF_A_LINK:
        return (*OURS, "link", "--", "true", *_link_words(kind, name))
    return (*OURS, "check", name)


def _input(bench: Bench, kind: str, count: int) -> str:
    if kind == "links":
        source, linker = _build(bench, "sections", 10), _pinned("linker", "gnu-ld-2.46.1")
        (bench.folder / f"links{count}").write_text(
            "".join(f"{shlex.quote(linker)} {source} -o out{n}\n" for n in range(count))
        )
        return f"links{count}"
    if kind != "files":
        return _build(bench, kind, count)
    small = (bench.folder / _build(bench, "probes", 1)).read_bytes()
    for number in range(count):
        path = bench.folder / f"files{count}" / str(number // 500) / str(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(small)
    return f"files{count}"
