"""Counts a run's records as they pass, for summaries and the exit status."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from conformance.model.records import End, Measurement, Record, Result, Run, Subject
from conformance.model.sharding import Shard
from conformance.model.vocabulary import Blame, Level, Outcome, SourceKind, SubjectKind

_VERDICTS = (Outcome.PASS, Outcome.FAIL, Outcome.OBSERVED, Outcome.CRASH, Outcome.TIMEOUT)


@dataclass
class Tally:
    fail_on: Level = Level.ERROR
    blames: Collection[Blame] = ()
    """Whose faults count even where a link only inherited them."""
    runs: list[Run] = field(default_factory=list)
    end: End = field(default_factory=End)
    files: int = 0
    cells: int = 0
    measurements: int = 0
    judged: int = 0
    findings: Counter[Level] = field(default_factory=Counter)
    expected: int = 0
    unexpected: int = 0
    """Findings at or above `fail_on` that no expectation records."""
    surprises: int = 0
    flaky: int = 0
    ungated: int = 0
    """Findings that are newer than the expectations."""
    inherited: int = 0
    """Findings that do not count, because an input of the link had them."""
    unrun: int = 0
    outcomes: Counter[Outcome] = field(default_factory=Counter)

    def add(self, record: Record) -> None:
        if isinstance(record, Run):
            self.runs.append(record)
        elif isinstance(record, End):
            self.end.errors += record.errors
            self.end.passed_over += record.passed_over
            self.end.probes += record.probes
        elif isinstance(record, Measurement):
            self.measurements += 1
            self.judged += record.value is not None
        else:
            self._add_subject(record)

    @property
    def gaps(self) -> list[str]:
        """What was asked for and not judged. Whether a job judged anything shows only in all of its shards."""
        is_shard = len(self.runs) == 1 and Shard.of(self.run).count > 1
        if self.end.errors or self.judged or self.surprises or is_shard:
            return list(dict.fromkeys(self.end.errors))
        return [self._why_nothing_was_judged()]

    def _why_nothing_was_judged(self) -> str:
        if self.cells:
            return "nothing was judged: every cell is unsupported or not checked (-v says why)"
        if self.measurements:
            return "nothing could be measured here"
        if self.files:
            return "nothing was judged: no selected rule applies to these files"
        if self.end.passed_over:
            return f"nothing was judged: no ELF file among {self.end.passed_over:,} file(s)"
        return "nothing was judged: no file or case was selected"

    @property
    def exit_status(self) -> int:
        if self.gaps or self.outcomes[Outcome.INTERNAL_ERROR]:
            return 2
        return 1 if self.unexpected or self.surprises else 0

    @property
    def run(self) -> Run:
        return self.runs[-1] if self.runs else Run()

    def describe(self, rule_id: str) -> dict[str, Any]:
        return next(filter(None, (run.describe(rule_id) for run in reversed(self.runs))), {})

    def counts_against(self, result: Result) -> bool:
        if not result.outcome.is_finding or result.expected is not None or result.ungated or self.spares(result):
            return False
        is_proposal = self.describe(result.rule).get("source_kind") == SourceKind.PROPOSAL
        return result.level.rank >= self.fail_on.rank and not (is_proposal and result.outcome is Outcome.FAIL)

    def spares(self, result: Result) -> bool:
        return bool(result.inherited) and result.blame not in self.blames

    def _add_subject(self, subject: Subject) -> None:
        self.surprises += bool(subject.surprises)
        self.flaky += bool(subject.flaky)
        if subject.case is not None:
            self.cells += 1
            self.unrun += "unrun" in subject.about
        elif not (subject.across_files or subject.linker or subject.about.get("type") == "symlink"):
            self.files += 1
            # A link that could not be judged says so, and must not stop a build.
            self.judged += subject.subject_kind is SubjectKind.LINK
        others = subject.not_passed
        if passes := len(subject.results) - len(others):
            self.outcomes[Outcome.PASS] += passes
            self.judged += passes
        for result in others:
            self.outcomes[result.outcome] += 1
            self.judged += result.outcome in _VERDICTS
            self.unexpected += self.counts_against(result)
            if result.outcome.is_finding and result.expected is not None:
                self.expected += 1
            elif result.outcome.is_finding and result.ungated:
                self.ungated += 1
            elif self.spares(result):
                self.inherited += 1
            elif result.outcome.is_finding:
                self.findings[result.level] += 1

    def summary(self) -> str:
        sizes = {"cell": self.cells, "file": self.files, "measurement": self.measurements}
        what = " and ".join(counted(count, noun) for noun, count in sizes.items() if count) or "0 files"
        if not self.cells and not self.files and self.measurements:
            return what
        parts = [counted(self.findings[level], level.value) for level in reversed(Level)]
        extras = {
            "inherited from inputs": self.inherited,
            "expected": self.expected,
            "not as recorded": self.surprises,
            "flaky": self.flaky,
            "not checked": self.outcomes[Outcome.NOT_CHECKED],
            "judged without running the program": self.unrun,
            "internal error(s)": self.outcomes[Outcome.INTERNAL_ERROR],
            "other file(s) passed over": self.end.passed_over,
        }
        parts += [f"{count:,} {label}" for label, count in extras.items() if count]
        skipped = "; deep rules skipped (--deep runs them)" if self.run.settings.get("shallow") else ""
        ungated = f"; {counted(self.ungated, 'failure')} went ungated" if any(run.gated for run in self.runs) else ""
        incomplete = f"; incomplete, with {counted(len(self.gaps), 'gap')}" if self.end.errors else ""
        return f"{what}: {', '.join(parts)}{skipped}{ungated}{incomplete}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
