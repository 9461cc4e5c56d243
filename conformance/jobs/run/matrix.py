"""`run`: planned cells in, records out."""

import functools
import itertools
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from conformance.base.errors import UserError
from conformance.cases.builder import Cell, Translations
from conformance.cases.case import Case
from conformance.engine.judge import internal_error, verdict
from conformance.engine.releases import cell_since, is_newer
from conformance.engine.runs import describe_settings, new_run
from conformance.engine.shards import Work, digest_of
from conformance.jobs.run.cell import CellRunner, JudgedCell, cell_subject, named_rules
from conformance.jobs.run.keeping import keep_cell
from conformance.jobs.run.plan import Plan, Settings
from conformance.jobs.run.stamping import CellStamps
from conformance.model.records import End, Record, Run, Subject
from conformance.model.sharding import Shard
from conformance.model.vocabulary import Outcome, Phase
from conformance.rules import catalogue
from conformance.toolchains.manifest import pinned_tool_names
from conformance.toolchains.probing import Prober
from conformance.toolchains.process import NO_ROOM, NoRoom
from conformance.toolchains.tool import Tool

_CELLS_PER_TASK = 48
_MOST_RUN_AGAIN = 100


def run_matrix(
    plan: Plan, settings: Settings, work: Work | None = None, doubts: Callable[[Subject], bool] | None = None
) -> Iterator[Record]:
    """The cells that `doubts` picks are run again, to see whether the tool is flaky."""
    work = work or Work()
    started = time.monotonic()
    cells = [cell for cell in plan.cells if work.shard.takes(cell.case.id)]
    run = opening_record(plan, cells, settings, work.shard)
    if work.earlier:
        work.earlier.refuse_another_job(run)
    yield run
    errors = dict.fromkeys(plan.errors)
    stamps, habits = CellStamps(cells, settings.limits), _Habits()
    second_look = _SecondLook(cells, settings)
    unbuilt: dict[tuple[object, ...], str] = {}
    for judged in _judged_cells(run.run, cells, settings, work, stamps):
        if isinstance(judged, str):
            errors[judged] = None
            continue
        subject = judged.subject
        if judged.error:
            errors[judged.error] = None
        if (
            settings.own
            and subject.phase is not Phase.PROBE
            and unbuilt.get(key := (subject.case, subject.target)) != ""
        ):
            unbuilt[key] = subject.about.get("unbuilt", "")
        if doubts and not subject.flaky and doubts(subject):
            subject.flaky = second_look.change_in(subject)
        stamps.mark(subject, habits.add(judged))
        subject.run = run.run
        yield subject
    # One tool may lack what a source uses, and a variant may ask for more than the case did.
    for cell in (cell for cell in cells if "+" not in cell.case.id):
        if why := unbuilt.get((cell.case.id, cell.toolchain.target.name)):
            errors[f"{cell.case.path}: no tool builds it: {why}"] = None
    for habit in habits.shown_by_no_cell():
        habit.run = run.run
        yield habit
    yield End(round(time.monotonic() - started, 3), errors=list(errors), run=run.run)


class _Habits:
    """Each is reported once, from its oldest cell: with older expectations, a newer one does not gate."""

    def __init__(self) -> None:
        self._habits: dict[tuple[object, ...], Subject] = {}
        self._shown_since: dict[tuple[object, ...], str] = {}

    def add(self, judged: JudgedCell) -> list[Subject]:
        """Returns those that it keeps."""
        kept, since = [], judged.subject.since
        for habit in judged.habits:
            [key], habit.since = _failure_keys(habit), since
            if key not in self._habits or is_newer(self._habits[key].since, since):
                self._habits[key] = habit
                kept.append(habit)
        for key in _failure_keys(judged.subject):
            if key not in self._shown_since or is_newer(self._shown_since[key], since):
                self._shown_since[key] = since
        return kept

    def shown_by_no_cell(self) -> list[Subject]:
        shown = self._shown_since
        return [habit for key, habit in self._habits.items() if key not in shown or is_newer(shown[key], habit.since)]


class _SecondLook:
    def __init__(self, cells: Sequence[Cell], settings: Settings) -> None:
        self._cells = {cell_subject(cell).subject: cell for cell in cells}
        self._settings = replace(settings, keep=None)
        # Fresh ones, because a probe may have been what failed.
        self._probers = Prober(settings.limits), Prober(settings.limits)
        self._left = _MOST_RUN_AGAIN

    def change_in(self, first: Subject) -> str:
        """Empty if the cell gives the same results again."""
        # A hang costs its whole time limit each time.
        hung = first.outcome is Outcome.TIMEOUT
        self._left -= _MOST_RUN_AGAIN // 4 if hung else 1
        for prober in self._probers[: 1 if hung else 2] if self._left >= 0 else ():
            again = judge_cell(self._cells[first.subject], self._settings, prober, {})
            if not isinstance(again, str) and _failure_keys(again.subject) != _failure_keys(first):
                said = next((result.message for result in (*first.not_passed, *again.subject.not_passed)), "")
                return f"{first.outcome} at first, and {again.subject.outcome} when run again: {said}"
        return ""


