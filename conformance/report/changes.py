"""What changed between two results files."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from conformance.model.completeness import gaps_in
from conformance.model.records import Record, Result, Subject
from conformance.model.vocabulary import Outcome, SubjectKind
from conformance.report.escape import markdown, printable
from conformance.report.markdown import gaps_in_markdown
from conformance.report.paragraphs import label_of
from conformance.report.tables import markdown_table
from conformance.report.tally import counted

KINDS = ("regression", "fix", "change")
_SHOWN_PER_RULE = 20
# A version runs from a separator and a digit to the architecture or the suffix, so `libc6` keeps its 6.
_MACHINES = "amd64|arm64|armhf|i[36]86|x86_64|aarch64|ppc64le|ppc64el|s390x|riscv64"
_PACKAGE_VERSION = re.compile(rf"[-_]v?\d.*?(?=([-_.]({_MACHINES}))?\.([ud]?deb|rpm|whl|conda|tar|tgz|zip)\b)")
_PATH_VERSION = re.compile(r"(?<=\.so)(\.\d+)+$|\d+(\.\d+)+(-\d+)?|(?<=\.build-id/)\w\w/\w+")


@dataclass
class Change:
    kind: str
    rule: str
    subject: str
    before: str
    after: str
    message: str


@dataclass
class Comparison:
    changes: list[Change] = field(default_factory=list)
    paired: int = 0
    only_old: int = 0
    only_new: int = 0
    gaps: list[str] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(change.kind == kind for change in self.changes)

    def summary(self) -> str:
        return (
            f"{counted(self.count('regression'), 'regression')}, {self.count('fix'):,} fixed, "
            f"{counted(self.count('change'), 'other change')}; {counted(self.paired, 'subject')} compared, "
            f"{self.only_old:,} only in the old results, {self.only_new:,} only in the new"
        ) + (f"; incomplete, with {counted(len(self.gaps), 'gap')}" if self.gaps else "")

    def by_rule(self, kind: str) -> dict[str, list[Change]]:
        grouped = defaultdict(list)
        for change in self.changes:
            if change.kind == kind:
                grouped[change.rule].append(change)
        return dict(sorted(grouped.items()))


class _Verdict(NamedTuple):
    rule: str
    state: str
    outcome: Outcome
    message: str


class _Judged(NamedTuple):
    """What a comparison needs of a subject. Most have the same verdicts, and share one tuple of them."""

    name: str
    passes: tuple[_Verdict, ...] = ()
    others: tuple[_Verdict, ...] = ()
    cell: Subject | None = None
    """A cell or a habit, without its results."""
    implied: bool = False
    """Habits and findings across files have a subject only while they fail."""
    stopped: _Verdict | None = None
    """Why a step or a link gave nothing to judge."""

    @property
    def is_cell(self) -> bool:
        return bool(self.cell and self.cell.case)


def compare(old_records: Iterable[Record], new_records: Iterable[Record]) -> Comparison:
    comparison = Comparison()
    old, new = _subjects(old_records, comparison.gaps, "old"), _subjects(new_records, comparison.gaps, "new")
    # Two results of one linker or assembler each are two versions of it, whatever they are called.
    single = [role for role in ("linker", "assembler") if all(len(_tools(side, role)) == 1 for side in (old, new))]
    old, new = (_without_names(side, single) for side in (old, new))
    for key_of in (str, _without_versions):
        old_keys, new_keys = _unique(old, key_of), _unique(new, key_of)
        for key, name in new_keys.items():
            if name and old_keys.get(key):
                comparison.paired += 1
                comparison.changes += _changes(old.pop(old_keys[key]), new.pop(name))
    for subject in old.values():
        comparison.changes += _changes(subject, _Judged(subject.name)) if subject.implied else []
        comparison.only_old += not subject.implied
    for subject in new.values():
        changes = () if subject.is_cell else _changes(_Judged(""), subject)
        comparison.changes += [change for change in changes if change.kind == "regression"]
        comparison.only_new += not subject.implied
    return comparison


def _subjects(records: Iterable[Record], gaps: list[str], side: str) -> dict[str, _Judged]:
    subjects: dict[str, _Judged] = {}
    shared: dict[Any, Any] = {}
    for record in records:
        gaps += [f"the {side} results: {gap}" for gap in gaps_in(record)]
        if not isinstance(record, Subject) or not record.results:
            continue
        passed = tuple(result.rule for result in record.results if result.outcome is Outcome.PASS)
        if passed not in shared:
            shared[passed] = tuple(_Verdict(sys.intern(rule), "pass", Outcome.PASS, "") for rule in passed)
        verdicts = (_Verdict(r.rule, _state(r), r.outcome, r.message) for r in record.not_passed)
        others = tuple(shared.setdefault(verdict, verdict) for verdict in verdicts)
        implied = bool(record.seen_in or record.across_files)
        if implied and (known := subjects.get(record.subject)):
            others = known.others + others
        cell = replace(record, results=[], facts={}, reproducer="") if record.case or record.linker else None
        stops = (_Verdict(r.rule, _state(r), r.outcome, r.message) for r in record.not_passed if _stops(record, r))
        subjects[record.subject] = _Judged(record.subject, shared[passed], others, cell, implied, next(stops, None))
    return subjects


def _stops(subject: Subject, result: Result) -> bool:
    if subject.subject_kind is SubjectKind.LINK:
        return result.cause in ("refused", "no-output") or result.outcome is Outcome.CRASH
    return subject.phase is not None and result.cause != "cannot-run"


def _tools(subjects: dict[str, _Judged], role: str) -> set[str]:
    return {name for one in subjects.values() if one.cell and (name := getattr(one.cell, role))}


def _without_names(subjects: dict[str, _Judged], roles: list[str]) -> dict[str, _Judged]:
    def key(cell: Subject) -> str:
        hidden = {getattr(cell, role) for role in roles}
        tools = [name for name in (cell.linker, cell.assembler, *cell.slots.values()) if name and name not in hidden]
        return repr((cell.case, cell.case and cell.target, tools))

    return {key(one.cell) if one.cell else name: one for name, one in subjects.items()}


def _without_versions(name: str) -> str:
    package, separator, member = name.partition("!")
    if not separator:
        return name
    return f"{_PACKAGE_VERSION.sub('', package.rpartition('/')[2])}!{_PATH_VERSION.sub('', member)}"


def _unique(names: Iterable[str], key_of: Callable[[str], str]) -> dict[str, str]:
    """By key, the one name that has it, or the empty string."""
    by_key: dict[str, str] = {}
    for name in names:
        key = key_of(name)
        by_key[key] = "" if key in by_key else name
    return by_key


def _changes(old: _Judged, new: _Judged) -> Iterator[Change]:
    for rule in dict.fromkeys(verdict.rule for verdict in (*new.others, *old.others)):
        before, after = ({v.state: v for v in (*side.passes, *side.others) if v.rule == rule} for side in (old, new))
        came = [one for state, one in after.items() if state not in before and one.outcome is not Outcome.PASS]
        went = [one for state, one in before.items() if state not in after and one.outcome is not Outcome.PASS]
        if came or went:
            kind = _kind(came, went, "pass" in before, "pass" in after or not (after or new.is_cell))
            if new.stopped and not old.stopped and (old.passes or old.others):
                # What could not be looked for is not mended.
                kind = "regression" if new.stopped in came or kind == "regression" else "change"
            was, now = (", ".join(side) or "no result" for side in (before, after))
            yield Change(kind, rule, new.name, was, now, (came or went)[0].message)


def _kind(came: list[_Verdict], went: list[_Verdict], passed: bool, passes: bool) -> str:
    if any(result.outcome.is_finding for result in came):
        return "regression"
    if passed and any(result.outcome is Outcome.UNSUPPORTED for result in came):
        return "regression"
    mended = any(result.outcome.is_finding or (passes and result.outcome is Outcome.UNSUPPORTED) for result in went)
    return "fix" if mended and not came else "change"


def _state(result: Result) -> str:
    return label_of(result) + (f" ({result.cause})" if result.cause else "")


_HEADINGS = {"regression": "Regressions", "fix": "Fixes", "change": "Other changes"}


def as_text(comparison: Comparison) -> str:
    lines = []
    for kind in KINDS:
        for position, (rule, changes) in enumerate(comparison.by_rule(kind).items()):
            lines += [f"{_HEADINGS[kind]}:"] * (not position) + [f"  {rule} ({len(changes)})"]
            for change in changes[:_SHOWN_PER_RULE]:
                lines += [f"    {change.subject}: {change.before} -> {change.after}", f"      {change.message}"]
            lines += [f"    and {len(changes) - _SHOWN_PER_RULE:,} more"] * (len(changes) > _SHOWN_PER_RULE)
    return "\n".join(map(printable, [*lines, comparison.summary()]))


def as_markdown(comparison: Comparison) -> str:
    parts = [f"{comparison.summary()}\n{gaps_in_markdown(comparison.gaps)}".rstrip()]
    for kind in KINDS:
        for position, (rule, changes) in enumerate(comparison.by_rule(kind).items()):
            rows = [(c.subject, c.before, c.after, c.message) for c in changes[:_SHOWN_PER_RULE]]
            parts += [f"## {_HEADINGS[kind]}"] * (not position) + [f"### {markdown(rule)} ({len(changes)})"]
            parts.append(markdown_table(("Where", "Before", "After", "Finding"), rows))
    return "\n\n".join(parts)
