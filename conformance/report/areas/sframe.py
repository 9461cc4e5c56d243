"""The SFrame notebook: which assembler works with which linker, what comes out wrong, and what the tables weigh."""

from collections import Counter, defaultdict

from conformance.model.records import Measurement, Subject
from conformance.model.vocabulary import Blame, Level, Outcome
from conformance.report import notebook
from conformance.report.digest import Digest
from conformance.report.tally import counted

_PLAIN_LINK = "sframe/plain-link"
_RUN = "elfconform run --only sframe"
# Word in the grid: its colour and its meaning.
_FATES = {
    "merged": ("#8fcbb5", "one sorted table with right addresses"),
    "joined": ("#ececec", "the tables are concatenated; stack tracers see at most the first"),
    "wrong": ("#f0a58a", "concatenated, and every address is wrong"),
    "dropped": ("#f2c15b", "no table comes out"),
    "refused": ("#a6d1ee", "the link fails"),
    "faulty": ("#f0a58a", "merged, but a rule fails"),
    "n/a": ("#ffffff", "the tools cannot run the case"),
}
_DWARF = (".eh_frame", ".eh_frame_hdr")


def fate_of(cell: Subject) -> str:
    """What a link did to its inputs' tables."""
    causes = {result.cause for result in cell.results}
    for cause, fate in (("field-relative", "wrong"), ("concatenated", "joined"), ("table-lost", "dropped")):
        if cause in causes:
            return fate
    if "refused" in causes:
        return "refused"
    if cell.outcome is Outcome.PASS:
        return "merged"
    return "faulty" if cell.outcome and cell.outcome.is_finding else "n/a"


def show_compatibility(digest: Digest) -> None:
    by_target: dict[str | None, list[Subject]] = defaultdict(list)
    for cell in digest.cells("sframe"):
        if cell.case == _PLAIN_LINK:
            by_target[cell.target].append(cell)
    if not by_target:
        notebook.absent("plain SFrame link", _RUN)
    seen = set()
    for target, cells in by_target.items():
        fates = {(cell.assembler, cell.linker): fate_of(cell) for cell in cells}
        counts = Counter(fates.values())
        seen |= set(counts)
        if set(counts) == {"n/a"}:
            notebook.say(f"On {target}, no assembler of this run writes SFrame.")
            continue
        notebook.say(
            f"On {target}, {counts['merged']} of {counted(len(fates), 'pair')} give a table that a stack tracer can "
            f"use. In {counts['wrong']}, the link succeeds and the addresses are wrong."
        )
        _draw_grid(digest, target, fates)
    if seen:
        notebook.table(("word", "meaning"), [(fate, meaning) for fate, (_, meaning) in _FATES.items() if fate in seen])


def _draw_grid(digest: Digest, target: str | None, fates: dict[tuple[str | None, str | None], str]) -> None:
    from matplotlib.patches import Rectangle

    from conformance.report.charts import label, new_figure

    assemblers = list(dict.fromkeys(assembler for assembler, _ in fates))
    linkers = [name for name in digest.linkers if any(linker == name for _, linker in fates)]
    width, height = 3.2 + 1.2 * len(assemblers), 1.2 + 0.3 * len(linkers)
    figure, axes = new_figure(f"A plain link of two objects, {target}", width=width, height=height)
    for (assembler, linker), fate in fates.items():
        column, row = assemblers.index(assembler), linkers.index(linker or "")
        axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor=_FATES[fate][0], edgecolor="white", lw=2))
        axes.text(column, row, fate, ha="center", va="center")
    axes.set(xlim=(-0.5, len(assemblers) - 0.5), ylim=(len(linkers) - 0.5, -0.5))
    axes.set_xticks(range(len(assemblers)), [label(name)[:28] for name in assemblers])
    axes.set_yticks(range(len(linkers)), [label(name)[:32] for name in linkers])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    notebook.chart(figure)


def show_adoption_blockers(digest: Digest) -> None:
    cells = [cell for cell in digest.cells("sframe") if cell.case == "sframe/comdat-duplicate"]
    if not cells:
        return notebook.absent("link of duplicate COMDAT groups with SFrame", _RUN)
    blocked = dict.fromkeys(str(c.linker) for c in cells if any(r.cause == "blocks-adoption" for r in c.results))
    if not blocked:
        return notebook.say("No linker of this run refuses SFrame with duplicate COMDAT groups.")
    return notebook.say(
        f"Blocking adoption: {', '.join(blocked)}. Each refuses two objects that describe one COMDAT function, as "
        "nearly every C++ program has. The gABI allows that refusal, so it counts against no linker."
    )


