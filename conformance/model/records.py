"""The lines of a results file, as values. docs/results.md describes each key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from conformance.model.vocabulary import Blame, Level, Outcome


@dataclass(slots=True)
class Result:
    """One rule's verdict on one subject, for one cause."""

    rule: str
    outcome: Outcome
    level: Level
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
            line |= _present(self, "cause", "count", "places", "consumers", "remedy")
            if self.expected is not None:
                line["expected"] = self.expected
        return line

    @classmethod
    def from_json(cls, line: Mapping[str, Any]) -> "Result":
        keys = _typed(line, examined=int, message=str, evidence=dict, cause=str, count=int, places=list)
        keys |= _typed(line, rule=str, consumers=list, remedy=str, expected=str)
        level, blame = Level(line.get("level", "error")), Blame(line.get("blame") or "unknown")
        return cls(outcome=Outcome(line["outcome"]), level=level, blame=blame, **keys)


@dataclass(slots=True)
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

    @property
    def is_file(self) -> bool:
        """Whether this is an ELF file, however damaged, or a real link's output."""
        if self.case is not None or self.linker or self.across_files:
            return False
        return self.about.get("type") in _FILE_TYPES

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
        line: dict[str, Any] = {"subject": self.subject}
        if self.case is not None:
            line |= {key: getattr(self, key) for key in ("case", "linker", "assembler", "target", "outcome")}
        line |= _present(self, "linker", "target", "slots", "seen_in", "across_files", "about")
        line["results"] = [result.to_json() for result in self.results]
        return line | _present(self, "surprises", "facts", "reproducer")

    @classmethod
    def from_json(cls, line: Mapping[str, Any]) -> "Subject":
        keys = _typed(line, subject=str, case=str, linker=str, assembler=str, target=str, slots=dict, run=str)
        keys |= _typed(line, reproducer=str, seen_in=str, across_files=bool, facts=dict, about=dict)
        keys |= _typed(line, surprises=list)
        return cls(results=[Result.from_json(result) for result in line["results"]], **keys)


_FILE_TYPES = (None, "object", "executable", "shared or PIE", "core", "other", "link")


def _weight(result: Result) -> tuple[int, bool, int]:
    return result.outcome.rank, result.blame is Blame.LINKER, result.level.rank


@dataclass(slots=True)
class Measurement:
    kind: ClassVar[str] = "measurement"
    name: str
    value: float | str | None
    unit: str = ""
    labels: dict[str, Any] = field(default_factory=dict)
    """What was measured, and under which conditions."""
    spread: list[float] = field(default_factory=list)
    """The lowest and highest of the repeats, when `value` is their median."""
    note: str = ""
    """Why there is no value, or how to read it."""
    run: str = ""

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "value": self.value} | _present(self, "unit", "labels", "spread", "note")

    @classmethod
    def from_json(cls, line: Mapping[str, Any]) -> "Measurement":
        keys = _typed(line, name=str, unit=str, labels=dict, spread=list, note=str, run=str)
        return cls(value=line.get("value"), **keys)


@dataclass(slots=True)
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
    cases: dict[str, dict[str, Any]] = field(default_factory=dict)
    rules: dict[str, dict[str, Any]] = field(default_factory=dict)
    run: str = ""

    def to_json(self) -> dict[str, Any]:
        return _present(self, "command", "version", "started", "host", "settings", "tools", "missing", "cases", "rules")

    @classmethod
    def from_json(cls, line: Mapping[str, Any]) -> "Run":
        keys = _typed(line, command=list, version=str, started=str, host=dict, tools=list, missing=list)
        return cls(**keys, **_typed(line, settings=dict, cases=dict, rules=dict, run=str))


@dataclass(slots=True)
class End:
    kind: ClassVar[str] = "end"
    seconds: float = 0.0
    passed_over: int = 0
    """Files in folders and packages that are not ELF."""
    errors: list[str] = field(default_factory=list)
    """Inputs that could not be judged."""
    run: str = ""

    def to_json(self) -> dict[str, Any]:
        return {"seconds": self.seconds, "passed_over": self.passed_over, "errors": self.errors}

    @classmethod
    def from_json(cls, line: Mapping[str, Any]) -> "End":
        return cls(float(line.get("seconds", 0)), **_typed(line, passed_over=int, errors=list, run=str))


Record = Run | Subject | Measurement | End


def _present(record: object, *keys: str) -> dict[str, Any]:
    return {key: value for key in keys if (value := getattr(record, key))}


def _typed(line: Mapping[str, Any], **types: type) -> dict[str, Any]:
    """The known keys of a line. Others are ignored, so that later versions may add them."""
    found = {key: line[key] for key in types if line.get(key) is not None}
    for key, value in found.items():
        if not isinstance(value, types[key]):
            raise TypeError(f"{key} is not a {types[key].__name__}")
    return found
