"""The lines of a results file, as values. docs/results.md describes each key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

from conformance.model.vocabulary import Blame, Level, Outcome, Phase, SubjectKind


@dataclass(slots=True)
class Result:
    """One rule's verdict on one subject, for one cause."""

    rule: str
    outcome: Outcome
    level: Level = Level.ERROR
    blame: Blame = Blame.UNKNOWN
    examined: int = 0
    message: str = ""
    evidence: dict[str, Any] = field(default_factory=dict)
    cause: str = ""
    count: int = 0
    """How many of the examined things have this outcome. 0 on a pass."""
    places: list[str] = field(default_factory=list)
    """The messages for the next few places after the first."""
    consumers: list[str] = field(default_factory=list)
    remedy: str = ""
    expected: str | None = None
    """The reason from an expectations file that records this result."""
    ungated: str = ""
    """Why an expectations file could not have recorded it, so that it does not gate."""
    inherited: str = ""
    """The input of a real link that has this fault by itself, with the function."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers send millions of these, and the default for a class with slots is three times slower."""
        if self.outcome is Outcome.PASS:
            return Result, (self.rule, self.outcome, self.level, self.blame, self.examined)
        return Result, tuple(getattr(self, name) for name in self.__slots__)

    @property
    def area(self) -> str:
        return self.rule.partition(".")[0]

    def to_json(self) -> dict[str, Any]:
        line = {
            "rule": self.rule,
            "outcome": self.outcome,
            "level": self.level,
            "blame": self.blame,
            "examined": self.examined,
            "message": self.message,
            "evidence": self.evidence,
        }
        if self.outcome is not Outcome.PASS:
            line |= _present(self, "cause", "count", "places", "consumers", "remedy", "ungated", "inherited")
            if self.expected is not None:
                line["expected"] = self.expected
        return line


@dataclass(slots=True)
class Stamp:
    """Says that an input or a cell is finished, and what it was then."""

    of: str
    digest: str
    passed_over: int = 0

    def to_json(self) -> dict[str, Any]:
        return {"of": self.of, "digest": self.digest} | _present(self, "passed_over")


@dataclass(slots=True, repr=False)
class Subject:
    """A judged file, link or matrix cell."""

    kind: ClassVar[str] = "subject"
    subject: str
    results: list[Result] = field(default_factory=list)
    case: str | None = None
    linker: str | None = None
    assembler: str | None = None
    target: str | None = None
    slots: dict[str, str] = field(default_factory=dict)
    reproducer: str = ""
    seen_in: str = ""
    """For a linker's habit, found by a rule that no case named: the first case that showed it."""
    across_files: bool = False
    facts: dict[str, Any] = field(default_factory=dict)
    about: dict[str, Any] = field(default_factory=dict)
    """A file's machine, type and size."""
    surprises: list[str] = field(default_factory=list)
    """How the results depart from an expectations file."""
    run: str = ""
    phase: Phase | None = None
    coverage: dict[str, Any] = field(default_factory=dict)
    """How much of a link was proved."""
    since: str = ""
    """The release that added this built-in cell, unless that was the first."""
    flaky: str = ""
    """How the cell's outcome changed when it was run again."""
    corrected: list[str] = field(default_factory=list)
    """Recorded outcomes that are gone because the suite's verdict was corrected."""
    stamps: list[Stamp] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<Subject {self.subject[:120]!r}: {self.outcome}, {len(self.results)} result(s)>"

    def _repr_html_(self) -> str:
        import html

        lines = [f"{result.outcome} of {result.rule}: {result.message}" for result in self.not_passed[:10]]
        lines.append(f"{len(self.results) - len(self.not_passed)} of {len(self.results)} results are passes")
        items = "".join(f"<li>{html.escape(ascii(line)[1:-1])}</li>" for line in lines)
        return f"<p><b>{html.escape(ascii(self.subject)[1:-1])}</b>: {self.outcome}</p><ul>{items}</ul>"

    def forget_expectations(self) -> None:
        self.surprises, self.corrected = [], []
        for result in self.not_passed:
            result.expected, result.ungated = None, ""

    @property
    def subject_kind(self) -> SubjectKind:
        if self.case is not None:
            return SubjectKind.CELL
        if self.linker:
            return SubjectKind.HABIT
        if self.across_files:
            return SubjectKind.ACROSS_FILES
        if self.about.get("type") == "link":
            return SubjectKind.LINK
        return SubjectKind.FILE if self.about.get("type") in _FILE_TYPES else SubjectKind.OTHER

    @property
    def is_file(self) -> bool:
        """Whether this is an ELF file, however damaged, or a real link's output."""
        return self.subject_kind in (SubjectKind.FILE, SubjectKind.LINK)

    @property
    def not_passed(self) -> list[Result]:
        passed = Outcome.PASS
        return [result for result in self.results if result.outcome is not passed]

    @property
    def worst(self) -> Result | None:
        """The result that decides the outcome."""
        return max(self.results, key=_weight, default=None)

    @property
    def outcome(self) -> Outcome | None:
        worst = self.worst
        return worst.outcome if worst else None

    def to_json(self) -> dict[str, Any]:
        line: dict[str, Any] = {"subject": self.subject, "subject_kind": self.subject_kind}
        if self.case is not None:
            line |= {key: getattr(self, key) for key in ("case", "linker", "assembler", "target", "outcome")}
        line |= _present(self, "linker", "target", "slots", "phase", "seen_in", "across_files", "about", "coverage")
        line["results"] = [result.to_json() for result in self.results]
        if self.stamps:
            line["stamps"] = [stamp.to_json() for stamp in self.stamps]
        return line | _present(self, "since", "flaky", "corrected", "surprises", "facts", "reproducer")


