import functools
import os
from dataclasses import replace
from typing import Any

import click

from conformance.base.errors import UserError, unknown
from conformance.cli._options import Judging, expectation_options, judging_options, scale_options
from conformance.cli._output import ProgressBar, deliver
from conformance.jobs.check.scan import join, scan
from conformance.model.options import REQUIRING_RULES
from conformance.report.text import TextStream


@click.command("check")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@judging_options
@expectation_options
@scale_options
@click.option("--join", "joining", is_flag=True, help="The paths are shards' results: join them, and judge across.")
@click.option("--require", multiple=True, metavar="sframe[=PERCENT]|stapsdt", help="Fail a file that lacks it.")
@click.option("--deep", is_flag=True, help="Also run the rules that interpret every row of .eh_frame.")
@click.option("--recompute", is_flag=True, help="Try each linker's build-id recipe on each file.")
@click.option("--jump-table", metavar="SECTION[:LAYOUT]", help="Read this section as a jump-label table too.")
def command(
    paths: tuple[str, ...],
    require: tuple[str, ...],
    recompute: bool,
    deep: bool,
    jump_table: str | None,
    joining: bool,
    **shared: Any,
) -> int:
    """Judge files, folders, archives, packages and kernel images.

    Nothing that is checked is executed. In a folder, files that are not ELF are passed over and counted.
    """
    if jump_table is not None:
        from conformance.formats.jumplabel.layouts import parse_table_option

        parse_table_option(jump_table)
    # Nothing here multiplies matrices, and the threads that numpy would start for that spin beside our workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    judging = Judging(**shared)
    options = judging.options(required=dict(map(_requirement, require)), recompute=recompute, jump_table=jump_table)
    bar = ProgressBar("checking")
    selection = replace(judging.selection(), deep=deep)
    gate = judging.gate(selection)
    if joining and judging.resume:
        raise UserError("--join writes a new results file; it cannot resume")
    judging.check_output(paths)
    records = (
        join(paths, options, selection) if joining else scan(paths, options, selection, judging.work(bar.callback))
    )
    text = functools.partial(TextStream, verbose=judging.verbose, asked="buildid.recomputes" if recompute else "")
    return deliver(gate.apply(records) if gate else records, judging, bar, text)


def _requirement(text: str) -> tuple[str, float | None]:
    area, equals, number = text.partition("=")
    if area not in REQUIRING_RULES:
        raise UserError(f"--require: {unknown('table', area, REQUIRING_RULES)}")
    if not equals:
        return area, None
    if area != "sframe":
        raise UserError(f"--require {text}: only sframe takes a percentage")
    try:
        if 0 <= (percent := float(number.removesuffix("%"))) <= 100:
            return area, percent
    except ValueError:
        pass
    raise UserError(f"--require {text}: expected a percentage from 0 to 100")
