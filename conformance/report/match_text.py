"""Terminal output of `match`: the answer for each file, after the places that were tried."""

from collections.abc import Iterator

from click import style

from conformance.model.records import Record, Result, Subject
from conformance.model.vocabulary import Level, Outcome
from conformance.report.escape import printable
from conformance.report.streams import Stream


class MatchStream(Stream):
    """What could not be compared is an error of the run, and so goes to stderr."""

    def add(self, record: Record) -> Iterator[str]:
        if not isinstance(record, Subject):
            return
        for result in record.results:
            yield from _places(result)
            if result.outcome in (Outcome.PASS, Outcome.FAIL, Outcome.OBSERVED):
                yield f"{style(printable(record.subject), bold=True)}: {_label(result)}: {printable(result.message)}\n"
            if result.outcome is Outcome.FAIL:
                yield f"    remedy: {printable(result.remedy)}\n" * bool(result.remedy)
                yield style(f"    {result.rule}; cause: {result.cause}", dim=True) + "\n"


def _label(result: Result) -> str:
    if result.outcome is Outcome.PASS:
        return style("ok", fg="green", bold=True)
    if result.level is Level.ERROR:
        return style("error", fg="red", bold=True)
    return style(result.level.value, fg="yellow", bold=True)


def _places(result: Result) -> Iterator[str]:
    searcher = None
    for place in result.evidence.get("tried", ()):
        if place["by"] != searcher:
            searcher = place["by"]
            yield f"{searcher} tries:\n"
        yield style(printable(f"    {place['path']}: {place['verdict']}"), dim=place["verdict"] == "absent") + "\n"
