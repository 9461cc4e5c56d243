"""Marks each cell with what it was made from, so that `--resume` replays only what is unchanged."""

import functools
from collections.abc import Iterable, Iterator, Sequence

from conformance.base.places import toolchains_folder
from conformance.cases.builder import Cell
from conformance.formats.stamps import stamp_of
from conformance.jobs.run.cell import JudgedCell, cell_subject
from conformance.model.records import Stamp, Subject, from_json
from conformance.model.roles import Role
from conformance.toolchains.others import command_for
from conformance.toolchains.process import Limits
from conformance.toolchains.stamps import command_stamp

_HABITS = "habits"
_WITHOUT_A_PROGRAM = (Role.AS, Role.LD, Role.PATCH)


class CellStamps:
    def __init__(self, cells: Sequence[Cell], limits: Limits) -> None:
        """All are taken now, so that a tool which is rebuilt during the run makes its cells stale."""
        of_command = functools.cache(functools.partial(command_stamp, pinned=toolchains_folder().resolve()))
        program = functools.cache(command_for)
        self._stamps = {}
        for cell in cells:
            chain = cell.toolchain
            tools = [tool for tool in (chain.assembler, chain.linker, *cell.slots.values()) if tool]
            roles = {step.role for step in (*cell.case.translations(chain.target.name), *cell.case.commands)}
            roles = {Role.CC if role is Role.CC_LD else role for role in roles.difference(_WITHOUT_A_PROGRAM)}
            commands = [tool.argv for tool in tools] + [program(role, chain) or () for role in sorted(roles)]
            versions = [tool.version for tool in tools]
            name = cell_subject(cell).subject
            self._stamps[name] = Stamp(name, stamp_of(cell.case, limits, versions, list(map(of_command, commands))))

    def mark(self, subject: Subject, habits: Sequence[Subject]) -> None:
        """Habits are written last, so an interrupted run keeps them with the cell that showed them first."""
        subject.stamps = [self._stamps[subject.subject]]
        subject.facts.pop(_HABITS, None)
        if habits:
            subject.facts[_HABITS] = [habit.to_json() for habit in habits]

    def unchanged(self, earlier: Iterable[Subject]) -> Iterator[JudgedCell]:
        doubted = set()
        for subject in earlier:
            habits = [from_json(Subject, habit) for habit in subject.facts.get(_HABITS, ())]
            if subject.stamps == [self._stamps.get(subject.subject)] and subject.linker not in doubted:
                yield JudgedCell(subject, habits)
            elif habits:
                # Later cells may have shown the same habits, without keeping them.
                doubted.add(subject.linker)
