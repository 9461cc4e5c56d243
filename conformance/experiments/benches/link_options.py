"""What garbage collection, folding and a build-id cost each linker, in a link that is large enough to show it."""

from collections.abc import Iterator

from conformance.experiments.bench import Bench, benchmark, median_of
from conformance.experiments.inputs.real_links import Workshop
from conformance.model.records import Measurement
from conformance.toolchains.find import choose_tools, host_target, newest_pinned
from conformance.toolchains.process import run_tool

_OPTIONS = {"none": (), "GC": ("--gc-sections",), "ICF": ("--icf=all",), "build-id": ("--build-id=sha1",)}


@benchmark("link-options", slow=True)
def link_options(bench: Bench) -> Iterator[Measurement]:
    """Link time and output size of all of LLVM's archives, with each of GC, ICF and a build-id on and off."""
    named = bench.linker_commands or newest_pinned("linker", host_target())
    linkers = choose_tools("linker", named, [], bench.limits).tools
    words = [word for word in Workshop(bench.folder).all_of_llvm() if word != "--build-id"]
    # Exported, or collection would leave nothing.
    words += ["--export-dynamic", "-o", "out"]
    commands = {
        (linker.name, option): [*linker.argv, *words, *flags]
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
    for _ in range(2 if bench.quick else 3):
        for key, samples in times.items():
            output.unlink(missing_ok=True)
            samples.append(1000 * run_tool(commands[key], bench.folder, bench.limits).seconds)
    for linker, option in commands:
        labels = {"linker": linker, "option": option, "program": "LLVM 14"}
        if (linker, option) in sizes:
            yield median_of("link-options.time", times[linker, option], "ms", **labels)
            yield Measurement("link-options.size", sizes[linker, option] / 1024, "KiB", labels)
        else:
            yield Measurement("link-options.time", None, "ms", labels, note="the linker refuses the link")
