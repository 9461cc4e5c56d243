"""The unwind notebook: complete stacks, stops and cost by method, pointer authentication, and register cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from conformance.model.records import Measurement
from conformance.report import notebook
from conformance.report.digest import Digest
from conformance.report.tally import counted

_METHODS = {"sframe": "SFrame", "eh_frame": ".eh_frame", "frame-pointers": "frame pointers"}
_RELATIONS = ("same", "perf stops early", "perf goes further", "different")
_DEFAULT_MASK = "inferred mask"


@dataclass
class _Recording:
    name: str
    mask: str
    run: str
    figures: list[Measurement] = field(default_factory=list)

    def all(self, name: str, **labels: str) -> list[Measurement]:
        return [f for f in self.figures if f.name == f"unwind.{name}" and labels.items() <= f.labels.items()]

    def number(self, name: str, **labels: str) -> float:
        return sum(f.value for f in self.all(name, **labels) if isinstance(f.value, int | float))

    def percent(self, name: str, **labels: str) -> float:
        return 100 * self.number(name, **labels) / (self.number("samples") or 1)

    def count(self, name: str, **labels: str) -> str:
        return f"{self.number(name, **labels):,.0f}"


def _recordings(digest: Digest, *, every_mask: bool = False) -> list[_Recording]:
    """Those of the benchmarks and of `unwind` itself. Of several runs on one, the last."""
    commands = {run.run: " ".join(run.command[1:3]) for run in digest.runs}
    found: dict[tuple[str, str], _Recording] = {}
    for figure in digest.measurements:
        if figure.name.startswith("unwind."):
            name = str(figure.labels.get("recording") or commands.get(figure.run, figure.run))
            key = (name, str(figure.labels.get("mask", "")))
            if key not in found or found[key].run != figure.run:
                found[key] = _Recording(*key, figure.run)
            found[key].figures.append(figure)
    return [r for r in found.values() if r.number("samples") and (every_mask or r.mask in ("", _DEFAULT_MASK))]


def _absent_recording(digest: Digest) -> None:
    notebook.absent("unwound recording", "elfconform bench unwind", digest, "unwind")


def _bars(title: str, unit: str, groups: Sequence[str], series: Mapping[str, Sequence[float]]) -> None:
    from conformance.report.charts import HATCHES, label, new_figure

    figure, axes = new_figure(title, height=1.3 + 0.24 * len(groups) * len(series))
    thickness = 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        places = [group + (index + 0.5) * thickness - 0.4 for group in range(len(groups))]
        hatch = HATCHES[index % len(HATCHES)]
        bars = axes.barh(places, values, thickness, label=label(name), hatch=hatch, edgecolor="#222", lw=0.4)
        axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.set_yticks(range(len(groups)), [label(group)[:40] for group in groups])
    axes.invert_yaxis()
    axes.set_xlabel(unit)
    axes.margins(x=0.07)
    figure.legend(loc="outside lower center", ncols=len(series))
    notebook.chart(figure)


def show_complete_stacks(digest: Digest) -> None:
    if not (recordings := _recordings(digest)):
        return _absent_recording(digest)
    shares = {title: [r.percent("complete-stacks", method=m) for r in recordings] for m, title in _METHODS.items()}
    _bars("Complete stacks by method", "% of samples", [r.name for r in recordings], shares)
    rows = [
        [r.name, r.count("samples"), r.count("sampled-addresses")]
        + [r.count("known-chain", method=method) if r.all("known-chain") else "" for method in _METHODS]
        for r in recordings
    ]
    notebook.table(("recording", "samples", "addresses", *(f"known chain by {t}" for t in _METHODS.values())), rows)
    if compared := [recording for recording in recordings if recording.all("against-perf")]:
        notebook.say("Each sample's frames beside those of `perf script`, which reads `.eh_frame`:")
        rows = [
            [r.name, _METHODS[method], *(r.count("against-perf", method=method, frames=how) for how in _RELATIONS)]
            for r in compared
            for method in ("sframe", "eh_frame")
        ]
        notebook.table(("recording", "method", *_RELATIONS), rows)
    failures = [
        (subject, result.level.value, result.message)
        for subject, result in digest.findings + digest.other_findings
        if result.rule == "unwind.sframe-agrees-with-eh-frame" and result.outcome.is_finding
    ]
    if not failures:
        return notebook.say("SFrame and `.eh_frame` disagree at no sampled frame.")
    notebook.say(f"SFrame and `.eh_frame` disagree in {counted(len(failures), 'way')}:")
    return notebook.table(("file", "level", "first place"), failures)


def show_stops(digest: Digest) -> None:
    from conformance.report.charts import COLOURS, HATCHES, label, new_figure

    if not (recordings := _recordings(digest)):
        return _absent_recording(digest)
    walks = [(recording, method) for recording in recordings for method in _METHODS]
    reasons = dict.fromkeys(str(f.labels.get("reason")) for recording in recordings for f in recording.all("stops"))
    figure, axes = new_figure("Why walks stop", height=1.5 + 0.26 * len(walks))
    places = [index + index // len(_METHODS) / 2 for index in range(len(walks))]
    left = [0.0] * len(walks)
    for index, reason in enumerate(reasons):
        shares = [recording.percent("stops", method=method, reason=reason) for recording, method in walks]
        style: dict[str, Any] = {"color": COLOURS[index % 8], "hatch": HATCHES[(index + index // 8) % 8], "lw": 0.4}
        axes.barh(places, shares, left=left, label=label(reason), edgecolor="#222", **style)
        left = [start + share for start, share in zip(left, shares, strict=True)]
    axes.set_yticks(places, [f"{label(recording.name)[:40]}: {_METHODS[method]}" for recording, method in walks])
    axes.invert_yaxis()
    axes.set(xlabel="% of walks", xlim=(0, 100))
    figure.legend(loc="outside lower center", ncols=4)
    return notebook.chart(figure)


def show_cost(digest: Digest) -> None:
    if not (recordings := _recordings(digest)):
        return _absent_recording(digest)
    costs = {title: [r.number("cost-per-frame", method=m) for r in recordings] for m, title in _METHODS.items()}
    _bars("Cost per frame by method", "µs of CPU time", [r.name for r in recordings], costs)
    notebook.say("Left out above, because it is paid once: reading each table's index, and decoding the rows needed.")
    rows = [
        (recording.name, _METHODS.get(str(f.labels.get("method")), ""), f.labels.get("addresses"), f.value)
        for recording in recordings
        for f in recording.all("decoding-cost")
    ]
    return notebook.table(("recording", "table", "addresses looked up", "ms of CPU time"), rows)


def show_signed_samples(digest: Digest) -> None:
    signed = [recording for recording in _recordings(digest, every_mask=True) if recording.mask]
    if not signed:
        return notebook.absent("signed AArch64 samples", "elfconform bench unwind-pac", digest, "unwind-pac")
    for figure in digest.measured("unwind.signed-link-registers")[-1:]:
        notebook.say(f"In {figure.value} of {signed[0].count('samples')} samples, x30 itself held a signed address.")
    shares = {title: [r.percent("known-chain", method=m) for r in signed] for m, title in _METHODS.items()}
    masks = [f"{r.mask} {''.join(str(f.value) for f in r.all('pac-mask'))}" for r in signed]
    return _bars("Signed samples that give the known chain", "% of samples", masks, shares)


def show_address_sizes(digest: Digest) -> None:
    sizes: dict[object, dict[str, Measurement]] = {}
    for figure in digest.measured("unwind.addresses-restored"):
        sizes.setdefault(figure.labels["address_bits"], {})[figure.labels["cleared"]] = figure
    pairs = {bits: (found["top 16 bits"], found["inferred"]) for bits, found in sizes.items() if len(found) == 2}
    if not pairs:
        return notebook.absent("signed addresses", "elfconform bench unwind-pac-sizes", digest, "unwind-pac-sizes")
    wrong = ", ".join(str(bits) for bits, (top, _) in pairs.items() if top.value != 100)
    notebook.say(f"Clearing the top 16 bits is wrong at these address sizes: {wrong or 'none'}.")
    rows = [
        (bits, top.labels["true_mask"], f"{top.value:.1f}%", f"{inferred.value:.1f}%", top.note)
        for bits, (top, inferred) in pairs.items()
    ]
    header = ("address bits", "true mask", "restored by the top 16 bits", "by the inferred mask", "addresses")
    return notebook.table(header, rows)


def show_register_cases(digest: Digest) -> None:
    figures = digest.measured("unwind.register-case")
    outcomes = {(f.labels["case"], f.labels["implementation"]): f.value for f in figures}
    if not outcomes:
        return notebook.absent("register case", "elfconform bench unwind-registers", digest, "unwind-registers")
    cases, readers = (list(dict.fromkeys(names)) for names in zip(*outcomes, strict=True))
    if len(readers) < 2:
        notebook.absent("reading by libdw", "elfconform bench unwind-registers", digest, "unwind-registers")
    problems = {subject: result.message for subject, result in digest.other_findings if result.outcome.is_finding}
    rows = [
        (
            case,
            *(outcomes.get((case, reader), "") for reader in readers),
            "; ".join(filter(None, (problems.get(f"{reader}: {case}") for reader in readers))),
        )
        for case in cases
    ]
    return notebook.table(("case", *readers, "first difference"), rows)
