import os
import signal
import subprocess
import time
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
from conformance.model.records import End, Record
from conformance.model.results_file import ResultsWriter
from conformance.model.vocabulary import Level, Outcome
from conformance.report.formats import stream_for
from conformance.report.tally import Tally
from conformance.rules import find_rule
from conformance.rules.reloc.coverage import coverage_reached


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
    so parallel links can share one results file. With --fail-on, findings also fail the link.
    """
    judging = Judging(**shared)
    if judging.update_expectations:
        raise UserError("link cannot update expectations, because links run in parallel; use check on the outputs")
    options, selection = judging.options(), judging.selection()
    gate = judging.gate(selection)
    status = _run_unchanged(argv)
    started = time.monotonic()
    link = RealLink(argv)
    if status or not link.links:
        return status
    subject = link.judge(options, selection, min_coverage)
    # A build has thousands of links, so each describes only the rules that it has something to say about.
    run = new_run(find_rule(result.rule) for result in subject.results if result.outcome is not Outcome.PASS)
    run.command, run.tools, subject.run = (
        ["elfconform", "link", "--", *link.linker.argv],
        [link.linker.to_json()],
        run.run,
    )
    records: list[Record] = [run, subject, End(round(time.monotonic() - started, 3), run=run.run)]
    records = list(gate.apply(records)) if gate else records
    tally = _print(records, judging)
    try:
        if judging.output:
            writer = ResultsWriter(judging.output, append=True)
            writer.write(*records)
            writer.close()
        if keep and any(result.outcome.is_finding and result.expected is None for result in subject.results):
            complain(f"the link is kept in {keep_link(link, keep)}")
    except UserError as error:
        complain(str(error))
        tally.end.errors.append(str(error))
    if context.get_parameter_source("fail_on") is ParameterSource.DEFAULT:
        return int(any(result.rule == coverage_reached.id for result in subject.not_passed))
    return tally.exit_status


def _run_unchanged(argv: tuple[str, ...]) -> int:
    try:
        # Descriptors stay open for make's job server.
        status = subprocess.call(argv, close_fds=False)
    except OSError as error:
        raise UserError(f"linker {argv[0]}: does not start: {error.strerror}") from None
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
    click.echo("".join([*pieces, *(() if is_text else stream.finish())]), nl=False, err=is_text)
    return tally
