import json

import click

from conformance.base.errors import UserError
from conformance.cli._options import show_format
from conformance.formats.stapsdt import NOTES
from conformance.jobs.check.inputs import opened
from conformance.jobs.check.stapsdt_listing import ListedProbe, list_probes
from conformance.report.escape import printable


@click.command("probes")
@click.argument("path", metavar="FILE")
@show_format
def command(path: str, format_: str) -> int:
    """List USDT probes: each site's form, its arguments, and the tracers that can use it."""
    with opened(path) as elf:
        probes = list_probes(path, elf)
        if not probes and elf.section(NOTES):
            raise UserError(f"{path}: {NOTES} holds no readable probe; `elfconform check` says why")
    if not probes:
        click.echo(printable(f"{path}: no probes"), err=True)
    for probe in probes:
        click.echo(json.dumps(probe.to_json()) if format_ == "json" else "\n".join(map(printable, _lines(probe))))
    return 0


def _lines(probe: ListedProbe) -> list[str]:
    where = f"{probe.section}+" if probe.section else ""
    facts = [f"{probe.provider}:{probe.name}", f"{where}{probe.address:#x}", probe.form]
    facts += [f"in {probe.function}"] * bool(probe.function)
    facts += [f"semaphore {probe.semaphore}"] * bool(probe.semaphore)
    facts += [f"flag {flag}" for flag in probe.flags]
    lines = ["  ".join(facts)]
    width = max((len(argument.text) for argument in probe.arguments), default=0)
    for number, argument in enumerate(probe.arguments, 1):
        misses = f"; not read by {', '.join(argument.unreadable_by)}" if argument.unreadable_by else ""
        lines.append(f"    arg {number:<2} {argument.text:<{min(width, 40)}}  {argument.form}{misses}")
    by_verdict: dict[str, list[str]] = {}
    for tracer, verdict in probe.consumers.items():
        by_verdict.setdefault(verdict, []).append(tracer)
    return lines + [f"    {', '.join(tracers)}: {verdict}" for verdict, tracers in by_verdict.items()]
