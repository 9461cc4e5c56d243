"""What notebooks call. Each function shows its arguments as text, whatever they hold."""

import base64
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from conformance.model.records import Subject
from conformance.report.digest import Digest
from conformance.report.html import STATIC, inline_code, render
from conformance.report.matrix import Matrix, matrix_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RESULTS_VARIABLE = "ELFCONFORM_RESULTS"


def load(results: Sequence[str] = (), *, files: bool = False) -> Digest:
    """The given results files. By default, those in the folder $ELFCONFORM_RESULTS or the last main job's.

    The results of checked files are left out unless `files` is set, because there may be very many.
    """
    folders = [os.environ.get(RESULTS_VARIABLE), "reports/results", "../reports/results"]
    latest = next((found for folder in folders if folder and (found := sorted(Path(folder).glob("*.jsonl")))), [])
    return Digest.load(results or latest, files=files)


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
    reason = f" ({notes[-1]})" if notes and notes[-1] else ""
    text = f"These results hold no {what}{reason}. To add that, run `{command}` with `-o FILE`, and report on FILE too."
    show_html(Markup('<p class="absent">{}</p>').format(inline_code(text)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    show_html(render("table.html", header=header, rows=list(rows)))


def chart(figure: "Figure") -> None:
    from conformance.report.charts import svg_of

    data = base64.b64encode(svg_of(figure).encode()).decode()
    image = Markup('<div class="scroll"><img class="chart" alt="{}" src="data:image/svg+xml;base64,{}"></div>')
    show_html(image.format(figure.get_suptitle(), data))


def show_matrix(matrix: Matrix) -> None:
    """Draws rows that `matrix_of` made, perhaps filtered. Each cell links to its page in the site."""
    show_html(render("notebook_matrix.html", matrix=matrix, style=Markup((STATIC / "matrix.css").read_text())))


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
