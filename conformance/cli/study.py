from typing import Any

import click

from conformance.base.errors import UserError, unknown
from conformance.cli._options import Judging, key_values, limits_from, output_options, tool_options
from conformance.cli._output import deliver
from conformance.experiments.study import Request, run_studies, studies
from conformance.report.mail import MailStream, wrapped


@click.command("study")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--param", multiple=True, metavar="KEY=VALUE", help="A choice that the proposal leaves open.")
@click.option("--quick", is_flag=True, help="Fewer links, smaller programs, and each linker's newest pinned release.")
@tool_options
@output_options
def command(
    names: tuple[str, ...],
    param: tuple[str, ...],
    quick: bool,
    linker: tuple[str, ...],
    assembler: tuple[str, ...],
    timeout: float,
    memory_limit: str,
    env: tuple[str, ...],
    **shared: Any,
) -> int:
    """Try a spec proposal on real links, and print tables fit for mail.

    Without a name, lists the studies and their parameters. The name `all` runs every one. To try a patched
    prototype, name it with --linker; -v adds what the linkers printed.
    """
    known = studies()
    if not names:
        for one in known.values():
            click.echo(f"{one.name}\n{wrapped(one.title, '  ')}")
            for parameter in one.parameters:
                click.echo(f"  --param {parameter.name}={parameter.default}\n{wrapped(parameter.meaning, '      ')}")
        return 0
    for name in sorted(set(names).difference(known, ["all"])):
        raise UserError(unknown("study", name, [*known, "all"]))
    chosen = list(known.values()) if "all" in names else [known[name] for name in dict.fromkeys(names)]
    limits = limits_from(timeout, memory_limit, env)
    request = Request(chosen, key_values("--param", param), limits, quick, linker, assembler)
    judging = Judging(**shared)
    return deliver(run_studies(request), judging, text=lambda tally: MailStream(tally, verbose=judging.verbose))
