"""The chart of how many faults each linker has."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from conformance.model.vocabulary import Level
from conformance.report.charts import LEVEL_STYLES, label, new_figure
from conformance.report.digest import Digest
from conformance.report.faults import by_level, faults_in, faults_of


def faults_chart(digest: Digest) -> Figure:
    faults = faults_in(digest)
    counts = [by_level(faults_of(linker, faults)) for linker in digest.linkers]
    figure, axes = new_figure("Distinct faults of each linker", width=8, height=1.4 + 0.27 * len(counts))
    left = [0] * len(counts)
    for level in reversed(Level):
        colour, hatch = LEVEL_STYLES[level]
        widths = [count[level] for count in counts]
        bars = axes.barh(
            range(len(counts)), widths, left=left, color=colour, hatch=hatch, ec="#444", lw=0.4, label=level
        )
        left = [start + width for start, width in zip(left, widths, strict=True)]
    axes.bar_label(bars, [" + ".join(str(count[level]) for level in reversed(Level)) for count in counts], padding=4)
    axes.set_yticks(range(len(counts)), [label(name)[:32] for name in digest.linkers])
    axes.set(xlabel="faults", xlim=(0, 1.2 * max([1, *left])))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=3)
    return figure
