"""Charts of faults: how many each linker has, and when each came and went."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from conformance.model.history import ABSENT, PRESENT, history
from conformance.model.products import title_of
from conformance.model.vocabulary import Level
from conformance.report.charts import LEVEL_STYLES, label, new_figure
from conformance.report.digest import Digest
from conformance.report.faults import Fault, by_level, faults_in, faults_of

_SOUND = "#d7eee4"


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


def history_chart(product: str, faults: Sequence[Fault]) -> Figure:
    """A row for each known fault, and a column for each release. Those that went first are on top."""
    releases = list(history().releases[product])
    rows = {fault: "".join(history().states(fault.known).values()) for fault in faults if fault.known}
    ordered = sorted(rows, key=lambda fault: (rows[fault].rfind(PRESENT), rows[fault].find(PRESENT)))
    title = f"{title_of(product)}: when each known fault came and went"
    figure, axes = new_figure(title, width=5.2 + 0.42 * max(len(releases), 4), height=1.7 + 0.2 * len(ordered))
    for row, fault in enumerate(ordered):
        for column, state in enumerate(rows[fault]):
            colour, hatch = LEVEL_STYLES[fault.level] if state == PRESENT else (_SOUND, "")
            if state in (PRESENT, ABSENT):
                axes.barh(row, 0.94, 0.8, column - 0.47, color=colour, hatch=hatch, ec="#444", lw=0)
    axes.set_yticks(range(len(ordered)), [label(fault.id) for fault in ordered])
    axes.set_xticks(range(len(releases)), releases, rotation=45, ha="left", rotation_mode="anchor")
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set(xlim=(-0.5, max(len(releases), 4) - 0.5), ylim=(len(ordered) - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    keys = [
        Patch(fc=colour, hatch=hatch, ec="#444", lw=0, label=level) for level, (colour, hatch) in LEVEL_STYLES.items()
    ]
    keys += [Patch(fc=_SOUND, label="not there"), Patch(fc="white", ec="#999", label="cannot run the case")]
    figure.legend(handles=keys, loc="outside lower center", ncols=5)
    return figure
