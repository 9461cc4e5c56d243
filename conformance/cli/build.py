import contextlib
import functools
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from conformance.base.errors import UserError
from conformance.cli import complain
from conformance.cli._apart import Front, Judge, JudgeDied
from conformance.cli._options import expectation_options, judging_options, relinked_option
from conformance.cli._output import ProgressBar, deliver
from conformance.cli._real_links import LinkJudging, real_link_options
from conformance.engine.runs import describe_settings, run_of
from conformance.jobs.build.interception import compile_into, listen_in
from conformance.jobs.link.running import original_environment, passed_on, run_build
from conformance.model.completeness import newest_links
from conformance.model.records import End, Record, Subject
from conformance.model.results_file import ResultsWriter
from conformance.report.links_text import LinksStream
from conformance.report.tally import counted
from conformance.toolchains.find import named_tool
from conformance.toolchains.host_c import private_folder, with_preloaded
from conformance.toolchains.process import Limits, signal_name
from conformance.toolchains.tool import Tool, started

_SECONDS_BETWEEN_LINES = {True: 3.0, False: 20.0}
"""On a terminal, and in a log."""
_NO_LINK = (
    "no link was seen: the build may be up to date, or link in a container, by a daemon, or with no GNU-style linker"
)


@click.command("build", context_settings={"allow_interspersed_args": False})
@click.option("--linker", metavar="CMD", help="Link with this command or pinned linker, in place of the build's own.")
@judging_options
@expectation_options
@real_link_options
@relinked_option
@click.argument("argv", nargs=-1, required=True, metavar="-- COMMAND [ARGUMENT]...")
def command(argv: tuple[str, ...], linker: str | None, relinked: bool, **shared: Any) -> int:
    """Run a build, and judge every link in it.

    The project needs no change, and findings never stop the build. The exit status is the build's if that failed;
    otherwise 1 for findings, and 2 if no link was seen or one could not be judged.
    """
    judging = LinkJudging(**shared)
    if not shutil.which(argv[0]):
        raise UserError(f"{argv[0]}: no such command")
    tool = started(named_tool("linker", linker), Limits(environment=original_environment())) if linker else None
    with private_folder() as folder:
        with listen_in(folder) as listener:
            judge = Judge(functools.partial(_judge, folder, listener, judging, tool, relinked))
        with judge:
            compile_into(folder, tool.argv if tool else ())
            if (status := judge.objection()) is not None:
                return status
            # A document on standard output must not have the build's lines in it.
            stdout = None if judging.format_ == "text" else sys.stderr.fileno()
            # `env` starts it, so that the library sees a command that is itself a linker.
            environment = with_preloaded(original_environment(), folder / "preload")
            ended = run_build(["/usr/bin/env", "--", *argv], environment, stdout)
            try:
                status = 0 if ended.interrupted else judge.verdict(ended)
            except JudgeDied as death:
                complain(f"not every link was judged: the judge {death}")
                status = 2
    return passed_on(ended.status) or status


def _judge(
    folder: Path, listener: socket.socket, judging: LinkJudging, tool: Tool | None, relinked: bool, front: Front
) -> int:
    tempfile.tempdir = str(folder)
    options, selection = judging.options(), judging.selection()
    gate, jurors = judging.gate(selection), judging.jurors()
    judging.check_output()
    writer = ResultsWriter(judging.output, draft=True) if judging.output else None
    front.start()
    from conformance.jobs.build.resident import Resident

    resident = Resident(folder, options, selection, judging.min_coverage, jurors, judging.workers)
    progress = _Progress(front)

    def records() -> Generator[Record, None, None]:
        begun, run = time.monotonic(), run_of(selection)
        run.settings, run.tools = describe_settings(options, selection), [tool.to_json()] if tool else []
        yield run
        end, followed = End(run=run.run), False
        for link, subject in resident.links(listener, lambda: not front.has_ended(), progress.update):
            subject.run = run.run
            followed |= bool(subject.coverage) and "unfollowed" not in subject.coverage
            yield subject
            judging.keep_link(link.invocation, subject, link.disk, end)
        end.errors += resident.errors + _gaps(front.wait().status, resident.seen, resident.probes, followed)
        end.probes, end.seconds = resident.probes, round(time.monotonic() - begun, 3)
        yield end

    replaced: list[Subject] = []
    with contextlib.closing(records()) as source, contextlib.closing(writer) if writer else contextlib.nullcontext():
        saved = _saved(gate.apply(source) if gate else source, writer)
        counting = saved if relinked else newest_links(saved, replaced)
        text = functools.partial(LinksStream, verbose=judging.verbose, replaced=replaced)
        return deliver(counting, replace(judging, output=None), progress.bar, text)


def _gaps(status: int, links: int, probes: int, followed: bool) -> list[str]:
    if status:
        return [f"the build {f'was ended by {signal_name(status)}' if status < 0 else f'exited with {status}'}"]
    if not links:
        return [f"no link was seen but {counted(probes, 'configure probe')}" if probes else _NO_LINK]
    return [] if followed else ["no link could be held against its inputs"]


def _saved(records: Iterator[Record], writer: ResultsWriter | None) -> Iterator[Record]:
    """An earlier file stays until there is a link: a build that is up to date must not empty it."""
    for record in records:
        if writer:
            writer.write(record)
        if writer and isinstance(record, Subject):
            writer.commit()
        yield record


class _Progress:
    """A line now and then while the build has the terminal, and a bar for what is left after it."""

    def __init__(self, front: Front) -> None:
        self.bar = ProgressBar("judging")
        self._front = front
        self._said, self._said_at = (0, 0), time.monotonic()

    def update(self, judged: int, seen: int) -> None:
        is_due = time.monotonic() - self._said_at > _SECONDS_BETWEEN_LINES[sys.stderr.isatty()]
        if self.bar.callback and self._front.has_ended():
            self.bar.callback(judged, seen)
        elif is_due and (judged, seen) != self._said:
            self._said, self._said_at = (judged, seen), time.monotonic()
            complain(f"{judged:,} of {counted(seen, 'link')} judged so far")
