import contextlib
import functools
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from conformance.base.errors import UserError
from conformance.cli import complain
from conformance.cli._apart import Front, Judge, JudgeDied
from conformance.cli._options import expectation_options, judging_options
from conformance.cli._real_links import LinkJudging, noting_errors, real_link_options
from conformance.engine.runs import new_run
from conformance.formats.disk import LIVE
from conformance.jobs.link.capturing import plan_for
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.running import Ended, original_environment, passed_on, run_linker
from conformance.model.records import End, Record, Run, Subject
from conformance.model.results_file import ResultsWriter
from conformance.report.formats import stream_for
from conformance.report.tally import Tally
from conformance.rules import find_rule
from conformance.toolchains.host_c import private_folder


@click.command("link", context_settings={"allow_interspersed_args": False})
@judging_options
@expectation_options
@real_link_options
@click.argument("argv", nargs=-1, required=True, metavar="-- LINKER [ARGUMENT]...")
@click.pass_context
def command(context: click.Context, /, argv: tuple[str, ...], **shared: Any) -> int:
    """Run one link, and judge it. For all the links of a build, use `build`.

    The link runs unchanged, and its messages and exit status are kept. Findings go to stderr. With --fail-on, they
    also fail the link, and it exits with 2 if nothing of the output could be held against the inputs.
    """
    judging = LinkJudging(**shared)
    if judging.update_expectations:
        raise UserError("link cannot update expectations, because links run in parallel; use build")
    gates = context.get_parameter_source("fail_on") is not ParameterSource.DEFAULT
    link = Invocation.of(argv)
    with Judge(functools.partial(_judge, link, judging, gates)) as judge, contextlib.ExitStack() as folders:
        if (status := judge.objection()) is not None:
            return status
        try:
            ended = _run(link, argv, folders)
        except OSError as error:
            _record(link, judging, [End(errors=[f"linker {argv[0]}: does not start: {error.strerror}"])])
            return 2
        try:
            status = 0 if ended.interrupted or link.is_question else judge.verdict(ended)
        except JudgeDied as death:
            status = _record(link, judging, [link.unjudged(f"the judge {death}"), End()]).exit_status
    return passed_on(ended.status) or (status if gates or judging.min_coverage is not None else 0)


def _run(link: Invocation, argv: Sequence[str], folders: contextlib.ExitStack) -> Ended:
    """The capture's folder is this process's, so that the link does not lose it if the judge dies."""
    environment, start = original_environment(), len(link.linker.argv)
    plan = plan_for(replace(link, environment=environment), lambda: folders.enter_context(private_folder()))
    if not plan:
        return run_linker(argv, environment)
    ended = run_linker([*argv[:start], *plan.arguments(argv[start:], link.words)], plan.environment(environment))
    return ended._replace(capture=plan.folder)


def _reword_options() -> None:
    """The shared options whose usual help would be untrue here."""
    options = {option.name: option for option in command.params if isinstance(option, click.Option)}
    options["jobs"].hidden = options["update_expectations"].hidden = True
    options["output"].help = "Also append to this results file, which parallel links can share."
    options["fail_on"].help = "The lowest level that fails the link. [default: findings do not fail it]"
    options["fail_on"].show_default = False


_reword_options()


def _judge(link: Invocation, judging: LinkJudging, gates: bool, front: Front) -> int:
    options, selection = judging.options(), judging.selection()
    gate, jurors = judging.gate(selection), judging.jurors()
    began_ns = time.time_ns()
    front.start()
    from conformance.jobs.link.real_link import RealLink, load_rules
    from conformance.rules.reloc.coverage import coverage_reached

    load_rules(selection)
    real = RealLink(link)
    if not front.has_ended() and not link.is_question:
        real.read_ahead(options)
    real.ended(front.wait(), began_ns)
    started = time.monotonic()
    subject = real.judge(options, selection, judging.min_coverage, jurors)
    end = End(seconds=round(time.monotonic() - started, 3))
    run = _run_of(link, [subject])
    if gate:
        list(gate.apply([run, subject, end]))
    judging.keep_link(real.invocation, subject, LIVE, end)
    tally = _record(link, judging, [subject, end], run, real.files.paths)
    if not gates:
        return int(any(one.rule == coverage_reached.id and one.outcome.is_finding for one in subject.not_passed))
    # A gate that could not have gone red is not green.
    return tally.exit_status or (2 if real.left_elf and not real.followed else 0)


def _run_of(link: Invocation, subjects: Iterable[Subject] = ()) -> Run:
    """A build has thousands of links, so each describes only the rules that it has something to say about."""
    run = new_run(find_rule(result.rule) for subject in subjects for result in subject.not_passed)
    run.command, run.tools = ["elfconform", "link", "--", *link.linker.to_json()["command"]], [link.linker.to_json()]
    return run


def _record(
    link: Invocation, judging: LinkJudging, body: list[Record], run: Run | None = None, read: Iterable[Path] = ()
) -> Tally:
    """Saves and prints a run. `body` closes with its end."""
    run, end = run or _run_of(link), body[-1]
    assert isinstance(end, End)
    for record in body:
        record.run = run.run
    with noting_errors(end):
        if judging.output:
            judging.check_output([link.command.output, *link.command.inputs, *read])
            with contextlib.closing(ResultsWriter(judging.output, append=True)) as writer:
                writer.write(run, *body)
    tally = judging.tally()
    stream = stream_for(judging.format_, tally, verbose=judging.verbose)
    pieces: list[str] = []
    for record in (run, *body):
        tally.add(record)
        pieces += stream.add(record)
    is_text = judging.format_ == "text"
    if is_text and tally.ungated:
        pieces.append(f"{tally.summary()}\n")
    with contextlib.suppress(OSError) if is_text else contextlib.nullcontext():
        click.echo("".join([*pieces, *(() if is_text else stream.finish())]), nl=False, err=is_text)
    for gap in tally.gaps:
        complain(gap)
    return tally
