import sys
from pathlib import Path

import click

from conformance.base.output_folder import OutputFolder
from conformance.cli import complain
from conformance.engine.executor import default_jobs
from conformance.report.digest import Digest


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
    site = OutputFolder(output)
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
