from pathlib import Path
from typing import Any

import click

from conformance.base.errors import UserError, unknown
from conformance.cli._options import Judging, limits_from, output_options, tool_options
from conformance.cli._output import deliver
from conformance.experiments.bench import Bench, benchmarks, run_benchmarks
from conformance.report.tables import text_table
from conformance.rules import catalogue


@click.command("bench")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--list", "list_", is_flag=True, help="List the benchmarks.")
@click.option("--quick", is_flag=True, help="Fewer repeats and smaller sizes.")
@tool_options
@output_options
def command(
    names: tuple[str, ...],
    list_: bool,
    quick: bool,
    linker: tuple[str, ...],
    assembler: tuple[str, ...],
    timeout: float,
    memory_limit: str,
    env: tuple[str, ...],
    **shared: Any,
) -> int:
    """Take measurements.

    Without a name, runs all but the slow ones, which download large packages or boot a kernel.
    """
    known = benchmarks()
    if list_:
        click.echo(text_table(("name", "", "measures"), ((b.name, "slow" * b.slow, b.title) for b in known.values())))
        return 0
    for name in set(names).difference(known):
        raise UserError(unknown("benchmark", name, known))
    chosen = [known[name] for name in names] or [one for one in known.values() if not one.slow]
    limits = limits_from(timeout, memory_limit, env)

    def bench_in(folder: Path) -> Bench:
        return Bench(folder, limits, quick, linker, assembler)

    return deliver(run_benchmarks(chosen, bench_in, catalogue().values()), Judging(**shared))
