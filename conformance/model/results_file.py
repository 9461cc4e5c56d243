"""Reading and writing the results file: JSON Lines, one record a line."""

import json
import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from conformance.base.errors import UserError
from conformance.base.outputs import Draft, has_contents
from conformance.model.records import End, Measurement, Record, Run, Subject, from_json

SCHEMA = 1
KINDS: dict[str, type[Record]] = {"run": Run, "subject": Subject, "measurement": Measurement, "end": End}
_BOM = b"\xef\xbb\xbf"
_DAMAGE = (AttributeError, KeyError, RecursionError, TypeError, ValueError)
# Inside a JSON string the quotes would be escaped, so this marks only the start of a record.
_RECORD_START = re.compile(rb'\{"schema": ?\d+, ?"run"')


def encode(record: Record) -> str:
    return json.dumps({"schema": SCHEMA, "run": record.run, "kind": record.kind} | record.to_json()) + "\n"


def refuse_other_file(path: str | os.PathLike[str]) -> None:
    """Results may replace only results, however early those were cut short."""
    if not has_contents(path):
        return
    try:
        with open(path, "rb") as stream:
            head = stream.read(64).removeprefix(_BOM)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    if not _RECORD_START.match(head) and not encode(End()).encode().startswith(head):
        raise UserError(f"{path}: not a results file, so it is left alone")


class ResultsWriter:
    """Writes each record with one system call, so that several processes can append to one file."""

    def __init__(self, path: str | os.PathLike[str], *, append: bool = False, draft: bool = False) -> None:
        """With `draft`, the old file stays until `commit`."""
        refuse_other_file(path)
        self._path = os.fspath(path)
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | (0 if append else os.O_TRUNC)
        try:
            os.makedirs(os.path.dirname(self._path) or ".", exist_ok=True)
            self._draft = Draft(path) if draft and has_contents(path) else None
            self._descriptor = os.open(self._draft.path if self._draft else self._path, flags, 0o666)
        except OSError as error:
            raise UserError(f"{self._path}: {error.strerror}") from None

    def write(self, *records: Record) -> None:
        data = "".join(map(encode, records)).encode()
        try:
            while data:
                data = data[os.write(self._descriptor, data) :]
        except OSError as error:
            raise UserError(f"{self._path}: {error.strerror}") from None

    def commit(self) -> None:
        if self._draft:
            self._draft.commit()
            self._draft = None

    def close(self) -> None:
        os.close(self._descriptor)
        if self._draft:
            self._draft.discard()


def read_records(path: str | os.PathLike[str], warn: Callable[[str], None], files: bool = True) -> Iterator[Record]:
    """Streams a file's records, those of checked files only with `files`. Torn lines and unended runs go to `warn`."""
    name = os.fspath(path)
    damaged: list[int] = []
    ended: dict[str, bool] = {}
    try:
        with open(path, "rb") as lines:
            for number, line in enumerate(lines, 1):
                for value in _json_values(line.removeprefix(_BOM)):
                    try:
                        if not files and "machine" in value.get("about", ()):
                            continue
                        record = _decode(value, f"{name}:{number}")
                    except _DAMAGE:
                        damaged.append(number)
                        continue
                    if record is not None:
                        ended[record.run] = ended.get(record.run, False) or isinstance(record, End)
                        yield record
    except OSError as error:
        raise UserError(f"{name}: {error.strerror}") from None
    if not ended:
        raise UserError(f"{name}: not an elfconform results file (it has no record)")
    if damaged:
        warn(f"{name}: skipped {len(damaged)} torn or damaged line(s), first at line {damaged[0]}")
    for run in (run for run, done in ended.items() if not done):
        warn(f"{name}: run {run} has no end, so it was interrupted and may be incomplete")


def _json_values(line: bytes) -> Iterator[Any]:
    """The line's value. After `cat`, a torn line runs into the next shard's first; None marks the torn part."""
    if not line.strip():
        return
    try:
        yield json.loads(line)
    except (ValueError, RecursionError):
        starts = [0, *(match.start() for match in _RECORD_START.finditer(line, 1))]
        if len(starts) == 1:
            yield None
            return
        for start, end in zip(starts, [*starts[1:], len(line)], strict=True):
            yield from _json_values(line[start:end])


def _decode(value: Any, where: str) -> Record | None:
    if value["schema"] > SCHEMA:
        raise UserError(f"{where}: schema {value['schema']} needs a newer elfconform")
    kind = KINDS.get(value["kind"])
    return from_json(kind, value) if kind else None
