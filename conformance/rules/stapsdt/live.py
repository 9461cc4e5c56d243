"""Ground truth: what the running kernel does with the probes of a program that a case built and ran."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from conformance.formats.stapsdt import ON_LIBBPF
from conformance.model.citations import consumer
from conformance.model.evaluation import failures
from conformance.model.finding import Finding, Findings, not_checked, observed, ok
from conformance.model.roles import Role
from conformance.model.rule import build_rule
from conformance.model.subjects import Build, File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.stapsdt._common import LIBBPF, SHOW_CODE, probe_fails
from conformance.rules.stapsdt.sites import sites_are_distinct

if TYPE_CHECKING:
    from conformance.rules.stapsdt._tracing import Seen

_KERNEL = consumer("Linux uprobes, through perf_event_open")
_SKIPS_RED_ZONE_AND_CALLS = bytes.fromhex("488d642480e8")


def _traced(build: Build, file: File, step: int) -> "list[Seen] | str":
    # `check` imports this file too, and traces nothing.
    from conformance.rules.stapsdt._tracing import traced_sites

    return traced_sites(build, file, step)


def _each_site(build: Build, step: int, judge: Callable[[File, "Seen"], Iterator[Finding]]) -> Findings:
    for name in dict.fromkeys(run.words[0] for run in build.steps if run.role is Role.RUN):
        file = build.files.get(name)
        found = _traced(build, file, step) if file else []
        if isinstance(found, str):
            yield not_checked(found, cause="cannot-trace")
            continue
        for seen in found:
            assert file is not None
            if isinstance(seen.hits, OSError):
                reason = f"the kernel refuses a uprobe on {seen.site.probe}{' + 1' * step} (errno {seen.hits.errno})"
                yield not_checked(reason, cause="refused-by-kernel")
            else:
                yield from judge(file, seen)


@build_rule(
    "stapsdt.live-hits-are-as-declared",
    Level.ERROR,
    _KERNEL,
    breaks="every tracer built on uprobes reports wrong counts",
    show="readelf -nlW {}",
)
def live_hits_are_as_declared(build: Build) -> Findings:
    """Under a real uprobe, each probe fires as often as its program passes it.

    A case declares the count in the probe's name: `open_x3` is passed 3 times. The uprobe and its
    semaphore are attached before the program starts. Only a program that the case runs is traced, without
    arguments. Without CAP_SYS_ADMIN or uprobes in the kernel, the outcome is `not-checked`.
    """

    def judge(file: File, seen: "Seen") -> Findings:
        probe = seen.site.probe
        if not (declared := re.search(r"_x(\d{1,9})$", probe.name)):
            return
        problem = f"the kernel counts {seen.hits} hit(s), not {declared[1]}"
        if seen.hits == int(declared[1]):
            yield ok()
        elif seen.alias is not None and not seen.semaphore:
            problem += f"; the semaphore reads {seen.semaphore} and its copy in the lower mapping {seen.alias}"
            remedy = "see stapsdt.semaphore-page-is-mapped-once"
            yield probe_fails(
                probe, problem, cause="semaphore-alias", blame=Blame.PRODUCER, remedy=remedy, hits=seen.hits
            )
        elif any(f.blame is Blame.PRODUCER for f in failures(sites_are_distinct, file)):
            remedy = "see stapsdt.sites-are-distinct"
            yield probe_fails(probe, problem, cause="folded", blame=Blame.PRODUCER, remedy=remedy, hits=seen.hits)
        else:
            yield probe_fails(probe, problem, cause="count", hits=seen.hits)

    return _each_site(build, 0, judge)


@build_rule(
    "stapsdt.live-combo-counts-agree",
    Level.ERROR,
    LIBBPF,
    breaks="libbpf, which attaches to the long nop, reports hits that never passed the probe",
    remedy="see stapsdt.combo-has-one-entry",
    blame=Blame.PRODUCER,
    consumers=ON_LIBBPF,
    show=SHOW_CODE,
)
def live_combo_counts_agree(build: Build) -> Findings:
    """A uprobe on a combo's long nop counts as many hits as one on its first byte.

    The program runs once with each. This is what `stapsdt.combo-has-one-entry` predicts from the code.
    """

    def judge(file: File, moved: "Seen") -> Findings:
        plain = _traced(build, file, 0)
        hits = None if isinstance(plain, str) else next(seen.hits for seen in plain if seen.site is moved.site)
        if not isinstance(hits, int):
            yield not_checked(f"{moved.site.probe} could not be traced at its own address", cause="cannot-trace")
        elif hits == moved.hits:
            yield ok()
        else:
            problem = f"the kernel counts {hits} hit(s) there, but {moved.hits} one byte further on"
            yield probe_fails(moved.site.probe, problem, hits=hits, hits_on_long_nop=moved.hits)

    return _each_site(build, 1, judge)


@build_rule("stapsdt.live-combo-patch", Level.NOTE, _KERNEL, show=SHOW_CODE)
def live_combo_patch(build: Build) -> Findings:
    """What the kernel writes over a combo's long nop is read back and recorded.

    It is a breakpoint, or after the first hit a call: over a nop5 in Linux 6.18 to 7.2, and over a nop10,
    behind a step past the red zone, since 7.3. The kernel chooses, so this is only observed.
    """

    def judge(file: File, seen: "Seen") -> Findings:
        form, written = seen.site.nop.name if seen.site.nop else "", seen.code[1:]
        if not written:
            yield not_checked(f"the memory at {seen.site.probe} could not be read", cause="unreadable")
            return
        called = written.startswith((_SKIPS_RED_ZONE_AND_CALLS, b"\xe8"))
        choice = "optimised" if called else "breakpoint" if written[0] == 0xCC else "unpatched"
        message = f"after {seen.hits} hit(s), the kernel has made {form} into {seen.code.hex(' ')}"
        yield observed(f"{form.partition('+')[2]}-{choice}", message, bytes=seen.code.hex())

    return _each_site(build, 1, judge)
