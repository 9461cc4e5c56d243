"""What notebooks call. Each function shows its arguments as text, whatever they hold."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from conformance.model.records import Measurement, Subject
from conformance.report import frames, reference
from conformance.report.charts import html_of
from conformance.report.digest import Digest
from conformance.report.escape import without_folders
from conformance.report.faults import Fault
from conformance.report.html import IN_A_SITE, STATIC, inline_code, render
from conformance.report.matrix import Matrix, matrix_of

RESULTS_VARIABLE = "ELFCONFORM_RESULTS"
_MOST_ROWS = 200


def load(results: Sequence[str] = (), *, files: bool = False) -> Digest:
    """The given results files. By default, those in the folder $ELFCONFORM_RESULTS or the last main job's.

    What they do not measure is filled in from the reference measurement.
    The results of checked files are left out unless `files` is set, because there may be very many.
    """
    folders = [os.environ.get(RESULTS_VARIABLE), "reports/results", "../reports/results"]
    latest = next((found for folder in folders if folder and (found := sorted(Path(folder).glob("*.jsonl")))), [])
    digest = Digest.load([Path(name).expanduser() for name in results or latest], files=files)
    reference.complete(digest)
    _show_frames_whole()
    return digest


def _show_frames_whole() -> None:
    from IPython.core.getipython import get_ipython

    if (shell := get_ipython()) and shell.display_formatter:
        shell.display_formatter.formatters["text/html"].for_type(pd.DataFrame, _frame_html)


def _frame_html(table: pd.DataFrame, most_rows: int | None = _MOST_ROWS) -> str:
    if table.empty:
        return '<p class="muted">These results hold none.</p>'
    numbered = pd.api.types.is_integer_dtype(table.index) and table.index.name is None
    html = table.to_html(
        index=not numbered, na_rep="", float_format=frames.number, justify="left", border=0, max_rows=most_rows
    )
    return f'<div class="scroll">{html}</div>'


def whole(table: pd.DataFrame) -> None:
    """With every row, however many."""
    show_html(_frame_html(table, None))


def answer(text: str) -> None:
    """What the page found. It comes first."""
    show_html(Markup('<p class="answer">{}</p>').format(inline_code(text)))


def measured(digest: Digest, name: str) -> pd.DataFrame:
    """A tidy frame. If its figures are not from these results, a line says where they are from."""
    mark_borrowed(digest, digest.measured(name))
    return frames.measured(digest, name)


def mark_borrowed(digest: Digest, measurements: Sequence[Measurement]) -> None:
    runs = digest.borrowed(measurements)
    own = any(one.run not in digest.references for one in measurements)
    if runs:
        origins = reference.origin_of(runs)
        text = f"{'Partly' if own else 'Not'} measured in this run: {'the rest is ' if own else ''}from {origins}."
        show_html(Markup('<p class="reference">{}</p>').format(inline_code(text)))


def faults(found: Sequence[Fault]) -> None:
    """In the site, each links to its page."""
    show_html(render("inline/faults.html", faults=found, linked=IN_A_SITE in os.environ, limit=len(found)))


def show(*things: pd.DataFrame | Figure | str) -> None:
    for thing in things:
        if isinstance(thing, str):
            say(thing)
        elif isinstance(thing, pd.DataFrame):
            show_html(_frame_html(thing))
        else:
            chart(thing)


def show_html(html: str) -> None:
    from IPython.display import display

    display({"text/html": str(html)}, raw=True)  # type: ignore[no-untyped-call]


def say(text: str) -> None:
    """A paragraph. `Backticks` mark code."""
    show_html(Markup("<p>{}</p>").format(inline_code(text)))


def heading(text: str) -> None:
    show_html(Markup("<h3>{}</h3>").format(inline_code(text)))


def absent(what: str, command: str, digest: Digest | None = None, benchmark: str = "") -> None:
    """Says that the results lack some data, and how to get it. With `benchmark`, adds why it did not run."""
    notes = [m.note for m in (digest.measurements if digest else ()) if m.name == benchmark and m.value is None]
    reason = f" ({without_folders(notes[-1])})" if notes and notes[-1] else ""
    text = f"These results hold no {what}{reason}. To add that, run `{command}` with `-o FILE`, and report on FILE too."
    show_html(Markup('<p class="absent">{}</p>').format(inline_code(text)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    show_html(render("table.html", header=header, rows=list(rows)))


def chart(figure: Figure) -> None:
    show_html(html_of(figure))


def show_matrix(matrix: Matrix) -> None:
    """Draws rows that `matrix_of` made, perhaps filtered. In the site, each cell links to its page."""
    if not matrix.rows:
        say("There is no such row.")
        return
    style = Markup((STATIC / "matrix.css").read_text())
    show_html(render("notebook_matrix.html", matrix=matrix, style=style, linked=IN_A_SITE in os.environ))


def matrix(digest: Digest, area: str, cells: Iterable[Subject] | None = None) -> None:
    """An area's case-by-linker matrix, disagreements first, or that of some of its cells."""
    cells = digest.cells(area) if cells is None else list(cells)
    if not cells:
        absent(f"{area} cell", f"elfconform run --only {area}")
    for role in ("linker", "assembler"):
        grid = matrix_of(digest, cells, by=role)
        if grid.rows:
            grid.rows.sort(key=lambda row: not row.disagrees)
            say(f"The {role}s disagree in {sum(row.disagrees for row in grid.rows)} of {len(grid.rows)} rows.")
            show_matrix(grid)
