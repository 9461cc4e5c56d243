import json

import click

from conformance.base.errors import UserError
from conformance.cli._options import show_format
from conformance.jobs.check.inputs import opened
from conformance.report.escape import printable
from conformance.rules.sframe._coverage import measure


@click.command("sframe")
@click.argument("path", metavar="FILE")
@show_format
def command(path: str, format_: str) -> int:
    """Print every SFrame table of a file, of any version.

    [X] is the word at address X. The exit status is 1 if part of a table cannot be decoded.
    """
    from conformance.cli._sframe_dump import table_json, table_lines
    from conformance.rules.sframe._analysis import analyse

    with opened(path) as elf:
        analysis = analyse(elf)
        if not analysis.sframe.containers:
            raise UserError(f"{path}: has no SFrame section or segment")
        tables = [table_json(elf, table) for table in analysis.sframe.tables]
        coverage = measure(analysis)
        summary = coverage.describe(analysis) if coverage.total else ""
    damage = [str(error) for error in analysis.sframe.damage]
    if format_ == "json":
        share = {"bytes": coverage.total, "covered": coverage.covered, "percent": round(coverage.percent, 2)}
        click.echo(
            json.dumps({"file": path, "tables": tables, "damage": damage, "coverage": share if summary else None})
        )
    else:
        paragraphs = ["\n".join(table_lines(table)) for table in tables]
        paragraphs += [printable(f"damaged: {problem}") for problem in damage]
        click.echo("\n\n".join([*(paragraphs or ["the SFrame section has no bytes"]), printable(summary)]).rstrip())
    return int(bool(damage) or any("damage" in function for table in tables for function in table["functions"]))
