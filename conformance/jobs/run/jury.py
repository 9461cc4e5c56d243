"""`--against`: builds a cell's case again with other linkers."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from conformance.cases.builder import Cell
from conformance.engine.judge import judge
from conformance.model.records import Result
from conformance.model.roles import Role
from conformance.model.subjects import Build, Juror, Jury, Link
from conformance.model.vocabulary import Outcome
from conformance.rules.program.meaning import same_as_other_linkers
from conformance.toolchains.probing import Prober
from conformance.toolchains.tool import Tool

Built = tuple[Build, list[Result]]
"""With why it stopped, if it did."""


def against(
    cell: Cell, own: Built, jurors: Sequence[Tool], prober: Prober, build: Callable[[Cell, Path], Built]
) -> list[Result]:
    toolchain = cell.toolchain
    case = replace(cell.case, commands=tuple(one for one in cell.case.commands if one.role is not Role.RUN))
    others = {}
    with tempfile.TemporaryDirectory(prefix="elfconform-") as scratch:
        for juror in jurors:
            aimed = prober.aimed_linker(juror, toolchain.assembler, toolchain.target)
            if aimed and toolchain.linker and juror.name != toolchain.linker.name:
                again = replace(cell, case=case, toolchain=replace(toolchain, linker=aimed))
                others[juror.name] = build(again, Path(tempfile.mkdtemp(dir=scratch)))
        return lone_results(toolchain.linker.name if toolchain.linker else "", own, others)


def lone_results(name: str, own: Built, others: dict[str, Built]) -> list[Result]:
    """Of the first link in which the linker stands alone, since later ones may only inherit that."""
    results: list[Result] = []
    for jury in _juries(name, own, others):
        results = judge(same_as_other_linkers, jury, own[0].options)
        if any(result.outcome is Outcome.OBSERVED and result.evidence["harmful"] for result in results):
            break
    return results


def _juries(name: str, own: Built, others: dict[str, Built]) -> Iterator[Jury]:
    for position in range(len(own[0].links)):
        if not (first := _juror(name, own, position)).lacks:
            yield Jury(first, [_juror(other, built, position) for other, built in others.items()])


def _juror(name: str, built: Built, position: int) -> Juror:
    links, stopped = built[0].links, built[1]
    link: Link | None = links[position] if position < len(links) else None
    if link and link.output:
        return Juror(name, link.output)
    if link and link.refused and all(result.outcome is not Outcome.UNSUPPORTED for result in stopped):
        return Juror(name, None, link.complaint)
    return Juror(name, None, lacks=stopped[0].message if stopped else "it does not get that far")
