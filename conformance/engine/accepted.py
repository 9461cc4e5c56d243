"""The `[[fault]]` entries of an expectations file, each of which accepts a whole fault."""

from conformance.engine.recorded import same_tool
from conformance.engine.selection import Selection
from conformance.model.expectations import Expectation
from conformance.model.faults import blamed_tools, known_fault, known_faults, unlisted_id
from conformance.model.records import Result, Run, Subject
from conformance.rules import find_rule


class AcceptedFaults:
    def __init__(self, entries: list[Expectation], selection: Selection) -> None:
        self.run = Run()
        self.looked_for: dict[Expectation, None] = {}
        """Those that this run would have shown, if they were still there."""
        self._entries = entries
        self._selection = selection

    def accepting(self, subject: Subject, result: Result) -> list[Expectation]:
        if not self._entries or not result.outcome.is_finding:
            return []
        ids = set()
        for party in map(self._product_of, blamed_tools(subject, result) or [result.blame.value]):
            known = known_fault(party, subject, result, self.run.cases)
            ids.add(known.id if known else unlisted_id(party, subject, result))
        return [one for one in self._entries if one.id in ids and same_tool(one.linker, subject.linker)]

    def upstream_of(self, subject: Subject, result: Result) -> str | None:
        """The blamed product's own report."""
        for tool in blamed_tools(subject, result):
            known = known_fault(self._product_of(tool), subject, result, self.run.cases)
            if known and known.ruling.upstream:
                return known.ruling.upstream[0]
        return None

    def note(self, cell: Subject, every_case_runs: bool) -> None:
        """A known fault is looked for in its smallest case, and any other in a run of every case."""
        if not self._entries or not cell.case or not self._has_all_its_rules(cell.case):
            return
        products = {self._product_of(name) for name in (cell.linker, cell.assembler) if name}
        for one in self._entries:
            if known := known_faults().get(one.id or ""):
                defect = known.defect
                fits = (defect.case, defect.target) == (cell.case, cell.target) and known.product in products
                fits = fits and defect.assembler in ("", cell.assembler)
            else:
                fits = every_case_runs and (one.id or "").partition("/")[0] in products
            if fits and same_tool(one.linker, cell.linker):
                self.looked_for[one] = None

    def _has_all_its_rules(self, case: str) -> bool:
        return all(self._selection.wants(find_rule(rule), case) for rule in self.run.cases[case]["rules"])

    def _product_of(self, name: str) -> str:
        return next((tool["family"] for tool in self.run.tools if tool["name"] == name), name)
