"""The speed notebook."""

from conformance.report import notebook
from conformance.report.digest import Digest

_COMMAND = "elfconform bench speed-start speed speed-growth"


def show_ratios(digest: Digest) -> None:
    from conformance.report.charts import label, new_figure

    ratios = list({(m.labels["work"], m.labels["against"]): m for m in digest.measured("speed.ratio")}.values())
    if not ratios:
        notebook.absent("speed measurement", _COMMAND, digest, "speed-start")
        return
    values = [float(ratio.value or 0) for ratio in ratios]
    targets = [ratio.labels["target"] for ratio in ratios]
    met = [value <= target for value, target in zip(values, targets, strict=True)]
    notebook.say(f"{sum(met)} of the {len(ratios)} measured ratios meet their targets.")
    figure, axes = new_figure("Wall time against the peer", height=1.5 + 0.42 * len(ratios))
    places = range(len(ratios))
    axes.barh(places, values, height=0.55, label="measured")
    for place, value, target in zip(places, values, targets, strict=True):
        # Past the target's mark where the two would collide.
        end = target if 0 < target - value < max(*values, *targets) / 18 else value
        axes.annotate(f"{value:.2g}", (end, place), (4, 0), textcoords="offset points", va="center")
    axes.scatter(targets, places, marker="|", s=380, color="black", label="target", zorder=3)
    axes.set_yticks(places, [f"{label(m.labels['work'])}\nagainst {label(m.labels['against'])}" for m in ratios])
    axes.set_xlabel("our time ÷ the peer's (lower is better)")
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=2)
    notebook.chart(figure)
    keys = ("work", "against", "our_seconds", "their_seconds", "target")
    rows = ([*(ratio.labels[key] for key in keys), ratio.value, ok] for ratio, ok in zip(ratios, met, strict=True))
    notebook.table(("work", "against", "ours (s)", "theirs (s)", "target", "ratio", "met"), rows)


def show_totals(digest: Digest) -> None:
    rows = [(f"run on {m.labels['linker']}, two processes", m.value, m.unit) for m in digest.measured("speed.run")]
    rows += [(f"largest process, {m.labels['work']}", m.value, m.unit) for m in digest.measured("speed.memory")]
    if rows:
        notebook.table(("work", "value", "unit"), rows)
    else:
        notebook.absent("measurement of a whole scan or run", _COMMAND, digest, "speed")
