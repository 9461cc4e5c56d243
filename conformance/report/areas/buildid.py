"""Tables and charts for the build-id notebook."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from conformance.model.records import Measurement, Result
from conformance.report import charts, notebook
from conformance.report.digest import Digest
from conformance.report.tally import counted

_BENCHMARK = "buildid-link-time"
_READERS = {
    "gdb": "gdb",
    "elfutils": "elfutils, file",
    "segments": "no sections",
    "core": "elfutils, core",
    "kernel": "kernel",
}
_STYLES = ("none", "md5", "sha1", "sha256", "fast", "tree")
_CHART_COLUMNS = 4


def _views(results: Iterable[Result]) -> tuple[str, ...] | None:
    """What each reader gets, with the ids lettered in order of appearance. None if all get the one id."""
    seen = next((r.evidence["readers"] for r in results if isinstance(r.evidence.get("readers"), dict)), None)
    if not seen:
        return None
    values = list(dict.fromkeys(str(seen[name]) for name in _READERS if seen.get(name)))
    if len(values) == 1 and all(seen.values()):
        return None

    def view(name: str) -> str:
        if name not in seen:
            return "n/a"
        if not seen[name]:
            return "✗ lost"
        return "✓" if len(values) == 1 else f"id {'ABCDE'[values.index(str(seen[name]))]}"

    return tuple(map(view, _READERS))


def show_readers(digest: Digest) -> None:
    cells = [cell for cell in digest.cells("buildid") if cell.linker]
    if not cells:
        return notebook.absent("buildid cell", "elfconform run --only buildid")
    linkers: dict[tuple[str, tuple[str, ...]], dict[str, None]] = defaultdict(dict)
    for cell in cells:
        if views := _views(cell.results):
            linkers[(cell.case or "").rpartition("/")[2], views][cell.linker or ""] = None
    if not linkers:
        return notebook.say(f"No rule found a reader that loses the id in any of {counted(len(cells), 'cell')}.")
    affected = sum(_views(cell.results) is not None for cell in cells)
    notebook.say(f"In {affected} of {counted(len(cells), 'cell')}, a reader loses the id or reads another one.")
    rows = [(case, ", ".join(names), *views) for (case, views), names in sorted(linkers.items())]
    return notebook.table(("case", "linkers", *_READERS.values()), rows)


def show_readers_of_files(digest: Digest) -> None:
    with_id = digest.outcomes_by_rule.get("buildid.single-id", Counter()).total()
    if not with_id:
        return notebook.absent("checked file with a build-id", "elfconform check PATH")
    groups: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    # A file is listed once, under its gravest finding.
    gravest = sorted(digest.findings, key=lambda finding: finding[1].level.rank)
    by_file = {name: (r.rule, views) for name, r in gravest if r.area == "buildid" and (views := _views([r]))}
    for name, key in by_file.items():
        groups[key].append(name)
    affected = len(by_file)
    notebook.say(f"Of {counted(with_id, 'checked file')} with an id, {affected:,} hide it from some reader.")
    rows = [(rule, len(names), *views, names[0].rpartition("/")[2]) for (rule, views), names in sorted(groups.items())]
    return notebook.table(("rule", "files", *_READERS.values(), "example"), rows) if rows else None


def _timings(digest: Digest) -> dict[str, dict[str, dict[float, Measurement]]]:
    """By linker, style and MiB of output."""
    timings: dict[str, dict[str, dict[float, Measurement]]] = defaultdict(lambda: defaultdict(dict))
    for measured in digest.measured(_BENCHMARK):
        labels = measured.labels
        timings[str(labels["linker"])][str(labels["style"])][float(labels["mebibytes"])] = measured
    return timings


def _milliseconds(measured: Measurement) -> float:
    return 1000 * float(measured.value or 0)


def show_link_time(digest: Digest) -> None:
    timings = _timings(digest)
    if not timings:
        return notebook.absent("link times", f"elfconform bench {_BENCHMARK}", digest, _BENCHMARK)
    columns = min(len(timings), _CHART_COLUMNS)
    rows = -(-len(timings) // columns)
    title = "Link time by build-id style and output size"
    figure, axes = charts.new_figure(
        title, columns, rows, width=11, height=0.5 + 2.7 * rows, sharey=True, squeeze=False
    )
    for panel in axes.flat[len(timings) :]:
        panel.set_visible(False)
    for panel, (linker, by_style) in zip(axes.flat, timings.items(), strict=False):
        for index, style in enumerate(_STYLES):
            if sizes := sorted(by_style.get(style, ())):
                times = [_milliseconds(by_style[style][size]) for size in sizes]
                look = {"color": charts.COLOURS[index], "marker": charts.MARKERS[index], "markersize": 4}
                panel.plot(sizes, times, label=style, linestyle="--" if style == "none" else "-", **look)
        panel.set(title=charts.label(linker), xlabel="output (MiB)")
        panel.legend(loc="upper left")
    axes[0][0].set_ylim(bottom=0)
    for row in axes:
        row[0].set_ylabel("wall time (ms)")
    notebook.chart(figure)
    return _show_costs(timings)


def _show_costs(timings: dict[str, dict[str, dict[float, Measurement]]]) -> None:
    largest = max(size for by_style in timings.values() for by_size in by_style.values() for size in by_size)
    rows = []
    single_runs = False
    for linker, by_style in timings.items():
        at_largest = {style: by_size[largest] for style, by_size in by_style.items() if largest in by_size}
        baseline = at_largest.pop("none", None)
        for style, measured in at_largest.items() if baseline else ():
            assert baseline is not None
            single_runs |= len(set(measured.spread)) < 2
            time, added = _milliseconds(measured), _milliseconds(measured) - _milliseconds(baseline)
            rows.append((linker, style, measured.labels.get("recipe", ""), f"{time:.0f}", f"{added:+.0f}"))
    caveat = " These are single runs, so small differences are noise." * single_runs
    notebook.say(f"At {largest:g} MiB, against `--build-id=none`. The recipe is the hash that was really used.{caveat}")
    notebook.table(("linker", "style", "recipe", "link (ms)", "added by the id (ms)"), rows)
