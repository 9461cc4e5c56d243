"""What a build-id costs at link time."""

from collections.abc import Iterator

from conformance.experiments.bench import Bench, CannotMeasure, benchmark, median_of
from conformance.model.records import Measurement
from conformance.toolchains.find import host_target
from conformance.toolchains.probing import ENTRY_POINT, Prober, Workbench
from conformance.toolchains.process import run_tool
from conformance.toolchains.tool import Origin, Toolchain

NAME = "buildid-link-time"
_STYLES = ("md5", "sha1", "sha256", "fast", "tree")


def _toolchains(bench: Bench, prober: Prober) -> list[Toolchain]:
    target = host_target()
    assembler = next(filter(None, (prober.aimed_assembler(tool, target) for tool in bench.assemblers)), None)
    linkers = [assembler and prober.aimed_linker(tool, assembler, target) for tool in bench.linkers]
    toolchains = [Toolchain(target, assembler, linker) for linker in linkers if assembler and linker]
    toolchains = [toolchain for toolchain in toolchains if prober.probe(toolchain, "build-id")]
    if not toolchains:
        raise CannotMeasure("no linker here writes a build-id")
    if bench.quick and not bench.linker_commands:
        # One linker for each recipe: the newest pinned one.
        ranked = sorted(
            toolchains, key=lambda toolchain: (toolchain.linker or toolchain.assembler).origin is not Origin.HOST
        )
        kept = {prober.probe(toolchain, "build-id"): toolchain for toolchain in ranked}.values()
        return [toolchain for toolchain in toolchains if toolchain in kept]
    return toolchains


def _name(toolchain: Toolchain) -> str:
    return toolchain.linker.name if toolchain.linker else ""


def _object_of(bench: Bench, toolchain: Toolchain, mebibytes: int) -> str:
    source = f"{ENTRY_POINT}    .data\n    .fill {mebibytes << 18}, 4, 0x01020304\n"
    if (name := Workbench(toolchain, bench.folder, bench.limits).assemble(source)) is None:
        raise CannotMeasure(f"{toolchain.assembler.name} does not assemble {mebibytes} MiB of data")
    return name


def _link_seconds(bench: Bench, toolchain: Toolchain, style: str, source: str) -> float:
    assert toolchain.linker is not None
    (bench.folder / "out").unlink(missing_ok=True)
    done = run_tool([*toolchain.linker.argv, f"--build-id={style}", source, "-o", "out"], bench.folder, bench.limits)
    if done.status:
        raise CannotMeasure(f"{toolchain.linker.name} refuses a link with --build-id={style}")
    return done.seconds


@benchmark(NAME)
def link_time(bench: Bench) -> Iterator[Measurement]:
    """Link time for each build-id style, against the size of the output."""
    prober = Prober(bench.limits)
    toolchains = _toolchains(bench, prober)
    sizes, repeats = ((2, 16), 5) if bench.quick else ((1, 4, 16, 64), 7)
    for mebibytes in sizes:
        source = _object_of(bench, toolchains[0], mebibytes)
        for toolchain in toolchains:
            recipes = {style: recipe for style in _STYLES if (recipe := prober.probe(toolchain, f"build-id-{style}"))}
            samples: dict[str, list[float]] = {style: [] for style in ("none", *recipes)}
            _link_seconds(bench, toolchain, "none", source)  # warms the caches
            # Styles take turns, so that a busy moment does not fall on one of them.
            for _ in range(repeats):
                for style, seconds in samples.items():
                    seconds.append(_link_seconds(bench, toolchain, style, source))
            for style, seconds in samples.items():
                labels = {"linker": _name(toolchain), "style": style, "mebibytes": mebibytes}
                yield median_of(NAME, seconds, "s", **labels, recipe=recipes.get(style, "none"))
