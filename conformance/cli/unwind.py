import functools
from typing import Any

import click

from conformance.base.errors import UserError
from conformance.cli._options import Judging, judging_options
from conformance.cli._output import ProgressBar, deliver
from conformance.jobs.unwind.job import Request, unwind
from conformance.report.unwind_text import UnwindText


@click.command("unwind")
@click.argument("path", metavar="PERF.DATA")
@click.option("--sysroot", metavar="DIR", help="Look for the recorded paths below this folder, and only there.")
@click.option("--pac-mask", metavar="HEX", help="AArch64: the signature's bits; 0 strips none. [default: inferred]")
@click.option("--stacks", is_flag=True, help="Also print each sample's stack by each method.")
@judging_options
def command(path: str, sysroot: str | None, pac_mask: str | None, stacks: bool, **shared: Any) -> int:
    """Unwind real samples by SFrame and by .eh_frame, and compare.

    PERF.DATA is what `perf record --call-graph dwarf` wrote on x86-64, i386 or AArch64, or - for standard
    input. Frame pointers are followed too, for the statistics.
    """
    judging = Judging(**shared)
    if stacks and judging.format_ not in ("text", "json"):
        raise UserError(f"--stacks needs --format text or json, not {judging.format_}")
    mask = None if pac_mask is None else _mask(pac_mask)
    request = Request(path, sysroot, mask, stacks, judging.options(), judging.selection())
    bar = ProgressBar("unwinding (KiB)")
    return deliver(unwind(request, bar.callback), judging, bar, functools.partial(UnwindText, verbose=judging.verbose))


def _mask(text: str) -> int:
    try:
        if 0 <= (mask := int(text, 16)) < 1 << 64:
            return mask
    except ValueError:
        pass
    raise UserError(f"--pac-mask {text}: expected 64 bits in hexadecimal, such as 0x007f000000000000")
