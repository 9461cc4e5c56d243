import functools
from collections.abc import Iterator
from typing import Any

import click

from conformance.cli._options import Judging, fail_on_option, output_options
from conformance.cli._output import deliver
from conformance.errors import UserError
from conformance.model.completeness import saved_records
from conformance.model.records import Record
from conformance.report.text import TextStream


@click.command("results")
@click.argument("paths", nargs=-1, required=True, metavar="RESULTS...")
@output_options
@fail_on_option
def command(paths: tuple[str, ...], **shared: Any) -> int:
    """Print saved results in any format, with the exit status that they earn.

    This is the gate after a build through `elfconform link`, or over joined shards.
    """
    judging = Judging(**shared)
    if judging.output:
        raise UserError("show results takes no -o; join results files with cat")
    records: Iterator[Record] = saved_records(paths)
    return deliver(records, judging, text=functools.partial(TextStream, verbose=judging.verbose, coverage=True))
