"""The expectations file: recorded outcomes with their reasons. docs/ci.md is the reference."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from conformance.base.errors import UserError, unknown
from conformance.base.outputs import replace_file
from conformance.formats.text import check_keys, parse_toml, read_text, strings
from conformance.model.records import Result
from conformance.model.vocabulary import Outcome

FORMAT = 1
FIRST_RELEASE = "0.1.0"
_COMMON = dict.fromkeys(("rule", "outcome", "cause", "reason", "upstream"), str)
_KEYS: dict[str, dict[str, type]] = {
    "cell": _COMMON | dict.fromkeys(("case", "linker", "assembler", "target"), str) | {"slots": dict},
    "habit": _COMMON | {"linker": str},
    "finding": _COMMON | {"path": str},
    "fault": dict.fromkeys(("id", "linker", "reason", "upstream"), str),
}
_REQUIRED = {"cell": ("rule", "case"), "habit": ("rule",), "finding": ("rule",), "fault": ("id",)}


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
    id: str | None = None
    """Of the fault that it accepts whole."""

    def records(self, result: Result) -> bool:
        return (self.rule, self.outcome) == (result.rule, result.outcome) and self.cause in (None, result.cause)


@dataclass(frozen=True)
class PartialUpdate:
    """An update under `--only` or `--ignore`, which brought just that much up to a newer release."""

    release: str
    only: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()


@dataclass
class ExpectationsFile:
    entries: list[Expectation] = field(default_factory=list)
    release: str | None = None
    partial_updates: list[PartialUpdate] = field(default_factory=list)


def release_number(release: str) -> tuple[int, ...]:
    return (*map(int, re.findall(r"\d+", release)), 0, 0)[:3]


def read_expectations(path: Path) -> ExpectationsFile:
    document = parse_toml(read_text(path), path)
    if isinstance(document.get("format"), int) and document["format"] > FORMAT:
        raise UserError(f"{path}: expectations format {document['format']} needs a newer elfconform")
    check_keys(document, {"format": int, "release": str, "partial-update": list} | dict.fromkeys(_KEYS, list), path)
    entries = [
        _expectation(kind, table, f"{path}: [[{kind}]] number {number}")
        for kind in _KEYS
        for number, table in enumerate(document.get(kind, []), 1)
    ]
    updates = [_partial_update(table, f"{path}: [[partial-update]]") for table in document.get("partial-update", [])]
    return ExpectationsFile(entries, _release(document, path) if "release" in document else None, updates)


def _release(table: Mapping[str, Any], where: object) -> str:
    if not re.fullmatch(r"\d{1,9}(\.\d{1,9}){1,2}", release := table.get("release", "")):
        raise UserError(f"{where}: release must be a version such as {FIRST_RELEASE!r}")
    return str(release)


def _partial_update(table: Any, where: str) -> PartialUpdate:
    if not isinstance(table, dict):
        raise UserError(f"{where} must be a table")
    check_keys(table, {"release": str, "only": list, "ignore": list}, where)
    return PartialUpdate(_release(table, where), strings(table, "only", where), strings(table, "ignore", where))


def _expectation(kind: str, table: Any, where: str) -> Expectation:
    if not isinstance(table, dict):
        raise UserError(f"{where} must be a table")
    check_keys(table, _KEYS[kind], where)
    for key in _REQUIRED[kind]:
        if key not in table:
            raise UserError(f"{where} has no {key}")
    outcomes = [outcome.value for outcome in Outcome if outcome is not Outcome.PASS]
    if table.get("outcome", Outcome.FAIL) not in outcomes:
        raise UserError(f"{where}: {unknown('outcome', table['outcome'], outcomes)}")
    return Expectation(kind, **table)


def write_expectations(path: Path, file: ExpectationsFile) -> None:
    """Replaces the file in one step, so that an interruption cannot lose people's reasons."""
    import tomli_w

    tables = [tomli_w.dumps({"format": FORMAT} | ({"release": file.release} if file.release else {}))]
    tables += [f"[[partial-update]]\n{tomli_w.dumps(vars(update))}" for update in file.partial_updates]
    for one in file.entries:
        names = _KEYS[one.kind] if one.kind == "fault" else [key.name for key in fields(one)]
        keys = {name: getattr(one, name) for name in names if name not in ("kind", "slots")}
        text = tomli_w.dumps({key: value for key, value in keys.items() if value is not None})
        text += "".join(f"slots.{tomli_w.dumps({slot: name})}" for slot, name in one.slots.items())
        tables.append(f"[[{one.kind}]]\n{text}")
    replace_file(path, "\n".join(tables).encode(errors="replace"))
