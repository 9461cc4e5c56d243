"""The chart of how many faults each linker has."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from conformance.model.vocabulary import Level
from conformance.report.charts import LEVEL_STYLES, new_figure, wrapped
from conformance.report.digest import Digest
from conformance.report.faults import Fault, by_level, faults_in, faults_of


def faults_chart(digest: Digest, linkers: Sequence[str] = (), faults: Sequence[Fault] = ()) -> Figure:
    """By default, of every linker."""
    linkers, faults = linkers or digest.linkers, faults or faults_in(digest)
    counts = [by_level(faults_of(linker, faults)) for linker in linkers]
    figure, axes = new_figure("Faults by gravity", width=6, height=1.5 + 0.36 * len(counts))
    left = [0] * len(counts)
    for level in reversed(Level):
        colour, hatch = LEVEL_STYLES[level]
        widths = [count[level] for count in counts]
        bars = axes.barh(
            range(len(counts)), widths, left=left, color=colour, hatch=hatch, ec="#444", lw=0.4, label=level
        )
        left = [start + width for start, width in zip(left, widths, strict=True)]
    axes.bar_label(bars, [" + ".join(str(count[level]) for level in reversed(Level)) for count in counts], padding=4)
    axes.set_yticks(range(len(counts)), [wrapped(digest.display_name(name), 28) for name in linkers])
    axes.set(xlabel="faults", xlim=(0, 1.3 * max([1, *left])))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=3)
    return figure
