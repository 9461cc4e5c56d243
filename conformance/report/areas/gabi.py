"""Tables and charts for the notebook on discarding and combining sections."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from conformance.model.vocabulary import Outcome
from conformance.report import charts, notebook
from conformance.report.digest import Digest
from conformance.report.matrix import Entry, Matrix, Row, matrix_of
from conformance.report.tally import counted

_COMPARISON = "gabi.partial-link-equals-direct"
_TOPICS = {
    "gABI 3.3": "section types",
    "gABI 3.4": "section flags",
    "gABI 3.7": "compressed sections",
    "gABI 3.8": "unrecognized sections",
    "gABI 3.9": "section groups",
    "gABI 4.3 draft, 3.4": "SHF_LINK_ORDER under garbage collection",
    "gABI 6": "relocation",
}
_OTHER_SOURCES = {
    "extension": "GNU extensions",
    "practice": "Established practice",
    "open": "Left open",
    "proposal": "The proposed discard flag",
}
_VERSION = re.compile(r"([^\d(]+)\D*(\d+(?:\.\d+)+)")


def _matrix(digest: Digest) -> Matrix:
    return matrix_of(digest, digest.cells("gabi"))


def _is_absent(grid: Matrix) -> bool:
    if not grid.rows:
        notebook.absent("gabi cell", "elfconform run --only gabi")
    return not grid.rows


def _clause(digest: Digest, row: Row) -> str:
    """From the rule that the case names first."""
    rule = digest.rule(row.rules[0])
    if row.rules[0].endswith("-choice"):
        return _OTHER_SOURCES["open"]
    source = str(rule["source"])
    topic = f"{source}: {_TOPICS[source]}" if source in _TOPICS else source or "Unknown source"
    return _OTHER_SOURCES.get(rule["source_kind"], topic)


def _by_clause(digest: Digest, rows: list[Row]) -> dict[str, list[Row]]:
    """The gABI's clauses first. The comparisons with `-r` have a section of their own."""
    grouped: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        if _COMPARISON not in row.rules:
            grouped[_clause(digest, row)].append(row)
    later = ["", *_OTHER_SOURCES.values()]
    return dict(sorted(grouped.items(), key=lambda item: (later.index(item[0]) if item[0] in later else 0, item[0])))


def _show_by_clause(digest: Digest, grid: Matrix, rows: list[Row]) -> None:
    for clause, own in _by_clause(digest, rows).items():
        notebook.heading(clause)
        notebook.show_matrix(replace(grid, rows=own))


def _all_fail(row: Row) -> bool:
    return not row.disagrees and any(entry.column in ("fail", "crash") for entry in row.entries.values())


def show_disagreements(digest: Digest) -> None:
    grid = _matrix(digest)
    if _is_absent(grid):
        return
    rows = [row for row in grid.rows if _COMPARISON not in row.rules]
    split = [row for row in rows if row.disagrees]
    left_open = sum(_clause(digest, row) == _OTHER_SOURCES["open"] for row in split)
    notebook.say(
        f"With {counted(len(grid.columns), 'linker')}, {len(split)} of {counted(len(rows), 'row')} show a "
        f"disagreement. No rule decides {left_open} of those."
    )
    _show_by_clause(digest, grid, split)


def show_clause_chart(digest: Digest) -> None:
    grid = _matrix(digest)
    if _is_absent(grid):
        return
    clauses = _by_clause(digest, grid.rows)
    clauses.pop(_OTHER_SOURCES["open"], None)
    if not clauses:
        notebook.say("No rule decides any of these cases.")
        return
    figure, axes = charts.new_figure("Cases failed, of those judged", width=10, height=1.9 + 0.34 * len(clauses))
    shares = [[0.0] * len(grid.columns) for _ in clauses]
    for y, rows in enumerate(clauses.values()):
        for x, linker in enumerate(grid.columns):
            outcomes = [row.entries[linker].column for row in rows if linker in row.entries]
            failed = outcomes.count("fail") + outcomes.count("crash")
            judged = failed + outcomes.count("pass")
            shares[y][x] = failed / judged if judged else 0
            colour = "white" if shares[y][x] > 0.6 else "black"
            axes.text(x, y, f"{failed}/{judged}" if judged else "n/a", ha="center", va="center", color=colour)
    axes.imshow(shares, cmap="Oranges", vmin=0, vmax=1, aspect="auto")
    axes.set_xticks(
        range(len(grid.columns)), [charts.label(name)[:32] for name in grid.columns], rotation=30, ha="right"
    )
    axes.set_yticks(range(len(clauses)), [charts.label(clause) for clause in clauses])
    notebook.chart(figure)


def show_common_failures(digest: Digest) -> None:
    grid = _matrix(digest)
    if _is_absent(grid):
        return
    rows = [row for row in grid.rows if _all_fail(row) and _COMPARISON not in row.rules]
    notebook.say(f"Every linker that has the feature fails {counted(len(rows), 'row')}.")
    _show_by_clause(digest, grid, rows)


def show_partial_links(digest: Digest) -> None:
    grid = _matrix(digest)
    rows = [row for row in grid.rows if _COMPARISON in row.rules]
    if not rows:
        notebook.absent("comparison with a partial link", f"elfconform run --only {_COMPARISON}")
        return
    changed = [row for row in rows if any(e.column in ("fail", "crash", "observed") for e in row.entries.values())]
    notebook.say(f"`-r` changes the result for some linker in {len(changed)} of {counted(len(rows), 'row')}.")
    if changed:
        notebook.show_matrix(replace(grid, rows=changed))


def version_steps(digest: Digest) -> list[tuple[str, str]]:
    """Each linker with the next of its family. Both come from what the tools print for `--version`."""
    families: dict[str, dict[tuple[int, ...], str]] = defaultdict(dict)
    for linker in digest.linkers:
        if found := _VERSION.match(digest.version_of(linker)):
            families[found[1].strip()].setdefault(tuple(map(int, found[2].split("."))), linker)
    ordered = ([family[version] for version in sorted(family)] for family in families.values())
    return [step for linkers in ordered for step in pairwise(linkers)]


def _described(entry: Entry) -> str:
    return entry.position if entry.worst.outcome is not Outcome.FAIL else f"{entry.column}: {entry.worst.cause}"


def show_version_steps(digest: Digest) -> None:
    grid = _matrix(digest)
    steps = [step for step in version_steps(digest) if any(set(step) <= set(row.entries) for row in grid.rows)]
    if not steps:
        notebook.absent("two versions of one linker", "elfconform run --only gabi --linker OLD --linker NEW")
    for old, new in steps:
        shared = [row for row in grid.rows if old in row.entries and new in row.entries]
        outcomes = [(row, _described(row.entries[old]), _described(row.entries[new])) for row in shared]
        changes = [(row.case, row.target, before, after) for row, before, after in outcomes if before != after]
        notebook.say(f"From `{old}` to `{new}`, {len(changes)} of {counted(len(shared), 'row')} changed.")
        if changes:
            notebook.table(("case", "target", old, new), changes)


def show_agreements(digest: Digest) -> None:
    grid = _matrix(digest)
    if not _is_absent(grid):
        _show_by_clause(digest, grid, [row for row in grid.rows if not row.disagrees and not _all_fail(row)])
