"""Results files, arranged for reports. Passing file results are counted, not kept, so size is no obstacle."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from conformance.arch import targets
from conformance.model.completeness import gaps_in, saved_records
from conformance.model.expectations import release_number
from conformance.model.products import family_of, release_of, release_title
from conformance.model.records import End, Measurement, Record, Result, Run, Subject
from conformance.model.vocabulary import Outcome, SubjectKind, area_order

_RULE_KEYS = {"id", "title", "level", "source", "source_kind", "url", "breaks", "remedy", "explanation"}
CellKey = tuple[object, ...]


def cell_key(cell: Subject) -> CellKey:
    return cell.case, cell.linker, cell.assembler, cell.target, tuple(sorted(cell.slots.items()))


@dataclass(repr=False)
class Digest:
    runs: list[Run] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What was asked for and not judged."""
    rules: dict[str, dict[str, Any]] = field(default_factory=dict)
    cases: dict[str, dict[str, Any]] = field(default_factory=dict)
    habits: list[Subject] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    references: dict[str, Run] = field(default_factory=dict)
    """By id, the runs of the reference measurement from which some of those are borrowed."""
    findings: list[tuple[str, Result]] = field(default_factory=list)
    """(subject, result) for each result of a file that is no pass."""
    other_findings: list[tuple[str, Result]] = field(default_factory=list)
    """The same for recordings and other subjects that are neither files nor cells."""
    failing_files: list[Subject] = field(default_factory=list)
    """The files and real links that have a finding, with only their findings."""
    links: list[Subject] = field(default_factory=list)
    """The real links, without their passes."""
    file_kinds: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many files there are of each (machine, type)."""
    outcomes_by_rule: dict[str, Counter[Outcome]] = field(default_factory=lambda: defaultdict(Counter))
    """Of files."""
    examined_by_rule: Counter[str] = field(default_factory=Counter)
    _cells: dict[CellKey, Subject] = field(default_factory=dict)
    _by_case: dict[str, dict[CellKey, Subject]] = field(default_factory=dict)
    _tools: dict[tuple[object, object], dict[str, Any]] = field(default_factory=dict)

    def __repr__(self) -> str:
        sizes = (
            f"{len(self._cells):,} cells, {self.file_kinds.total():,} files, {len(self.measurements):,} measurements"
        )
        return f"<Digest: {sizes}>"

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Digest":
        digest = cls()
        for record in records:
            digest.add(record)
        return digest

    @classmethod
    def load(cls, paths: Iterable[str | os.PathLike[str]], *, files: bool = True) -> "Digest":
        """With `files` off, the lines of checked files are skipped."""
        return cls.of(saved_records(paths, files=files))

    def add(self, record: Record) -> None:
        self.warnings += gaps_in(record)
        if isinstance(record, Run):
            self.runs.append(record)
            self.rules |= record.rules
            self.cases |= record.cases
            self._tools |= {(tool.get("role"), tool.get("name")): tool for tool in record.tools}
        elif isinstance(record, Measurement):
            self.measurements.append(record)
        elif isinstance(record, End):
            return
        elif record.case is not None:
            if record.results:
                self._cells[cell_key(record)] = record
                self._by_case.setdefault(record.case, {})[cell_key(record)] = record
        elif record.seen_in:
            self.habits += [record] if record.results else []
        else:
            self._add_file(record)

    def cells(self, area: str | None = None) -> list[Subject]:
        """A cell that several runs hold is the last run's."""
        return [cell for cell in self._cells.values() if area in (None, self.area_of(cell))]

    def cells_of(self, case_id: str) -> list[Subject]:
        return list(self._by_case.get(case_id, {}).values())

    def cell(self, key: CellKey) -> Subject | None:
        return self._cells.get(key)

    def measured(self, name: str) -> list[Measurement]:
        """The measurements of that name which have a value."""
        return [found for found in self.measurements if found.name == name and found.value is not None]

    def borrowed(self, measurements: Iterable[Measurement]) -> list[Run]:
        """The runs of the reference measurement that any of these come from."""
        return [
            self.references[run] for run in dict.fromkeys(one.run for one in measurements) if run in self.references
        ]

    def area_of(self, cell: Subject) -> str:
        return str(self.cases.get(cell.case or "", {}).get("area") or cell.results[0].area)

    def rule(self, rule_id: str) -> Mapping[str, Any]:
        """A rule's description, with blanks if the record that opened its run is lost."""
        if (known := self.rules.get(rule_id, {})).keys() >= _RULE_KEYS:
            return known
        return dict.fromkeys(_RULE_KEYS, "") | {"id": rule_id, "source_kind": "unknown"} | known

    def case(self, case_id: str | None) -> Mapping[str, Any]:
        blank: dict[str, Any] = {"title": case_id, "description": "", "rules": [], "upstream": []}
        return blank | self.cases.get(case_id or "", {})

    @property
    def tools(self) -> list[dict[str, Any]]:
        return list(self._tools.values())

    @property
    def linkers(self) -> list[str]:
        """Those that have cells, in the order of their runs."""
        present = dict.fromkeys(cell.linker for cell in self._cells.values() if cell.linker)
        listed = [tool.get("name") for tool in self.tools if tool.get("role") == "linker"]
        return sorted(present, key=lambda name: listed.index(name) if name in listed else len(listed))

    @property
    def areas(self) -> list[str]:
        return sorted({self.area_of(cell) for cell in self._cells.values()}, key=area_order)

    def version_of(self, name: str | None) -> str:
        return next((str(tool.get("version", "")) for tool in self.tools if tool.get("name") == name), "")

    def product_of(self, name: str | None) -> str:
        """All releases and copies of one tool are one product."""
        return family_of(self.version_of(name), name or "")

    def is_of_the_host(self, name: str | None) -> bool:
        return any(tool.get("name") == name and tool.get("origin") == "host" for tool in self.tools)

    def newness_of(self, name: str | None) -> tuple[object, ...]:
        is_cross = (name or "").rpartition("-")[2] in targets()
        return release_number(release_of(self.version_of(name))), not self.is_of_the_host(name), not is_cross

    def release_titles(self, names: Iterable[str]) -> list[str]:
        """Such as `LLD 22.1.6`, each once. They hold on any machine."""
        return list(dict.fromkeys(release_title(self.version_of(name), name) for name in names))

    def display_name(self, name: str) -> str:
        """Tells each tool of these results from the others."""
        origin = next((tool.get("origin") for tool in self.tools if tool.get("name") == name), None)
        [title] = self.release_titles([name])
        if origin == "host":
            return f"{title} (the host's)"
        target = next((word for word in name.split("-")[-1:] if word in targets()), "")
        return name if origin != "pinned" else f"{title} for {target}" if target else title

    def newest(self, names: Iterable[str]) -> list[str]:
        """Of each product, its newest release among these. A tool that the user named stands for itself."""
        named = {tool.get("name") for tool in self.tools if tool.get("origin") == "named"}
        products: dict[str, list[str]] = {}
        for name in names:
            products.setdefault(name if name in named else self.product_of(name), []).append(name)
        return [max(own, key=self.newness_of) for own in products.values()]

    def has_role(self, name: str, role: str) -> bool:
        """Also if the results do not describe the tool."""
        roles = [tool.get("role") for tool in self.tools if tool.get("name") == name]
        return not roles or role in roles

    def _add_file(self, subject: Subject) -> None:
        if failed := [result for result in subject.not_passed if result.outcome.is_finding]:
            self.failing_files.append(Subject(subject.subject, failed, about=subject.about))
        if subject.subject_kind is SubjectKind.LINK:
            self.links.append(replace(subject, results=subject.not_passed))
        if subject.is_file:
            self.file_kinds[str(subject.about.get("machine", "other")), str(subject.about.get("type", "other"))] += 1
        elif not subject.across_files:
            self.other_findings += [(subject.subject, r) for r in subject.results if r.outcome is not Outcome.PASS]
            return
        for result in subject.results:
            self.outcomes_by_rule[result.rule][result.outcome] += 1
            self.examined_by_rule[result.rule] += result.examined
            if result.outcome is not Outcome.PASS:
                self.findings.append((subject.subject, result))
