"""`check`: files in, records out. Nothing that is checked is executed."""

import contextlib
import functools
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from conformance.arch import machine_name
from conformance.base import constants as c
from conformance.base.errors import OverLimit
from conformance.engine.judge import areas_concerned, internal_error, judge_file, unreadable_file
from conformance.engine.runs import describe_settings, run_of
from conformance.engine.selection import Selection
from conformance.engine.shards import Work, digest_of, read_shards
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.stamps import file_stamp
from conformance.jobs.check.demands import Demands, note_jump_table
from conformance.jobs.check.facts import Facts, judge_across_files
from conformance.jobs.check.inputs import Found, Input, Unreadable, entries_of, walk
from conformance.jobs.check.stamping import Stamper
from conformance.model.options import Options
from conformance.model.records import End, Record, Run, Stamp, Subject
from conformance.model.rule import FactSource
from conformance.model.sharding import Shard
from conformance.model.subjects import File, FileSet, Symlink
from conformance.rules import areas
from conformance.rules.elf.readable import contents_readable

_FILES_PER_TASK = 16
_TYPES = {c.ET_REL: "object", c.ET_EXEC: "executable", c.ET_DYN: "shared or PIE", c.ET_CORE: "core"}


@dataclass
class _Checked:
    """What came of one input."""

    stamp: Stamp
    subjects: list[Subject] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def scan(paths: Sequence[str], options: Options, selection: Selection, work: Work | None = None) -> Iterator[Record]:
    work = work or Work()
    run = run_of(selection)
    run.settings = describe_settings(options, selection, paths=digest_of(paths), shard=str(work.shard))
    if work.earlier:
        work.earlier.refuse_another_job(run)
    end = End()
    subjects = _checked(paths, options, selection, work, end)
    # A shard sees only some of the files, so the rules across files wait for the join.
    return _records(run, subjects, end, options, selection if work.shard.count == 1 else None)


def join(paths: Sequence[str], options: Options, selection: Selection) -> Iterator[Record]:
    """One run out of the results files of its shards."""
    run = run_of(selection)
    run.settings = describe_settings(options, selection, paths=digest_of(paths), shard=str(Shard()))
    end = End()
    return _records(run, read_shards(paths, run, end), end, options, selection)


def _records(
    run: Run, subjects: Iterator[Subject], end: End, options: Options, across: Selection | None
) -> Iterator[Record]:
    started = time.monotonic()
    yield run
    demands = Demands(options)
    with contextlib.closing(Facts()) as facts:
        for subject in subjects:
            subject.run = run.run
            facts.add(subject)
            demands.add(subject)
            yield subject
        for subject in judge_across_files(facts, options, across) if across else ():
            subject.run = run.run
            yield subject
    end.errors += demands.unmet(across) if across else []
    end.seconds, end.run = round(time.monotonic() - started, 3), run.run
    yield end


def _checked(paths: Sequence[str], options: Options, selection: Selection, work: Work, end: End) -> Iterator[Subject]:
    stamper = Stamper()
    if work.earlier:
        for subject in stamper.unchanged(work.earlier.subjects()):
            work.earlier.reused += 1
            yield subject
        end.passed_over += sum(stamper.finished.values())

    def inputs() -> Iterator[Input | Unreadable]:
        for given in walk(paths):
            name = given.path if isinstance(given, Input) else given.message
            if work.shard.takes(name) and name not in stamper.finished:
                yield given

    total, done = sum(1 for _ in inputs()) if work.progress else 0, 0
    for batch in work.executor.map(
        functools.partial(_check_batch, options, selection), _batches(inputs()), _lost_batch
    ):
        for checked in batch:
            end.errors += checked.errors
            end.passed_over += checked.stamp.passed_over
            yield from stamper.stamped(checked.subjects, checked.stamp)
        done += len(batch)
        if work.progress:
            work.progress(done, total)


def check_contents(found: Found, options: Options, selection: Selection) -> Subject:
    try:
        file = File(found.name, Elf(found.contents), options, found.path)
    except Malformed as error:
        return Subject(found.name, [unreadable_file(error)])
    subject = Subject(
        found.name, judge_file(selection.rules(File, areas_concerned(file)), file), about=_about(file.elf)
    )
    _gather_facts(subject, file, selection)
    note_jump_table(subject, file)
    return subject


def _batches(inputs: Iterable[Input | Unreadable]) -> Iterator[list[Input | Unreadable]]:
    inputs = iter(inputs)
    while batch := list(islice(inputs, _FILES_PER_TASK)):
        yield batch


def _check_batch(options: Options, selection: Selection, inputs: list[Input | Unreadable]) -> list[_Checked]:
    return [_check_input(given, options, selection) for given in inputs]


def _check_input(given: Input | Unreadable, options: Options, selection: Selection) -> _Checked:
    if isinstance(given, Unreadable):
        return _lost(given)
    checked = _Checked(Stamp(given.path, file_stamp(given.path)))
    reaches_outside = given.is_link
    for entry in entries_of(given):
        if isinstance(entry, Found):
            checked.subjects.append(check_contents(entry, options, selection))
            reaches_outside |= entry.external
        elif isinstance(entry, Unreadable):
            checked.errors.append(entry.message)
        elif isinstance(entry, Symlink) and (link := _gather_facts(Subject(entry.name), entry, selection)).facts:
            link.about["type"] = "symlink"
            checked.subjects.append(link)
        else:
            checked.stamp.passed_over += 1
    if checked.errors or reaches_outside:
        checked.stamp.digest = ""
    return checked


def _lost_batch(inputs: list[Input | Unreadable]) -> list[_Checked]:
    return list(map(_lost, inputs))


def _lost(given: Input | Unreadable) -> _Checked:
    error = f"{given.path}: not checked, because a worker died" if isinstance(given, Input) else given.message
    return _Checked(Stamp("", ""), errors=[error])


def _gather_facts(subject: Subject, source: File | Symlink, selection: Selection) -> Subject:
    for area in areas_concerned(source) if isinstance(source, File) else areas().values():
        for wanted in area.declared(FactSource, False) if selection.rules(FileSet, [area]) else ():
            if not isinstance(source, wanted.scope):
                continue
            try:
                if (fact := wanted.gather(source)) is not None:
                    subject.facts[wanted.key] = fact
            except (Malformed, OverLimit):
                continue  # the file's own rules say so
            except Exception as error:  # noqa: BLE001  # as for a rule
                subject.results.append(internal_error(contents_readable, error))
    return subject


def _about(elf: Elf) -> dict[str, Any]:
    return {"machine": machine_name(elf), "type": _TYPES.get(elf.type, "other"), "size": elf.size}
