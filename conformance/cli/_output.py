"""Prints and saves a judging command's records, and gives its exit status."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import click

from conformance.cli import complain
from conformance.cli._options import Judging
from conformance.model.records import End, Record, Run
from conformance.model.results_file import ResultsWriter
from conformance.report.formats import stream_for
from conformance.report.streams import Stream
from conformance.report.tally import Tally, counted

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 1.0


def deliver(
    records: Iterable[Record],
    judging: Judging,
    bar: "ProgressBar | None" = None,
    text: Callable[[Tally], Stream] | None = None,
) -> int:
    """`text` makes the stream for `--format text`, for a command that has a summary of its own."""
    judging.check_output()
    tally = judging.tally()
    own_text = text(tally) if text and judging.format_ == "text" else None
    stream = own_text or stream_for(judging.format_, tally, verbose=judging.verbose)
    writer: ResultsWriter | None = None
    with contextlib.ExitStack() as cleanup:
        if bar:
            cleanup.callback(bar.clear)
        # Closing the generator stops its workers at once after Ctrl-C or a closed pipe.
        cleanup.callback(getattr(records, "close", lambda: None))
        for position, record in enumerate(records):
            tally.add(record)
            # Opened at the first result, so that a run which fails to start spares an earlier file.
            has_results = not isinstance(record, Run | End) or (position > 0 and not tally.end.errors)
            if judging.output and not writer and has_results:
                writer = ResultsWriter(judging.output, draft=bool(judging.earlier))
                cleanup.callback(writer.close)
                writer.write(tally.run)
            if writer:
                writer.write(record)
            if writer and judging.earlier and judging.earlier.replayed:
                writer.commit()
            for line in record.missing if isinstance(record, Run) else ():
                complain(f"going on without {line}")
            _print(stream.add(record), bar)
    if tally.outcomes or tally.measurements or tally.files or judging.format_ != "text":
        _print(stream.finish(), None)
    if judging.earlier and judging.earlier.reused:
        complain(f"{counted(judging.earlier.reused, 'unchanged result')} taken over from {judging.output}")
    for gap in tally.gaps:
        complain(gap)
    return tally.exit_status


def _print(pieces: Iterator[str], bar: "ProgressBar | None") -> None:
    for piece in pieces:
        if bar and sys.stdout.isatty():
            bar.clear()
        click.echo(piece, nl=False, color=False if os.environ.get("NO_COLOR") else None)


class ProgressBar:
    """Progress and time left on stderr, if that is a terminal and the work is long."""

    def __init__(self, label: str) -> None:
        import time

        self._label = label
        self._clock = time.monotonic
        self._started = self._clock()
        self._bar: Progress | None = None

    @property
    def callback(self) -> Callable[[int, int], None] | None:
        return self._update if sys.stderr.isatty() else None

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()

    def _update(self, done: int, total: int) -> None:
        if self._bar is None:
            if self._clock() - self._started < _QUIET_SECONDS:
                return
            from rich.console import Console
            from rich.progress import MofNCompleteColumn, Progress

            columns = (*Progress.get_default_columns(), MofNCompleteColumn())
            # No refresh thread: workers are forked from this process.
            self._bar = Progress(
                *columns,
                console=Console(stderr=True),
                transient=True,
                auto_refresh=False,
                redirect_stdout=False,
            )
            self._bar.add_task(self._label)
        self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, refresh=True)
