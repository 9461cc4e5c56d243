import json
from collections.abc import Iterator
from typing import Any

import click

from conformance.arch import machine_name
from conformance.base.errors import UserError
from conformance.formats.jumplabel.layouts import parse_table_option
from conformance.formats.jumplabel.locate import jump_tables
from conformance.formats.jumplabel.records import Record
from conformance.formats.jumplabel.table import Table
from conformance.jobs.check.inputs import opened
from conformance.report.escape import printable
from conformance.report.tally import counted

_BOUNDS = {
    "section": "",
    "symbols": ", between its symbols",
    "kallsyms": ", bounds inferred from kallsyms",
    "scan": ", bounds inferred by a structural scan",
}
_STATES = {True: "on", False: "off", None: "state unknown"}


@click.command("jump-labels")
@click.argument("path", metavar="FILE")
@click.option("--key", "wanted", metavar="TEXT", help="Only the keys whose names contain this.")
@click.option("--jump-table", metavar="SECTION[:LAYOUT]", help="Read this section as a jump-label table too.")
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text", show_default=True)
def command(path: str, wanted: str | None, jump_table: str | None, output_format: str) -> int:
    """List jump-label keys and their sites, with the bytes before and after the key flips.

    FILE is a kernel, a kernel image, a module, an object, a program or a crash dump. JSON has a line for each site.
    """
    if jump_table is not None:
        parse_table_option(jump_table)
    with opened(path) as elf:
        tables = [table for table in jump_tables(elf, jump_table) if table.parts]
        if not tables:
            raise UserError(f"{path}: no jump-label table is found; name another section with --jump-table")
        for table in tables:
            if not table.supported:
                raise UserError(f"{path}: the site encodings of {machine_name(elf)} are not known")
            lines = _json_lines(table, wanted) if output_format == "json" else map(printable, _text(table, wanted))
            click.echo("".join(f"{line}\n" for line in lines), nl=False)
    return 0


def _groups(table: Table, wanted: str | None) -> Iterator[list[dict[str, Any]]]:
    for key, records in sorted(table.keys.items(), key=lambda item: (item[0].symbol, item[0].place)):
        name = table.key_name(key)
        if wanted is None or wanted in name:
            address = None if key.symbol else table.names.raw(key.place)
            about = {"table": table.name, "key": name, "key_address": address, "key_on": table.key_is_on(key)}
            yield [about | _site(table, record) for record in sorted(records, key=lambda record: record.site)]


def _site(table: Table, record: Record) -> dict[str, Any]:
    names, site = table.names, table.site_of(record)
    before = table.space.read(record.site, (site.form if site else table.decoder.forms[0]).size)
    return {
        "record": record.index,
        "site": names.raw(record.site),
        "site_name": names.short(record.site),
        "target": names.raw(record.target),
        "target_name": names.short(record.target),
        "branch": int(record.branch),
        "bit1": record.flags >> 1,
        "form": ("jump" if site.jumps else "nop") if site else "illegal",
        "before": before.hex(" "),
        "after": _flipped(table, record),
    }


def _flipped(table: Table, record: Record) -> str | None:
    """None for an illegal site. Bytes that depend on where sections are loaded are `??`."""
    if (site := table.site_of(record)) is None:
        return None
    jumps = not table.starts_as_jump(record, site)
    distance, reach = table.space.distance(record.site, record.target), site.form.jump.reach
    if distance is not None:
        return site.form.encode(jumps, distance).hex(" ") if distance in reach or not jumps else None
    extremes = zip(site.form.encode(jumps, reach[0]), site.form.encode(jumps, reach[-1]), strict=True)
    return " ".join(f"{low:02x}" if low == high else "??" for low, high in extremes)


def _json_lines(table: Table, wanted: str | None) -> Iterator[str]:
    yield from (json.dumps(site) for sites in _groups(table, wanted) for site in sites)
    for record in table.records if wanted is None else ():
        if record.flaw:
            yield json.dumps({"table": table.name, "record": record.index, "problem": record.flaw.text})


def _text(table: Table, wanted: str | None) -> Iterator[str]:
    amounts = f"{counted(len(table.records), 'record')}, {counted(len(table.keys), 'key')}"
    yield f"{table.name}: {amounts}, {table.layout.name} layout{_BOUNDS[table.origin]}"
    for sites in _groups(table, wanted):
        name, address = sites[0]["key"], sites[0]["key_address"]
        state = _STATES[sites[0]["key_on"]] if address else "defined elsewhere"
        yield ""
        yield f"key {name}{f' at {address}' if address and address != name else ''}: {state}"
        for site in sites:
            change = f"{site['before']} -> {site['after'] or 'cannot be patched'}"
            path = f"{site['site_name']} to {site['target_name']}"
            yield f"  {site['site']:<18}  {site['form']:<4}  {change:<38}  {path}{', likely' * site['branch']}"
    for record in table.records if wanted is None else ():
        if record.flaw:
            yield f"{table.where(record)}: {record.flaw.text}"
