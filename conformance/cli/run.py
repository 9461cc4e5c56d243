import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from conformance.arch import Target, targets
from conformance.cases.case import Case
from conformance.cases.loading import load_cases
from conformance.cli import complain
from conformance.cli._options import (
    Judging,
    expectation_options,
    judging_options,
    limits_from,
    scale_options,
    split_commas,
    tool_options,
)
from conformance.cli._output import ProgressBar, deliver
from conformance.errors import UserError, unknown
from conformance.jobs.run.matrix import run_matrix
from conformance.jobs.run.plan import Plan, Settings, plan_matrix
from conformance.toolchains.find import choose_tools, host_target
from conformance.toolchains.others import install_emulators, named_tools
from conformance.toolchains.process import require_room

_BISECT_SKIP = 125


@click.command("run")
@tool_options
@click.option("--target", multiple=True, metavar="NAME", help="Build for this target, or `all`. [default: the host's]")
@click.option("--cases", multiple=True, type=Path, metavar="PATH", help="Run these cases in place of the suite's.")
@click.option("--tool", multiple=True, metavar="ROLE=CMD", help="The program for a step, such as cc, strip or run.")
@click.option("--full-cross", is_flag=True, help="Run every variant of each case, not a pairwise selection.")
@click.option("--keep", type=Path, metavar="DIR", help="Leave each cell's files here.")
@click.option("--bisect", is_flag=True, help="Exit with 125 when there is no verdict, for `git bisect run`.")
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
    **shared: Any,
) -> int:
    """Run the cases on linkers and assemblers.

    Without --linker or --assembler, that axis is the pinned default set plus what is on PATH.
    With --expectations, any outcome other than the recorded one gives exit status 1.
    """
    judging = Judging(**shared)
    loaded, errors = load_cases(cases) if cases else load_cases()
    case_ids = {case.id for case in loaded}
    limits = limits_from(timeout, memory_limit, env)
    options, selection = judging.options(), judging.selection(case_ids)
    settings = Settings(options, selection, limits, keep, named_tools(tool), full_cross, built_in=not cases)
    gate = judging.gate(selection, None if cases else case_ids)
    judging.check_output(case.path for case in loaded if cases)
    wanted = _targets(target)
    try:
        plan = _plan(loaded, {"linker": linker, "assembler": assembler}, wanted, settings, gated=bool(gate))
        plan.errors += errors
        if judging.update_expectations:
            plan.errors += [f"linker {name} dies on the plainest link" for name in plan.crashing]
        bar = ProgressBar("linking")
        records = run_matrix(plan, settings, judging.work(bar.callback), gate.doubts if gate else None)
        status = deliver(gate.apply(records) if gate else records, judging, bar)
    except UserError as error:
        if not bisect:
            raise
        complain(str(error))
        status = 2
    return _BISECT_SKIP if bisect and status == 2 else status


def _plan(
    cases: list[Case], named: dict[str, tuple[str, ...]], wanted: list[Target], settings: Settings, gated: bool
) -> Plan:
    require_room(Path(tempfile.gettempdir()))
    # Named tools first, so that a mistyped one is reported before any download starts.
    roles = sorted(named, key=lambda role: not named[role])
    # A gate must give the same answer on every machine, so it leaves out what happens to be on PATH.
    tools = {role: choose_tools(role, named[role], wanted, settings.limits, prefer_pinned=gated) for role in roles}
    plan = plan_matrix(cases, tools["linker"], tools["assembler"], wanted, settings)
    plan.missing += install_emulators(wanted)
    if gated:
        plan.errors += [f"a gate cannot do without {missing}" for missing in plan.missing]
        plan.missing = []
    return plan


def _targets(given: Sequence[str]) -> list[Target]:
    names = tuple(targets()) if "all" in given else split_commas(given) or (host_target().name,)
    for name in set(names).difference(targets()):
        raise UserError(unknown("target", name, targets()))
    return [targets()[name] for name in dict.fromkeys(names)]