def opening_record(plan: Plan, cells: list[Cell], settings: Settings, shard: Shard | None = None) -> Run:
    rules = {rule for cell in cells for rule in named_rules(cell, settings.selection)}
    run = new_run(rule for rule in catalogue().values() if rule in rules or settings.selection.wants(rule))
    run.missing = plan.missing
    run.tools = [tool.to_json() for tool in plan.tools]
    names = digest_of([cell_subject(cell).subject for cell in plan.cells])
    run.settings = describe_settings(
        settings.options, settings.selection, tools=run.tools, cells=names, shard=str(shard or Shard())
    )
    run.cases = {cell.case.id: _describe_case(cell.case) for cell in cells}
    assemblers: dict[tuple[object, ...], Tool] = {}
    for cell in cells:
        tools = cell.toolchain
        if assemblers.setdefault((cell.case.id, tools.target, tools.linker), tools.assembler) != tools.assembler:
            run.cases[cell.case.id]["each_assembler"] = True
    return run


def _judged_cells(
    run_id: str, cells: list[Cell], settings: Settings, work: Work, stamps: CellStamps
) -> Iterator[JudgedCell | str]:
    if work.earlier:
        # No stamp sees all that is behind a wrapper, so a finished run is not trusted.
        earlier = (subject for subject in work.earlier.subjects() if not work.earlier.finished)
        replayed = set()
        for judged in stamps.unchanged(earlier):
            replayed.add(judged.subject.subject)
            work.earlier.reused += 1
            yield judged
        cells = [cell for cell in cells if cell_subject(cell).subject not in replayed]
    done = 0
    run_cells = functools.partial(_run_cells, f"{run_id} {time.time()}", settings)
    for outcomes in work.executor.map(run_cells, _tasks(cells), functools.partial(_lost_cells, settings)):
        yield from outcomes
        done += len(outcomes)
        if work.progress:
            work.progress(done, len(cells))


def _failure_keys(subject: Subject) -> set[tuple[object, ...]]:
    return {(subject.linker, result.rule, result.cause, result.outcome, result.blame) for result in subject.results}


def _describe_case(case: Case) -> dict[str, object]:
    return {
        "title": case.title,
        "description": case.description,
        "area": case.area,
        "rules": list(case.rules),
        "upstream": list(case.upstream),
        "each_assembler": case.each_assembler,
        "needs": list(case.needs),
        "pairs_tools": case.each_assembler or bool(case.slots),
        "uses_host": case.uses_host,
    }


def _tasks(cells: Sequence[Cell]) -> Iterator[list[Cell]]:
    """Cells of one case and its variants stay together, so that they share its objects."""
    for _, of_one_case in itertools.groupby(cells, key=lambda cell: cell.case.path):
        while task := list(itertools.islice(of_one_case, _CELLS_PER_TASK)):  # consumed in slices
            yield task


_probers: dict[str, Prober] = {}
"""A worker's probes, kept between the tasks of one run."""


def _run_cells(run_id: str, settings: Settings, cells: list[Cell]) -> list[JudgedCell | str]:
    prober = _probers.get(run_id) or Prober(settings.limits)
    _probers.clear()
    _probers[run_id] = prober
    translations: Translations = {}
    return [judge_cell(cell, settings, prober, translations) for cell in cells]


def judge_cell(cell: Cell, settings: Settings, prober: Prober, translations: Translations) -> JudgedCell | str:
    """The judged cell, or the error that says why it could not be run."""
    try:
        with tempfile.TemporaryDirectory(prefix="elfconform-") as folder:
            options, selection = settings.options, settings.selection
            runner = CellRunner(
                cell, Path(folder), prober, options, selection, translations, settings.own, settings.jurors
            )
            judged = runner.run()
            judged.subject.since = _since(cell) if settings.built_in else ""
            judged.error = _kept(judged.subject, Path(folder), settings.keep) if settings.keep else ""
            return judged
    except NoRoom as error:
        return str(error)
    except UserError as error:
        return f"{cell.case.path}: {error}"
    except OSError as error:
        return str(NoRoom()) if error.errno in NO_ROOM else f"{error.filename or cell.case.path}: {error.strerror}"
    except Exception as error:  # noqa: BLE001  # one cell's fault must not lose the other results
        subject = cell_subject(cell)
        subject.results = [internal_error(named_rules(cell, settings.selection)[0], error)]
        return JudgedCell(subject)


def _since(cell: Cell) -> str:
    tools = (cell.toolchain.linker, cell.toolchain.assembler, *cell.slots.values())
    pinned = pinned_tool_names() & {tool.name for tool in tools if tool}
    return cell_since(cell.case.id, cell.toolchain.target.name, pinned)


def _kept(subject: Subject, built: Path, parent: Path) -> str:
    """Returns the error, which must not lose the cell's results."""
    try:
        keep_cell(subject, built, parent)
    except UserError as error:
        return f"--keep: {error}"
    return ""


def _lost_cells(settings: Settings, cells: list[Cell]) -> list[JudgedCell | str]:
    lost: list[JudgedCell | str] = []
    for cell in cells:
        subject = cell_subject(cell)
        rule = named_rules(cell, settings.selection)[0]
        subject.results = [verdict(rule, Outcome.INTERNAL_ERROR, "the worker process died")]
        lost.append(JudgedCell(subject))
    return lost
