"""The mutants notebook: what each checker catches, what it says of clean files, and what fuzzing found."""

from conformance.model.records import Measurement
from conformance.model.vocabulary import area_order
from conformance.report import notebook
from conformance.report.digest import Digest
from conformance.report.tally import counted

_BENCHMARK = "mutants-and-peers"


def _latest(digest: Digest, name: str, *keys: str) -> dict[tuple[str, ...], Measurement]:
    return {tuple(str(one.labels.get(key)) for key in keys): one for one in digest.measured(name)}


def _count(measurement: Measurement) -> int:
    return int(measurement.value or 0)


def show_caught(digest: Digest) -> None:
    from conformance.report import charts

    caught = _latest(digest, "mutants.caught", "tool", "area")
    if not caught:
        return notebook.absent("judged mutant", f"elfconform bench {_BENCHMARK}", digest, _BENCHMARK)
    tools = list(dict.fromkeys(tool for tool, _ in caught))
    areas = sorted({area for _, area in caught}, key=area_order)
    totals = {area: one.labels["of"] for (_, area), one in caught.items()}
    rules = sum({area: one.labels["rules"] for (_, area), one in caught.items()}.values())
    notebook.say(f"There are {counted(sum(totals.values()), 'mutant')} for {counted(rules, 'rule')}.")
    figure, axes = charts.new_figure("Mutants caught, by area", height=3.6)
    width = 0.84 / len(tools)
    rows = []
    for position, tool in enumerate(tools):
        counts = [_count(caught[tool, area]) if (tool, area) in caught else 0 for area in areas]
        shares = [100 * count / totals[area] for count, area in zip(counts, areas, strict=True)]
        places = [index + (position - (len(tools) - 1) / 2) * width for index in range(len(areas))]
        bars = axes.bar(places, shares, width, label=charts.label(tool), hatch=charts.HATCHES[position % 8])
        axes.bar_label(bars, fmt="%.0f", fontsize=8)
        rows.append((tool, *counts, sum(counts), f"{sum(counts) / sum(totals.values()):.0%}"))
    axes.set_xticks(range(len(areas)), [f"{charts.label(area)}\n{counted(totals[area], 'mutant')}" for area in areas])
    axes.set(ylabel="% of mutants", ylim=(0, 110))
    figure.legend(loc="outside lower center", ncols=len(tools))
    notebook.chart(figure)
    return notebook.table(("tool", *areas, "all", "share"), rows)


def show_false_alarms(digest: Digest) -> None:
    flagged = _latest(digest, "mutants.clean-files-flagged", "tool")
    if not flagged:
        return notebook.absent("judged clean file", f"elfconform bench {_BENCHMARK}", digest, _BENCHMARK)
    rows = [
        (tool, one.labels.get("version") or "this one", _count(one), one.labels["of"], one.note)
        for (tool,), one in flagged.items()
    ]
    notebook.table(("tool", "version", "files flagged", "of", "commonest complaint"), rows)
    absent = [one for one in digest.measurements if one.name == "mutants.clean-files-flagged" and one.value is None]
    names = ", ".join(dict.fromkeys(str(one.labels.get("tool")) for one in absent))
    return notebook.say(f"Not installed, and so left out: {names}.") if names else None


def show_injected_bugs(digest: Digest) -> None:
    caught = _latest(digest, "injected-bugs.caught", "kind", "bug", "command")
    if not caught:
        return notebook.absent("run on faulty linkers", "./nox -s measure -- injected-bugs", digest, "injected-bugs")
    scores = []
    for kind in dict.fromkeys(kind for kind, _, _ in caught):
        link, run = (
            [_count(one) for key, one in caught.items() if key[::2] == (kind, name)] for name in ("link", "run")
        )
        scores.append((kind, len(link), sum(link), sum(run)))
    notebook.table(("bugs", "all", "caught by link", "caught by run"), scores)
    rows = [
        (bug, one.labels["fault"].replace("`", ""), one.note or "missed")
        for (_, bug, command), one in caught.items()
        if command == "link"
    ]
    return notebook.table(("bug", "fault", "the rules by which link catches it"), rows)


def show_damage(digest: Digest) -> None:
    counts = _latest(digest, "damaged-inputs", "area", "outcome")
    if not counts:
        return notebook.absent("run on damaged files", "elfconform bench damaged-inputs", digest, "damaged-inputs")
    outcomes = ("judged", "reported as damaged", "fault of ours")
    table = {
        area: [_count(counts[area, outcome]) if (area, outcome) in counts else 0 for outcome in outcomes]
        for area in sorted({area for area, _ in counts}, key=area_order)
    }
    total, faults = sum(map(sum, table.values())), sum(row[-1] for row in table.values())
    slowest = [f" The slowest took {float(one.value or 0):.2f} s." for one in digest.measured("damaged-inputs-slowest")]
    notebook.say(
        f"Of {counted(total, 'damaged file')}, {faults:,} gave an internal error or a hang.{''.join(slowest[-1:])}"
    )
    return notebook.table(("made from the files of", *outcomes), [(area, *row) for area, row in table.items()])


def show_fuzzing(digest: Digest) -> None:
    inputs = sum(map(_count, digest.measured("fuzz-inputs")))
    if not inputs:
        return notebook.absent("run of the fuzzer", "elfconform fuzz")
    tools: dict[tuple[str, str], dict[str, None]] = {}
    for one in digest.measured("fuzz-symptom"):
        symptom = str(one.labels["rule"]), str(one.labels["cause"] or one.labels["outcome"])
        tools.setdefault(symptom, {})[str(one.labels["tool"])] = None
    notebook.say(f"{counted(inputs, 'generated input')} showed {counted(len(tools), 'symptom')}.")
    rows = [(*symptom, ", ".join(names)) for symptom, names in sorted(tools.items())]
    return notebook.table(("rule", "cause", "tools"), rows) if rows else None
