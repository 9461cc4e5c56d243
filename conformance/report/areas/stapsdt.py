"""Tables and charts for the USDT notebook."""

from collections.abc import Sequence
from typing import Any

from conformance.model.records import Measurement
from conformance.model.vocabulary import Outcome
from conformance.report import charts, notebook
from conformance.report.digest import Digest

_COST, _EMULATED, _FLAGS, _ACCIDENTS = "uprobe-cost", "uprobe-cost-emulated", "probe-flags", "accidental-combos"
_GAP = "\N{NO-BREAK SPACE}" * 2
_PATHS = {"breakpoint": (charts.COLOURS[0], ""), "optimised": (charts.COLOURS[1], "///"), "": ("#bbbbbb", "")}


def _latest(digest: Digest, name: str, *keys: str) -> list[Measurement]:
    """One measurement for each combination of these labels, those without a value included."""
    found = (m for m in digest.measurements if m.name == name and keys[0] in m.labels)
    return list({tuple(str(m.labels.get(key)) for key in keys): m for m in found}.values())


def _number(value: object) -> float:
    return float(value) if isinstance(value, int | float) else 0.0


def kernel_evidence(digest: Digest) -> None:
    """What the live rules saw, with the linkers under which they saw it."""
    seen: dict[tuple[str, str, str], tuple[str, list[str]]] = {}
    results = [
        (cell, r) for cell in digest.cells("stapsdt") for r in cell.results if r.rule.startswith("stapsdt.live-")
    ]
    for cell, result in results:
        if result.outcome in (Outcome.FAIL, Outcome.OBSERVED):
            _, linkers = seen.setdefault((cell.case or "", result.rule, result.cause), (result.message, []))
            linkers.append(cell.linker or "")
    if not seen:
        reason = next((r.message for _, r in results if r.outcome is Outcome.NOT_CHECKED), "")
        notebook.absent(f"count from a live uprobe{f' ({reason})' * bool(reason)}", "elfconform run --only stapsdt")
        return
    everyone = {cell.linker for cell, _ in results}
    rows = (
        (case.rpartition("/")[2], "all" if set(linkers) == everyone else ", ".join(linkers), message)
        for (case, _, _), (message, linkers) in seen.items()
    )
    notebook.table(("case", "linkers", "what the kernel did, under the first of them"), rows)


def flag_table(digest: Digest) -> None:
    """Each encoding against each consumer."""
    everything = _latest(digest, _FLAGS, "consumer", "encoding")
    measured = [m for m in everything if m.value is not None and m.labels["consumer"] != "elfconform"]
    if not measured:
        notebook.absent("run of a consumer on flagged notes", f"elfconform bench {_FLAGS}", digest, _FLAGS)
        return
    consumers = {m.labels["consumer"]: f"{m.labels['consumer']} {m.labels.get('version', '')}" for m in measured}
    table: dict[str, dict[str, str]] = {}
    for m in measured:
        table.setdefault(str(m.labels.get("encoding")), {})[m.labels["consumer"]] = str(m.value)
    rows = (
        (encoding, *("✓" if cells.get(name) == "ok" else cells.get(name, "") for name in consumers))
        for encoding, cells in table.items()
    )
    notebook.table(("encoding", *consumers.values()), rows)
    flagged = {name: cells for name, cells in table.items() if not name.startswith("no flag")}
    harmless = [name for name, cells in flagged.items() if set(cells.values()) == {"ok"}]
    names = f": {'; '.join(harmless)}" if harmless else ""
    notebook.say(f"{len(harmless)} of the {len(flagged)} flags harm none of these {len(consumers)} consumers{names}.")
    for m in everything:
        if m.value is None and m.labels["consumer"] not in consumers:
            notebook.say(f"{m.labels['consumer']} was {m.note}.")


def accidental_combos(digest: Digest) -> None:
    """Combos and entered combos, by shape of code and compiler."""
    keys = ("shape", "compiler", "optimisation")
    measured = [m for m in _latest(digest, _ACCIDENTS, *keys) if m.value is not None]
    if not measured:
        notebook.absent("count of accidental combos", f"elfconform bench {_ACCIDENTS}", digest, _ACCIDENTS)
        return
    table: dict[str, dict[str, str]] = {}
    for m in measured:
        compiler = " ".join(str(m.labels.get(key, "")) for key in ("compiler", "version", "optimisation"))
        entered = f", {m.labels['entered']} entered" if m.labels.get("entered") else ""
        table.setdefault(m.labels["shape"], {})[compiler] = f"{m.value} of {m.labels.get('sites')}{entered}"
    compilers = list(dict.fromkeys(name for cells in table.values() for name in cells))
    notebook.table(
        ("code", *compilers), ((shape, *(cells.get(c, "") for c in compilers)) for shape, cells in table.items())
    )
    sites, entries = (int(sum(_number(m.labels.get(key)) for m in measured)) for key in ("sites", "entered"))
    combos = int(sum(_number(m.value) for m in measured))
    notebook.say(f"{combos} of {sites} stock probes have the bytes of a combo, and a branch enters {entries} of those.")


