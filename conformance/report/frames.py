"""Results as tidy pandas frames."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

import pandas as pd

from conformance.model.records import Measurement, Subject
from conformance.report.digest import Digest
from conformance.report.escape import printable
from conformance.report.matrix import Entry

NOISE = "within the noise"
_OF_SUBJECT = ("subject", "case", "linker", "assembler", "target")
_OF_RESULT = ("rule", "outcome", "level", "blame", "cause", "message")
_OF_MEASUREMENT = ("value", "unit", "low", "high", "note")


def frame(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> pd.DataFrame:
    """It has those columns even when it is empty."""
    return pd.DataFrame([{key: _plain(value) for key, value in row.items()} for row in rows], columns=list(columns))


def _plain(value: Any) -> Any:
    """Names from a binary may hold bytes that no notebook can store."""
    value = value.value if isinstance(value, Enum) else value
    return printable(value, lines=True) if isinstance(value, str) else value


def results_frame(subjects: Iterable[Subject]) -> pd.DataFrame:
    listed = (
        {name: getattr(subject, name) for name in _OF_SUBJECT}
        | {"linker": subject.linker or subject.about.get("linker")}
        | {name: getattr(result, name) for name in _OF_RESULT}
        for subject in subjects
        for result in subject.results
    )
    return frame(listed, (*_OF_SUBJECT, *_OF_RESULT))


def measurements_frame(measurements: Sequence[Measurement]) -> pd.DataFrame:
    """`low` and `high` are the least and the most of the repeats."""
    rows = []
    for one in measurements:
        low, high = one.spread if len(one.spread) == 2 else (None, None)
        own = {"name": one.name, "value": one.value, "unit": one.unit, "low": low, "high": high, "note": one.note}
        rows.append(one.labels | own)
    labels = dict.fromkeys(
        label for one in measurements for label in one.labels if label not in ("name", *_OF_MEASUREMENT)
    )
    return frame(rows, ("name", *labels, *_OF_MEASUREMENT)).astype({"low": float, "high": float})


def measured(digest: Digest, name: str) -> pd.DataFrame:
    """The measurements of that name which have a value. Of several with the same labels, the last."""
    latest = {repr(sorted(one.labels.items())): one for one in digest.measured(name)}
    return measurements_frame(list(latest.values())).drop(columns="name")


def cells(digest: Digest, area: str | None = None) -> pd.DataFrame:
    """A row for each cell, with the result that decides it. `counts_as` sets another party's failure apart."""
    rows = (
        {name: getattr(cell, name) for name in _OF_SUBJECT[1:]}
        | {name: getattr(cell.worst, name) for name in _OF_RESULT}
        | {"area": digest.area_of(cell), "counts_as": Entry.of(cell).column}
        for cell in digest.cells(area)
    )
    return frame(rows, ("area", *_OF_SUBJECT[1:], "counts_as", *_OF_RESULT))


def findings(digest: Digest) -> pd.DataFrame:
    """A row for each failure in a checked file. `confirmation` is the reason that an expectations file gives."""
    rows = (
        {"file": file, "confirmation": result.expected or ""} | {name: getattr(result, name) for name in _OF_RESULT}
        for file, result in digest.findings
        if result.outcome.is_finding
    )
    return frame(rows, ("file", *_OF_RESULT, "confirmation"))


def each_row(table: pd.DataFrame) -> list[Any]:
    """With an attribute for each column."""
    return list(table.itertuples())


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def names(column: "pd.Series[Any]") -> str:
    """For `groupby(...).agg(names)`: the distinct values, in one line."""
    return ", ".join(dict.fromkeys(map(str, column)))


def within_noise(one: Any, other: Any) -> bool:
    """Whether two rows' repeats overlap, or either was taken only once."""
    return bool(
        not (one.low < one.high and other.low < other.high) or (one.low <= other.high and other.low <= one.high)
    )


def against(one: Any, base: Any, column: str, scale: float = 1) -> dict[str, Any]:
    """The columns that compare a measurement's row with another."""
    return {column: scale * (one.value - base.value), "difference": NOISE if within_noise(one, base) else ""}
