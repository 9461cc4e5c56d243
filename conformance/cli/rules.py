import json

import click

from conformance.cli._options import split_commas
from conformance.engine.runs import describe_rule
from conformance.engine.selection import Selection
from conformance.report.catalogue import catalogue_page
from conformance.report.tables import text_table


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
    elif format_ == "markdown":
        click.echo(catalogue_page(map(describe_rule, rules)), nl=False)
    else:
        rows = [(rule.id, rule.level, rule.source.kind, rule.title) for rule in rules]
        click.echo(text_table(("rule", "level", "source", "claim"), rows))
