"""Whether all that was asked for was judged. Every gap ends as a line of `End.errors`, and gives exit status 2."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from conformance.model.records import End, Record, Run, Subject
from conformance.model.results_file import read_records
from conformance.model.sharding import Shard
from conformance.model.vocabulary import Outcome, SubjectKind


def saved_records(
    paths: Iterable[str | os.PathLike[str]], *, files: bool = True, relinked: bool = False
) -> Iterator[Record]:
    """The files' records, and only with `relinked` those of links that were made again.

    One more `End` names what they lack as a whole: an end, a line or a shard.
    """
    gaps: list[str] = []
    shards = []
    for path in paths:
        records = read_records(path, gaps.append, files)
        for record in records if relinked else newest_links(records):
            if isinstance(record, Run) and Shard.of(record).count > 1:
                shards.append(record)
            yield record
    if gaps := gaps + shard_gaps(shards):
        yield End(errors=gaps)


def newest_links(records: Iterable[Record], replaced: list[Subject] | None = None) -> Iterator[Record]:
    """Leaves out each link whose output a later one replaced, and adds it to `replaced`."""
    held: dict[object, Record] = {}
    for position, record in enumerate(records):
        if isinstance(record, Subject) and record.subject_kind is SubjectKind.LINK:
            older = held.pop(os.path.normpath(record.subject), None)
            held[os.path.normpath(record.subject)] = record
            if isinstance(older, Subject) and replaced is not None:
                replaced.append(older)
        elif held:
            held[position] = record
        else:
            yield record
    yield from held.values()


def gaps_in(record: Record) -> list[str]:
    if isinstance(record, Subject):
        faults = [result for result in record.results if result.outcome is Outcome.INTERNAL_ERROR]
        return [f"{record.subject}: {fault.rule}: {fault.message}" for fault in faults]
    return record.errors if isinstance(record, End) else []


def shard_gaps(runs: Sequence[Run]) -> list[str]:
    """Each job must have each of its shards once."""
    jobs: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        jobs[json.dumps(job_of(run), sort_keys=True)].append(run)
    gaps, partial = [], []
    for own in jobs.values():
        numbers, count = Counter(Shard.of(run).number for run in own), Shard.of(own[0]).count
        # The count comes from a file, so it bounds nothing.
        absent = [number for number in range(1, min(count, len(own) + 20) + 1) if number not in numbers]
        gaps += [f"shard {Shard(number, count)} is missing" for number in absent]
        gaps += [f"shard {Shard(number, count)} is given {n} times" for number, n in numbers.items() if n > 1]
        partial += own[:1] if absent else []
    return gaps + foreign_shards(partial)


def foreign_shards(runs: Sequence[Run]) -> list[str]:
    return [
        f"shard {Shard.of(run)} is of another job than shard {Shard.of(runs[0])}: it had other {', '.join(differing)}"
        for run in runs
        if (differing := differences(job_of(runs[0]), job_of(run)))
    ]


def job_of(run: Run) -> dict[str, Any]:
    """What the shards of one job share. Their machines may keep the tools in different places."""
    job = {key: value for key, value in run.settings.items() if key != "shard"}
    if "tools" in job:
        job["tools"] = [[tool.get("name"), tool.get("version")] for tool in run.tools]
    return job | {"number of shards": Shard.of(run).count}


def differences(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    return [key for key in one | other if one.get(key) != other.get(key)]
