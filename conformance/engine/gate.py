"""Holds a run's records against expectations, or records them as the new expectations."""

import glob
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from conformance.base.errors import UserError, unknown
from conformance.engine.accepted import AcceptedFaults
from conformance.engine.recorded import Recorded, same_tool, slots_of
from conformance.engine.releases import correction, is_newer, rule_since
from conformance.engine.selection import Selection
from conformance.model.expectations import FIRST_RELEASE, Expectation, ExpectationsFile, PartialUpdate
from conformance.model.faults import known_faults, withdrawn_faults
from conformance.model.options import REQUIRING_RULES
from conformance.model.records import End, Record, Result, Run, Subject
from conformance.model.sharding import Shard
from conformance.model.vocabulary import LACKS_OPTION, Level, Outcome, SubjectKind
from conformance.rules import catalogue, find_rule, rule_named
from conformance.version import __version__

_THRESHOLDS = ("reloc.coverage-reached", *REQUIRING_RULES.values())
"""The rules of `--min-coverage` and `--require`."""
_OPTIONS_TRIED_SINCE = "0.3.0"


class Gate:
    def __init__(
        self,
        path: str | os.PathLike[str],
        selection: Selection,
        *,
        update: bool = False,
        case_ids: Collection[str] | None = None,
        fail_on: Level = Level.ERROR,
    ) -> None:
        """`case_ids` are the built-in cases, if those are what runs."""
        self._selection = selection
        self._update = update
        self._fail_on = fail_on
        self._built_in = case_ids
        if not os.path.exists(path) and not update:
            raise UserError(f"{path}: no such file; --update-expectations creates it")
        self._recorded = Recorded(path, self._check_names)
        self._run = Run()
        self._confirmed: set[Expectation] = set()
        self._faults = AcceptedFaults(self._recorded.faults, selection)
        self._outdated: set[Expectation] = set()
        self._added: list[Expectation] = []
        self._unfit = ""
        """Why this run must not be recorded."""

    def apply(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if isinstance(record, Run):
                self._run, self._faults.run, record.gated = record, record, True
            elif isinstance(record, Subject):
                self._hold(record)
            elif isinstance(record, End):
                yield from self._vanished_habits() if not record.errors else ()
                yield from self._vanished_faults() if not record.errors else ()
                self._finish(record)
            yield record

    def doubts(self, cell: Subject) -> bool:
        """Whether a cell is not as recorded, and so is worth running again."""
        candidates = self._recorded.candidates(cell)
        unrecorded = [result for result in cell.not_passed if not any(one.records(result) for one in candidates)]
        news = [(result.rule, result.outcome) for result in unrecorded if not self._faults.accepting(cell, result)]
        news += [(one.rule, Outcome.PASS) for one in self._no_longer_seen(cell, candidates)]
        return any(self._update or not self._why_ungated(cell, *one) for one in news)

    def _check_names(self, file: Path, one: Expectation) -> None:
        if one.id is not None:
            # The id of a fault that is not in the catalogue holds its rule.
            if one.id not in {**known_faults(), **withdrawn_faults()} and not any(
                map(rule_named, one.id.split("/")[1:])
            ):
                raise UserError(f"{file}: {unknown('fault', one.id, known_faults())}")
        elif not rule_named(one.rule):
            raise UserError(f"{file}: {unknown('rule', one.rule, catalogue())}")
        if one.case and self._built_in is not None and one.case not in self._built_in and not self._update:
            raise UserError(f"{file}: {unknown('case', one.case, self._built_in)} (your own cases need --cases)")

    @property
    def _linkers(self) -> list[str]:
        return [tool["name"] for tool in self._run.tools if tool["role"] == "linker"]

    @property
    def _is_narrowed(self) -> bool:
        return bool(self._selection.only or self._selection.ignore)

    @property
    def _every_case_ran(self) -> bool:
        return bool(self._run.cases) and not self._is_narrowed and Shard.of(self._run).count == 1

    def _hold(self, subject: Subject) -> None:
        subject.forget_expectations()
        if subject.flaky:
            subject.surprises.append(f"flaky: {subject.flaky}")
            self._unfit = f"{subject.subject} is flaky"
            return
        is_file = subject.case is None and not subject.seen_in
        candidates = self._recorded.candidates(subject)
        self._faults.note(subject, self._every_case_ran)
        lost_feature = False
        for result in subject.not_passed:
            if result.outcome is Outcome.INTERNAL_ERROR:
                self._unfit = f"{subject.subject} met an internal error"
                continue
            matching = [one for one in candidates if one.records(result)] + self._faults.accepting(subject, result)
            self._confirmed.update(matching)
            if matching:
                result.expected = " ".join(filter(None, (matching[0].reason, matching[0].upstream)))
            elif is_file and not (result.outcome.is_finding and result.level.rank >= self._fail_on.rank):
                continue
            elif self._update:
                self._added.append(self._new(subject, result, candidates))
                result.expected = self._added[-1].reason
            elif why := self._why_ungated(subject, result.rule, result.outcome):
                result.ungated = why
            elif not is_file:
                # A lost feature reads the same in every cell that needs it, so that reports can say it once.
                lost_feature = result.outcome is Outcome.UNSUPPORTED and len(subject.results) == 1
                new = _describe(None if lost_feature else result.rule, result.outcome, result.cause)
                subject.surprises.append(f"new {new}: {result.message}")
        for one in self._no_longer_seen(subject, candidates):
            self._outdated.add(one)
            if not (self._update or lost_feature):
                self._miss(subject, one, f"is recorded, but the cell's outcome is {subject.outcome}")

    def _no_longer_seen(self, subject: Subject, candidates: list[Expectation]) -> list[Expectation]:
        return [
            one
            for one in (candidates if subject.case else ())
            if not any(map(one.records, subject.results))
            and self._selection.wants(find_rule(one.rule), subject.case or "")
        ]

    def _miss(self, subject: Subject, one: Expectation, how: str) -> None:
        text = f"{_describe(one.rule, one.outcome, one.cause)} {how}"
        if why := self._why_ungated(subject, one.rule):
            subject.corrected.append(f"{text}; {why}")
        else:
            subject.surprises.append(text)

    def _why_ungated(self, subject: Subject, rule: str, outcome: Outcome = Outcome.PASS) -> str:
        """Empty unless the release that recorded the file could not have given this rule's verdict."""
        if rule in _THRESHOLDS:
            # The user asks for it on the command line, whatever a file recorded.
            return ""
        case = subject.case or subject.seen_in
        file = self._recorded.files.get(self._recorded.file_of(subject.linker))
        of_cases = bool(case or subject.linker)
        if file is None or (of_cases and self._built_in is None) or not (of_cases or file.release):
            return ""
        release = file.release or FIRST_RELEASE
        for update in file.partial_updates:
            if is_newer(update.release, release) and Selection(update.only, update.ignore).wants(find_rule(rule), case):
                release = update.release
        if is_newer(subject.since, release):
            return f"new since {release}"
        if outcome in (Outcome.CRASH, Outcome.TIMEOUT):
            # It is only reported in a rule's name. The cell ran before, and the tool lived.
            return ""
        if is_newer(rule_since(rule), release):
            return f"new since {release}"
        if is_newer(_OPTIONS_TRIED_SINCE, release) and any(one.cause == LACKS_OPTION for one in subject.results):
            was_refused = any(one.cause == "refused" for one in self._recorded.candidates(subject))
            return f"corrected since {release}: a linker that lacks an option is unsupported" if was_refused else ""
        return correction(release, rule, subject.case)

    def _new(self, subject: Subject, result: Result, candidates: list[Expectation]) -> Expectation:
        new = Expectation(
            "finding", subject.case, result.rule, result.outcome.value, result.cause, reason=result.message
        )
        if subject.case is None and not subject.seen_in:
            return replace(new, path=_pattern_for(subject))
        named = self._recorded.names_linkers or len(self._linkers) > 1
        new = replace(new, kind="habit", linker=subject.linker if named else None)
        if subject.seen_in:
            return new
        upstream = self._faults.upstream_of(subject, result)
        new = replace(new, kind="cell", target=subject.target, slots=slots_of(subject), upstream=upstream)
        if self._run.cases.get(subject.case or "", {}).get("each_assembler"):
            new.assembler = subject.assembler
        for old in candidates:
            if (old.rule, old.outcome) == (new.rule, new.outcome) and not any(map(old.records, subject.results)):
                new.reason, new.upstream = old.reason, old.upstream or new.upstream
        return new

    def _vanished_habits(self) -> Iterator[Subject]:
        """Only a run of every case can show that a habit is gone."""
        for one in self._recorded.habits if self._every_case_ran else ():
            linker = next((name for name in self._linkers if same_tool(one.linker, name)), None)
            if linker and one not in self._confirmed:
                self._outdated.add(one)
                if not self._update:
                    subject = Subject(linker, linker=linker, run=self._run.run)
                    self._miss(subject, one, "is recorded as a habit, but is gone")
                    yield subject

    def _vanished_faults(self) -> Iterator[Subject]:
        for one in self._faults.looked_for:
            if one not in self._confirmed:
                self._outdated.add(one)
                if not self._update:
                    yield Subject(
                        one.id or "",
                        linker=one.linker or one.id,
                        surprises=["the fault is recorded, but is gone"],
                        run=self._run.run,
                    )

    def _finish(self, end: End) -> None:
        if not self._update:
            return
        if end.errors or self._unfit:
            end.errors.append(
                f"{self._recorded.path} is left as it was, because {self._unfit or 'the run is incomplete'}"
            )
            return
        kept = [one for one in self._recorded.entries if one not in self._outdated]
        if self._every_case_ran and self._built_in is not None:
            kept = [one for one in kept if one.case is None or one.case in self._built_in]
        for path in {self._recorded.file_of(linker) for linker in (None, *self._linkers)}:
            self._note_release(self._recorded.files.setdefault(path, ExpectationsFile(release=__version__)))
        self._recorded.write(kept + self._added)

    def _note_release(self, file: ExpectationsFile) -> None:
        """Only what this run recorded may start to gate."""
        has_cells = any(one.kind != "finding" for one in file.entries)
        left_cells_out = has_cells and (not self._run.cases or self._built_in is None)
        if left_cells_out or Shard.of(self._run).count > 1 or not is_newer(__version__, file.release or FIRST_RELEASE):
            return
        if not self._is_narrowed:
            file.release, file.partial_updates = __version__, []
        elif (
            update := PartialUpdate(__version__, self._selection.only, self._selection.ignore)
        ) not in file.partial_updates:
            file.partial_updates.append(update)


def _pattern_for(subject: Subject) -> str:
    """A link's record has an absolute path, and the next build may be in another folder."""
    path = Path(subject.subject)
    if subject.subject_kind is SubjectKind.LINK and path.is_relative_to(Path.cwd()):
        return f"*/{glob.escape(str(path.relative_to(Path.cwd())))}"
    return glob.escape(subject.subject)


def _describe(rule: str | None, outcome: str, cause: str | None) -> str:
    return outcome + (f" ({cause})" if cause else "") + (f" of {rule}" if rule else "")
