"""Markdown output, sized for a pull request or a CI job's summary."""

from collections.abc import Iterator, Sequence

from conformance.model.records import Measurement, Record, Result, Subject
from conformance.model.vocabulary import Outcome
from conformance.report.causes import FileFindings
from conformance.report.digest import Digest
from conformance.report.escape import markdown
from conformance.report.faults import TOOLS, faults_in
from conformance.report.paragraphs import label_of
from conformance.report.streams import Stream
from conformance.report.tables import markdown_table
from conformance.report.tally import Tally
from conformance.report.text import measurement_row

_MAX_ROWS = 500


def gaps_in_markdown(gaps: Sequence[str]) -> str:
    listed = "".join(f"- {markdown(gap)}\n" for gap in gaps[:_MAX_ROWS])
    return f"\n**Incomplete:**\n\n{listed}" if gaps else ""


class MarkdownStream(Stream):
    def __init__(self, tally: Tally) -> None:
        super().__init__(tally)
        self._rows: list[tuple[object, ...]] = []
        self._cells: list[Subject] = []
        self._file_findings = FileFindings()
        self._measurements: list[Measurement] = []

    def add(self, record: Record) -> Iterator[str]:
        if isinstance(record, Measurement):
            self._measurements.append(record)
        elif isinstance(record, Subject):
            self._cells += [record] if record.case or record.seen_in else []
            self._rows += [("not as recorded", record.subject, text, "", "", "") for text in record.surprises]
            self._rows += [("corrected", record.subject, text, "", "", "") for text in record.corrected]
            for result in record.results:
                is_new = result.outcome.is_finding and result.expected is None
                if is_new and record.case is None and not record.linker:
                    self._file_findings.add(record.subject, result)
                elif is_new or result.outcome is Outcome.INTERNAL_ERROR:
                    self._add_row(record.subject, result)
        return iter(())

    def _add_row(self, where: str, result: Result) -> None:
        source = self.tally.describe(result.rule).get("source", "")
        label = f"{label_of(result)}, {result.ungated}" if result.ungated else label_of(result)
        self._rows.append((label, where, result.message, result.rule, result.blame, source))

    def _faults(self) -> Iterator[str]:
        faults = faults_in(Digest.of([*self.tally.runs, *self._cells]))
        rows = [
            (fault.level, fault.title, fault.id, ", ".join(fault.tools), len(fault.cases))
            for fault in faults
            if fault.blame in TOOLS and any(one.result.expected is None for one in fault.sightings)
        ]
        if rows:
            yield f"\n{markdown_table(('Level', 'Fault', 'Id', 'Tools', 'Cases'), rows[:_MAX_ROWS])}\n"

    def finish(self) -> Iterator[str]:
        for cause in self._file_findings.causes:
            more = f" and {cause.files - len(cause.first):,} more" if cause.files > len(cause.first) else ""
            self._add_row(", ".join(name for name, _ in cause.first) + more, cause.first[0][1])
        yield f"## elfconform\n\n{markdown(self.tally.summary())}\n"
        yield gaps_in_markdown(self.tally.gaps)
        yield from self._faults() if self._cells else ()
        if self._rows:
            rows = sorted(self._rows, key=lambda row: (" since " in str(row[0]), row[0] == "note", row[0] == "warning"))
            yield f"\n{markdown_table(('Level', 'Where', 'Finding', 'Rule', 'Blame', 'Source'), rows[:_MAX_ROWS])}\n"
            if len(rows) > _MAX_ROWS:
                yield f"\nThe results file has {len(rows) - _MAX_ROWS:,} more.\n"
        if self._measurements:
            header = ("Measurement", "Of", "Value", "Unit", "Note")
            yield f"\n{markdown_table(header, map(measurement_row, self._measurements))}\n"
