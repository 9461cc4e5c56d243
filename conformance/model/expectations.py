"""The expectations file: recorded outcomes with their reasons. docs/ci.md is the reference."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from conformance.errors import UserError, unknown
from conformance.formats.text import check_keys, parse_toml, read_text
from conformance.model.records import Result
from conformance.model.vocabulary import Outcome

FORMAT = 1
_COMMON = dict.fromkeys(("rule", "outcome", "cause", "reason", "upstream"), str)
_KEYS: dict[str, dict[str, type]] = {
    "cell": _COMMON | dict.fromkeys(("case", "linker", "assembler", "target"), str) | {"slots": dict},
    "habit": _COMMON | {"linker": str},
    "finding": _COMMON | {"path": str},
}


@dataclass(eq=False)
class Expectation:
    """A key that is None matches anything."""

    kind: str
    case: str | None = None
    rule: str = ""
    outcome: str = Outcome.FAIL.value
    cause: str | None = None
    path: str | None = None
    linker: str | None = None
    assembler: str | None = None
    target: str | None = None
    slots: Mapping[str, str] = field(default_factory=dict)
    reason: str = ""
    upstream: str | None = None

    def records(self, result: Result) -> bool:
        return (self.rule, self.outcome) == (result.rule, result.outcome) and self.cause in (None, result.cause)

    def covers_path(self, path: str) -> bool:
        return self.path is None or fnmatchcase(path, self.path)


def read_expectations(path: Path) -> list[Expectation]:
    document = parse_toml(read_text(path), path)
    if isinstance(document.get("format"), int) and document["format"] > FORMAT:
        raise UserError(f"{path}: expectations format {document['format']} needs a newer elfconform")
    check_keys(document, {"format": int} | dict.fromkeys(_KEYS, list), path)
    return [
        _expectation(kind, table, f"{path}: [[{kind}]] number {number}")
        for kind in _KEYS
        for number, table in enumerate(document.get(kind, []), 1)
    ]


def _expectation(kind: str, table: Any, where: str) -> Expectation:
    if not isinstance(table, dict):
        raise UserError(f"{where} must be a table")
    check_keys(table, _KEYS[kind], where)
    for key in ("rule", "case") if kind == "cell" else ("rule",):
        if key not in table:
            raise UserError(f"{where} has no {key}")
    outcomes = [outcome.value for outcome in Outcome if outcome is not Outcome.PASS]
    if table.get("outcome", Outcome.FAIL) not in outcomes:
        raise UserError(f"{where}: {unknown('outcome', table['outcome'], outcomes)}")
    return Expectation(kind, **table)


def write_expectations(path: Path, expectations: Iterable[Expectation]) -> None:
    """Replaces the file in one step, so that an interruption cannot lose people's reasons."""
    import tomli_w

    tables = [f"format = {FORMAT}\n"]
    for one in expectations:
        keys = {key.name: getattr(one, key.name) for key in fields(one) if key.name not in ("kind", "slots")}
        text = tomli_w.dumps({key: value for key, value in keys.items() if value is not None})
        text += "".join(f"slots.{tomli_w.dumps({slot: name})}" for slot, name in one.slots.items())
        tables.append(f"[[{one.kind}]]\n{text}")
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text("\n".join(tables), encoding="utf-8", errors="replace")
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise UserError(f"{path}: {error.strerror}") from None
