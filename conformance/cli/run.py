from pathlib import Path
from typing import Any

import click

from conformance.arch import targets
from conformance.cli._options import Judging, judging_options, limits_from, split_commas, tool_options
from conformance.cli._output import ProgressBar, deliver
from conformance.corpus.case import load_cases
from conformance.engine.matrix import Settings, plan_matrix, run_matrix
from conformance.errors import UserError, unknown
from conformance.toolchains.find import choose_tools, host_target


@click.command("run")
@tool_options
@click.option("--target", multiple=True, metavar="NAME", help="Build for this target, or `all`. [default: the host's]")
@click.option("--cases", multiple=True, type=Path, metavar="PATH", help="Run these cases in place of the suite's.")
@click.option("--keep", type=Path, metavar="DIR", help="Leave each cell's files here.")
@judging_options
def command(
    linker: tuple[str, ...],
    assembler: tuple[str, ...],
    timeout: float,
    memory_limit: str,
    env: tuple[str, ...],
    target: tuple[str, ...],
    cases: tuple[Path, ...],
    keep: Path | None,
    **shared: Any,
) -> int:
    """Run the cases on linkers and assemblers.

    Without --linker or --assembler, that axis is the pinned default set plus what is on PATH.
    """
    judging = Judging(**shared)
    loaded, errors = load_cases(cases) if cases else load_cases()
    limits = limits_from(timeout, memory_limit, env)
    settings = Settings(judging.options(), judging.selection(case.id for case in loaded), limits, keep)
    names = tuple(targets()) if "all" in target else split_commas(target) or (host_target().name,)
    for name in set(names).difference(targets()):
        raise UserError(unknown("target", name, targets()))
    wanted = [targets()[name] for name in dict.fromkeys(names)]
    # Named tools first, so that a mistyped one is reported before any download starts.
    roles = sorted({"linker": linker, "assembler": assembler}.items(), key=lambda item: not item[1])
    tools = {role: choose_tools(role, commands, wanted, limits) for role, commands in roles}
    plan = plan_matrix(loaded, tools["linker"], tools["assembler"], wanted, settings)
    plan.errors += errors
    bar = ProgressBar("linking")
    return deliver(run_matrix(plan, settings, judging.workers, bar.callback), judging, bar)
