"""Writes the report: static pages that open offline."""

import json
import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from markupsafe import Markup

from conformance.model.records import Result
from conformance.model.vocabulary import area_order
from conformance.report import clauses
from conformance.report.bug_report import bug_report, reproducer_of
from conformance.report.charts import svg_of
from conformance.report.digest import Digest
from conformance.report.escape import printable
from conformance.report.execution import ExecutedNotebook
from conformance.report.fault_charts import faults_chart
from conformance.report.fault_pages import FaultPages, tool_pages
from conformance.report.faults import Fault, Sighting, faults_in
from conformance.report.html import STATIC, render
from conformance.report.matrix import Entry, Matrix, case_page, matrix_of
from conformance.report.paragraphs import label_of
from conformance.report.reproducers import portable_script
from conformance.report.scores import MEANING
from conformance.report.script_tools import Cast
from conformance.report.summary import summary_of, without_the_host


class Site:
    def __init__(
        self, digest: Digest, baseline: Digest | None, notebooks: Sequence[ExecutedNotebook], command: Sequence[str]
    ) -> None:
        self._digest = digest
        self._notebooks = notebooks
        self._by_linker = matrix_of(digest, digest.cells(), baseline)
        self._by_assembler = matrix_of(digest, digest.cells(), baseline, by="assembler")
        self._faults = faults_in(digest)
        self._tools = tool_pages(digest, self._faults)
        self._common = {
            "tools": self._tools,
            "has_changes": any(row.changed for row in (*self._by_linker.rows, *self._by_assembler.rows)),
            "digest": digest,
            "notebooks": notebooks,
            "command": command,
            "has_baseline": baseline is not None,
        }

    def write(self, folder: Path) -> None:
        for asset in STATIC.iterdir():
            shutil.copyfile(asset, folder / asset.name)
        pages = {
            "matrix.html": self._matrix_page(),
            "rules.html": self._rules_page(),
            "clauses.html": self._clauses_page(),
            "summary.md": summary_of(self._digest),
        }
        pages |= FaultPages(self._digest, self._faults, self._tools, self._by_linker, self._render).all()
        pages |= self._file_pages() | self._case_pages()
        for notebook in self._notebooks:
            body = Markup(notebook.body)
            pages[f"{notebook.name}.html"] = self._render("notebook.html", notebook=notebook, body=body)
        if self._digest.linkers:
            portable = without_the_host(self._digest)
            pages["outcomes.svg"] = svg_of(faults_chart(portable, portable.newest(portable.linkers)))
        for name, text in pages.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8", errors="backslashreplace")

    def _render(self, template: str, root: str = "", **values: Any) -> str:
        return render(template, root=root, **self._common, **values)

    def _matrix_page(self) -> str:
        rows = self._by_linker.rows + self._by_assembler.rows
        return self._render(
            "matrix.html",
            matrix=self._by_linker,
            assembler_matrix=self._by_assembler,
            row_count=len(rows),
            disagreements=Counter(row.area for row in rows if row.disagrees),
            targets=list(dict.fromkeys(row.target for row in rows)),
        )

    def _case_pages(self) -> dict[str, str]:
        by_case: dict[str, Matrix] = {}
        for whole in (self._by_linker, self._by_assembler):
            for row in whole.rows:
                by_case.setdefault(row.case, replace(whole, rows=[])).rows.append(row)
        sightings = defaultdict(list)
        for fault in self._faults:
            for sighting in fault.sightings:
                sightings[id(sighting.subject)].append((fault, sighting))
        pages = {}
        for case_id, matrix in by_case.items():
            entries = [entry for row in matrix.rows for entry in row.entries.values()]
            entries.sort(key=lambda entry: -entry.worst.outcome.rank)
            cells = [self._described(entry, sightings[id(entry.cell)]) for entry in entries]
            values = {"case_id": case_id, "case": self._digest.case(case_id), "matrix": matrix, "cells": cells}
            pages[case_page(case_id)] = self._render("case.html", "../", **values)
        return pages

    def _described(self, entry: Entry, seen: list[tuple[Fault, Sighting]]) -> tuple[Entry, list[Fault], str, str]:
        """With its faults, its reproducer and the bug report of the gravest."""
        if not seen:
            return entry, [], portable_script(entry.cell, Cast.of(self._digest, entry.cell)), ""
        faults = list(dict.fromkeys(fault for fault, _ in seen))
        return entry, faults, reproducer_of(self._digest, *seen[0]), bug_report(self._digest, *seen[0])

    def _cases_by_rule(self) -> dict[str, list[str]]:
        cases = defaultdict(list)
        for case_id in dict.fromkeys(cell.case or "" for cell in self._digest.cells()):
            for rule_id in self._digest.case(case_id)["rules"]:
                cases[rule_id].append(case_id)
        return cases

    def _clauses_page(self) -> str:
        return self._render(
            "clauses.html",
            rows=clauses.clauses(),
            linkers=[tool for tool in self._tools if tool.score and tool.is_newest],
            with_rows=self._cases_by_rule(),
            headline=clauses.headline(),
            scope=clauses.SCOPE,
            meaning=MEANING,
        )

    def _rules_page(self) -> str:
        digest, cases = self._digest, self._cases_by_rule()
        used = {result.rule for cell in (*digest.cells(), *digest.habits) for result in cell.results}
        ids = sorted({*digest.rules, *digest.outcomes_by_rule, *cases, *used}, key=_rule_order)
        rules = [digest.rule(rule_id) for rule_id in ids]
        with_findings = {result.rule for _, result in digest.findings}
        return self._render("rules.html", rules=rules, cases=cases, with_findings=with_findings)

    def _file_pages(self) -> dict[str, str]:
        """The findings go into a script, of which the page draws only a screenful at a time."""
        findings = sorted(self._digest.findings, key=lambda pair: _gravity(pair[1]))
        groups = Counter((result.rule, result.cause, label_of(result)) for _, result in findings)
        rows = [
            [printable(text) for text in (label_of(result), name, result.message, result.rule, result.blame)]
            for name, result in findings
        ]
        return {
            "files.html": self._render("files.html", groups=groups),
            "findings.js": f"window.FINDINGS = {json.dumps(rows, separators=(',', ':'))};\n",
        }


def _rule_order(rule_id: str) -> tuple[tuple[int, str], str]:
    return area_order(rule_id.partition(".")[0]), rule_id


def _gravity(result: Result) -> tuple[int, int, str]:
    return -result.outcome.rank, -result.level.rank, result.rule
