import sys
from pathlib import Path

import click

from conformance.cli import complain
from conformance.engine.executor import default_jobs
from conformance.output_folder import OutputFolder
from conformance.report.digest import Digest

_MARKS = {".html": " · elfconform</title>", ".ipynb": '"papermill"', ".md": "# Conformance summary"}


@click.command("report")
@click.argument("results", nargs=-1, required=True, type=Path, metavar="RESULTS...")
@click.option("-o", "--output", required=True, type=Path, metavar="DIR", help="The folder for the pages.")
@click.option("--baseline", multiple=True, type=Path, metavar="FILE", help="Mark the cells that differ from these.")
@click.option("--notebook", multiple=True, metavar="NAME", help="Execute only this notebook; `none` for none.")
@click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="Notebooks at a time. [default: one a core]")
def command(
    results: tuple[Path, ...], output: Path, baseline: tuple[Path, ...], notebook: tuple[str, ...], jobs: int | None
) -> int:
    """Execute the notebooks, and write a site that opens offline at DIR/index.html.

    Exit status 2 means that the results are incomplete, or that a notebook failed. The site is written all the same.
    """
    digest = Digest.load(results)
    earlier = Digest.load(baseline, files=False) if baseline else None
    gaps = digest.warnings + (earlier.warnings if earlier else [])
    for gap in gaps[:10]:
        complain(gap)
    site = OutputFolder(output, _is_of_an_earlier_site)
    site.refuse_foreign(["index.html", "summary.md"])

    # These take seconds to import, which --help and a bad path should not wait for.
    from conformance.report.execution import execute_notebooks
    from conformance.report.site import Site

    with site.staged() as stage:
        executed = execute_notebooks(notebook, results, stage, jobs or default_jobs())
        Site(digest, earlier, executed, ["elfconform", *sys.argv[1:]]).write(stage)
    for one in executed:
        if one.error:
            complain(f"notebook {one.name}: {one.error}")
    click.echo(output / "index.html")
    return 2 if gaps or any(one.error for one in executed) else 0


def _is_of_an_earlier_site(path: Path) -> bool:
    if path.suffix in _MARKS:
        return _MARKS[path.suffix].encode() in path.read_bytes()
    front = path.with_name("index.html")
    return front.is_file() and _is_of_an_earlier_site(front)
