"""What `conformance.compare` returns."""

import dataclasses
from typing import TYPE_CHECKING

from conformance.model.difference import Difference, Differences, by_cause
from conformance.report.compare_text import scope_lines, verdict_line

if TYPE_CHECKING:
    from pandas import DataFrame


class Comparison:
    def __init__(self, first: str, second: str, found: Differences) -> None:
        self.first, self.second = first, second
        self.differences = [one for group in by_cause(found.differences) for one in group]
        self.harmful = [one for one in self.differences if one.harmful]
        self.not_compared = list(map(str, found.skipped))
        self._found = found

    def to_frame(self) -> "DataFrame":
        """A row for each difference."""
        from conformance.report.frames import frame

        return frame(map(dataclasses.asdict, self.differences), [one.name for one in dataclasses.fields(Difference)])

    def __repr__(self) -> str:
        return f"<Comparison of {self.first!r} and {self.second!r}: {verdict_line(self._found)}>"

    def _repr_html_(self) -> str:
        from conformance.report.html import render

        lines = {"verdict": verdict_line(self._found), "scope": scope_lines(self._found)}
        return render("inline/comparison.html", comparison=self, groups=by_cause(self.differences), **lines)
