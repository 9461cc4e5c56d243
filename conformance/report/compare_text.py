"""The output of `compare`."""

import dataclasses
import json

from click import style

from conformance.model.difference import Differences, by_cause
from conformance.report.escape import printable
from conformance.report.tally import counted

_SHOWN = 4


def verdict_line(found: Differences) -> str:
    harmful, listed = len(found.harmful), len(found.differences) - len(found.harmful)
    passing = f"{listed:,} that {'passes' if listed == 1 else 'pass'}"
    if harmful:
        return f"they differ in meaning: {counted(harmful, 'harmful difference')}, and {passing}"
    return f"no harmful difference{f', and {passing}' if listed else ''}"


def scope_lines(found: Differences) -> list[str]:
    how = "as one link, byte for byte" if found.is_one_link else "as two links, by the symbols that both have"
    counts = ", ".join(f"{kind} {count:,}" for kind, count in found.compared.items())
    return [f"Compared {how}: {counts}", *(f"Not compared: {skipped}" for skipped in found.skipped)]


def as_text(first: str, second: str, found: Differences, *, verbose: bool) -> str:
    lines = []
    for group in by_cause(found.differences):
        one = group[0]
        label = style("differs", fg="red", bold=True) if one.harmful else style("passes", fg="cyan", bold=True)
        lines.append(f"{label}: {one.title} {style(f'[{one.kind}/{one.cause}]', dim=True)}")
        shown = group if verbose or len(group) <= _SHOWN + 1 else group[:_SHOWN]
        lines += [f"    {printable(each.change)}" for each in shown]
        if len(shown) < len(group):
            lines.append(f"    and {len(group) - len(shown):,} more (-v lists them)")
    lines += map(printable, scope_lines(found))
    return "\n".join([*lines, printable(f"{first} -> {second}: {verdict_line(found)}")])


def as_json(first: str, second: str, found: Differences) -> str:
    document = {
        "first": first,
        "second": second,
        "harmful": len(found.harmful),
        "one_link": found.is_one_link,
        "differences": [dataclasses.asdict(one) for group in by_cause(found.differences) for one in group],
        "compared": found.compared,
        "not_compared": [skipped._asdict() for skipped in found.skipped],
    }
    return json.dumps(document)
