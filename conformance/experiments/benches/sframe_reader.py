"""glibc's own SFrame reader on real stacks, against DWARF and against what `check --for glibc` says."""

import tarfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.inputs.real_links import PATIENT, SOURCES
from conformance.formats.elf import Elf
from conformance.model.records import Measurement
from conformance.rules.sframe._analysis import analyse
from conformance.rules.sframe._walk import callers_without_rows, misread_returns
from conformance.toolchains import debian
from conformance.toolchains.find import named_tool
from conformance.toolchains.process import run_tool

_WRITES_VERSION_2 = "2.45.1"
_PRIVATE_MACROS = ("-Dlibc_hidden_def(x)=", "-Dlibc_hidden_proto(x)=", "-Dattribute_hidden=")
_LEAVES_THE_CHAIN = ("wrong", "recovers", "crashes")


class Walk(NamedTuple):
    outcome: str
    is_foreseen: bool


def _glibc_sysdeps() -> tuple[Path, str]:
    """With its release. Only the reader's files are unpacked."""
    [archive] = (debian.unpacked("glibc-source", debian.unstable("amd64")) / "usr/src/glibc").glob("*.tar.xz")
    folder = archive.with_name("reader")
    if not folder.is_dir():
        with tarfile.open(archive) as files:
            wanted = (one for one in files if Path(one.name).name.startswith(("sframe", "uw-sigframe")))
            files.extractall(folder.with_name("partial"), wanted, filter="data")
        folder.with_name("partial").rename(folder)
    [tree] = folder.iterdir()
    return tree / "sysdeps", tree.name.replace("-", " ")


def _run(folder: Path, *argv: str | Path) -> None:
    if (done := run_tool(list(map(str, argv)), folder, PATIENT)).status:
        raise CannotMeasure(f"{argv[0]} failed: {done.output[-300:]}")


def walks(folder: Path, inputs: Sequence[str | Path], arguments: Sequence[str | Path] = ()) -> list[Walk]:
    """Builds a program from a compiler's inputs, and walks its stack at each entry of one of their C functions."""
    sysdeps = _glibc_sysdeps()[0]
    folder.mkdir()
    (folder / "as").symlink_to(named_tool("assembler", f"gnu-as-{_WRITES_VERSION_2}").argv[0])
    (folder / "ld").symlink_to(named_tool("linker", f"gnu-ld-{_WRITES_VERSION_2}").argv[0])
    compiler = ["gcc", f"-B{folder}", "-Wa,--gsframe", "-no-pie", "-w"]
    reader = [sysdeps / "generic/sframe.c", sysdeps / "generic/sframe-read.c", SOURCES / "walks.c"]
    headers = [f"-I{SOURCES}", f"-I{sysdeps}/unix/sysv/linux/x86_64", f"-idirafter{sysdeps}/generic"]
    _run(folder, *compiler, "-O1", "-c", "-D_GNU_SOURCE", "-includestddef.h", *_PRIVATE_MACROS, *headers, *reader)
    _run(folder, *compiler, "-finstrument-functions", *inputs, *(f"{one.stem}.o" for one in reader), "-lm")
    _run(folder, folder / "a.out", *arguments)
    elf = Elf.open(folder / "a.out")
    analysis = analyse(elf)
    misread = {address for _, address in misread_returns(analysis)}
    bare = {address for _, returns in callers_without_rows(analysis) for address in returns}
    lines = (line.split() for line in (folder / "walks").read_text().splitlines())
    return [_judged(outcome, {int(one, 16) for one in chain}, misread, bare) for outcome, *chain in lines]


def _judged(outcome: str, chain: set[int], misread: set[int], bare: set[int]) -> Walk:
    if outcome == "same":
        return Walk(outcome, chain.isdisjoint(misread))
    # To fall back to DWARF does no harm, so it needs no foreseeing.
    causes = misread if outcome in _LEAVES_THE_CHAIN else misread | bare
    return Walk(outcome, outcome == "falls-back" or not chain.isdisjoint(causes))


@benchmark("sframe-reader", slow=True)
def sframe_reader(bench: Bench) -> Iterator[Measurement]:
    """What glibc's reader makes of the stack at each function entry of Lua, and whether the model foresees that."""
    try:
        tree, (_, release) = debian.source_tree("lua5.4"), _glibc_sysdeps()
    except debian.Unavailable as error:
        raise CannotMeasure(str(error)) from None
    sources = [one for one in sorted(tree.glob("src/l*.c")) if one.stem != "luac"]
    for level in ("-Os",) if bench.quick else ("-O1", "-O2", "-Os"):
        found = walks(bench.folder / level, [level, "-DLUA_USE_POSIX", *sources], [SOURCES / "exercise.lua"])
        unforeseen = Counter(walk.outcome for walk in found if not walk.is_foreseen)
        for outcome, count in Counter(walk.outcome for walk in found).most_common():
            labels = {"reader": release, "flags": level, "outcome": outcome, "not foreseen": unforeseen[outcome]}
            yield Measurement("sframe-reader.walks", count, "stacks", labels)
