"""Fills in what a set of results lacks from corpus/reference.jsonl, and gives each quantity one set of figures."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from conformance.base.places import CORPUS
from conformance.model.records import Measurement, Run
from conformance.model.results_file import read_records
from conformance.report.digest import Digest

PATH = CORPUS / "reference.jsonl"
# A study repeats these benchmarks under names of its own.
_REPEATED = {
    "probe-flags.encoding": "probe-flags",
    "probe-flags.combos": "accidental-combos",
    "probe-flags.cost-host": "uprobe-cost",
    "probe-flags.cost-debian": "uprobe-cost-emulated",
}
_STUDIES = ("discard-flag.", "sframe-layouts.")
_STANDS_ALONE = (
    "sframe-layouts.bpf",
    "unwind.register-case",
    "unwind.addresses-restored",
    "unwind.signed-link-registers",
)


def complete(digest: Digest) -> None:
    _share_figures(digest)
    present = {_quantity(one) for one in digest.measurements if one.value is not None}
    reference = Digest.of(read_records(PATH, digest.warnings.append))
    _share_figures(reference)
    borrowed = [one for one in reference.measurements if _quantity(one) not in present]
    used = {one.run for one in borrowed}
    digest.measurements += borrowed
    digest.references = {run.run: run for run in reference.runs if run.run in used}


def _share_figures(digest: Digest) -> None:
    """A benchmark's own figures give way to a study's, since the mail text quotes those."""
    for of_study, of_benchmark in _REPEATED.items():
        if digest.measured(of_study):
            shared = [replace(one, name=of_benchmark) for one in digest.measurements if one.name == of_study]
            digest.measurements = [one for one in digest.measurements if one.name != of_benchmark] + shared
        else:
            digest.measurements += [replace(one, name=of_study) for one in digest.measured(of_benchmark)]


def _quantity(one: Measurement) -> tuple[object, ...]:
    """What is borrowed as a whole. The parts of a study, or of a recording, make sense only together."""
    if one.name.startswith((*_STUDIES, "unwind.")) and one.name not in _STANDS_ALONE:
        return one.name.partition(".")[0], "mask" in one.labels
    return one.name, one.labels.get("quantity"), one.labels.get("consumer")


def machine_of(run: Run) -> str:
    return ", ".join(filter(None, (f"{run.host.get('cpus')} CPUs", run.host.get("processor"))))


def origin_of(runs: Iterable[Run]) -> str:
    """Their dates, machines and commands."""
    commands = defaultdict(list)
    for run in runs:
        commands[f"{run.started[:10]} ({machine_of(run)})"].append(f"`{' '.join(run.command)}`")
    origins = (f"{when}, by {', '.join(listed)}" for when, listed in commands.items())
    return f"the reference measurement of {', and of '.join(origins)}"
