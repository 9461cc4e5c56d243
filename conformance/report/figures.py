"""docs/figures.md: the reference measurement as one page."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from conformance.base.errors import listed
from conformance.report import frames, reference
from conformance.report.areas import jumplabel, link_cost, mutants, sframe, speed, stapsdt, unwind
from conformance.report.digest import Digest
from conformance.report.study import module_of, shown_trial
from conformance.report.tables import markdown_table

_OPENING = """# Figures

Generated from `corpus/reference.jsonl` by `./nox -s docs`; `./nox -s reference` measures again. The report shows the
same figures as charts wherever a run has none of its own. `low` and `high` are the least and the most of the repeats.

All were measured on {machines}, {dates}. Those cores are shared, so a time can move by half between runs."""
_STUDIES = ("discard-flag", "sframe-layouts", "probe-flags")


class _Figure(NamedTuple):
    title: str
    name: str
    """Of the measurement."""
    method: str
    table: Callable[[pd.DataFrame], pd.DataFrame]


def _columns(*names: str, value: str = "value") -> Callable[[pd.DataFrame], pd.DataFrame]:
    return lambda table: table[list(names)].rename(columns={"value": value})


def _pivot(rows: list[str], columns: str | list[str]) -> Callable[[pd.DataFrame], pd.DataFrame]:
    return lambda table: table.pivot_table("value", rows, columns, sort=False).reset_index()


def _totals(by: list[str], **sums: tuple[str, str]) -> Callable[[pd.DataFrame], pd.DataFrame]:
    return lambda table: table.groupby(by, sort=False).agg(**sums).reset_index()


def _ratios(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(met=(table.value <= table.target).map({True: "yes", False: "NO"}))
    return _columns("work", "against", "our_seconds", "value", "low", "high", "target", "met", value="ratio")(table)


_FIGURES = (
    _Figure(
        "Real files",
        "corpus.files",
        "The packages of [the real corpus](corpus.md), checked with every default rule.",
        _totals(["registry"], packages=("value", "count"), files=("value", "sum")),
    ),
    _Figure(
        "Errors in real files",
        "corpus.errors",
        "An error with no confirmation by another tool would be a false one.",
        _columns("rule", "value", "confirmation", value="files"),
    ),
    _Figure(
        "All findings in real files",
        "corpus.findings",
        "Warnings and notes are counted, but not confirmed one by one.",
        _totals(["level"], rules=("rule", "nunique"), findings=("value", "sum")),
    ),
    _Figure(
        "Injected bugs",
        mutants.BUGS,
        "Linkers with [one fault each](fuzzing.md#injected-bugs). The rules were written with these in view.",
        _totals(["kind", "command"], caught=("value", "sum"), of=("value", "count")),
    ),
    _Figure(
        "Relocations proved",
        "link-proof.proved",
        "[The link proof](reloc.md#benchmarks) on the programs that it was developed on. `low` is the worst link.",
        _columns("target", "stripped", "links", "relocations", "value", "low", value="% proved"),
    ),
    _Figure(
        "Faults refuted",
        "link-proof.refuted",
        "One bit of a relocated field is changed at random places of those links.",
        _columns("stripped", "faults", "value", "target", value="% refuted"),
    ),
    _Figure(
        "Bytes verified",
        "link-proof.bytes",
        "[The loaded bytes](reloc.md#every-loaded-byte) of the same links.",
        _columns("target", "stripped", "links", "bytes", "value", value="% verified"),
    ),
    _Figure(
        "Harmful changes found",
        "loaded-bytes.found",
        "One bit of a structure that the linker made is changed in Lua, on which the rules were not developed. The "
        "structure is drawn from the file's headers. A change counts if the program then behaves otherwise.",
        _columns("machine", "libc", "changes", "value", "target", value="% with a finding"),
    ),
    _Figure(
        "Links with LTO",
        "link-proof-lto.pair",
        "The same programs with [link-time optimisation](lto.md), for each compiler under each linker that takes it.",
        _columns("target", "compiler", "linker", "links", "relocations", "value", value="% proved"),
    ),
    _Figure(
        "Faults refuted with LTO",
        "link-proof-lto.refuted",
        "One bit of a function or of a relocated field is changed at random places of those links.",
        _columns("of", "value", value="% refuted"),
    ),
    _Figure(
        "Other targets",
        "link-proof-targets.proved",
        "C and C++ programs (static, PIE and shared) and picolibc firmware, under each linker that takes them. Each is "
        "run under QEMU; one that fails there with no error from the proof is unexplained.",
        _columns("code", "linkers", "links", "ran", "failed unexplained", "relocations", "value", value="% proved"),
    ),
    _Figure(
        "Faults refuted on other targets",
        "link-proof-targets.refuted",
        "One bit is changed at random places of those links: half anywhere in a function, half in a relocated field.",
        _columns("code", "faults", "value", "target", value="% refuted"),
    ),
    _Figure(
        "Links under scripts",
        "scripts.proved",
        "Each project's links with a script, under its own GNU ld, and under LLD where that takes them.",
        _columns("project", "linker", "links", "relocations", "value", "findings", value="% proved"),
    ),
    _Figure(
        "Faults refuted under scripts",
        "scripts.refuted",
        "Planted at random places of those links. For an exchange, the linker is given a changed script.",
        _columns("fault", "faults", "value", "target", value="% refuted"),
    ),
    _Figure(
        "Mutants",
        mutants.CAUGHT,
        "The mutators were written for this suite's rules, so this shows what other tools do not look for, not that "
        "they are worse. A tool catches a mutant if its complaints differ from those on the clean twin.",
        _totals(["tool"], caught=("value", "sum"), of=("of", "sum")),
    ),
    _Figure(
        "Damaged inputs",
        "damaged-inputs",
        "Each goes through the rules of [`check` and of `link`](fuzzing.md#fuzzing-the-suite). A traceback, hang or "
        "internal error would be a row `fault of ours`.",
        _totals(["outcome"], files=("value", "sum")),
    ),
    _Figure("Speed", speed.RATIO, "Whole-process wall time, [against a peer](performance.md).", _ratios),
    _Figure("Memory", "speed.memory", "The peak of the largest process.", _columns("work", "value", value="MiB")),
    _Figure(
        "Memory of link", "link-proof.memory", "Its peak on all of LLVM.", _columns("value", "target", value="MiB")
    ),
    _Figure("A whole run", "speed.run", "`run -j2` on one linker.", _columns("linker", "value", value="seconds")),
    _Figure(
        "Link time",
        link_cost.TIME,
        "Milliseconds to link all of LLVM 14's archives, with each option alone. The report has spread and sizes.",
        _pivot(["linker"], "option"),
    ),
    _Figure(
        "Size of SFrame",
        sframe.SIZE,
        "Bytes. Each binary's `.eh_frame` is turned back into directives, and given to each assembler. SFrame adds to "
        "the two DWARF sections, since exceptions still need both.",
        _pivot(["binary"], "table"),
    ),
    _Figure(
        "Stacks walked by glibc",
        "sframe-reader.walks",
        "[Its own reader](sframe.md#glibcs-reader) against DWARF, at each function entry of Lua on x86-64.",
        _columns("reader", "flags", "outcome", "value", "not foreseen", value="stacks"),
    ),
    _Figure(
        "Cost of a uprobe",
        stapsdt.COST,
        "Interleaved rounds in a virtual machine. No rule asserts a speed-up.",
        lambda table: _columns("site", "path", "value", "low", "high", value="ns a hit")(stapsdt.attached(table)),
    ),
    _Figure(
        "Cost of a disabled tracepoint",
        jumplabel.COST,
        "Nanoseconds that each site adds. Those near zero are lost in the noise.",
        lambda table: _pivot(["sites"], ["method", "cache"])(table[table.state == "disabled"]),
    ),
    _Figure("Jump labels in kernels", jumplabel.CENSUS, "Debian 12's kernels.", _pivot(["kernel"], "what")),
    _Figure(
        "Live jump labels",
        jumplabel.PATCHING,
        "Each site outside the init text of a kernel booted under QEMU, against the prediction from its file.",
        _pivot(["kernel", "stage"], "what"),
    ),
)


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(filter(None, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        # Rounding would turn 99.996% into 100%.
        return "" if pd.isna(value) else f"{min(value, 99.99):.4g}" if 97 < value < 100 else frames.number(value)
    return str(value).removesuffix(" (reference)")


def _section(digest: Digest, title: str, name: str, method: str, table: pd.DataFrame | None = None) -> Iterator[str]:
    commands = dict.fromkeys(f"`{' '.join(run.command)}`" for run in digest.borrowed(digest.measured(name)))
    yield f"## {title}"
    yield f"{method} By {', '.join(commands)}."
    if table is not None:
        yield markdown_table(
            list(map(_text, table.columns)), (list(map(_text, row)) for row in table.astype(object).values)
        )


def figures_page() -> str:
    digest = Digest.of([])
    reference.complete(digest)
    runs = digest.references.values()
    days = sorted(run.started[:10] for run in runs)
    machines = listed(list(dict.fromkeys(map(reference.machine_of, runs))))
    parts = [
        _OPENING.format(
            machines=machines, dates=f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"
        )
    ]
    for title, name, method, table in _FIGURES:
        parts += _section(digest, title, name, method, table(frames.measured(digest, name)))
    complete = unwind.of_recordings(digest, "complete-stacks")
    shares = _pivot(["recording"], "method")(complete.assign(value=complete.percent))
    method = "The percentage of perf samples whose stack is complete. Debian 12's C library has no SFrame."
    parts += _section(digest, "Unwinding", "unwind.complete-stacks", method, shares)
    for name in _STUDIES:
        trial = shown_trial(digest, name)
        assert trial is not None
        parts += _section(digest, f"Study: {name}", trial.measurements[0].name, module_of(name).answer(trial))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    print(figures_page(), end="")
