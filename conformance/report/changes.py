"""What changed between two results files."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from conformance.model.records import Record, Result, Subject
from conformance.model.vocabulary import Outcome
from conformance.report.escape import markdown, printable
from conformance.report.tables import markdown_table
from conformance.report.tally import counted
from conformance.report.text import label_of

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

    def count(self, kind: str) -> int:
        return sum(change.kind == kind for change in self.changes)

    def summary(self) -> str:
        return (
            f"{counted(self.count('regression'), 'regression')}, {self.count('fix'):,} fixed, "
            f"{counted(self.count('change'), 'other change')}; {counted(self.paired, 'subject')} compared, "
            f"{self.only_old:,} only in the old results, {self.only_new:,} only in the new"
        )

    def by_rule(self, kind: str) -> dict[str, list[Change]]:
        grouped = defaultdict(list)
        for change in self.changes:
            if change.kind == kind:
                grouped[change.rule].append(change)
        return dict(sorted(grouped.items()))


def compare(old_records: Iterable[Record], new_records: Iterable[Record]) -> Comparison:
    old, new = _subjects(old_records), _subjects(new_records)
    comparison = Comparison()
    # Two results of one linker each are two versions of it, whatever they are called.
    if all(len({s.linker for s in side.values() if s.linker}) == 1 for side in (old, new)):
        old, new = (_without_linker_names(side) for side in (old, new))
    for key_of in (str, _without_versions):
        old_keys, new_keys = _unique(old, map(key_of, old)), _unique(new, map(key_of, new))
        for key in [key for key in new_keys if key in old_keys]:
            comparison.paired += 1
            comparison.changes += _changes(old.pop(old_keys[key]), new.pop(new_keys[key]))
    # Habits and findings across files have a subject only while they fail.
    for subject in old.values():
        implied = subject.seen_in or subject.across_files
        comparison.changes += _changes(subject, Subject(subject.subject)) if implied else []
        comparison.only_old += not implied
    for subject in new.values():
        comparison.changes += [c for c in _changes(Subject(""), subject) if c.kind == "regression" and not subject.case]
        comparison.only_new += not (subject.seen_in or subject.across_files)
    return comparison


def _subjects(records: Iterable[Record]) -> dict[str, Subject]:
    subjects: dict[str, Subject] = {}
    for record in records:
        if isinstance(record, Subject) and record.results:
            record.facts, record.reproducer = {}, ""
            known = subjects.get(record.subject)
            if known and (record.seen_in or record.across_files):
                known.results += record.results
            else:
                subjects[record.subject] = record
    return subjects


def _without_linker_names(subjects: dict[str, Subject]) -> dict[str, Subject]:
    def key(name: str, s: Subject) -> str:
        slots = [tool for tool in s.slots.values() if tool != s.linker]
        return repr((s.case, s.case and s.assembler, s.case and s.target, slots)) if s.linker else name

    return {key(name, subject): subject for name, subject in subjects.items()}


def _without_versions(name: str) -> str:
    package, separator, member = name.partition("!")
    if not separator:
        return name
    return f"{_PACKAGE_VERSION.sub('', package.rpartition('/')[2])}!{_PATH_VERSION.sub('', member)}"


def _unique(names: Iterable[str], keys: Iterable[str]) -> dict[str, str]:
    by_key = defaultdict(list)
    for name, key in zip(names, keys, strict=True):
        by_key[key].append(name)
    return {key: found[0] for key, found in by_key.items() if len(found) == 1}


def _changes(old: Subject, new: Subject) -> Iterator[Change]:
    for rule in dict.fromkeys(result.rule for result in (*new.results, *old.results)):
        before = {_state(result): result for result in old.results if result.rule == rule}
        after = {_state(result): result for result in new.results if result.rule == rule}
        came = [result for state, result in after.items() if state not in before and result.outcome is not Outcome.PASS]
        went = [result for state, result in before.items() if state not in after and result.outcome is not Outcome.PASS]
        if came or went:
            kind = _kind(came, went, "pass" in before, "pass" in after or not (after or new.case))
            was, now = (", ".join(side) or "no result" for side in (before, after))
            yield Change(kind, rule, new.subject, was, now, (came or went)[0].message)


def _kind(came: list[Result], went: list[Result], passed: bool, passes: bool) -> str:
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
    parts = [comparison.summary()]
    for kind in KINDS:
        for position, (rule, changes) in enumerate(comparison.by_rule(kind).items()):
            rows = [(c.subject, c.before, c.after, c.message) for c in changes[:_SHOWN_PER_RULE]]
            parts += [f"## {_HEADINGS[kind]}"] * (not position) + [f"### {markdown(rule)} ({len(changes)})"]
            parts.append(markdown_table(("Where", "Before", "After", "Finding"), rows))
    return "\n\n".join(parts)
