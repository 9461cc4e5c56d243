"""Outputs held against each other by what they mean: after a post-processor, and between linkers."""

from conformance.formats.cursor import Malformed
from conformance.model.citations import practice
from conformance.model.finding import Findings, fail, not_checked, observed, ok
from conformance.model.rule import RuleDecorator, build_rule
from conformance.model.subjects import Build, File, Juror, Jury
from conformance.model.vocabulary import Blame, Level


@build_rule(
    "program.meaning-kept",
    Level.ERROR,
    practice("a tool that edits a file changes only what it is asked to"),
    breaks="the program, or whoever reads the part that changed",
    blame=Blame.POST_PROCESSOR,
)
def meaning_kept(build: Build) -> Findings:
    """What a post-processor writes means the same as what it read.

    This is `elfconform compare`. What such a tool is asked to do, such as a new run path or fewer symbols, passes.
    """
    from conformance.meaning.compare import Incomparable, differences_between
    from conformance.meaning.side import Side

    for step in build.steps:
        if not (step.role.edits and step.output and step.inputs):
            continue
        try:
            found = differences_between(Side(step.inputs[0]), Side(step.output))
        except Incomparable as reason:
            yield not_checked(str(reason), cause="incomparable")
            continue
        yield ok(found.compared.total())
        for one in found.harmful:
            yield fail(f"after {step.tool}, {one}", cause=one.cause, file=step.output.name)


@RuleDecorator(Jury)(
    "program.same-as-other-linkers",
    Level.NOTE,
    practice("the user's own --against"),
    breaks="perhaps nothing: the others may be wrong, or all may be right",
    blame=Blame.UNKNOWN,
)
def same_as_other_linkers(jury: Jury) -> Findings:
    """A link means the same as when another linker makes it.

    It only observes, and only where the linker differs from all the others that made the link, or alone refuses it.
    A linker that lacks an option, the target or the compiler's intermediate code has no say.
    """
    for juror in jury.others:
        if juror.lacks:
            yield not_checked(f"{juror.name} has no say: {juror.lacks}", cause=f"no-say:{juror.name}", summary=True)
    voting = [juror for juror in jury.others if not juror.lacks]
    accepting = [juror for juror in voting if juror.output]
    own = jury.own
    if own.output and accepting:
        for juror in (one for one in voting if not one.output):
            yield not_checked(f"{juror.name} refuses: {juror.complaint}", cause=f"refuses:{juror.name}", summary=True)
        yield from _lone_facts(own.name, own.output, accepting)
    elif own.output and voting:
        message = f"only {own.name} makes this link; {voting[0].name} refuses: {voting[0].complaint}"
        yield observed("lone-acceptance", message, summary=True, harmful=True)
    elif voting and accepting == voting:
        message = f"only {own.name} refuses this link, which {_names(voting)} can make: {own.complaint}"
        yield observed("lone-refusal", message, summary=True, harmful=True)
    else:
        yield ok(len(voting))


def _lone_facts(name: str, output: File, others: list[Juror]) -> Findings:
    from conformance.meaning.compare import Incomparable
    from conformance.meaning.jury import lone_differences
    from conformance.meaning.side import Side

    try:
        found = lone_differences(Side(output), [Side(juror.output) for juror in others if juror.output])
    except (Incomparable, Malformed) as reason:
        yield not_checked(f"the outputs cannot be compared: {reason}", cause="incomparable", summary=True)
        return
    yield ok(found.compared.total())
    for one in sorted(found.differences, key=lambda one: not one.harmful):
        values = f"{one.second} with {name}, but {one.first} with {others[0].name}"
        also = f"; nor is it so with {_names(others[1:])}" if others[1:] else ""
        yield observed(one.cause, f"{one.title}: {one.name}: {values}{also}", summary=True, harmful=one.harmful)


def _names(jurors: list[Juror]) -> str:
    *first, last = (juror.name for juror in jurors)
    return f"{', '.join(first)} and {last}" if first else last
