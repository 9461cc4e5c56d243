"""Figures from tidy frames. A frame with `low` and `high` gets lines from the least to the most of its repeats."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from conformance.report.charts import COLOURS, HATCHES, MARKERS, label, new_figure, wrapped

Columns = str | Sequence[str] | None
_PANELS_IN_A_ROW = 4


def _keys(table: pd.DataFrame, columns: Columns) -> "pd.Series[str]":
    """One text for each row, from some of its columns."""
    names = [columns] if isinstance(columns, str) else list(columns or ())
    texts = [", ".join(str(row[name]) for name in names) for row in table.to_dict("records")]
    return pd.Series(texts, index=table.index, dtype=object)


def _spread(rows: pd.DataFrame, value: str) -> Any:
    if value != "value" or "low" not in rows or rows.low.isna().all():
        return None
    values = rows[value].astype(float)
    return np.clip(np.nan_to_num([values - rows.low, rows.high - values]), 0, None)


def _captions(values: Any, spread: Any) -> list[str]:
    """A caption stands at the end of its range line, so it gives the range too."""
    texts = list(map(_short, values))
    for position, (below, above) in enumerate(zip(*spread, strict=True)) if spread is not None else ():
        if below or above:
            texts[position] += f" ({_short(values[position] - below)} to {_short(values[position] + above)})"
    return texts


def _short(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def in_natural_order(table: pd.DataFrame) -> pd.DataFrame:
    """By its index, with 3.10 after 3.9."""
    return table.loc[sorted(table.index, key=lambda name: re.sub(r"\d+", lambda found: found[0].zfill(6), str(name)))]


def _finish(figure: Figure, axes: Any, title_columns: int) -> Figure:
    entries = {
        text: handle for panel in axes.flat for handle, text in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    if len(entries) > 1:
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=min(len(entries), title_columns))
    return figure


def _nothing(title: str) -> Figure:
    figure, axes = new_figure(title, height=0.8)
    axes.set_axis_off()
    axes.text(0, 0.5, "There is nothing to draw: the table has no row with a value.", color="#59636e")
    return figure


def bars(
    table: pd.DataFrame,
    title: str,
    unit: str,
    y: Columns,
    by: Columns = None,
    panels: Columns = None,
    *,
    value: str = "value",
    stacked: bool = False,
    log: bool = False,
    marks: str | None = None,
) -> Figure:
    """A group of bars for each `y`, a colour for each `by`, and a panel for each of `panels`.

    `marks` names a column that is drawn as a tick across each bar, such as a target.
    """
    if table.empty or table[value].isna().all():
        return _nothing(title)
    rows, kinds, sides = (_keys(table, columns) for columns in (y, by, panels))
    names, series = list(rows.unique()), list(kinds.unique())
    # Where `by` only colours the bars, each keeps its whole row.
    lanes = len(series) if not stacked and pd.concat([rows, sides], axis=1).duplicated().any() else 1
    height = 1.4 + len(names) * (0.12 + 0.17 * lanes) + 0.2 * (len(series) // 4)
    figure, axes = new_figure(title, sides.nunique(), height=height, width=10, sharey=True, squeeze=False)
    for panel, side in zip(axes[0], sides.unique(), strict=True):
        left = np.zeros(len(names))
        for number, kind in enumerate(series):
            chosen = (sides == side) & (kinds == kind)
            part, places = table[chosen], np.array([names.index(name) for name in rows[chosen]], int)
            offset = (number + 0.5) * 0.8 / lanes - 0.4 if lanes > 1 else 0
            values, spread = part[value].astype(float).to_numpy(), _spread(part, value)
            look = {"color": COLOURS[number % 8], "hatch": HATCHES[(number + number // 8) % 8], "ec": "#222", "lw": 0.4}
            if len(part):
                drawn = panel.barh(
                    places + offset,
                    values,
                    0.8 / lanes,
                    left[places],
                    xerr=spread,
                    label=label(kind),
                    error_kw={"lw": 0.8},
                    **look,
                )
            if stacked:
                left[places] += values
            elif len(part):
                panel.bar_label(drawn, _captions(values, spread), padding=3)
            if marks:
                panel.scatter(part[marks], places + offset, marker="|", s=260, color="#b8330b", label=marks, zorder=3)
        panel.set(title=label(side), xlabel=unit, xscale="log" if log else "linear")
        panel.margins(x=0 if stacked else 0.15 if _spread(table, value) is None else 0.3)
    axes[0][0].set_yticks(range(len(names)), [wrapped(name, 56) for name in names])
    axes[0][0].set_ylim(len(names) - 0.5, -0.5)
    return _finish(figure, axes, 5)


def lines(
    table: pd.DataFrame,
    title: str,
    unit: str,
    x: str,
    by: Columns,
    panels: Columns = None,
    *,
    value: str = "value",
    xscale: str = "linear",
    yscale: str = "linear",
) -> Figure:
    """A line for each `by`, and a panel for each of `panels`."""
    if table.empty:
        return _nothing(title)
    kinds, sides = _keys(table, by), _keys(table, panels)
    series = list(kinds.unique())
    across = min(sides.nunique(), _PANELS_IN_A_ROW)
    down = -(-sides.nunique() // across)
    height = 0.9 + 2.7 * down + 0.1 * len(series)
    figure, axes = new_figure(title, across, down, width=10, height=height, sharey=True, squeeze=False)
    for panel in axes.flat[sides.nunique() :]:
        panel.set_visible(False)
    for panel, side in zip(axes.flat, sides.unique(), strict=False):
        for number, kind in enumerate(series):
            part = table[(sides == side) & (kinds == kind)].sort_values(x)
            look = {"color": COLOURS[number % 8], "marker": MARKERS[number % 8], "ls": "--" if number >= 8 else "-"}
            if len(part):
                values, spread = part[value].astype(float), _spread(part, value)
                panel.errorbar(part[x], values, spread, label=label(kind), ms=4, elinewidth=0.7, **look)
        panel.set(title=label(side), xlabel=label(x), xscale=xscale, yscale=yscale)
        panel.yaxis.set_major_formatter("{x:,g}")
    for row in axes:
        row[0].set_ylabel(unit)
    if yscale == "linear":
        axes[0][0].set_ylim(bottom=min(0, axes[0][0].get_ylim()[0]))
    return _finish(figure, axes, 2 if max(map(len, series)) > 28 else 6)


def grid(words: pd.DataFrame, title: str, colours: Mapping[str, Any] | pd.DataFrame) -> Figure:
    """A pivoted frame as coloured boxes. `colours` is by word, or a frame of shares from 0 to 1."""
    from matplotlib import colormaps

    if words.empty:
        return _nothing(title)
    height, width = words.shape
    figure, axes = new_figure(
        title,
        width=min(11, 4 + 1.1 * width),
        height=1.6 + (0.3 + 0.08 * any(len(str(name)) > 64 for name in words.index)) * height,
    )
    for (row, column), word in np.ndenumerate(words.fillna("n/a").to_numpy()):
        if isinstance(colours, pd.DataFrame):
            colour = colormaps["Oranges"](0.7 * np.nan_to_num(colours.to_numpy(float)[row, column]))
        else:
            colour = colours.get(word, "white")
        axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor=colour, edgecolor="white", lw=2))
        axes.text(column, row, label(word), ha="center", va="center")
    axes.set(xlim=(-0.5, width - 0.5), ylim=(height - 0.5, -0.5))
    axes.set_xticks(range(width), [wrapped(name, 28) for name in words.columns], rotation=25, ha="left")
    axes.set_yticks(range(height), [wrapped(name, 64) for name in words.index])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    return figure
