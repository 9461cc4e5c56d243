import math
import random
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from conformance.base.errors import UserError, unknown
from conformance.cli._options import Judging, judging_options, limits_from, split_commas, tool_options
from conformance.cli._output import ProgressBar, deliver
from conformance.engine.executor import LocalProcesses
from conformance.engine.selection import Selection
from conformance.jobs.run.plan import Settings
from conformance.jobs.run.preparing import targets_named
from conformance.model.vocabulary import Level
from conformance.toolchains.find import choose_tools, newest_pinned

if TYPE_CHECKING:
    from conformance.fuzz.generation import Generator

_DEFAULT_SECONDS = 60.0
_NO_LIMIT = 1e9


@click.command("fuzz")
@tool_options
@click.option("--seed", type=int, metavar="N", help="Repeats a run. [default: a random one, which is printed]")
@click.option("--time", "seconds", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="[default: 60]")
@click.option("--inputs", type=click.IntRange(1), metavar="N", help="Stop after so many inputs, however long it takes.")
@click.option("--save", type=Path, default="fuzz-cases", metavar="DIR", show_default=True, help="For the shrunk cases.")
@click.option("--generator", multiple=True, metavar="NAME", help="Only this kind of input.")
@click.option("--target", multiple=True, metavar="NAME", help="Build for this target, or `all`. [default: the host's]")
@click.option("--expectations", type=Path, metavar="FILE", help="Known failures, which are counted but not saved.")
@click.option("--export", type=Path, metavar="DIR", help="Write the mutants as test vectors, and fuzz nothing.")
@click.option(
    "--against",
    multiple=True,
    metavar="LINKER",
    help="Also save where a linker differs from all of these, or `none`. [default: the newest pinned of each product]",
)
@judging_options
def command(
    linker: tuple[str, ...],
    assembler: tuple[str, ...],
    timeout: float,
    memory_limit: str,
    env: tuple[str, ...],
    seed: int | None,
    seconds: float | None,
    inputs: int | None,
    save: Path,
    generator: tuple[str, ...],
    target: tuple[str, ...],
    export: Path | None,
    against: tuple[str, ...],
    **shared: Any,
) -> int:
    """Look for new faults with generated inputs.

    Each distinct failure is shrunk, and saved as a case for `run --cases`. Name only linkers or only
    assemblers to spend all the time on them; name neither to fuzz the default set.
    """
    judging = Judging(**shared)
    settings = Settings(judging.options(), judging.selection(), limits_from(timeout, memory_limit, env))
    if export:
        from conformance.fuzz.export import export_mutants

        count = export_mutants(export, settings.selection, seed or 0)
        click.echo(f"{count} mutants are listed in {export / 'manifest.json'}")
        return 0
    from conformance.fuzz.campaign import Campaign, Request, plan_campaign
    from conformance.report.fuzz_text import FuzzStream

    if seconds is not None and not math.isfinite(seconds):
        raise UserError(f"--time {seconds}: expected a number of seconds")
    if save.exists() and not save.is_dir():
        raise UserError(f"--save {save}: not a folder")
    chosen = _generators(split_commas(generator), settings.selection, bool(linker), bool(assembler))
    wanted = targets_named(split_commas(target))
    # Named tools first, so that a mistyped one is reported before any download starts.
    roles = sorted({"linker": linker, "assembler": assembler}.items(), key=lambda item: not item[1])
    tools = {role: choose_tools(role, named, wanted, settings.limits) for role, named in roles}
    if against != ("none",) and any(one.links for one in chosen):
        names = against or list(dict.fromkeys(name for one in wanted for name in newest_pinned("linker", one)))
        settings = replace(settings, jurors=tuple(choose_tools("linker", names, wanted, settings.limits).tools))
    plan = plan_campaign(chosen, tools["linker"], tools["assembler"], wanted, settings)
    request = Request(
        seed=random.randrange(1_000_000) if seed is None else seed,
        seconds=seconds or (_NO_LIMIT if inputs else _DEFAULT_SECONDS),
        folder=save,
        inputs=inputs,
        lowest_level=Level.NOTE if judging.fail_on == Level.NOTE else Level.WARNING,
        expectations=Path(judging.expectations) if judging.expectations else None,
    )
    bar = ProgressBar("seconds")
    progress = bar.callback if request.seconds < _NO_LIMIT else None
    records = Campaign(plan, settings, request).records(LocalProcesses(judging.workers), progress)
    return deliver(records, judging, bar, lambda tally: FuzzStream(tally, verbose=judging.verbose))


def _generators(names: tuple[str, ...], selection: Selection, linker: bool, assembler: bool) -> "list[Generator]":
    from conformance.fuzz.generation import generators
    from conformance.rules import catalogue

    for name in set(names).difference(generators()):
        raise UserError(unknown("generator", name, generators()))
    areas = {rule.area for rule in selection.rules()}
    if not areas:
        raise UserError("no rule is selected")
    if names:
        return [generators()[name] for name in dict.fromkeys(names)]
    suitable = [one for one in generators().values() if one.rule in catalogue() and one.area in areas]
    chosen = [one for one in suitable if linker == assembler or one.links == linker] or suitable
    if not chosen:
        raise UserError(f"no generator makes inputs for {', '.join(sorted(areas))}")
    return chosen
