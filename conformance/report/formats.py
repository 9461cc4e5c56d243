"""The choices of `--format`."""

from conformance.report.streams import JsonStream, Stream
from conformance.report.tally import Tally
from conformance.report.text import TextStream

FORMATS = ("text", "json", "junit", "markdown")


def stream_for(name: str, tally: Tally, *, verbose: bool = False) -> Stream:
    if name == "json":
        return JsonStream(tally)
    if name == "junit":
        from conformance.report.junit import JUnitStream

        return JUnitStream(tally)
    if name == "markdown":
        from conformance.report.markdown import MarkdownStream

        return MarkdownStream(tally)
    return TextStream(tally, verbose=verbose)