def show_wrong_rows(digest: Digest) -> None:
    faults: dict[tuple[str | None, Blame], dict[str, str]] = defaultdict(dict)
    cells = digest.cells("sframe")
    for cell in cells:
        for result in cell.results:
            about_rows = result.rule in ("sframe.rows-match-eh-frame", "sframe.plt-rows-match-code")
            is_error = result.outcome is Outcome.FAIL and result.level is Level.ERROR
            if about_rows and is_error and result.cause != "refused":
                tool = cell.linker if result.blame is Blame.LINKER else cell.assembler
                faults[cell.case, result.blame][str(tool)] = result.message
    if not cells:
        return notebook.absent("SFrame cell", _RUN)
    blamed = Counter(blame for _, blame in faults)
    notebook.say(
        f"In {counted(len(faults), 'case')}, a well-formed table would unwind wrongly: {blamed[Blame.ASSEMBLER]} "
        f"through an assembler and {blamed[Blame.LINKER]} through a linker."
    )
    rows = [(case, ", ".join(tools), [*tools.values()][-1]) for (case, _), tools in faults.items()]
    return notebook.table(("case", "wrong in", "what the last of them writes"), rows) if rows else None


def show_sizes(digest: Digest) -> None:
    from conformance.report.charts import COLOURS, HATCHES, label, new_figure

    sizes: dict[str, dict[str, Measurement]] = defaultdict(dict)
    for measurement in digest.measured("sframe.size"):
        sizes[str(measurement.labels.get("binary"))][str(measurement.labels.get("table"))] = measurement
    dwarf = {name: sum(_bytes(found[table]) for table in _DWARF if table in found) for name, found in sizes.items()}
    binaries = [name for name in sizes if dwarf[name]]
    generations = sorted({table for name in binaries for table in sizes[name]}.difference(_DWARF))
    if not generations:
        return notebook.absent("SFrame size", "elfconform bench sframe-size", digest, "sframe-size")
    shares = {name: {t: 100 * _bytes(m) / dwarf[name] for t, m in sizes[name].items()} for name in binaries}
    newest = [shares[name][generations[-1]] for name in binaries if generations[-1] in shares[name]]
    notebook.say(
        f"{generations[-1]} takes {min(newest):.0f}% to {max(newest):.0f}% of the room of `.eh_frame` and "
        "`.eh_frame_hdr` together. It adds to them, since exceptions still need both."
    )
    figure, axes = new_figure("Size of .sframe against .eh_frame plus .eh_frame_hdr", height=3.4)
    width = 0.8 / (len(generations) + 1)
    for number, table in enumerate([*_DWARF, *generations]):
        heights = [shares[name].get(table, 0) for name in binaries]
        bottoms = [shares[name].get(_DWARF[0], 0) if table == _DWARF[1] else 0 for name in binaries]
        places = [at - 0.4 + (max(number - 1, 0) + 0.5) * width for at in range(len(binaries))]
        colour = ("#999999", "#dddddd", *COLOURS)[number % (len(COLOURS) + 2)]
        bars = axes.bar(places, heights, width, bottoms, color=colour, label=label(table), edgecolor="#444", lw=0.4)
        for bar in bars:
            bar.set_hatch(HATCHES[max(number - 1, 0) % len(HATCHES)])
        if table not in _DWARF:
            axes.bar_label(bars, fmt="%.0f", fontsize=6.5)
    axes.set_xticks(range(len(binaries)), list(map(label, binaries)))
    axes.set(ylabel="% of the two DWARF sections")
    figure.legend(loc="outside lower center", ncols=len(generations) + 2)
    notebook.chart(figure)
    rows = [
        (
            name,
            *(_bytes(sizes[name][table]) if table in sizes[name] else None for table in (*_DWARF, *generations)),
            min((m.labels.get("percent_covered", 100.0) for m in sizes[name].values()), default=None),
        )
        for name in binaries
    ]
    return notebook.table(("bytes in", *_DWARF, *generations, "least % of code covered"), rows)


def _bytes(measurement: Measurement) -> int:
    return int(measurement.value or 0)
