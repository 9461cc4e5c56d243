"""The corpus notebook: what the real binaries are, and what the rules say of them."""

from collections import Counter

from conformance.model.vocabulary import Level
from conformance.report import notebook
from conformance.report.digest import Digest
from conformance.report.tally import counted

_RULES_CHARTED = 25


def show_contents(digest: Digest) -> None:
    if not digest.file_kinds:
        notebook.absent("checked file", "elfconform check PATH")
        return
    machines = Counter[str]()
    for (machine, _), count in digest.file_kinds.items():
        machines[machine] += count
    notebook.say(f"{counted(machines.total(), 'ELF file')} for {counted(len(machines), 'architecture')}.")
    types = sorted({kind for _, kind in digest.file_kinds})
    rows = ([machine, *(digest.file_kinds[machine, kind] for kind in types)] for machine, _ in machines.most_common())
    notebook.table(("architecture", *types), rows)
    packages, files = Counter[str](), Counter[str]()
    for measured in digest.measured("corpus.files"):
        packages[measured.labels["registry"]] += 1
        files[measured.labels["registry"]] += int(measured.value or 0)
    if packages:
        notebook.table(("from", "packages", "ELF files"), ((name, packages[name], files[name]) for name in packages))
    else:
        notebook.say("These are not the packages of the manifest. `./nox -s corpus` adds those to the next report.")


def show_findings(digest: Digest) -> None:
    from conformance.report.charts import HATCHES, label, new_figure

    counts = Counter((r.rule, r.level) for _, r in digest.findings if r.outcome.is_finding)
    if not counts:
        notebook.say("No checked file has a finding." if digest.file_kinds else "There is no file to have findings.")
        return
    shown = sorted(counts, key=lambda key: (-key[1].rank, -counts[key]))[:_RULES_CHARTED]
    figure, axes = new_figure("Findings by rule", height=1.4 + 0.25 * len(shown))
    for level, colour, hatch in zip(reversed(Level), ("#b8330b", "#f2c15b", "#a6d1ee"), HATCHES, strict=False):
        if places := [place for place, key in enumerate(shown) if key[1] is level]:
            widths = [counts[shown[place]] for place in places]
            axes.bar_label(axes.barh(places, widths, color=colour, hatch=hatch, label=level.value), padding=3)
    axes.set_yticks(range(len(shown)), [label(rule) for rule, _ in shown])
    axes.set(xscale="log", xlabel="files (logarithmic)", xlim=(0.7, 2 * max(counts.values())))
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=3)
    notebook.chart(figure)


def show_errors(digest: Digest) -> None:
    errors = [r for _, r in digest.findings if r.outcome.is_finding and r.level is Level.ERROR]
    unexplained = sum(result.expected is None for result in errors)
    notebook.say(f"{counted(len(errors), 'error')}, of which {unexplained:,} have no recorded confirmation.")
    if groups := Counter((result.rule, result.cause, result.expected or "") for result in errors):
        notebook.table(("rule", "cause", "confirmation", "files"), ((*key, count) for key, count in groups.items()))
