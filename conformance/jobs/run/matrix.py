"""`run`: cases times toolchains in, records out."""

import contextlib
import functools
import itertools
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.arch import Target
from conformance.cases.builder import Cell, Translations
from conformance.cases.case import Case
from conformance.engine.judge import internal_error, verdict
from conformance.engine.runs import describe_settings, new_run
from conformance.engine.selection import Selection
from conformance.engine.shards import Shard, Work, digest_of
from conformance.errors import UserError, unknown
from conformance.jobs.run.cell import CellRunner, JudgedCell, cell_subject, named_rules
from conformance.model.options import Options
from conformance.model.records import End, Record, Run, Subject, from_json
from conformance.model.subjects import FileSet
from conformance.model.vocabulary import Outcome
from conformance.rules import catalogue
from conformance.toolchains.find import ToolSet
from conformance.toolchains.probing import Prober, features
from conformance.toolchains.process import Limits, ToolDied
from conformance.toolchains.tool import Origin, Tool, Toolchain

_CELLS_PER_TASK = 48
_HABITS = "habits"


@dataclass(frozen=True)
class Settings:
    options: Options = field(default_factory=Options)
    selection: Selection = field(default_factory=Selection)
    limits: Limits = field(default_factory=Limits)
    keep: Path | None = None
    """A folder in which each cell's files stay."""
    others: tuple[Tool, ...] = ()
    """Those named with `--tool`."""
    full_cross: bool = False


@dataclass
class Plan:
    cells: list[Cell] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def case_problem(case: Case) -> str | None:
    """What is wrong with the names in a case's header, which parsing alone cannot know."""
    for rule_id in case.rules:
        if rule_id not in catalogue():
            return f"{case.path}: {unknown('rule', rule_id, catalogue())}"
        if catalogue()[rule_id].scope is FileSet:
            return f"{case.path}: {rule_id} judges the files of a `check`, so a case cannot name it"
    for name, _, slot in (need.partition("@") for need in filter(None, (*case.needs, case.assembler_for))):
        if name not in features():
            return f"{case.path}: {unknown('feature', name, features())}"
        if slot and slot not in case.slots:
            return f"{case.path}: {unknown('slot', slot, case.slots)}"
    return None


def plan_matrix(
    cases: Sequence[Case],
    linkers: ToolSet,
    assemblers: ToolSet,
    targets: Sequence[Target],
    settings: Settings,
) -> Plan:
    plan = Plan(missing=list(dict.fromkeys(linkers.missing + assemblers.missing)))
    selection = settings.selection
    wanted = []
    for case in cases:
        if case.in_full_cross_only and not settings.full_cross and case.id not in selection.only:
            continue
        if problem := case_problem(case):
            plan.errors.append(problem)
        elif (selection.proposals or not case.proposal) and any(
            selection.wants(catalogue()[rule_id], case.id) for rule_id in case.rules
        ):
            wanted.append(case)
    prober = Prober(settings.limits)
    for target in targets:
        aimed = [tool for tool in (prober.aimed_assembler(tool, target) for tool in assemblers.tools) if tool]
        if not aimed:
            plan.errors.append(f"no assembler here builds for {target.name}; name one with --assembler")
            continue
        # A named linker that cannot do the target stays in, and its cells say so.
        usable = [prober.aimed_linker(tool, aimed[-1], target) or (linkers.named and tool) for tool in linkers.tools]
        pools = {"assembler": aimed, "linker": [tool for tool in usable if tool]}
        if not pools["linker"]:
            plan.errors.append(f"no linker here links for {target.name}; name one with --linker")
        for case in wanted:
            if target.name in case.targets:
                cells = _cells(case, target, pools, assemblers.named, prober)
                plan.cells += [
                    replace(cell, toolchain=replace(cell.toolchain, others=settings.others)) for cell in cells
                ]
    used = {
        (tool.role, tool.name)
        for cell in plan.cells
        for tool in (cell.toolchain.linker, cell.toolchain.assembler, *cell.slots.values())
        if tool
    }
    plan.tools = [tool for tool in linkers.tools + assemblers.tools if (tool.role, tool.name) in used]
    return plan


def _cells(case: Case, target: Target, pools: dict[str, list[Tool]], named: bool, prober: Prober) -> list[Cell]:
    assemblers = pools["assembler"]
    linkers: Sequence[Tool | None] = pools["linker"] if case.links else [None]
    if named or case.each_assembler:
        pairs = list(itertools.product(assemblers, linkers))
    else:
        pairs = [(_best_assembler(case, target, assemblers, linker, prober), linker) for linker in linkers]
    fillings = itertools.product(*(pools[role] for role in case.slots.values()))
    return [
        Cell(case, Toolchain(target, assembler, linker), dict(zip(case.slots, filling, strict=True)))
        for filling in fillings
        for assembler, linker in pairs
    ]


