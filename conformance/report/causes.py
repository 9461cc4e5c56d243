"""Findings in files, gathered so that one cause in a whole distribution is told once."""

from dataclasses import dataclass, field

from conformance.model.records import Result

_FILES_NAMED = 4


@dataclass
class Cause:
    first: list[tuple[str, Result]] = field(default_factory=list)
    files: int = 0


class FileFindings:
    def __init__(self) -> None:
        self._causes: dict[tuple[object, ...], Cause] = {}

    def add(self, file: str, result: Result) -> None:
        key = (
            result.rule,
            result.cause,
            result.outcome,
            result.level,
            result.blame,
            result.ungated,
            not result.inherited,
        )
        cause = self._causes.setdefault(key, Cause())
        cause.files += 1
        if len(cause.first) < _FILES_NAMED:
            cause.first.append((file, result))

    @property
    def causes(self) -> list[Cause]:
        """The gravest first, and last what links only inherited."""
        return sorted(self._causes.values(), key=lambda cause: _order(cause.first[0][1]))


def _order(result: Result) -> tuple[bool, bool, int, bool]:
    return not result.outcome.is_finding, bool(result.inherited), -result.level.rank, not result.evidence.get("harmful")
