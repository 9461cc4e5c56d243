import dataclasses
import json

import click

from conformance.base.errors import UserError
from conformance.cli import complain
from conformance.model.completeness import saved_records
from conformance.report.changes import Change, as_markdown, as_text, compare


@click.command("diff")
@click.argument("old")
@click.argument("new")
@click.option("--format", "format_", type=click.Choice(("text", "markdown", "json")), default="text")
def command(old: str, new: str, format_: str) -> int:
    """List the regressions and fixes between two results files, by rule.

    Package members are paired across versions. Exit status 1 means regressions, and 2 that a file is incomplete.
    """
    comparison = compare(saved_records([old]), saved_records([new]))
    for gap in comparison.gaps:
        complain(gap)
    if not comparison.paired:
        raise UserError(f"{old} and {new} have no subject in common")
    if format_ == "json":
        gaps = [Change("incomplete", "", "", "", "", gap) for gap in comparison.gaps]
        for change in (*comparison.changes, *gaps):
            click.echo(json.dumps(dataclasses.asdict(change)))
    else:
        click.echo(as_text(comparison) if format_ == "text" else as_markdown(comparison))
    if comparison.gaps:
        return 2
    return 1 if comparison.count("regression") else 0
