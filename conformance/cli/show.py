import click

from conformance.cli import LazyGroup


class _Tables(LazyGroup):
    prefix = "show_"


@click.group("show", cls=_Tables)
def command() -> None:
    """Decode one of a file's tables."""
