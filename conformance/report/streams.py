"""The `--format` of judging commands: each turns records into text as they arrive."""

from collections.abc import Iterator

from conformance.model.records import Record
from conformance.model.results_file import encode
from conformance.report.tally import Tally


class Stream:
    """`tally` has seen each record before the stream does."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally

    def add(self, record: Record) -> Iterator[str]:
        raise NotImplementedError

    def finish(self) -> Iterator[str]:
        return iter(())


class JsonStream(Stream):
    def add(self, record: Record) -> Iterator[str]:
        yield encode(record)
