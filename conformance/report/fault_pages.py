"""The site's front page, and its pages for each tool and each fault."""

from collections.abc import Callable
from dataclasses import dataclass

from conformance.model.history import PRESENT, history
from conformance.model.vocabulary import Blame
from conformance.report.bug_report import bug_report, others_in, reproducer_of
from conformance.report.digest import Digest
from conformance.report.faults import TOOLS, Fault, by_level, catalogued_faults, faults_of
from conformance.report.matrix import Matrix, Row, slug
from conformance.report.scores import MEANING, Score, lacking_features, scores_of


@dataclass
class ToolPage:
    name: str
    product: str
    faults: list[Fault]
    score: Score | None
    """None for an assembler."""
    lacks: dict[str, str]

    @property
    def page(self) -> str:
        return f"tools/{slug(self.name)}.html"

    @property
    def counts(self) -> dict[str, int]:
        return {level.value: count for level, count in by_level(self.faults).items()}


class FaultPages:
    def __init__(self, digest: Digest, faults: list[Fault], matrix: Matrix, render: Callable[..., str]) -> None:
        self._digest, self._faults, self._matrix, self._render = digest, faults, matrix, render
        scores = scores_of(digest)
        assemblers = dict.fromkeys(cell.assembler for cell in digest.cells() if not cell.linker)
        assemblers |= dict.fromkeys(name for one in faults if one.blame is Blame.ASSEMBLER for name in one.tools)
        self._tools = [
            ToolPage(
                name, digest.product_of(name), faults_of(name, faults), scores.get(name), lacking_features(digest, name)
            )
            for name in dict.fromkeys((*digest.linkers, *filter(None, assemblers)))
        ]

    def all(self) -> dict[str, str]:
        own = [fault for fault in self._faults if fault.blame in TOOLS]
        others = [fault for fault in self._faults if fault.blame not in TOOLS]
        pages = {
            "index.html": self._render("index.html", tools=self._tools, faults=own, meaning=MEANING),
            "faults.html": self._render("faults.html", faults=own, others=others),
        }
        for tool in self._tools:
            choices = self._own_choices(tool)
            pages[tool.page] = self._render("tool.html", "../", tool=tool, choices=choices, meaning=MEANING)
        seen = {fault.id for fault in self._faults}
        for fault in (*self._faults, *(one for one in catalogued_faults() if one.id not in seen)):
            pages[fault.page] = self._fault_page(fault)
        return pages | {"history.html": self._history_page()}

    def _own_choices(self, tool: ToolPage) -> list[Row]:
        """Where no rule decides, and every other product does otherwise."""
        rows: dict[tuple[str, object], Row] = {}
        for row in self._matrix.rows:
            mine = row.entries.get(tool.name)
            others = [one for name, one in row.entries.items() if self._matrix.products[name] != tool.product]
            judged = {one.position for one in others if one.column not in ("unsupported", "not-checked")}
            if mine and mine.column == "observed" and judged and mine.position not in judged:
                rows.setdefault((row.case, mine.position), row)
        return list(rows.values())

    def _fault_page(self, fault: Fault) -> str:
        states = history().states(fault.known) if fault.known else {}
        twins = [
            one for one in catalogued_faults() if fault.known and one.known and one.known.defect is fault.known.defect
        ]
        values = {"fault": fault, "states": states, "twins": [one for one in twins if one.id != fault.id]}
        values["paged"] = {tool.name: tool.page for tool in self._tools}
        if fault.sightings:
            values |= {"report": bug_report(self._digest, fault), "reproducer": reproducer_of(fault)}
            values["others"] = others_in(self._digest, fault.example)
        return self._render("fault.html", "../", **values)

    def _history_page(self) -> str:
        """Under each product, the faults that went first are on top."""
        sections = []
        for product in sorted(history().releases, key=lambda product: -len(history().releases[product])):
            own = [fault for fault in catalogued_faults() if fault.product == product]
            rows = [(fault, history().faults.get(fault.id, "")) for fault in own]
            rows.sort(key=lambda row: (row[1].rfind(PRESENT), row[1].find(PRESENT)))
            sections.append((product, rows))
        return self._render("history.html", sections=sections, history=history())