def cost(digest: Digest) -> None:
    """Time per hit on the host's kernel, beside the time of the same nops untraced."""
    found = _latest(digest, _COST, "form", "attached", "at")
    attached = [m for m in found if m.labels.get("attached")]
    idle = [m for m in found if not m.labels.get("attached") and m.value is not None]
    panels = [(attached, "with a uprobe", "ns per hit"), (idle, "without", "ns per turn of the loop")]
    if not any(m.value is not None for m in attached):
        notebook.absent("cost of an attached uprobe", f"elfconform bench {_COST}", digest, _COST)
        panels = panels[1:] if idle else []
    if not panels:
        return
    labels = found[-1].labels
    title = f"Cost of a probe: Linux {labels.get('kernel')}, {labels.get('processor')}"
    figure, axes = charts.new_figure(title, len(panels), height=3.4, width=10, squeeze=False)
    for panel, (measurements, heading, unit) in zip(axes[0], panels, strict=True):
        _bars(panel, measurements, unit)
        panel.set_title(heading)
    _legend(figure, attached)
    notebook.chart(figure)
    notebook.say(
        f"Bars are medians of {labels.get('rounds')} interleaved rounds, and lines run from the least to the most."
    )
    for m in attached:
        if m.labels.get("path") == "optimised" and (ratio := _number(m.labels.get("ratio_to_nop1"))):
            comparison = f"{abs(ratio - 1):.0%} {'more' if ratio > 1 else 'less'}"
            notebook.say(f"The kernel optimised {_name(m)}. A hit there costs {comparison} than on a plain nop1.")


def emulated_cost(digest: Digest) -> None:
    """The same on an older kernel, where only ratios mean anything."""
    found = _latest(digest, _EMULATED, "form", "at")
    measured = [m for m in found if m.value is not None]
    if not measured:
        notebook.absent("measurement of an older kernel", f"elfconform bench {_EMULATED}", digest, _EMULATED)
        return
    title = f"Cost per hit on Linux {found[-1].labels.get('kernel')}, emulated by QEMU"
    figure, panel = charts.new_figure(title, height=3.2, width=7)
    _bars(panel, found, "times the cost on nop1")
    _legend(figure, found)
    notebook.chart(figure)
    worst = max(measured, key=lambda m: _number(m.value))
    notebook.say(
        f"The dearest site is {_name(worst)}, at {_number(worst.value):.1f} times nop1. "
        "An emulator prices traps differently from hardware, so this ratio is only a guide."
    )


def _name(measurement: Measurement) -> str:
    form, at = str(measurement.labels["form"]), measurement.labels.get("at")
    return f"{form} at {at}" if at and "+" in form else form


def _bars(panel: Any, measurements: Sequence[Measurement], unit: str) -> None:
    for row, m in enumerate(measurements):
        value = _number(m.value)
        low, high = map(_number, m.spread) if len(m.spread) == 2 else (value, value)
        if m.value is None:
            panel.text(0, row, _GAP + charts.label(m.note.removeprefix("not measured: ")), va="center", style="italic")
            continue
        colour, hatch = _PATHS.get(m.labels.get("path", ""), _PATHS[""])
        spread = [[max(value - low, 0)], [max(high - value, 0)]]
        panel.barh(row, value, xerr=spread, color=colour, hatch=hatch, edgecolor="#444", lw=0.4, error_kw={"lw": 0.8})
        panel.text(high, row, f"{_GAP}median {value:,.{0 if value >= 100 else 2}f}", va="center")
    panel.set_yticks(range(len(measurements)), [charts.label(_name(m)) for m in measurements])
    panel.set(xlabel=unit, ylim=(len(measurements) - 0.4, -0.6))
    panel.margins(x=0.3)


def _legend(figure: Any, measurements: Sequence[Measurement]) -> None:
    from matplotlib.patches import Patch

    paths = [path for path in _PATHS if any(m.labels.get("path") == path for m in measurements)]
    keys = [Patch(facecolor=_PATHS[p][0], hatch=_PATHS[p][1], edgecolor="#444", lw=0.4, label=p) for p in paths]
    if keys:
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
