"""What a tracepoint costs as a flag test and as a jump label."""

import struct
from collections.abc import Iterator
from importlib.resources import files
from statistics import median

from conformance.experiments.bench import Bench, CannotMeasure, benchmark, median_of
from conformance.model.records import Measurement
from conformance.toolchains.find import host_target
from conformance.toolchains.probing import Prober, Workbench
from conformance.toolchains.process import run_tool
from conformance.toolchains.tool import Toolchain

NAME = "jump-label-cost"
PATCHING = "jump-label-patch-cost"
# These follow the program.
_WARM_SITES, _PATCHED_SINGLY = 20_000, 500
_COLUMNS = (
    *(f"{code} {cache}" for code in ("bare", "flag disabled", "label disabled") for cache in ("warm", "cold")),
    *("hits disabled", "set flags", "patch all"),
    *(f"{code} {cache}" for code in ("flag enabled", "label enabled") for cache in ("warm", "cold")),
    *("hits enabled", "patch singly"),
)
_METHODS = {"flag": "flag test", "label": "jump label"}


@benchmark(NAME)
def jump_label_cost(bench: Bench) -> Iterator[Measurement]:
    """A disabled and an enabled tracepoint as a flag test and as a jump label, and the cost of patching."""
    workbench = Workbench(_toolchain(bench), bench.folder, bench.limits)
    counts = (1, 10, 100, 1_000, 10_000, 100_000)
    for sites in (1, 100, 10_000, 100_000) if bench.quick else counts:
        repeats = min(301, max(5, (300_000 if bench.quick else 5_000_000) // max(sites, 10_000))) | 1
        columns = _run(workbench, sites, repeats)
        passes = {"warm": -(-_WARM_SITES // sites), "cold": 1}
        if any(columns["hits disabled"]) or set(columns["hits enabled"]) != {2 * sites * (2 * passes["warm"] + 1)}:
            raise CannotMeasure("the program's tracepoints did not follow their keys")
        for method, label in _METHODS.items():
            for state in ("disabled", "enabled"):
                for cache, count in passes.items():
                    bare = median(columns[f"bare {cache}"])
                    costs = [(total - bare) / (sites * count) for total in columns[f"{method} {state} {cache}"]]
                    yield median_of(NAME, costs, "ns per site", method=label, state=state, cache=cache, sites=sites)
        for column, how, count in (
            ("set flags", "store to a flag", sites),
            ("patch all", "patch, one mprotect for all", sites),
            ("patch singly", "patch, mprotect for each", min(sites, _PATCHED_SINGLY)),
        ):
            yield median_of(PATCHING, [total / count for total in columns[column]], "ns per site", how=how, sites=sites)


def _toolchain(bench: Bench) -> Toolchain:
    target, prober = host_target(), Prober(bench.limits)
    if target.name != "x86_64":
        raise CannotMeasure("the program is written for x86-64")
    assembler = next(filter(None, (prober.aimed_assembler(tool, target) for tool in bench.assemblers)), None)
    linkers = (prober.aimed_linker(tool, assembler, target) for tool in bench.linkers if assembler)
    if assembler is None or (linker := next(filter(None, linkers), None)) is None:
        raise CannotMeasure("no assembler and linker here build for the host")
    return Toolchain(target, assembler, linker)


def _run(workbench: Workbench, sites: int, repeats: int) -> dict[str, list[float]]:
    """Each column's samples, with times in nanoseconds."""
    source = files("conformance.live.jumplabel").joinpath("tracepoint_cost.s").read_text()
    program = workbench.folder / "tracepoints"
    unit = workbench.assemble(f"SITES = {sites}\nREPEATS = {repeats}\n{source}")
    if workbench.link(unit, output=program.name) is None:
        raise CannotMeasure(f"the program does not build: {workbench.last.output[:200] if workbench.last else ''}")
    try:
        refused = run_tool([str(program)], workbench.folder, workbench.limits).status
    except OSError as error:
        raise CannotMeasure(f"the program does not start: {error.strerror}") from None
    if refused:
        raise CannotMeasure("the host does not let a program make its code writable")
    words = [word for (word,) in struct.iter_unpack("<q", (workbench.folder / "samples").read_bytes())]
    seconds, nanoseconds, ticks = (last - first for first, last in zip(words[:3], words[-3:], strict=True))
    tick = (seconds * 1e9 + nanoseconds) / ticks
    return {
        name: [value * (1 if name.startswith("hits") else tick) for value in words[3 + index : -3 : len(_COLUMNS)]]
        for index, name in enumerate(_COLUMNS)
    }
