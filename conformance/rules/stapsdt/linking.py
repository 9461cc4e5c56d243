"""Probes on their way through linkers and strip tools."""

from collections import Counter

from conformance.formats.stapsdt import NOTES, TRACERS
from conformance.linkmodel.view import model_of
from conformance.model.citations import practice
from conformance.model.finding import Findings, fail, not_checked, ok
from conformance.model.rule import build_rule, link_rule
from conformance.model.subjects import Build, Link
from conformance.model.vocabulary import Blame, Level
from conformance.rules.stapsdt._common import SHOW_CODE, has_notes, probes_of
from conformance.rules.stapsdt._provenance import provenance

_STRIP_TOOLS = ("strip", "objcopy", "llvm-strip", "llvm-objcopy", "eu-strip", "dwz", "patchelf")
_CHOOSES_SECTIONS = ("-R", "--remove-section", "-j", "--only-section", "--update-section", "--rename-section")


@link_rule(
    "stapsdt.link-keeps-probes",
    Level.ERROR,
    practice("a linker copies unallocated notes and applies their relocations"),
    breaks="the probe cannot be found, or fires at the wrong place",
    consumers=TRACERS,
    show=SHOW_CODE,
)
def link_keeps_probes(link: Link) -> Findings:
    """Each probe whose code is in the output has its note there, with the right addresses and the same strings.

    Where the place of an input's code is not known, only the note's presence is judged, and only if the link
    could not have dropped the code. A linker may keep or drop an unused function that has a probe; notes that stay
    behind are for `stapsdt.no-stale-note`. What a linker script or an option discards is not the linker's fault.
    """
    if link.output is None or not any(map(has_notes, link.sources)):
        return
    found = provenance(link)
    yield ok(found.kept)
    if found.unknown:
        reason = "no symbol shows whether the code of a probe without a note was kept"
        yield not_checked(reason, cause="no-symbols", count=found.unknown)
    model = model_of(link)
    scripted = model.may_discard(NOTES) or bool(model.request.script.takers_of(NOTES))
    for loss in found.losses:
        if (option := link.command.drops_unloaded) and loss.cause == "lost":
            message = f"{loss.probe} of {loss.source.name}: {option} asks for its note to be left out"
            yield fail(message, cause="dropped-on-request", blame=Blame.PRODUCER, probe=loss.probe.label)
        elif scripted and loss.cause == "lost":
            yield not_checked("the linker script may have discarded or renamed the notes", cause="script")
        else:
            yield fail(f"{loss.probe} of {loss.source.name}: {loss.problem}", cause=loss.cause, probe=loss.probe.label)


@build_rule(
    "stapsdt.strip-keeps-probes",
    Level.WARNING,
    practice("GNU strip and eu-strip keep unallocated notes, and distributions rely on it"),
    breaks="the stripped program has no probes for any tracer",
    remedy=f"give llvm-strip --strip-all-gnu or --keep-section={NOTES}",
    blame=Blame.POST_PROCESSOR,
    consumers=TRACERS,
    show="readelf -SW {}",
)
def strip_keeps_probes(build: Build) -> Findings:
    """Stripping a file, or splitting off its debug information, leaves every probe's note as it was.

    Plain `llvm-strip` removes unallocated sections that GNU strip keeps, the notes among them. A command
    that names sections to remove or keep alone is not judged.
    """
    for step in build.steps:
        chooses = any(word.startswith(_CHOOSES_SECTIONS) for word in step.words)
        if step.role not in _STRIP_TOOLS or not step.inputs or not step.output or chooses:
            continue
        before, after = (
            Counter((p.strings, p.pc.value, p.base.value, p.semaphore.value) for p in probes_of(file))
            for file in (step.inputs[0], step.output)
        )
        if lost := (before - after).total():
            command = " ".join((step.role, *step.words))
            cause = "changed" if after - before else "removed"
            yield fail(f"`{command}` {cause} {lost} of {before.total()} probes", cause=cause, file=step.output.name)
        else:
            yield ok(before.total())
