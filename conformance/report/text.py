"""Terminal output of a judging command."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from click import style

from conformance.model.records import Measurement, Record, Result, Subject
from conformance.model.vocabulary import Blame, Level, Outcome, SourceKind, SubjectKind
from conformance.report.causes import FileFindings
from conformance.report.escape import printable
from conformance.report.paragraphs import PLACES_SHOWN, label_of, paragraph
from conformance.report.streams import Stream
from conformance.report.tables import text_table
from conformance.report.tally import Tally

_TOOLS_SHOWN = 8
_DOUBTS_SHOWN = 4


def tools_of(subject: Subject, *, with_assembler: bool = True) -> str:
    names = [subject.linker, subject.assembler if with_assembler or not subject.linker else None]
    names += [f"{slot}={name}" for slot, name in subject.slots.items()]
    return " + ".join(filter(None, names))


def share_of(proved: int, total: int) -> str:
    """Rounded down, so that 100% means all."""
    return f" ({10_000 * proved // total / 100:g}%)" if total else ""


def bytes_verified(verified: int, total: int) -> str:
    return f"{verified:,} of {total:,} loaded bytes verified{share_of(verified, total)}"


def coverage_lines(link: Subject) -> list[str]:
    """How much of a link was proved, why not the rest, and where that is."""
    coverage = link.coverage
    sections, relocations = coverage.get("sections", {}), coverage.get("relocations", {})
    verified, total = relocations.get("verified", 0), relocations.get("total", 0)
    share = "" if "unread" in coverage else share_of(verified, total)
    at_least = "at least " if "unread" in coverage else ""
    placed = f"{sections.get('placed', 0):,} of {at_least}{sections.get('total', 0):,} sections placed"
    lines = [f"{link.subject}: {verified:,} of {at_least}{total:,} relocations proved{share}, {placed}"]
    if loaded := coverage.get("bytes"):
        lines[0] += f", {bytes_verified(loaded['verified'], loaded['total'])}"
    if refuted := coverage.get("refuted"):
        lines.append(f"{refuted:,} refuted")
    if unfollowed := coverage.get("unfollowed"):
        lines.append(f"not followed: {unfollowed}")
    headings = {reason: f"{count:,} undecided: {reason}" for reason, count in coverage.get("undecided", {}).items()}
    headings |= {doubt: f"not judged: {doubt}" for doubt in coverage.get("doubts", ())}
    headings |= {
        owner: f"{size:,} bytes not verified: {owner}" for owner, size in coverage.get("unverified", {}).items()
    }
    places = coverage.get("places", {})
    for reason in headings | places:
        lines += [headings.get(reason, f"not judged: {reason}"), *(f"    {one}" for one in places.get(reason, ()))]
    return lines


def not_judged_line(link: Subject) -> str:
    """Empty if everything was judged."""
    coverage = link.coverage
    if any(result.cause == "refused" or result.outcome is Outcome.CRASH for result in link.not_passed):
        return ""
    if unfollowed := coverage.get("unfollowed"):
        return f"{link.subject}: not judged: anything against the inputs ({unfollowed})"
    parts = list(coverage.get("doubts", ()))
    if undecided := coverage.get("undecided"):
        total, (reason, *others) = coverage["relocations"]["total"], undecided
        count = f"{sum(undecided.values()):,} of {total:,} relocations"
        explained = any(reason in doubt for doubt in parts) or "unread" in coverage
        parts.append(count if explained else f"{count} ({'mostly: ' if others else ''}{reason})")
    elif unplaced := coverage["sections"]["total"] - coverage["sections"]["placed"]:
        parts.append(f"{unplaced:,} of {coverage['sections']['total']:,} sections (they were not found)")
    if len(parts) > _DOUBTS_SHOWN:
        parts[_DOUBTS_SHOWN - 1 : -1] = [f"{len(parts) - _DOUBTS_SHOWN} more"]
    return f"{link.subject}: not judged: {'; '.join(parts)}; -v lists the places" if parts else ""


class TextStream(Stream):
    """Findings wait for the end, so that one cause is printed once. `verbose` prints each file as it finishes."""

    def __init__(
        self,
        tally: Tally,
        *,
        verbose: bool = False,
        asked: str = "",
        blames: Collection[Blame] = (Blame.LINKER, Blame.ASSEMBLER),
    ) -> None:
        """`asked` is a rule whose answer is shown even if it is no finding. The faults of `blames` are listed."""
        super().__init__(tally)
        self._blames = blames
        self._cells: list[Subject] = []
        self._asked = asked
        self._verbose = verbose
        self._cell_findings: dict[tuple[object, ...], list[tuple[Subject, Result]]] = {}
        self._file_findings = FileFindings()
        self._measurements: list[Measurement] = []
        self._assemblers: dict[str | None, set[str | None]] = {}
        self._surprised: dict[str, list[str]] = {}
        self._ungated: dict[str, list[str]] = {}
        self._ungated_others = 0
        self._hidden_notes = 0

    def add(self, record: Record) -> Iterator[str]:
        if isinstance(record, Measurement):
            self._measurements.append(record)
        elif isinstance(record, Subject):
            self._assemblers.setdefault(record.case, set()).add(record.assembler)
            for surprise in record.surprises:
                self._surprised.setdefault(surprise, []).append(record.subject)
            self._note_ungated(record)
            if record.case or record.seen_in:
                self._cells.append(record)
            for result in filter(self._is_shown, record.not_passed):
                is_file = record.case is None and not record.seen_in
                if is_file and self._can_wait(record, result):
                    self._file_findings.add(record.subject, result)
                elif is_file:
                    yield self._paragraph(record.subject, result)
                elif self._verbose or not result.outcome.is_finding or self._is_proposal(result):
                    key = (
                        record.case,
                        record.target,
                        result.rule,
                        result.cause,
                        label_of(result),
                        result.blame,
                    )
                    self._cell_findings.setdefault(key, []).append((record, result))
            if record.coverage:
                yield from self._coverage_of(record)

    def _coverage_of(self, link: Subject) -> Iterator[str]:
        if self._verbose:
            yield "\n    ".join(map(printable, coverage_lines(link))) + "\n"
        elif line := not_judged_line(link):
            yield printable(line) + "\n"

    def _totals(self) -> Iterator[str]:
        return iter(())

    def _is_alone(self, subject: Subject) -> bool:
        """`link` prints only as it goes."""
        return subject.subject_kind is SubjectKind.LINK

    def _can_wait(self, subject: Subject, result: Result) -> bool:
        is_common = result.outcome.is_finding or (result.evidence.get("summary") and bool(subject.coverage))
        return bool(is_common) and not (self._verbose or self._is_alone(subject) or result.rule == self._asked)

    def finish(self) -> Iterator[str]:
        for cause in self._file_findings.causes:
            (where, result), *others = cause.first
            lines = [f"also in {name}: {other.message}" for name, other in others]
            if cause.files > len(cause.first):
                lines.append(f"{cause.files:,} files in all (-v lists them)")
            yield self._paragraph(where, result, *lines)
        for group in self._cell_findings.values():
            yield self._cell_paragraph(group)
        for surprise, subjects in self._surprised.items():
            yield self._surprise_paragraph(surprise, subjects)
        yield from self._ungated_lines()
        yield from self._faults() if self._cells else ()
        if self._measurements:
            yield text_table(("measurement", "of", "value", "unit", "note"), map(measurement_row, self._measurements))
            yield "\n"
        yield from self._totals()
        yield self.tally.summary() + (" (-v shows the notes)" if self._hidden_notes else "") + "\n"

    def _faults(self) -> Iterator[str]:
        from conformance.report.digest import Digest
        from conformance.report.fault_text import fault_list, standings
        from conformance.report.faults import faults_in

        digest = Digest.of([*self.tally.runs, *self._cells])
        faults = faults_in(digest)
        news = [
            replace(fault, sightings=[one for one in fault.sightings if self._is_news(one.result)]) for fault in faults
        ]
        blames = set(self._blames)
        # With a gate, whatever turns it red is listed.
        blames.update(fault.blame for fault in news if fault.sightings and self.tally.run.gated)
        notes = self._verbose or self.tally.fail_on is Level.NOTE
        yield from fault_list(digest, [fault for fault in news if fault.sightings], blames, notes=notes)
        yield from standings(digest, faults)

    def _is_proposal(self, result: Result) -> bool:
        """Failing one is no fault."""
        return self.tally.describe(result.rule).get("source_kind") == SourceKind.PROPOSAL

    def _is_news(self, result: Result) -> bool:
        return self._verbose or (result.expected is None and not result.ungated)

    def _note_ungated(self, subject: Subject) -> None:
        for text in subject.corrected:
            self._ungated.setdefault(text, []).append(subject.subject)
        for result in subject.not_passed:
            if result.ungated and (result.outcome.is_finding or self._verbose):
                text = f"{result.ungated}: {label_of(result)} of {result.rule}"
                self._ungated.setdefault(text, []).append(subject.case or subject.seen_in or subject.subject)
            elif result.ungated:
                self._ungated_others += 1

    def _ungated_lines(self) -> Iterator[str]:
        if self._ungated or self._ungated_others:
            yield "Not gated until --update-expectations records them:\n"
        for text, places in self._ungated.items():
            yield f"    {printable(text)}, in {printable(', '.join(dict.fromkeys(places)))}\n"
        if self._ungated_others:
            yield f"    {self._ungated_others:,} new outcome(s) that are no failures (-v lists them)\n"

    def _is_shown(self, result: Result) -> bool:
        if result.cause == "doubt":
            return False  # It is printed with the link's coverage.
        wanted = self._verbose or result.rule == self._asked
        if wanted or result.outcome is Outcome.INTERNAL_ERROR or self.tally.counts_against(result):
            return True
        # A line that the user asked for, as with --require.
        if result.evidence.get("summary") is True:
            return True
        if not result.outcome.is_finding or result.expected is not None or result.ungated:
            return False
        self._hidden_notes += result.level is Level.NOTE
        return result.level is not Level.NOTE

    def _surprise_paragraph(self, surprise: str, subjects: list[str]) -> str:
        first, *others = map(printable, subjects)
        shown = others if self._verbose else others[:PLACES_SHOWN]
        lines = [f"{first}: {style('not as recorded', fg='red', bold=True)}: {printable(surprise)}"]
        lines += [f"also: {subject}" for subject in shown]
        if len(others) > len(shown):
            lines.append(f"{len(subjects):,} cells in all (-v lists them)")
        return "\n    ".join(lines) + "\n"

    def _cell_paragraph(self, group: list[tuple[Subject, Result]]) -> str:
        subject, result = group[0]
        by_assembler = len(self._assemblers.get(subject.case, ())) > 1
        tools = list(dict.fromkeys(tools_of(member, with_assembler=by_assembler) for member, _ in group))
        more = f" and {len(tools) - _TOOLS_SHOWN} more" if len(tools) > _TOOLS_SHOWN else ""
        where = subject.case or f"any link, first seen in {subject.seen_in}"
        return self._paragraph(f"{where} ({subject.target})", result, f"with: {', '.join(tools[:_TOOLS_SHOWN])}{more}")

    def _paragraph(self, where: str, result: Result, *first_lines: str) -> str:
        return paragraph(where, result, self.tally.describe(result.rule), *first_lines)


def measurement_row(measurement: Measurement) -> tuple[str, ...]:
    value = measurement.value
    shown = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    labels = " ".join(f"{key}={value}" for key, value in measurement.labels.items())
    spread = "{:.4g} to {:.4g}".format(*measurement.spread) if len(measurement.spread) == 2 else ""
    return (
        measurement.name,
        labels,
        shown,
        measurement.unit,
        "; ".join(filter(None, (spread, measurement.note))),
    )
