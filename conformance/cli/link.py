import contextlib
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from conformance.cli import complain
from conformance.cli._options import Judging, expectation_options, judging_options
from conformance.engine.runs import new_run
from conformance.errors import UserError
from conformance.jobs.link.keeping import keep_link
from conformance.jobs.link.real_link import RealLink
from conformance.jobs.link.running import run_unchanged
from conformance.model.records import End, Record
from conformance.model.results_file import ResultsWriter
from conformance.model.vocabulary import Level
from conformance.report.formats import stream_for
from conformance.report.tally import Tally
from conformance.rules import find_rule
from conformance.rules.reloc.coverage import coverage_reached
from conformance.toolchains.process import Completed


@click.command("link", context_settings={"allow_interspersed_args": False})
@judging_options
@expectation_options
@click.option(
    "--min-coverage", type=click.FloatRange(0, 100), metavar="PERCENT", help="Fail if fewer relocations are proved."
)
@click.option(
    "--keep", type=click.Path(path_type=Path), metavar="DIR", help="Save a link with findings here, to be replayed."
)
@click.argument("argv", nargs=-1, required=True, metavar="-- LINKER [ARGUMENT]...")
@click.pass_context
def command(
    context: click.Context, /, argv: tuple[str, ...], min_coverage: float | None, keep: Path | None, **shared: Any
) -> int:
    """Stand in for the linker in a real build, and judge that link.

    The link runs unchanged, and its messages and exit status are kept. Findings go to stderr, and -o appends,
    so parallel links can share one results file. With --fail-on, findings also fail the link, and it exits with 2
    if nothing of the output could be held against the inputs.
    """
    judging = Judging(**shared)
    if judging.update_expectations:
        raise UserError("link cannot update expectations, because links run in parallel; use check on the outputs")
    options, selection = judging.options(), judging.selection()
    gate = judging.gate(selection)
    end = End()
    try:
        done = run_unchanged(argv)
    except OSError as error:
        done = Completed(2, "", 0)
        end.errors.append(f"linker {argv[0]}: does not start: {error.strerror}")
    link = RealLink(argv, done.status, done.output)
    if link.is_question and not end.errors:
        return _passed_on(done.status)
    started = time.monotonic()
    subject = link.judge(options, selection, min_coverage)
    # A build has thousands of links, so each describes only the rules that it has something to say about.
    run = new_run(find_rule(result.rule) for result in subject.not_passed)
    run.command, run.tools = ["elfconform", "link", "--", *link.linker.argv], [link.linker.to_json()]
    end.seconds = round(time.monotonic() - started, 3)
    subject.run = end.run = run.run
    gates = context.get_parameter_source("fail_on") is not ParameterSource.DEFAULT
    records: list[Record] = [run, end] if end.errors else [run, subject, end]
    records = list(gate.apply(records)) if gate else records
    with _noting_errors(end):
        if keep and not done.status and any(r.outcome.is_finding and r.expected is None for r in subject.results):
            complain(f"the link is kept in {keep_link(link, keep)}")
    with _noting_errors(end):
        if judging.output:
            judging.check_output([link.command.output, *link.command.inputs, *link.files.paths])
            with contextlib.closing(ResultsWriter(judging.output, append=True)) as writer:
                writer.write(*records)
    tally = _print(records, judging)
    if done.status:
        return _passed_on(done.status)
    if not gates:
        return int(any(one.rule == coverage_reached.id and one.outcome.is_finding for one in subject.not_passed))
    # A gate that could not have gone red is not green.
    return tally.exit_status or (2 if link.left_elf and not link.followed else 0)


@contextlib.contextmanager
def _noting_errors(end: End) -> Iterator[None]:
    """The link is done, so what goes wrong now must not lose its status."""
    try:
        yield
    except UserError as error:
        end.errors.append(str(error))


def _passed_on(status: int) -> int:
    if status < 0:
        # The compiler driver tells a crash from a refusal by the signal.
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    return status


def _print(records: list[Record], judging: Judging) -> Tally:
    tally = Tally(Level(judging.fail_on))
    stream = stream_for(judging.format_, tally, verbose=judging.verbose)
    pieces: list[str] = []
    for record in records:
        tally.add(record)
        pieces += stream.add(record)
    is_text = judging.format_ == "text"
    if is_text and tally.ungated:
        pieces.append(f"{tally.summary()}\n")
    click.echo("".join([*pieces, *(() if is_text else stream.finish())]), nl=False, err=is_text)
    for gap in tally.gaps:
        complain(gap)
    return tally
