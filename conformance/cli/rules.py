import json

import click

from conformance.cases.loading import load_cases
from conformance.cli._options import split_commas
from conformance.engine.runs import describe_rule
from conformance.engine.selection import Selection
from conformance.report.catalogue import catalogue_page
from conformance.report.clauses import clauses_page
from conformance.report.tables import text_table
from conformance.rules import catalogue


@click.command("rules")
@click.argument("names", nargs=-1, metavar="[AREA|RULE]...")
@click.option("--only", multiple=True, metavar="NAME", help="Only this area or rule; globs work.")
@click.option("--format", "format_", type=click.Choice(("text", "json", "markdown")), default="text")
@click.option("--clauses", is_flag=True, help="Print the gABI's requirements with their rules, as Markdown.")
def command(names: tuple[str, ...], only: tuple[str, ...], format_: str, clauses: bool) -> None:
    """List the rules, with their levels and sources."""
    if clauses:
        cases = load_cases()[0]
        by_rule = {rule: [case.id for case in cases if rule in case.rules] for rule in catalogue()}
        click.echo(clauses_page(by_rule), nl=False)
        return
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
