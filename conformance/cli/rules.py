import json

import click

from conformance.cli._options import split_commas
from conformance.engine.runs import describe_rule
from conformance.engine.selection import Selection
from conformance.report.tables import markdown_table, text_table


@click.command("rules")
@click.argument("names", nargs=-1, metavar="[AREA|RULE]...")
@click.option("--only", multiple=True, metavar="NAME", help="Only this area or rule; globs work.")
@click.option("--format", "format_", type=click.Choice(("text", "json", "markdown")), default="text")
def command(names: tuple[str, ...], only: tuple[str, ...], format_: str) -> None:
    """List the rules, with their levels and sources."""
    selection = Selection(split_commas(names + only), proposals=True)
    selection.validate()
    rules = selection.rules()
    if format_ == "json":
        click.echo("\n".join(json.dumps(describe_rule(rule)) for rule in rules))
        return
    table = text_table if format_ == "text" else markdown_table
    rows = [(rule.id, rule.level, rule.source.kind, rule.title) for rule in rules]
    click.echo(table(("rule", "level", "source", "claim"), rows))
