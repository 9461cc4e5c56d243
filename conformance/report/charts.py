"""Charts in one style: SVG, titled, with units, and readable without colour."""

import base64
import io
import textwrap
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from conformance.report.digest import Digest
from conformance.report.escape import printable
from conformance.report.matrix import cell_counts

# Okabe and Ito's palette, which survives the common kinds of colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#666666", "#f0e442")
HATCHES = ("", "///", "...", "xxx", "\\\\\\", "---", "ooo", "+++")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
LEVEL_STYLES = {"error": ("#b8330b", ""), "warning": ("#f2c15b", "////"), "note": ("#a6d1ee", "....")}
_OUTCOME_STYLES = {
    "pass": ("#8fcbb5", ""),
    "fail": ("#b8330b", ""),
    "crash": ("#000000", ""),
    "elsewhere": ("#f2c15b", "////"),
    "observed": ("#a6d1ee", "...."),
    "unsupported": ("#ececec", "xxxx"),
    "not-checked": ("#ffffff", ""),
}

matplotlib.rcParams.update(
    {
        "axes.prop_cycle": matplotlib.cycler(color=COLOURS),  # type: ignore[attr-defined]
        "axes.spines.right": False,
        "axes.spines.top": False,
        "font.size": 9,
        "hatch.linewidth": 0.4,
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "elfconform",
    }
)


class Chart(Figure):
    """Shows itself as a cell's value, without pyplot."""

    def _repr_html_(self) -> str:
        return html_of(self)


def new_figure(
    title: str, columns: int = 1, rows: int = 1, *, width: float = 9, height: float = 4, **subplots: Any
) -> tuple[Figure, Any]:
    """A titled figure and its axes, as `Figure.subplots` gives them."""
    figure = Chart(figsize=(width, height), layout="constrained")
    figure.suptitle(label(title), x=0.01, ha="left", fontweight="bold")
    return figure, figure.subplots(rows, columns, **subplots)


def label(text: object) -> str:
    """A name from the results as chart text. Unescaped, a dollar sign would start mathematics."""
    return printable(str(text)).replace("$", r"\$")[:400]


def wrapped(text: object, width: int) -> str:
    """A label on as many lines as it needs."""
    return textwrap.fill(label(text), width)


def svg_of(figure: Figure) -> str:
    import warnings

    text = io.StringIO()
    with warnings.catch_warnings():
        # The browser draws the text, so a glyph that matplotlib's font lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        metadata = {"Title": figure.get_suptitle(), "Date": None, "Creator": None}
        figure.savefig(text, format="svg", metadata=metadata)
    return text.getvalue()


def html_of(figure: Figure) -> str:
    data = base64.b64encode(svg_of(figure).encode()).decode()
    image = Markup('<div class="scroll"><img class="chart" alt="{}" src="data:image/svg+xml;base64,{}"></div>')
    return str(image.format(figure.get_suptitle(), data))


def outcomes_chart(digest: Digest) -> Figure:
    """One panel for each area, one bar for each linker."""
    linkers, areas = digest.linkers, digest.areas
    height = 0.8 + 0.2 * len(linkers)
    title = "Outcomes by linker and area"
    columns = min(len(areas), 5)
    rows = -(-len(areas) // columns)
    figure, axes = new_figure(title, columns, rows, width=11, height=0.7 + rows * height, sharey=True, squeeze=False)
    for panel in axes.flat[len(areas) :]:
        panel.set_visible(False)
    for panel, area in zip(axes.flat, areas, strict=False):
        by_linker = cell_counts(digest, area)
        left = [0] * len(linkers)
        for outcome, (colour, hatch) in _OUTCOME_STYLES.items():
            counts = [by_linker[name][outcome] for name in linkers]
            panel.barh(range(len(linkers)), counts, left=left, color=colour, hatch=hatch, edgecolor="#444", lw=0.4)
            left = [start + count for start, count in zip(left, counts, strict=True)]
        panel.set(title=label(area), xlabel="cells", xlim=(0, max([1, *left])))
        panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes[0][0].set_yticks(range(len(linkers)), [wrapped(digest.display_name(name), 32) for name in linkers])
    axes[0][0].invert_yaxis()
    keys = [
        Patch(
            facecolor=colour,
            hatch=hatch,
            edgecolor="#444",
            lw=0.4,
            label=outcome.replace("elsewhere", "another party fails"),
        )
        for outcome, (colour, hatch) in _OUTCOME_STYLES.items()
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure
