"""JUnit XML: one test for each file or cell. It fails exactly when the subject makes the exit status fail."""

from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, tostring
from xml.sax.saxutils import quoteattr

from conformance.model.records import Record, Result, Subject
from conformance.model.vocabulary import Outcome
from conformance.report.escape import printable
from conformance.report.paragraphs import details, label_of
from conformance.report.streams import Stream
from conformance.report.tally import Tally


class JUnitStream(Stream):
    def __init__(self, tally: Tally) -> None:
        super().__init__(tally)
        self._suites: dict[str, list[tuple[str, str]]] = {}

    def add(self, record: Record) -> Iterator[str]:
        if isinstance(record, Subject) and (record.results or record.surprises):
            suite = record.linker or record.assembler or ("across files" if record.across_files else "files")
            name = f"{record.results[0].rule} ({record.results[0].cause})" if record.seen_in else record.subject
            self._add_test(suite, name, *self._status(record))
        return iter(())

    def finish(self) -> Iterator[str]:
        for error in self.tally.gaps:
            self._add_test("inputs", error, "error", error, "")
        everything = [test for tests in self._suites.values() for test in tests]
        yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="elfconform" {_counts(everything)}>\n'
        for suite, tests in self._suites.items():
            yield f"<testsuite name={_ascii(quoteattr(printable(suite)))} {_counts(tests)}>\n"
            yield from (f"{xml}\n" for _, xml in tests)
            yield "</testsuite>\n"
        yield "</testsuites>\n"

    def _status(self, subject: Subject) -> tuple[str, str, str]:
        """The child element's tag, its message and its text."""
        text = "\n".join(self._describe(result) for result in subject.results if result.outcome is not Outcome.PASS)
        for result in subject.results:
            if result.outcome is Outcome.INTERNAL_ERROR:
                return "error", result.message, text
        for result in filter(self.tally.counts_against, subject.results):
            return "failure", f"{result.rule}: {result.message}", f"{text}\n\n{subject.reproducer}".strip()
        if subject.surprises:
            return "failure", subject.surprises[0], "\n".join(subject.surprises)
        worst = subject.worst
        if worst and (
            worst.expected is not None or worst.ungated or (subject.case and worst.outcome is not Outcome.PASS)
        ):
            return "skipped", ": ".join(filter(None, (worst.ungated, label_of(worst), worst.message))), ""
        return "", "", text

    def _describe(self, result: Result) -> str:
        lines = [
            f"{label_of(result)}: {result.message}",
            *details(result, self.tally.describe(result.rule)),
        ]
        return "\n    ".join(map(printable, lines))

    def _add_test(self, suite: str, name: str, tag: str, message: str, text: str) -> None:
        test = Element("testcase", classname=printable(suite), name=printable(name), time="0")
        if tag:
            SubElement(test, tag, message=printable(message)).text = printable(text, lines=True)
        elif text:
            SubElement(test, "system-out").text = printable(text, lines=True)
        self._suites.setdefault(suite, []).append((tag, tostring(test, "us-ascii").decode()))


def _ascii(text: str) -> str:
    return text.encode("ascii", "xmlcharrefreplace").decode()


def _counts(tests: list[tuple[str, str]]) -> str:
    tags = Counter(tag for tag, _ in tests)
    return f'tests="{len(tests)}" failures="{tags["failure"]}" errors="{tags["error"]}" skipped="{tags["skipped"]}"'
