"""Holds a run's records against expectations, or records them as the new expectations."""

import glob
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from conformance.engine.selection import Selection
from conformance.errors import UserError, unknown
from conformance.model.expectations import Expectation, read_expectations, write_expectations
from conformance.model.records import End, Record, Result, Run, Subject
from conformance.model.vocabulary import Level, Outcome
from conformance.rules import catalogue

SAME = "same"
"""Stands for the cell's own linker in a slot, so that a file does not depend on that linker's name."""


class Gate:
    """`path` is one file, or a folder with a file for each linker."""

    def __init__(
        self,
        path: Path,
        selection: Selection,
        *,
        update: bool = False,
        case_ids: Collection[str] | None = None,
        fail_on: Level = Level.ERROR,
    ) -> None:
        self._path = path
        self._selection = selection
        self._update = update
        self._fail_on = fail_on
        if not path.exists() and not update:
            raise UserError(f"{path}: no such file; --update-expectations creates it")
        self._known_cases = case_ids
        self._recorded = self._read(case_ids)
        self._by_case: dict[str | None, list[Expectation]] = defaultdict(list)
        for one in self._recorded:
            self._by_case[one.case].append(one)
        self._run = Run()
        self._confirmed: set[Expectation] = set()
        self._outdated: set[Expectation] = set()
        self._added: list[Expectation] = []

    def apply(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if isinstance(record, Run):
                self._run = record
            elif isinstance(record, Subject):
                self._hold(record)
            elif isinstance(record, End):
                yield from self._vanished_habits()
                if self._update and not record.errors:
                    self._write()
            yield record

    def _read(self, case_ids: Collection[str] | None) -> list[Expectation]:
        recorded = []
        for file in sorted(self._path.glob("*.toml")) if self._path.is_dir() else filter(Path.exists, [self._path]):
            for one in read_expectations(file):
                if one.rule not in catalogue():
                    raise UserError(f"{file}: {unknown('rule', one.rule, catalogue())}")
                if one.case and case_ids is not None and one.case not in case_ids and not self._update:
                    raise UserError(f"{file}: {unknown('case', one.case, case_ids)} (your own cases need --cases)")
                implied = self._path.is_dir() and one.kind != "finding" and file.stem != _ASSEMBLERS
                recorded.append(replace(one, linker=one.linker or file.stem) if implied else one)
        return recorded

    @property
    def _linkers(self) -> list[str]:
        return [tool["name"] for tool in self._run.tools if tool["role"] == "linker"]

    @property
    def _every_case_ran(self) -> bool:
        narrowed = self._selection.only or self._selection.ignore or self._run.settings.get("shard") != "1/1"
        return bool(self._run.cases) and not narrowed

    def _hold(self, subject: Subject) -> None:
        is_file = subject.case is None and not subject.seen_in
        candidates = self._candidates(subject)
        lost_feature = False
        for result in subject.results:
            if result.outcome in (Outcome.PASS, Outcome.INTERNAL_ERROR):
                continue
            matching = [one for one in candidates if one.records(result)]
            self._confirmed.update(matching)
            if matching:
                result.expected = " ".join(filter(None, (matching[0].reason, matching[0].upstream)))
            elif is_file and not (result.outcome.is_finding and result.level.rank >= self._fail_on.rank):
                continue
            elif self._update:
                self._added.append(self._new(subject, result, candidates))
                result.expected = self._added[-1].reason
            elif not is_file:
                # A lost feature reads the same in every cell that needs it, so that reports can say it once.
                lost_feature = result.outcome is Outcome.UNSUPPORTED and len(subject.results) == 1
                new = _describe(None if lost_feature else result.rule, result.outcome, result.cause)
                subject.surprises.append(f"new {new}: {result.message}")
        for one in candidates if subject.case else ():
            still_there = any(map(one.records, subject.results))
            if not still_there and self._selection.wants(catalogue()[one.rule], subject.case or ""):
                self._outdated.add(one)
                if not (self._update or lost_feature):
                    recorded = _describe(one.rule, one.outcome, one.cause)
                    subject.surprises.append(f"{recorded} is recorded, but the cell's outcome is {subject.outcome}")

    def _candidates(self, subject: Subject) -> list[Expectation]:
        if subject.seen_in:
            # In a partial run, a fault whose own case was left out shows as a habit.
            return [one for one in self._recorded if one.kind != "finding" and _same_tool(one.linker, subject.linker)]
        if subject.case is None:
            return [one for one in self._by_case[None] if one.kind == "finding" and one.covers_path(subject.subject)]
        slots = _slots(subject)
        return [
            one
            for one in self._by_case[subject.case]
            if _same_tool(one.linker, subject.linker)
            and one.assembler in (None, subject.assembler)
            and one.target in (None, subject.target)
            and all(slots.get(slot) == name for slot, name in one.slots.items())
        ]

    def _new(self, subject: Subject, result: Result, candidates: list[Expectation]) -> Expectation:
        new = Expectation(
            "finding", subject.case, result.rule, result.outcome.value, result.cause, reason=result.message
        )
        if subject.case is None and not subject.seen_in:
            return replace(new, path=glob.escape(subject.subject))
        named = self._path.is_dir() or len(self._linkers) > 1 or any(one.linker for one in self._recorded)
        new = replace(new, kind="habit", linker=subject.linker if named else None)
        if subject.seen_in:
            return new
        upstream = self._run.cases.get(subject.case or "", {}).get("upstream") if result.outcome.is_finding else None
        new = replace(new, kind="cell", target=subject.target, slots=_slots(subject), upstream=(upstream or [None])[0])
        if self._run.cases.get(subject.case or "", {}).get("each_assembler"):
            new.assembler = subject.assembler
        for old in candidates:
            if (old.rule, old.outcome) == (new.rule, new.outcome) and not any(map(old.records, subject.results)):
                new.reason, new.upstream = old.reason, old.upstream or new.upstream
        return new

    def _vanished_habits(self) -> Iterator[Subject]:
        """Only a run of every case can show that a habit is gone."""
        if not self._every_case_ran:
            return
        for one in self._by_case[None]:
            linker = next((name for name in self._linkers if _same_tool(one.linker, name)), None)
            if one.kind == "habit" and linker and one not in self._confirmed:
                self._outdated.add(one)
                if not self._update:
                    surprise = f"{_describe(one.rule, one.outcome, one.cause)} is recorded as a habit, but is gone"
                    yield Subject(linker, linker=linker, surprises=[surprise], run=self._run.run)

    def _write(self) -> None:
        kept = [one for one in self._recorded if one not in self._outdated]
        if self._every_case_ran and self._known_cases is not None:
            kept = [one for one in kept if one.case is None or one.case in self._known_cases]
        entries = sorted(kept + self._added, key=_file_order)
        if not self._path.is_dir():
            write_expectations(self._path, entries)
            return
        files: dict[str, list[Expectation]] = {file.stem: [] for file in self._path.glob("*.toml")}
        for one in entries:
            name = _file_stem(one.linker) if one.linker else _ASSEMBLERS
            files.setdefault(name, []).append(replace(one, linker=None))
        for name, own in files.items():
            write_expectations(self._path / f"{name}.toml", own)


_ASSEMBLERS = "assemblers"
"""In a folder, the file for cells that link nothing."""


def _file_stem(linker: str) -> str:
    return re.sub(r"[^\w.+-]+", "_", linker)


def _same_tool(recorded: str | None, actual: str | None) -> bool:
    return recorded is None or (actual is not None and recorded in (actual, _file_stem(actual)))


def _slots(subject: Subject) -> dict[str, str]:
    return {slot: SAME if name == subject.linker else name for slot, name in subject.slots.items()}


def _describe(rule: str | None, outcome: str, cause: str | None) -> str:
    return outcome + (f" ({cause})" if cause else "") + (f" of {rule}" if rule else "")


def _file_order(one: Expectation) -> tuple[str, ...]:
    keys = (one.kind, one.case, one.linker, one.target, one.assembler, *one.slots.values(), one.rule, one.cause)
    return tuple(key or "" for key in keys)
