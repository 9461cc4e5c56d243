"""Cells arranged as rows of a case-by-linker matrix."""

import functools
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from conformance.model.records import Result, Subject
from conformance.model.vocabulary import Blame, Level, Outcome, area_order
from conformance.report.digest import Digest, cell_key

_LABELS = {"pass": "✓", "elsewhere": "△ other party", "unsupported": "n/a", "not-checked": "?"}
_FAIL_LABELS = {Level.ERROR: "✗ fail", Level.WARNING: "✗ warn", Level.NOTE: "✗ note"}
_NO_POSITION = ("unsupported", "not-checked")


@functools.lru_cache(4096)
def slug(text: str) -> str:
    """Safe as a file name and a URL. It depends on nothing but the text, so links stay stable."""
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip(".-")[:80]
    if plain == text:
        return plain
    return f"{plain}-{hashlib.sha256(text.encode(errors='backslashreplace')).hexdigest()[:6]}"


def case_page(case_id: str | None) -> str:
    return f"cases/{'--'.join(map(slug, (case_id or '').split('/')))}.html"


@dataclass
class Entry:
    """A cell as the matrix shows it."""

    cell: Subject
    worst: Result
    before: "Entry | None" = None
    """The baseline's entry, if that differs."""

    @classmethod
    def of(cls, cell: Subject) -> "Entry":
        assert cell.worst is not None
        return cls(cell, cell.worst)

    @property
    def column(self) -> str:
        """How the cell counts for its tool. A failure that is somebody else's is `elsewhere`."""
        outcome = self.worst.outcome
        if outcome.is_finding and self.worst.blame is not (Blame.LINKER if self.cell.linker else Blame.ASSEMBLER):
            return "elsewhere"
        return {Outcome.TIMEOUT: Outcome.CRASH, Outcome.INTERNAL_ERROR: Outcome.NOT_CHECKED}.get(outcome, outcome).value

    @property
    def position(self) -> str:
        """What two tools must share to agree."""
        return f"observed: {self.worst.cause}" if self.column == "observed" else self.column

    @property
    def label(self) -> str:
        """Tells the outcomes apart without colour."""
        if self.column == "fail":
            return _FAIL_LABELS[self.worst.level]
        if self.column == "observed":
            return self.worst.cause or "observed"
        if self.worst.outcome is Outcome.INTERNAL_ERROR:
            return "our error"
        return _LABELS.get(self.column, f"‼ {self.worst.outcome}")

    @property
    def anchor(self) -> str:
        cell = self.cell
        tools = [cell.linker, cell.assembler, *cell.slots.values(), cell.target]
        return "--".join(slug(name) for name in tools if name)

    @property
    def link(self) -> str:
        return f"{case_page(self.cell.case)}#{self.anchor}"


@dataclass
class Row:
    case: str
    title: str
    area: str
    target: str
    variant: str
    """The assembler and slots, where the case has several rows."""
    rules: list[str]
    entries: dict[str, Entry] = field(default_factory=dict)
    """By linker; by assembler for a case that links nothing."""

    @property
    def disagrees(self) -> bool:
        """Whether the tools that have the feature differ."""
        return len({entry.position for entry in self.entries.values() if entry.column not in _NO_POSITION}) > 1

    @property
    def failing(self) -> list[str]:
        return [name for name, entry in self.entries.items() if entry.column in ("fail", "crash")]

    @property
    def changed(self) -> bool:
        return any(entry.before for entry in self.entries.values())


@dataclass(repr=False)
class Matrix:
    columns: list[str]
    rows: list[Row]
    products: dict[str, str] = field(default_factory=dict)
    """Of each column."""

    def __repr__(self) -> str:
        return f"<Matrix of {len(self.rows)} rows and {len(self.columns)} tools>"

    def where(self, wanted: Callable[[Row], object]) -> "Matrix":
        return replace(self, rows=[row for row in self.rows if wanted(row)])

    def fails_alone(self, row: Row) -> bool:
        """Whether one product fails, in however many of its releases, and another has a verdict."""
        failing = {self.products[name] for name in row.failing}
        judged = {self.products[name] for name, entry in row.entries.items() if entry.column not in _NO_POSITION}
        return len(failing) == 1 < len(judged)


def matrix_of(
    digest: Digest, cells: Iterable[Subject], baseline: Digest | None = None, *, by: str = "linker"
) -> Matrix:
    """Rows of the cells that have a linker, or with `by="assembler"` of those that have none."""
    cells = [cell for cell in cells if bool(cell.linker) == (by == "linker")]
    assemblers = defaultdict(set)
    for cell in cells:
        assemblers[cell.case, cell.target, cell.linker].add(cell.assembler)
    # A case that gives each linker its own assembler still makes one row.
    by_assembler = {key[:2] for key, names in assemblers.items() if len(names) > 1}
    rows: dict[tuple[str, str, str], Row] = {}
    for cell in cells:
        several = cell.linker and (cell.case, cell.target) in by_assembler
        parts = [cell.assembler if several else None, *(f"{slot}: {name}" for slot, name in cell.slots.items())]
        key = (cell.case or "", cell.target or "", ", ".join(filter(None, parts)))
        case = digest.case(cell.case)
        rules = list(case["rules"]) or [result.rule for result in cell.results]
        row = rows.setdefault(key, Row(key[0], case["title"], digest.area_of(cell), key[1], key[2], rules))
        entry = row.entries[cell.linker or cell.assembler or ""] = Entry.of(cell)
        earlier = baseline.cell(cell_key(cell)) if baseline else None
        if earlier and Entry.of(earlier).position != entry.position:
            entry.before = Entry.of(earlier)
    present = dict.fromkeys(name for row in rows.values() for name in row.entries)
    columns = [name for name in digest.linkers if name in present] if by == "linker" else list(present)
    ordered = sorted(rows.values(), key=lambda row: (area_order(row.area), row.case, row.target))
    return Matrix(columns, ordered, {name: digest.product_of(name) for name in columns})


def cell_counts(digest: Digest, area: str | None = None) -> dict[str, Counter[str]]:
    """Cells by linker and kind of outcome. With a second tool in the cell, the outcome is no one linker's."""
    counted: dict[str, Counter[str]] = {name: Counter() for name in digest.linkers}
    for cell in digest.cells(area):
        if cell.linker and not cell.slots:
            counted[cell.linker][Entry.of(cell).column] += 1
    return counted