def _best_assembler(case: Case, target: Target, assemblers: list[Tool], linker: Tool | None, prober: Prober) -> Tool:
    """The newest pinned one that has what the case needs, so that results do not depend on the host."""
    needs = [need for need in case.needs if "@" not in need and features()[need].role == "assembler"]
    ranked = sorted(assemblers, key=lambda tool: tool.origin is not Origin.HOST)[::-1]
    for wanted in ([*needs, case.assembler_for], needs) if case.assembler_for else (needs,):
        for tool in ranked:
            with contextlib.suppress(ToolDied):
                if all(prober.probe(Toolchain(target, tool, linker), need) for need in wanted):
                    return tool
    return ranked[0]


def run_matrix(plan: Plan, settings: Settings, work: Work | None = None) -> Iterator[Record]:
    work = work or Work()
    started = time.monotonic()
    cells = [cell for cell in plan.cells if work.shard.takes(cell.case.id)]
    run = _opening_record(plan, cells, settings, work.shard)
    run = work.earlier.continued(run) if work.earlier else run
    yield run
    errors = dict.fromkeys(plan.errors)
    habits: dict[tuple[object, ...], Subject] = {}
    shown_by_cells = set()
    for judged in _judged_cells(run.run, cells, settings, work):
        if isinstance(judged, str):
            errors[judged] = None
            continue
        new = []
        for habit in judged.habits:
            [key] = _failure_keys(habit)
            if key not in habits:
                habits[key] = habit
                new.append(habit)
        if new:
            # Habits are written last, so an interrupted run keeps them with the cell that showed them.
            judged.subject.facts[_HABITS] = [habit.to_json() for habit in new]
        shown_by_cells |= _failure_keys(judged.subject)
        judged.subject.run = run.run
        yield judged.subject
    for key, habit in habits.items():
        if key not in shown_by_cells:
            habit.run = run.run
            yield habit
    yield End(round(time.monotonic() - started, 3), errors=list(errors), run=run.run)


def _opening_record(plan: Plan, cells: list[Cell], settings: Settings, shard: Shard) -> Run:
    rules = {rule for cell in cells for rule in named_rules(cell, settings.selection)}
    run = new_run(rule for rule in catalogue().values() if rule in rules or settings.selection.wants(rule))
    run.missing = plan.missing
    run.tools = [tool.to_json() for tool in plan.tools]
    names = digest_of([cell_subject(cell).subject for cell in plan.cells])
    run.settings = describe_settings(
        settings.options, settings.selection, tools=run.tools, cells=names, shard=str(shard)
    )
    run.cases = {cell.case.id: _describe_case(cell.case) for cell in cells}
    assemblers: dict[tuple[object, ...], Tool] = {}
    for cell in cells:
        tools = cell.toolchain
        if assemblers.setdefault((cell.case.id, tools.target, tools.linker), tools.assembler) != tools.assembler:
            run.cases[cell.case.id]["each_assembler"] = True
    return run


def _judged_cells(run_id: str, cells: list[Cell], settings: Settings, work: Work) -> Iterator[JudgedCell | str]:
    if work.earlier:
        for subject in work.earlier.subjects():
            yield JudgedCell(subject, [from_json(Subject, habit) for habit in subject.facts.get(_HABITS, ())])
        cells = [cell for cell in cells if cell_subject(cell).subject not in work.earlier.names]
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
        with _folder_for(cell, settings.keep) as folder:
            return CellRunner(cell, folder, prober, settings.options, settings.selection, translations).run()
    except UserError as error:
        return f"{cell.case.path}: {error}"
    except OSError as error:
        return f"{error.filename or cell.case.path}: {error.strerror}"
    except Exception as error:  # noqa: BLE001  # one cell's fault must not lose the other results
        subject = cell_subject(cell)
        subject.results = [internal_error(named_rules(cell, settings.selection)[0], error)]
        return JudgedCell(subject)


@contextlib.contextmanager
def _folder_for(cell: Cell, keep: Path | None) -> Iterator[Path]:
    if keep is None:
        with tempfile.TemporaryDirectory(prefix="elfconform-") as folder:
            yield Path(folder)
        return
    tools = cell_subject(cell).subject.removeprefix(cell.case.id)
    kept = keep.absolute() / cell.case.id / re.sub(r"[^\w.=+#-]+", "_", tools).strip("_")
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir(parents=True)
    yield kept


def _lost_cells(settings: Settings, cells: list[Cell]) -> list[JudgedCell | str]:
    lost: list[JudgedCell | str] = []
    for cell in cells:
        subject = cell_subject(cell)
        rule = named_rules(cell, settings.selection)[0]
        subject.results = [verdict(rule, Outcome.INTERNAL_ERROR, "the worker process died")]
        lost.append(JudgedCell(subject))
    return lost
