import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from conformance.base.errors import UserError
from conformance.cases.loading import load_cases
from conformance.cli import complain
from conformance.cli._options import (
    Judging,
    against_option,
    blame_option,
    blames_from,
    expectation_options,
    judging_options,
    limits_from,
    scale_options,
    split_commas,
    tool_options,
)
from conformance.cli._output import ProgressBar, deliver
from conformance.jobs.run.matrix import run_matrix
from conformance.jobs.run.plan import Plan, Settings
from conformance.jobs.run.preparing import plan_run, targets_named
from conformance.model.roles import Role
from conformance.model.vocabulary import Blame
from conformance.report.text import TextStream
from conformance.toolchains.find import choose_tools
from conformance.toolchains.others import named_tools

_BISECT_SKIP = 125


@click.command("run")
@tool_options
@click.option("--target", multiple=True, metavar="NAME", help="Build for this target, or `all`. [default: the host's]")
@click.option("--cases", multiple=True, type=Path, metavar="PATH", help="Run these cases in place of the suite's.")
@click.option("--tool", multiple=True, metavar="ROLE=CMD", help="The program for a step, such as cc, strip or run.")
@click.option("--full-cross", is_flag=True, help="Run every variant of each case, not a pairwise selection.")
@click.option("--keep", type=Path, metavar="DIR", help="Leave each cell's files here.")
@click.option("--bisect", is_flag=True, help="Exit with 125 when there is no verdict, for `git bisect run`.")
@against_option
@blame_option
@judging_options
@expectation_options
@scale_options
def command(
    linker: tuple[str, ...],
    assembler: tuple[str, ...],
    timeout: float,
    memory_limit: str,
    env: tuple[str, ...],
    target: tuple[str, ...],
    cases: tuple[Path, ...],
    tool: tuple[str, ...],
    full_cross: bool,
    keep: Path | None,
    bisect: bool,
    against: tuple[str, ...],
    blame: tuple[str, ...],
    **shared: Any,
) -> int:
    """Run the cases on linkers and assemblers.

    It ends with the faults that it found, gravest first. Without --linker or --assembler, that axis is the pinned
    default set plus what is on PATH. With --expectations, any outcome other than the recorded one gives exit
    status 1.
    """
    judging = Judging(**shared)
    loaded, errors = load_cases(cases) if cases else load_cases()
    case_ids = {case.id for case in loaded}
    limits = limits_from(timeout, memory_limit, env)
    options, selection = judging.options(), judging.selection(case_ids)
    settings = Settings(
        options, selection, limits, keep, named_tools(tool), full_cross, built_in=not cases, own=bool(cases)
    )
    if against:
        settings = replace(settings, jurors=tuple(choose_tools("linker", against, [], limits).tools))
    gate = judging.gate(selection, None if cases else case_ids)
    judging.check_output(case.path for case in loaded if cases)
    wanted = targets_named(split_commas(target))
    try:
        plan = plan_run(loaded, {"linker": linker, "assembler": assembler}, wanted, settings, gated=bool(gate))
        plan.errors += errors
        if judging.update_expectations:
            plan.errors += [f"linker {name} dies on the plainest link" for name in plan.crashing]
        bar = ProgressBar("linking")
        records = run_matrix(plan, settings, judging.work(bar.callback), gate.doubts if gate else None)
        blames = blames_from(blame, [*_under_test(plan, linker, assembler), *_editors(settings)])
        text = functools.partial(TextStream, verbose=judging.verbose, blames=blames)
        status = deliver(gate.apply(records) if gate else records, judging, bar, text)
    except UserError as error:
        if not bisect:
            raise
        complain(str(error))
        status = 2
    return _BISECT_SKIP if bisect and status == 2 else status


def _editors(settings: Settings) -> list[Blame]:
    return [Blame.POST_PROCESSOR] * any(Role(tool.role).edits for tool in settings.others)


def _under_test(plan: Plan, linkers: Sequence[str], assemblers: Sequence[str]) -> list[Blame]:
    """Whoever names only linkers is not asking about the assemblers, unless nothing is linked."""
    if linkers and not assemblers and any(cell.toolchain.linker for cell in plan.cells):
        return [Blame.LINKER]
    return [Blame.ASSEMBLER] if assemblers and not linkers else [Blame.LINKER, Blame.ASSEMBLER]
