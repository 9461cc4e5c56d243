import dataclasses
import json

import click

from conformance.cli import complain
from conformance.errors import UserError
from conformance.model.results_file import read_records
from conformance.report.changes import as_markdown, as_text, compare


@click.command("diff")
@click.argument("old")
@click.argument("new")
@click.option("--format", "format_", type=click.Choice(("text", "markdown", "json")), default="text")
def command(old: str, new: str, format_: str) -> int:
    """List the regressions and fixes between two results files, by rule.

    Package members are paired across versions. Exit status 1 means regressions.
    """
    comparison = compare(read_records(old, complain), read_records(new, complain))
    if not comparison.paired:
        raise UserError(f"{old} and {new} have no subject in common")
    if format_ == "json":
        click.echo("".join(f"{json.dumps(dataclasses.asdict(change))}\n" for change in comparison.changes), nl=False)
    else:
        click.echo(as_text(comparison) if format_ == "text" else as_markdown(comparison))
    return 1 if comparison.count("regression") else 0
