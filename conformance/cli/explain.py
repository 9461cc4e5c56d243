import click

from conformance.cases.loading import load_cases
from conformance.rules import find_rule


@click.command("explain")
@click.argument("rule_id", metavar="RULE")
def command(rule_id: str) -> None:
    """Print one rule's page."""
    rule = find_rule(rule_id)
    facts = {
        "Level": rule.level,
        "Source": f"{rule.source.citation} ({rule.source.kind}) {rule.source.url}".strip(),
        "Breaks": rule.breaks,
        "Remedy": rule.remedy,
        "Error with": ", ".join(f"--for {name}" for name in rule.consumers),
        "Cases": ", ".join(case.id for case in load_cases()[0] if rule.id in case.rules),
    }
    click.echo(f"{click.style(rule.id, bold=True)}: {rule.title}\n\n{rule.explanation}\n")
    for label, value in facts.items():
        if value:
            click.echo(f"{label + ':':<12}{value}")
