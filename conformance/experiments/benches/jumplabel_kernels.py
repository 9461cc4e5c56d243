"""Jump labels in Debian's kernels: a census of the files, and the prediction against a booted kernel."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from conformance.engine.judge import fold
from conformance.engine.selection import Selection
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.packages.kernels import FLAVOURS, Kernel, busybox, debian_kernel
from conformance.formats.contents import Contents
from conformance.formats.elf import Elf
from conformance.formats.jumplabel.locate import jump_tables
from conformance.jobs.check.inputs import Found, Input, entries_of
from conformance.jobs.check.scan import check_contents, scan
from conformance.model.finding import fail, ok
from conformance.model.options import Options
from conformance.model.records import Measurement, Subject
from conformance.model.vocabulary import Level, Outcome
from conformance.rules.jumplabel.patching import live_sites_follow_keys
from conformance.rules.jumplabel.table import fields_relocated
from conformance.toolchains.debian import Unavailable

PATCHING, CENSUS = "kernel-patching", "kernel-census"
_WITH_MODULES = ("amd64", "arm64", "s390x")
_JUMP_LABELS = Selection(("jumplabel",))


def _kernel_in(image: Path) -> Elf:
    for entry in entries_of(Input(str(image), named=True)):
        if isinstance(entry, Found):
            return Elf(entry.contents)
    raise CannotMeasure(f"{image.name} holds no kernel that can be read")


@benchmark(PATCHING, slow=True)
def kernel_patching(bench: Bench) -> Iterator[Measurement | Subject]:
    """Each live jump-label site of a booted kernel against the prediction from its file."""
    from conformance.live.jumplabel.kernel_patching import stages
    from conformance.live.qemu import GuestFailed

    for architecture in ("amd64",) if bench.quick else ("amd64", "arm64"):
        try:
            kernel = debian_kernel(architecture)
            for stage in stages(architecture, kernel.image, _kernel_in(kernel.image), busybox(architecture)):
                name = f"{kernel.release}, {stage.name}"
                findings = [fail(text, cause="mispredicted") for text in stage.mispredictions]
                findings.append(ok(stage.compared - len(findings)))
                yield Subject(f"{name}, against its file", fold(live_sites_follow_keys, findings, Options(), None))
                dump = Found(f"{name}, as a dump", Contents(stage.dump), None)
                yield check_contents(dump, Options(), Selection((live_sites_follow_keys.id,)))
                counts = {
                    "compared": stage.compared,
                    "changed": stage.changed,
                    "mispredicted": len(stage.mispredictions),
                }
                for what, count in counts.items():
                    yield Measurement(
                        PATCHING, count, "sites", {"kernel": kernel.release, "stage": stage.name, "what": what}
                    )
        except (Unavailable, GuestFailed) as reason:
            # Not a mere gap in the figures: this benchmark is a check, and must not pass by doing nothing.
            raise RuntimeError(f"{architecture}: {reason}") from None


@benchmark(CENSUS, slow=True)
def kernel_census(bench: Bench) -> Iterator[Measurement | Subject]:
    """The jump labels of Debian's kernels for six architectures, and of the modules of three."""
    for architecture in ("amd64",) if bench.quick else FLAVOURS:
        try:
            kernel = debian_kernel(architecture)
        except Unavailable as reason:
            yield Measurement(CENSUS, None, labels={"architecture": architecture}, note=f"not measured: {reason}")
            continue
        counts = _sites_of(kernel)
        paths = [kernel.image, kernel.modules] if architecture in _WITH_MODULES else [kernel.image]
        for subject in scan(list(map(str, paths)), Options(), _JUMP_LABELS):
            if isinstance(subject, Subject):
                _add(counts, subject)
                if failures := [result for result in subject.results if result.outcome.rank >= Outcome.FAIL.rank]:
                    yield Subject(subject.subject, failures)
        for what, count in counts.items():
            yield Measurement(CENSUS, count, labels={"kernel": kernel.release, "what": what})


def _sites_of(kernel: Kernel) -> Counter[str]:
    counts = Counter(dict.fromkeys(("records", "keys", "NOPs", "jumps", "errors", "warnings"), 0))
    for table in jump_tables(_kernel_in(kernel.image), None):
        counts.update(records=len(table.records), keys=len(table.keys))
        counts.update("jumps" if site.jumps else "NOPs" for site in map(table.site_of, table.resolved) if site)
    return counts


def _add(counts: Counter[str], subject: Subject) -> None:
    counts["modules"] += subject.about.get("type") == "object"
    for result in subject.results:
        if result.rule == fields_relocated.id:
            counts.update({"modules with a table": 1, "module records": result.examined})
        if result.outcome is Outcome.FAIL:
            counts["errors" if result.level is Level.ERROR else "warnings"] += result.count
        elif result.outcome is Outcome.NOT_CHECKED:
            counts["checks not made"] += result.count
