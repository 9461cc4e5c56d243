"""Doing a job in pieces: shards for several machines, and going on after an interruption."""

import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from conformance.engine.executor import Executor, LocalProcesses, Progress
from conformance.errors import UserError
from conformance.model.records import End, Run, Subject
from conformance.model.results_file import decode_line, read_records


@dataclass(frozen=True)
class Shard:
    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "Shard":
        number, _, count = (text or "1/1").partition("/")
        if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
            raise UserError(f"--shard {text}: expected I/N, with I from 1 to N")
        return cls(int(number), int(count))

    def takes(self, name: str) -> bool:
        """By the name alone, so that machines which list files in different orders still agree."""
        return self.count == 1 or zlib.crc32(os.fsencode(name)) % self.count == self.number - 1

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"


class Earlier:
    """The finished part of an interrupted results file."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.run: Run | None = None
        self.names: set[str] = set()
        self.records = 0
        self._length = 0
        # An absent file is a job not yet begun, so that CI can always pass --resume.
        if os.path.exists(path):
            self._read()

    def continued(self, run: Run) -> Run:
        """The run to go on with. Cuts the file back to its last finished subject."""
        if self.run and (differing := _differences(self.run.settings, run.settings)):
            raise UserError(f"{self._path}: cannot resume, because that run had other {', '.join(differing)}")
        if os.path.exists(self._path):
            os.truncate(self._path, self._length)
        return self.run or run

    def subjects(self) -> Iterator[Subject]:
        records = read_records(self._path, lambda warning: None) if self.run else ()
        for record in records:
            if isinstance(record, Subject):
                record.surprises = []
                yield record

    def _read(self) -> None:
        with open(self._path, "rb") as lines:
            for line in lines:
                record = decode_line(line, self._path) if line.endswith(b"\n") else None
                if isinstance(record, Run) and self.run is None:
                    self.run = record
                elif self.run is None and (line.endswith(b"\n") or not b'{"schema"'.startswith(line[:9])):
                    raise UserError(f"{self._path}: cannot resume, because it is not a results file")
                elif (
                    self.run
                    and isinstance(record, Subject)
                    and record.run == self.run.run
                    and not _is_last_pass(record)
                ):
                    self.names.add(record.subject)
                else:
                    if any(b'"kind": "run"' in rest for rest in (line if self.run else b"", *lines)):
                        raise UserError(f"{self._path}: cannot resume, because it holds several runs")
                    return
                self.records += 1
                self._length += len(line)


@dataclass(frozen=True)
class Work:
    """How a job is done. Nothing here changes a verdict."""

    executor: Executor = field(default_factory=LocalProcesses)
    shard: Shard = field(default_factory=Shard)
    earlier: Earlier | None = None
    progress: Progress | None = None


def digest_of(names: Sequence[str]) -> str:
    return f"{zlib.crc32(os.fsencode(chr(0).join(names))):08x}"


def _is_last_pass(subject: Subject) -> bool:
    return subject.across_files or (subject.case is None and subject.linker is not None)


def _differences(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return [key for key in one | other if one.get(key) != other.get(key)]


def read_shards(paths: Sequence[str], run: Run, end: End) -> Iterator[Subject]:
    """The files' subjects. What keeps them from being one whole scan goes into `end.errors`."""
    shards: list[Shard] = []
    for path in paths:
        for record in read_records(path, end.errors.append):
            if isinstance(record, Run):
                if differing := set(_differences(record.settings, run.settings)) - {"paths", "shard"}:
                    raise UserError(f"{path}: cannot join, because that run had other {', '.join(sorted(differing))}")
                shards.append(Shard.parse(record.settings.get("shard")))
            elif isinstance(record, End):
                end.errors += record.errors
                end.passed_over += record.passed_over
            elif isinstance(record, Subject) and not record.across_files:
                yield record
    for count in {shard.count for shard in shards}:
        absent = [shard for number in range(1, count + 1) if (shard := Shard(number, count)) not in shards]
        end.errors += [f"shard {shard} is missing" for shard in absent]
