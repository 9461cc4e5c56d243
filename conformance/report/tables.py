"""Tables in plain text and Markdown."""

import re
from collections.abc import Iterable, Sequence

from conformance.report.escape import markdown, printable

_NUMBER = re.compile(r"[-+]?[\d,]*\.?\d*(e[-+]?\d+)?[%x]?")


def text_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns of numbers are aligned right."""
    body = [[printable(str(cell)) for cell in row] for row in rows]
    table = [[printable(title) for title in header], *body]
    widths = [max(len(row[column]) for row in table) for column in range(len(header))]
    numeric = [all(_NUMBER.fullmatch(row[column]) for row in body) for column in range(len(header))]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        ).rstrip()
        for row in table
    )


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [list(map(markdown, header)), ["---"] * len(header), *(list(map(markdown, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
