"""Tables and charts for the jump-label notebook."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from conformance.model.records import Measurement
from conformance.model.vocabulary import Outcome
from conformance.report import charts, notebook
from conformance.report.digest import Digest
from conformance.report.tally import counted

_COST, _PATCH_COST = "jump-label-cost", "jump-label-patch-cost"
_CENSUS, _PATCHING = "kernel-census", "kernel-patching"
_CENSUS_COLUMNS = ("records", "keys", "NOPs", "jumps", "modules with a table", "module records", "errors", "warnings")

Series = dict[tuple[str, ...], dict[int, float]]


def show_hazards(digest: Digest) -> None:
    """Each failure that is not the linker's, with the linkers that expose it."""
    linkers: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for cell in digest.cells("jumplabel"):
        for result in cell.results:
            if result.outcome is Outcome.FAIL and result.blame == "producer":
                remedy = result.remedy or digest.rule(result.rule)["remedy"]
                what = f"{result.rule.partition('.')[2]}: {result.cause}"
                linkers[(cell.case or "").rpartition("/")[2], what, remedy][cell.linker or ""] = None
    if linkers:
        rows = [(case, what, ", ".join(names), remedy) for (case, what, remedy), names in sorted(linkers.items())]
        notebook.table(("case", "finding", "exposed by", "remedy"), rows)
    elif digest.cells("jumplabel"):
        notebook.say("No linker in these results exposes a hazard.")


def _series(measurements: Iterable[Measurement], *labels: str) -> Series:
    """Values by the number of sites, for each combination of labels."""
    series: Series = defaultdict(dict)
    for found in measurements:
        sites = found.labels.get("sites")
        if isinstance(sites, int) and sites > 0 and isinstance(found.value, int | float):
            series[tuple(str(found.labels.get(label)) for label in labels)][sites] = found.value
    return {key: dict(sorted(values.items())) for key, values in series.items()}


def _plot(panel: Any, values: dict[int, float], name: str, number: int, *, dashed: bool = False) -> None:
    style = {"color": charts.COLOURS[number % 8], "marker": charts.MARKERS[number % 8], "ls": "--" if dashed else "-"}
    panel.plot(list(values), list(values.values()), label=charts.label(name), mfc="white" if dashed else None, **style)


def show_cost(digest: Digest) -> None:
    series = _series(digest.measured(_COST), "state", "method", "cache")
    if not series:
        return notebook.absent("tracepoint costs", f"elfconform bench {_COST}", digest, _COST)
    figure, panels = charts.new_figure("What one tracepoint adds to the code around it", 2, sharey=True)
    for panel, state in zip(panels, ("disabled", "enabled"), strict=True):
        for (_, method, cache), values in (item for item in series.items() if item[0][0] == state):
            _plot(panel, values, f"{method}, {cache} data cache", method == "flag test", dashed=cache == "cold")
        panel.set(title=state, xscale="log", xlabel="sites on the path")
        panel.set_yscale("symlog", linthresh=1)
        panel.yaxis.set_major_formatter("{x:g}")
        panel.axhline(0, color="#999", lw=0.5)
    panels[0].set_ylabel("ns per site (linear below 1)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    notebook.chart(figure)
    for cache in ("warm", "cold"):
        flag, label = (series.get(("disabled", method, cache), {}) for method in ("flag test", "jump label"))
        if shared := sorted(flag.keys() & label.keys()):
            ends = [f"{flag[n]:.2f} and {label[n]:.2f} ns with {counted(n, 'site')}" for n in (shared[0], shared[-1])]
            notebook.say(
                f"Disabled, with a {cache} data cache, a flag test and a jump label add {', and '.join(ends)}."
            )
    return None


def show_patch_cost(digest: Digest) -> None:
    series = _series(digest.measured(_PATCH_COST), "how")
    if not series:
        return notebook.absent("patching costs", f"elfconform bench {_COST}", digest, _COST)
    figure, panel = charts.new_figure("What it costs to flip a site", width=7, height=3.4)
    for number, ((how,), values) in enumerate(series.items()):
        _plot(panel, values, how, (1, 0, 2)[number % 3])
    panel.set(xscale="log", yscale="log", xlabel="sites in the program", ylabel="ns per site")
    figure.legend(loc="outside lower center", ncols=3)
    return notebook.chart(figure)


def _pivot(measurements: Iterable[Measurement], *labels: str) -> dict[tuple[str, ...], dict[str, int]]:
    rows: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for found in measurements:
        if isinstance(found.value, int | float):
            rows[tuple(str(found.labels.get(label)) for label in labels)][str(found.labels.get("what"))] = int(
                found.value
            )
    return rows


def _cells(counts: dict[str, int], columns: Iterable[str]) -> list[str]:
    return [f"{counts[column]:,}" if column in counts else "not read" for column in columns]


def show_census(digest: Digest) -> None:
    kernels = _pivot(digest.measured(_CENSUS), "kernel")
    if not kernels:
        return notebook.absent("census of kernels", f"elfconform bench {_CENSUS}", digest, _CENSUS)
    records = sum(counts.get("records", 0) + counts.get("module records", 0) for counts in kernels.values())
    errors = sum(counts.get("errors", 0) for counts in kernels.values())
    notebook.say(f"In {counted(records, 'record')} of {counted(len(kernels), 'kernel')}: {counted(errors, 'error')}.")
    rows = [(*kernel, *_cells(counts, _CENSUS_COLUMNS)) for kernel, counts in kernels.items()]
    return notebook.table(("kernel", *_CENSUS_COLUMNS), rows)


def show_prediction(digest: Digest) -> None:
    stages = _pivot(digest.measured(_PATCHING), "kernel", "stage")
    if not stages:
        return notebook.absent("booted kernel", f"elfconform bench {_PATCHING}", digest, _PATCHING)
    columns = ("compared", "changed", "mispredicted")
    compared, _, wrong = (sum(counts.get(column, 0) for counts in stages.values()) for column in columns)
    notebook.say(f"In {counted(compared, 'comparison')} of a live site with its prediction, {wrong:,} differ.")
    rows = [(*stage, *_cells(counts, columns)) for stage, counts in stages.items()]
    return notebook.table(("kernel", "stage", "sites compared", "changed since the last stage", "mispredicted"), rows)
