"""Doing a job in pieces."""

import os
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from conformance.base.errors import UserError
from conformance.engine.executor import Executor, LocalProcesses, Progress
from conformance.engine.resume import Earlier
from conformance.model.completeness import differences, foreign_shards, job_of, shard_gaps
from conformance.model.records import End, Run, Subject
from conformance.model.results_file import read_records
from conformance.model.sharding import Shard


@dataclass(frozen=True)
class Work:
    """How a job is done. Nothing here changes a verdict."""

    executor: Executor = field(default_factory=LocalProcesses)
    shard: Shard = field(default_factory=Shard)
    earlier: Earlier | None = None
    progress: Progress | None = None


def digest_of(names: Sequence[str]) -> str:
    return f"{zlib.crc32(os.fsencode(chr(0).join(names))):08x}"


def read_shards(paths: Sequence[str], run: Run, end: End) -> Iterator[Subject]:
    """The files' subjects. What keeps them from being one whole scan goes into `end.errors`."""
    shards: list[Run] = []
    repeated = False
    for path in paths:
        for record in read_records(path, end.errors.append):
            if isinstance(record, Run):
                if differing := set(differences(record.settings, run.settings)) - {"paths", "shard"}:
                    raise UserError(f"{path}: cannot join, because that run had other {', '.join(sorted(differing))}")
                repeated = any((Shard.of(one), job_of(one)) == (Shard.of(record), job_of(record)) for one in shards)
                shards.append(record)
            elif repeated:
                continue
            elif isinstance(record, End):
                end.errors += record.errors
                end.passed_over += record.passed_over
            elif isinstance(record, Subject) and not record.across_files:
                yield record
    # Whole scans of different paths may be joined, for the rules across files.
    split = shards if any(Shard.of(one).count > 1 for one in shards) else []
    end.errors += dict.fromkeys(shard_gaps(shards) + foreign_shards(split))
