"""`check`: files in, records out. Nothing that is checked is executed."""

import functools
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from conformance.arch import architecture_of
from conformance.engine.executor import run_tasks
from conformance.engine.inputs import Found, Input, Unreadable, entries_of, walk
from conformance.engine.judge import fold, internal_error, judge_file, unreadable_file
from conformance.engine.runs import new_run
from conformance.engine.selection import Selection
from conformance.formats import constants as c
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.model.finding import Finding
from conformance.model.options import Options
from conformance.model.records import End, Record, Subject
from conformance.model.subjects import File, FileSet, Symlink
from conformance.rules import fact_sources
from conformance.rules.elf.readable import contents_readable

ALL_FILES = "(all files)"
_FILES_PER_TASK = 16
_TYPES = {c.ET_REL: "object", c.ET_EXEC: "executable", c.ET_DYN: "shared or PIE", c.ET_CORE: "core"}

Progress = Callable[[int, int], None]
"""Told how much is done, of how much."""


@dataclass
class _Batch:
    inputs: int
    subjects: list[Subject] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    passed_over: int = 0


def scan(
    paths: Sequence[str],
    options: Options,
    selection: Selection,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Iterator[Record]:
    started = time.monotonic()
    run = new_run(selection.rules())
    yield run
    end = End(run=run.run)
    facts = Facts()
    total = sum(1 for _ in walk(paths)) if progress else 0
    done = 0
    work = functools.partial(_check_batch, options, selection)
    for batch in run_tasks(work, _batches(walk(paths)), jobs, _lost_batch):
        end.errors += batch.errors
        end.passed_over += batch.passed_over
        for subject in batch.subjects:
            subject.run = run.run
            facts.add(subject)
            yield subject
        done += batch.inputs
        if progress:
            progress(done, total)
    for subject in judge_across_files(facts, options, selection):
        subject.run = run.run
        yield subject
    end.seconds = round(time.monotonic() - started, 3)
    yield end


class Facts:
    """What the rules across files need from the subjects seen so far."""

    def __init__(self) -> None:
        self._by_key: dict[str, list[tuple[str, Any]]] = defaultdict(list)

    def add(self, subject: Subject) -> None:
        for key, fact in subject.facts.items():
            self._by_key[key].append((subject.subject, fact))

    def under(self, key: str) -> Iterator[tuple[str, Any]]:
        return iter(self._by_key.get(key, ()))


def judge_across_files(facts: Facts, options: Options, selection: Selection) -> list[Subject]:
    subjects: dict[str, Subject] = {}
    for rule in selection.rules(FileSet):
        by_subject: dict[str, list[Finding]] = defaultdict(list)
        try:
            for finding in rule.judge(FileSet(facts.under, options)):
                by_subject[finding.subject or ALL_FILES].append(finding)
            results = {name: fold(rule, findings, options, None) for name, findings in by_subject.items()}
        except Exception as error:  # noqa: BLE001  # one rule's fault must not lose the other results
            results = {ALL_FILES: [internal_error(rule, error)]}
        for name, found in results.items():
            if found:
                subjects.setdefault(name, Subject(name, across_files=True)).results += found
    return list(subjects.values())


def check_contents(found: Found, options: Options, selection: Selection) -> Subject:
    try:
        file = File(found.name, Elf(found.contents), options, found.path)
    except Malformed as error:
        return Subject(found.name, [unreadable_file(error)])
    subject = Subject(found.name, judge_file(selection.rules(File), file), about=_about(file.elf))
    _gather_facts(subject, file, selection)
    return subject


def _batches(inputs: Iterable[Input | Unreadable]) -> Iterator[list[Input | Unreadable]]:
    inputs = iter(inputs)
    while batch := list(islice(inputs, _FILES_PER_TASK)):
        yield batch


def _check_batch(options: Options, selection: Selection, inputs: list[Input | Unreadable]) -> _Batch:
    batch = _Batch(len(inputs))
    for given in inputs:
        for entry in entries_of(given) if isinstance(given, Input) else [given]:
            if isinstance(entry, Found):
                batch.subjects.append(check_contents(entry, options, selection))
            elif isinstance(entry, Unreadable):
                batch.errors.append(entry.message)
            elif isinstance(entry, Symlink) and (link := _gather_facts(Subject(entry.name), entry, selection)).facts:
                link.about["type"] = "symlink"
                batch.subjects.append(link)
            else:
                batch.passed_over += 1
    return batch


def _lost_batch(inputs: list[Input | Unreadable]) -> _Batch:
    errors = [f"{i.path}: not checked, because a worker died" if isinstance(i, Input) else i.message for i in inputs]
    return _Batch(len(inputs), errors=errors)


def _gather_facts(subject: Subject, source: File | Symlink, selection: Selection) -> Subject:
    areas = {rule.area for rule in selection.rules(FileSet)}
    for wanted in fact_sources():
        if isinstance(source, wanted.scope) and wanted.key.partition(".")[0] in areas:
            try:
                if (fact := wanted.gather(source)) is not None:
                    subject.facts[wanted.key] = fact
            except Malformed:
                continue  # the file's own rules report the damage
            except Exception as error:  # noqa: BLE001  # as for a rule
                subject.results.append(internal_error(contents_readable, error))
    return subject


def _about(elf: Elf) -> dict[str, Any]:
    architecture = architecture_of(elf)
    machine = architecture.name if architecture else f"machine {elf.machine}"
    return {"machine": machine, "type": _TYPES.get(elf.type, "other"), "size": elf.size}
