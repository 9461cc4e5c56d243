"""The `--format` of judging commands: each turns records into text as they arrive."""

from collections.abc import Iterator

from conformance.model.records import Record
from conformance.model.results_file import encode
from conformance.report.tally import Tally

FORMATS = ("text", "json", "junit", "markdown")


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


def stream_for(name: str, tally: Tally, *, verbose: bool = False) -> Stream:
    if name == "json":
        return JsonStream(tally)
    if name == "junit":
        from conformance.report.junit import JUnitStream

        return JUnitStream(tally)
    if name == "markdown":
        from conformance.report.markdown import MarkdownStream

        return MarkdownStream(tally)
    from conformance.report.text import TextStream

    return TextStream(tally, verbose=verbose)
