"""The last pass of a scan: rules across files, judged from the facts that subjects keep."""

import json
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from conformance.engine.judge import fold
from conformance.engine.selection import Selection
from conformance.model.evaluation import evaluate
from conformance.model.finding import Finding
from conformance.model.options import Options
from conformance.model.records import Subject
from conformance.model.subjects import FileSet
from conformance.rules import areas

if TYPE_CHECKING:
    import sqlite3

ALL_FILES = "(all files)"
_KEPT_IN_MEMORY = 5000


class Facts:
    """Gives facts back in the order of their subjects' names, so that sharding or resuming changes no result.

    Beyond a few thousand they wait in a temporary database, so that memory does not grow with the scan.
    """

    def __init__(self) -> None:
        self.areas: set[str] = set()
        self._recent: list[tuple[str, bytes, Any]] = []
        self._database: sqlite3.Connection | None = None

    def add(self, subject: Subject) -> None:
        name = subject.subject.encode(errors="surrogatepass")
        self.areas.update(key.partition(".")[0] for key in subject.facts)
        self._recent += [(key, name, fact) for key, fact in subject.facts.items()]
        if len(self._recent) > _KEPT_IN_MEMORY:
            self._spill()

    def under(self, key: str) -> Iterator[tuple[str, Any]]:
        if self._database is None:
            own = sorted((row for row in self._recent if row[0] == key), key=itemgetter(1))
            return ((name.decode(errors="surrogatepass"), fact) for _, name, fact in own)
        rows = self._spill().execute("select subject, fact from facts where key = ? order by 1, rowid", (key,))
        return ((name.decode(errors="surrogatepass"), json.loads(fact)) for name, fact in rows)

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _spill(self) -> "sqlite3.Connection":
        if self._database is None:
            import sqlite3

            self._database = sqlite3.connect("")
            self._database.execute("create table facts (key, subject, fact)")
        self._database.executemany(
            "insert into facts values (?, ?, ?)", ((*row[:2], json.dumps(row[2])) for row in self._recent)
        )
        self._recent.clear()
        return self._database


def judge_across_files(facts: Facts, options: Options, selection: Selection) -> list[Subject]:
    subjects: dict[str, Subject] = {}
    for rule in selection.rules(FileSet, [area for area in areas().values() if area.name in facts.areas]):
        by_subject: dict[str, list[Finding]] = defaultdict(list)
        for finding in evaluate(rule, FileSet(facts.under, options)):
            by_subject[finding.subject or ALL_FILES].append(finding)
        for name, findings in by_subject.items():
            if results := fold(rule, findings, options, None):
                subjects.setdefault(name, Subject(name, across_files=True)).results += results
    return list(subjects.values())
