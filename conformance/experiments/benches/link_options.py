"""What garbage collection, folding, SFrame and a build-id cost each linker, on a real program."""

from collections.abc import Iterator
from pathlib import Path

from conformance.experiments.bench import Bench, CannotMeasure, benchmark, median_of
from conformance.model.records import Measurement
from conformance.toolchains import debian
from conformance.toolchains.find import choose_tools, host_target, newest_pinned
from conformance.toolchains.others import driver_words, put_behind_driver
from conformance.toolchains.process import run_tool
from conformance.toolchains.tool import Tool

_OPTIONS = {"none": (), "GC": ("--gc-sections",), "ICF": ("--icf=all",), "SFrame": (), "build-id": ("--build-id=sha1",)}


def _must(bench: Bench, *argv: str) -> None:
    try:
        done = run_tool(argv, bench.folder, bench.limits)
    except OSError as error:
        raise CannotMeasure(f"{argv[0]}: {error.strerror}") from None
    if done.status:
        raise CannotMeasure(f"{Path(argv[0]).name} failed: {done.output[-200:]}")


def _link_words(bench: Bench, tree: Path, linker: Tool) -> dict[bool, list[str]]:
    """The arguments that the compiler gives a linker, by whether the objects have SFrame."""
    [assembler] = choose_tools(
        "assembler", bench.assembler_commands[:1] or newest_pinned("assembler", host_target()), [], bench.limits
    ).tools
    sources = [path for path in sorted(tree.glob("src/l*.c")) if path.name != "luac.c"]
    for source in sources:
        _must(bench, "cc", "-O2", "-g", "-ffunction-sections", "-fdata-sections", "-S", str(source), "-o", "unit.s")
        _must(bench, *assembler.argv, "unit.s", "-o", f"{source.stem}.o")
        _must(bench, *assembler.argv, "--gsframe", "unit.s", "-o", f"{source.stem}-sframe.o")
    words = {}
    for with_sframe in (False, True):
        objects = [f"{source.stem}{'-sframe' if with_sframe else ''}.o" for source in sources]
        _must(bench, "cc", put_behind_driver(linker, bench.folder), "-fno-lto", "-static", *objects, "-lm", "-o", "out")
        words[with_sframe] = [word for word in driver_words(bench.folder) or () if word != "--build-id"]
    return words


@benchmark("link-options", slow=True)
def link_options(bench: Bench) -> Iterator[Measurement]:
    """Link time and output size of the Lua interpreter, with each of GC, ICF, SFrame and a build-id on and off."""
    try:
        tree = debian.source_tree("lua5.4")
    except debian.Unavailable as reason:
        raise CannotMeasure(str(reason)) from None
    linkers = choose_tools(
        "linker", bench.linker_commands or newest_pinned("linker", host_target()), [], bench.limits
    ).tools
    words = _link_words(bench, tree, linkers[0])
    commands = {
        (linker.name, option): [*linker.argv, *words[option == "SFrame"], *flags]
        for linker in linkers
        for option, flags in _OPTIONS.items()
    }
    output, sizes = bench.folder / "out", {}
    # This first turn also warms the caches.
    for key, argv in commands.items():
        output.unlink(missing_ok=True)
        if not run_tool(argv, bench.folder, bench.limits).status:
            sizes[key] = output.stat().st_size
    times: dict[tuple[str, str], list[float]] = {key: [] for key in sizes}
    # All take turns, so that a busy moment does not fall on one of them.
    for _ in range(3 if bench.quick else 15):
        for key, samples in times.items():
            output.unlink(missing_ok=True)
            samples.append(1000 * run_tool(commands[key], bench.folder, bench.limits).seconds)
    for linker, option in commands:
        labels = {"linker": linker, "option": option, "program": tree.name}
        if (linker, option) in sizes:
            yield median_of("link-options.time", times[linker, option], "ms", **labels)
            yield Measurement("link-options.size", sizes[linker, option] / 1024, "KiB", labels)
        else:
            yield Measurement("link-options.time", None, "ms", labels, note="the linker refuses the link")
