"""A study's account as plain text that survives a mailing list: ASCII, and never wider than 72 columns."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from conformance.model.records import Measurement, Record
from conformance.report.escape import printable
from conformance.report.streams import Stream
from conformance.report.study import Block, Heading, Table, Terms, Trial, account
from conformance.report.tally import Tally

WIDTH = 72
_GAP = "  "
_WIDEST_CELL = 30
_WIDEST_TERM = 16
_NUMBER = re.compile(r"[-+]?[\d,.]+[%x]?|-|n/a")


class MailStream(Stream):
    def __init__(self, tally: Tally, *, verbose: bool = False) -> None:
        super().__init__(tally)
        self._verbose = verbose
        self._measurements: list[Measurement] = []

    def add(self, record: Record) -> Iterator[str]:
        if isinstance(record, Measurement):
            self._measurements.append(record)
        return iter(())

    def finish(self) -> Iterator[str]:
        run = self.tally.run
        trials = (Trial(name, run, self._measurements) for name in run.settings["studies"])
        yield "\n\n\n".join(mail_text(account(trial), verbose=self._verbose) for trial in trials) + "\n"


def mail_text(blocks: Iterable[Block], *, verbose: bool = False) -> str:
    """The first heading is the title."""
    paragraphs: list[str] = []
    for block in blocks:
        if isinstance(block, Heading):
            text = wrapped(block.text)
            paragraphs.append(f"{text}\n{('-' if paragraphs else '=') * min(len(text), WIDTH)}")
        elif isinstance(block, Table):
            paragraphs += _tables(block)
        elif isinstance(block, Terms):
            paragraphs += [_terms(block)] if block.meanings and (verbose or not block.verbose) else []
        else:
            paragraphs.append(wrapped(block.replace("`", "")))
    return "\n\n".join(paragraphs)


def wrapped(text: str, indent: str = "") -> str:
    return "\n".join(indent + line for line in _lines(text, WIDTH - len(indent)))


def _lines(text: str, width: int) -> list[str]:
    # ASCII, because other characters may take two columns.
    plain = printable(text).encode("ascii", "backslashreplace").decode()
    return textwrap.wrap(plain, width, break_on_hyphens=False) or [""]


def _terms(terms: Terms) -> str:
    width = max((len(term) for term in terms.meanings if len(term) <= _WIDEST_TERM), default=0)
    indent = " " * (width + 2 * len(_GAP))
    lines = []
    for term, meaning in terms.meanings.items():
        name, text = wrapped(term, _GAP), wrapped(meaning, indent)
        lines += [name + text[len(name) :]] if len(name) + len(_GAP) <= len(indent) else [name, text]
    return "\n".join(line.rstrip() for line in lines)


def _tables(table: Table) -> Iterator[str]:
    """Narrows the widest column while no word has to break. What still does not fit goes into a further table."""
    columns = [list(map(str, column)) for column in zip(table.header, *table.rows, strict=True)]
    widest = min(_WIDEST_CELL, WIDTH // (table.keys + 1) - len(_GAP))
    natural = [max(1, *(len(line) for cell in column for line in _cell(cell, WIDTH))) for column in columns]
    least = [min(widest, max(len(word) for cell in column for word in [*cell.split(), "-"])) for column in columns]
    least[0] = max(least[0], min(natural[0], widest))
    keys, rest = list(range(table.keys)), list(range(table.keys, len(columns)))
    while rest:
        shown = [*keys, rest.pop(0)]
        while rest and _width([least[at] for at in (*shown, rest[0])]) <= WIDTH:
            shown.append(rest.pop(0))
        widths = {at: natural[at] for at in shown}
        while _width(list(widths.values())) > WIDTH:
            widths[max(widths, key=lambda at: widths[at] - least[at])] -= 1
        yield _table([columns[at] for at in shown], list(widths.values()))


def _width(widths: Sequence[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _cell(text: str, width: int) -> list[str]:
    return [line for part in text.split("\n") for line in _lines(part, width)]


def _table(columns: Sequence[Sequence[str]], widths: Sequence[int]) -> str:
    right = [all(map(_NUMBER.fullmatch, column[1:])) for column in columns]
    lines = []
    for position, row in enumerate(zip(*columns, strict=True)):
        cells = [_cell(cell, width) for cell, width in zip(row, widths, strict=True)]
        if not position:
            height = max(map(len, cells))
            cells = [
                [""] * (height - len(cell)) + [*cell, "-" * width] for cell, width in zip(cells, widths, strict=True)
            ]
        for line in zip_longest(*cells, fillvalue=""):
            padded = (t.rjust(w) if r else t.ljust(w) for t, w, r in zip(line, widths, right, strict=True))
            lines.append(_GAP.join(padded).rstrip())
    return "\n".join(lines)
