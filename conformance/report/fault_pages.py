"""The site's front page, and its pages for each tool and each fault."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from conformance.model.faults import cause_of, known_faults
from conformance.model.history import PRESENT, history
from conformance.model.vocabulary import AREA_TITLES, Blame, Level, Outcome
from conformance.report.bug_report import bug_report, others_in, reproducer_of
from conformance.report.charts import html_of
from conformance.report.digest import Digest
from conformance.report.fault_charts import faults_chart
from conformance.report.faults import TOOLS, Fault, by_level, catalogued_faults, faults_of
from conformance.report.matrix import Matrix, Row, slug
from conformance.report.scores import MEANING, Score, lacking_features, scores_of

_NO_VERDICT = (Outcome.UNSUPPORTED, Outcome.NOT_CHECKED)


@dataclass
class ToolPage:
    name: str
    title: str
    product: str
    faults: list[Fault]
    score: Score | None
    """None for an assembler."""
    lacks: dict[str, str]
    is_newest: bool

    @property
    def page(self) -> str:
        return f"tools/{slug(self.name)}.html"

    @property
    def counts(self) -> dict[str, int]:
        counts = by_level(self.faults)
        return {level.value: counts[level] for level in reversed(Level)}

    def faults_in(self, area: str) -> list[Fault]:
        return [fault for fault in self.faults if not fault.excuse and area in fault.areas]


def tool_pages(digest: Digest, faults: list[Fault]) -> list[ToolPage]:
    scores = scores_of(digest, faults)
    assemblers = dict.fromkeys(cell.assembler for cell in digest.cells() if not cell.linker)
    assemblers |= dict.fromkeys(name for one in faults if one.blame is Blame.ASSEMBLER for name in one.tools)
    names = list(dict.fromkeys((*digest.linkers, *filter(None, assemblers))))
    newest = digest.newest(names)
    return [
        ToolPage(
            name=name,
            title=digest.display_name(name),
            product=digest.product_of(name),
            faults=faults_of(name, faults),
            score=scores.get(name),
            lacks=lacking_features(digest, name),
            is_newest=name in newest,
        )
        for name in names
    ]


class FaultPages:
    def __init__(
        self, digest: Digest, faults: list[Fault], tools: list[ToolPage], matrix: Matrix, render: Callable[..., str]
    ) -> None:
        self._digest, self._faults, self._tools, self._matrix, self._render = digest, faults, tools, matrix, render

    def all(self) -> dict[str, str]:
        own = [fault for fault in self._faults if fault.blame in TOOLS]
        others = [fault for fault in self._faults if fault.blame not in TOOLS]
        seen = {fault.id for fault in self._faults}
        unseen = [one for one in catalogued_faults() if one.id not in seen]
        pages = {
            "index.html": self._front_page(own),
            "faults.html": self._render("faults.html", faults=own, others=others, unseen=unseen),
        }
        pages |= {tool.page: self._tool_page(tool) for tool in self._tools}
        pages |= {fault.page: self._fault_page(fault) for fault in (*self._faults, *unseen)}
        return pages | {"history.html": self._history_page()}

    def _front_page(self, faults: list[Fault]) -> str:
        newest = [tool for tool in self._tools if tool.score and tool.is_newest]
        chart = html_of(faults_chart(self._digest, [tool.name for tool in newest], self._faults)) if newest else ""
        judged = {
            (cell.linker, self._digest.area_of(cell))
            for cell in self._digest.cells()
            if cell.linker and cell.outcome not in _NO_VERDICT
        }
        found = {area for tool in newest for fault in tool.faults for area in fault.areas}
        areas = {area: title for area, title in AREA_TITLES.items() if area in (*self._digest.areas, *found)}
        values = {"chart": chart, "areas": areas, "judged": judged}
        return self._render("index.html", newest=newest, faults=faults, meaning=MEANING, **values)

    def _tool_page(self, tool: ToolPage) -> str:
        failing = [row for row in self._matrix.rows if tool.name in row.failing]
        views = {"failures": failing, "alone": list(filter(self._matrix.fails_alone, failing))}
        alone = {fault.id for fault in tool.faults if self._is_alone(fault)}
        choices = self._own_choices(tool)
        return self._render("tool.html", "../", tool=tool, choices=choices, meaning=MEANING, views=views, alone=alone)

    def _is_alone(self, fault: Fault) -> bool:
        """No other product has it: by the catalogue in its newest release, or else in these results."""
        if fault.known:
            twins = (
                one for one in known_faults().values() if one.defect is fault.known.defect and one is not fault.known
            )
            return all(history().fixed_in(twin) for twin in twins)
        symptom = fault.example.result.rule, cause_of(fault.example.result)
        return len(set(self._matrix.products.values())) > 1 and self._products_by_symptom[symptom] == {fault.product}

    @cached_property
    def _products_by_symptom(self) -> dict[tuple[str, str], set[str]]:
        products: dict[tuple[str, str], set[str]] = {}
        for fault in self._faults:
            for one in fault.sightings:
                products.setdefault((one.result.rule, cause_of(one.result)), set()).add(fault.product)
        return products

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
            values |= {"report": bug_report(self._digest, fault), "reproducer": reproducer_of(self._digest, fault)}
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
