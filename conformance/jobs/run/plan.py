"""Which cells a run has: cases times targets times tools."""

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from conformance.arch import Target
from conformance.base.errors import unknown
from conformance.cases.builder import Cell
from conformance.cases.case import Case
from conformance.engine.selection import Selection
from conformance.model.options import Options
from conformance.model.subjects import FileSet
from conformance.rules import catalogue
from conformance.toolchains.find import ToolSet, host_target
from conformance.toolchains.probing import Prober, features
from conformance.toolchains.process import Limits, ToolDied
from conformance.toolchains.tool import Origin, Tool, Toolchain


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
    built_in: bool = False
    """The cases are the suite's own."""
    own: bool = False
    """The cases are a user's."""
    jurors: tuple[Tool, ...] = ()
    """Those named with `--against`."""


@dataclass
class Plan:
    cells: list[Cell] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    crashing: list[str] = field(default_factory=list)
    """The linkers that die on the plainest link."""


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
    _note_dead_tools(plan, linkers, assemblers, targets, prober)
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


def _note_dead_tools(
    plan: Plan, linkers: ToolSet, assemblers: ToolSet, targets: Sequence[Target], prober: Prober
) -> None:
    """A tool that cannot do the plainest job for any of the targets. Others may be meant for other targets."""
    usable: list[Toolchain] = []
    for tool in assemblers.tools:
        aimed = [Toolchain(target, one, None) for target in targets if (one := prober.aimed_assembler(tool, target))]
        usable += aimed
        if not aimed and assemblers.named:
            why = prober.why_not(Toolchain(targets[0], tool, None), "assemble")
            plan.errors.append(f"assembler {tool.name} assembles nothing: {why}")
    usable = list({one.target: one for one in usable}.values())
    for tool in linkers.tools if usable else ():
        if not any(prober.linker_for(tool, one.assembler, one.target) for one in usable):
            why = prober.why_not(replace(usable[0], linker=tool), "link")
            if linkers.named:
                plan.errors.append(f"linker {tool.name} links nothing: {why}")
            elif tool.origin is Origin.PINNED and list(targets) == [host_target()]:
                plan.missing.append(f"{tool.name}: it links nothing: {why}")
            continue
        try:
            prober.probe(replace(usable[0], linker=tool), "link")
        except ToolDied:
            plan.crashing.append(tool.name)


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
