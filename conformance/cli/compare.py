import click

from conformance.cli._options import show_format
from conformance.jobs.compare.files import compare_files
from conformance.report.compare_text import as_json, as_text


@click.command("compare")
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@show_format
@click.option("-v", "--verbose", is_flag=True, help="List every difference, not the first few of each cause.")
def command(first: str, second: str, format_: str, verbose: bool) -> int:
    """Tell how two ELF files differ in meaning, whatever their layout.

    A is the file that you trust: the one before a post-processor, or from the linker that you use now. Exit status 1
    means that B behaves otherwise or breaks a reader. What tools are asked to do, such as a new run path or stripped
    symbols, is listed and passes.
    """
    found = compare_files(first, second)
    click.echo(as_json(first, second, found) if format_ == "json" else as_text(first, second, found, verbose=verbose))
    return 1 if found.harmful else 0
