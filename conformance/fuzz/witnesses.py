"""Builds seeds and judges mutants: the proof that each rule can fail."""

import functools
import random
import tempfile
from dataclasses import replace
from pathlib import Path

from conformance.arch import targets
from conformance.base.errors import UserError
from conformance.cases.builder import Builder, Cell
from conformance.cases.case import Case
from conformance.cases.loading import load_cases
from conformance.engine.selection import Selection
from conformance.formats.contents import Contents
from conformance.fuzz.mutation import Chooser, Mutator, Seed, mutators
from conformance.jobs.check.inputs import Found
from conformance.jobs.check.scan import check_contents
from conformance.jobs.run.matrix import judge_cell
from conformance.jobs.run.plan import Settings
from conformance.model.options import Options
from conformance.model.records import Result
from conformance.model.roles import Role
from conformance.model.subjects import Build, File
from conformance.rules import find_rule
from conformance.toolchains.find import choose_tools
from conformance.toolchains.probing import Prober
from conformance.toolchains.process import Limits
from conformance.toolchains.tool import Tool, Toolchain

_PROBER = Prober(Limits())


@functools.cache
def _cases() -> dict[str, Case]:
    return {case.id: case for case in load_cases()[0]}


@functools.cache
def _tool(role: str, command: str) -> Tool:
    return choose_tools(role, [command], [], _PROBER.limits).tools[0]


def cell_of(seed: Seed) -> Cell:
    """The seed's case with its tools. A slot is filled with the main tool of its role."""
    case, target = _cases()[seed.case], targets()[seed.target]
    assembler = _PROBER.aimed_assembler(_tool("assembler", seed.assembler), target)
    linker = assembler and _PROBER.aimed_linker(_tool("linker", seed.linker), assembler, target)
    if not assembler or not linker:
        raise UserError(f"{seed.linker} with {seed.assembler} does not build for {seed.target}")
    slots = {slot: linker if role == "linker" else assembler for slot, role in case.slots.items()}
    return Cell(case, Toolchain(target, assembler, linker if case.links else None), slots)


def build_of(seed: Seed) -> Build:
    """The seed's whole build. Its files are held in memory, and its folder is gone."""
    return _built(replace(seed, file=""))


@functools.cache
def _built(seed: Seed) -> Build:
    with tempfile.TemporaryDirectory(prefix="elfconform-") as folder:
        builder = Builder(cell_of(seed), Path(folder), _PROBER, Options(), {})
        for command in builder.commands():
            if command.role is not Role.RUN:
                builder.run(command.twin or command)
        return builder.build


def seed_bytes(seed: Seed) -> bytes:
    files = build_of(seed).files
    if seed.file not in files:
        raise UserError(f"{seed.case}: {seed.linker} does not build {seed.file}")
    return files[seed.file].elf.contents.whole()


def file_mutators(selection: Selection | None = None) -> list[Mutator]:
    """Those whose mutants show their defect by themselves, with no link or second file."""
    wanted = replace(selection or Selection(), proposals=True).rules(File)
    return [mutator for mutator in mutators() if find_rule(mutator.rule) in wanted]


def some_mutants(mutator: Mutator, count: int, seed: int = 0) -> list[bytes]:
    """Distinct, and the same in every run. Fewer than `count` if the mutator has few choices."""
    dice, clean = random.Random(f"{seed} {mutator.name}"), seed_bytes(mutator.seed)
    found: dict[bytes, None] = {}
    for _ in range(4 * count):
        if len(found) < count:
            found[mutator.mutant(clean, dice.randint)] = None
    return list(found)


def judge_bytes(data: bytes, options: Options, *rules: str) -> list[Result]:
    selection = Selection(rules, proposals=bool(rules) or options.proposals)
    return check_contents(Found("mutant", Contents(data), None), options, selection).results


def judge_mutant(mutator: Mutator, choose: Chooser | None) -> list[Result]:
    """What the mutator's rule says of a mutant; with no `choose`, of the clean seed."""
    if find_rule(mutator.rule).scope is File:
        data = seed_bytes(mutator.seed)
        results = judge_bytes(mutator.mutant(data, choose) if choose else data, mutator.options, mutator.rule)
    else:
        cell = cell_of(mutator.seed)
        if choose:
            cell = replace(cell, tampering={mutator.seed.file: functools.partial(mutator.mutant, choose=choose)})
        judged = judge_cell(cell, Settings(mutator.options, Selection((mutator.rule,), proposals=True)), _PROBER, {})
        if isinstance(judged, str):
            raise UserError(judged)
        results = judged.subject.results
    return [result for result in results if result.rule == mutator.rule]