_FILE_TYPES = (None, "object", "executable", "shared or PIE", "core", "other")


def _weight(result: Result) -> tuple[int, bool, int]:
    return result.outcome.rank, result.blame is Blame.LINKER, result.level.rank


@dataclass(slots=True)
class Measurement:
    kind: ClassVar[str] = "measurement"
    name: str
    value: int | float | str | None = None
    unit: str = ""
    labels: dict[str, Any] = field(default_factory=dict)
    """What was measured, and under which conditions."""
    spread: list[int | float] = field(default_factory=list)
    """The lowest and highest of the repeats, when `value` is their median."""
    note: str = ""
    """Why there is no value, or how to read it."""
    run: str = ""

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "value": self.value} | _present(self, "unit", "labels", "spread", "note")


@dataclass
class Run:
    """Opens a run, and holds what a report needs besides the results."""

    kind: ClassVar[str] = "run"
    command: list[str] = field(default_factory=list)
    version: str = ""
    started: str = ""
    host: dict[str, Any] = field(default_factory=dict)
    tools: list[dict[str, Any]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """What decides the results, so that only the same job is resumed or joined."""
    missing: list[str] = field(default_factory=list)
    """What the run had to do without."""
    cases: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    rules: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    run: str = ""
    gated: bool = False
    """Whether it was held against expectations."""

    def describe(self, rule_id: str) -> dict[str, Any]:
        return self.rules.get(rule_id, {})

    def to_json(self) -> dict[str, Any]:
        keys = ("command", "version", "started", "host", "settings", "tools", "missing", "gated", "cases", "rules")
        return _present(self, *keys)


@dataclass(slots=True)
class End:
    kind: ClassVar[str] = "end"
    seconds: float = 0.0
    passed_over: int = 0
    """Files in folders and packages that are not ELF."""
    errors: list[str] = field(default_factory=list)
    """What was asked for and could not be judged."""
    run: str = ""
    probes: int = 0
    """Links by which a build only tried out its tools."""

    def to_json(self) -> dict[str, Any]:
        return {"seconds": self.seconds, "passed_over": self.passed_over, "errors": self.errors} | _present(
            self, "probes"
        )


Record = Run | Subject | Measurement | End
R = TypeVar("R", bound=Record)


def _present(record: object, *keys: str) -> dict[str, Any]:
    return {key: value for key in keys if (value := getattr(record, key))}


def from_json(kind: type[R], line: Mapping[str, Any]) -> R:
    """Raises `ValueError` for a wrong type. Unknown keys are ignored, so that later versions may add them."""
    import msgspec

    return msgspec.convert({key: value for key, value in line.items() if value is not None or key == "value"}, kind)
