import functools
from collections.abc import Iterator
from typing import Any

import click

from conformance.base.errors import UserError
from conformance.cli._options import Judging, fail_on_option, inherited_option, output_options, relinked_option
from conformance.cli._output import deliver
from conformance.model.completeness import saved_records
from conformance.model.records import Record
from conformance.report.links_text import LinksStream


@click.command("results")
@click.argument("paths", nargs=-1, required=True, metavar="RESULTS...")
@output_options
@fail_on_option
@inherited_option
@relinked_option
def command(paths: tuple[str, ...], relinked: bool, **shared: Any) -> int:
    """Print saved results in any format, with the exit status that they earn.

    This is the gate over joined shards, or over the records that `link` appended.
    """
    judging = Judging(**shared)
    if judging.output:
        raise UserError("show results takes no -o; join results files with cat")
    records: Iterator[Record] = saved_records(paths, relinked=relinked)
    return deliver(records, judging, text=functools.partial(LinksStream, verbose=judging.verbose, each=True))
