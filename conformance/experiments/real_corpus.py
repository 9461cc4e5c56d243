"""`./nox -s corpus`: checks the real binaries, and holds the findings against what is pinned.

Every error must be in corpus/real/confirmed.toml, with the independent tool that confirmed it. The counts of
all findings are pinned in counts.toml, so that a rule which grows noisier shows in review.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from conformance.engine.executor import LocalProcesses, default_jobs
from conformance.engine.gate import Gate
from conformance.engine.selection import Selection
from conformance.engine.shards import Work
from conformance.experiments.packages.manifest import FOLDER, Package, packages
from conformance.jobs.check.scan import scan
from conformance.model.options import Options
from conformance.model.records import End, Measurement, Record, Run, Subject
from conformance.model.results_file import ResultsWriter
from conformance.model.vocabulary import Level, Outcome
from conformance.report.escape import printable
from conformance.report.tally import Tally
from conformance.toolchains.debian import Unavailable

COUNTS = FOLDER / "counts.toml"
_HEADING = "# Written by `./nox -s corpus -- --update`: for each package, the files in which each rule did not pass.\n"


class Census:
    """Counts by package, which is the first part of a subject's name."""

    def __init__(self, fetched: dict[str, Package]) -> None:
        self._fetched = fetched
        self._files: Counter[str] = Counter()
        self._failures: Counter[tuple[str, str]] = Counter()
        self._errors: Counter[tuple[str, str, str]] = Counter()
        self._findings: dict[str, Counter[str]] = defaultdict(Counter)

    def count(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if isinstance(record, Subject):
                version = record.subject.partition("!")[0].partition("/")[0]
                self._files[version] += "machine" in record.about
                for result in record.results:
                    if result.outcome is not Outcome.PASS:
                        label = result.level if result.outcome is Outcome.FAIL else result.outcome
                        self._findings[version][f"{result.rule} {label}"] += 1
                    if result.outcome.is_finding:
                        self._failures[result.rule, result.level] += 1
                    if result.outcome.is_finding and result.level is Level.ERROR:
                        self._errors[result.rule, result.cause, result.expected or ""] += 1
            elif isinstance(record, End):
                for version, package in self._fetched.items():
                    labels = {"package": package.name, "registry": package.registry, "version": version}
                    yield Measurement("corpus.files", self._files[version], "files", labels, run=record.run)
                yield from (replace(one, run=record.run) for one in self._totals())
            yield record

    def _totals(self) -> Iterator[Measurement]:
        for (rule, level), count in sorted(self._failures.items()):
            yield Measurement("corpus.findings", count, "files", {"rule": rule, "level": level})
        for (rule, cause, confirmation), count in sorted(self._errors.items()):
            yield Measurement(
                "corpus.errors", count, "files", {"rule": rule, "cause": cause, "confirmation": confirmation}
            )

    def tables(self) -> dict[str, dict[str, Any]]:
        return {
            package.name: {
                "version": version,
                "files": self._files[version],
                **dict(sorted(self._findings[version].items())),
            }
            for version, package in self._fetched.items()
        }


def drift(pinned: dict[str, dict[str, Any]], counted: dict[str, dict[str, Any]]) -> list[str]:
    """The counts that differ. A package whose version has moved on proves nothing about the rules."""
    return [
        f"{name}: {key}: {before.get(key, 0)} pinned, {now.get(key, 0)} now"
        for name, now in counted.items()
        if (before := pinned.get(name, {"version": now["version"]}))["version"] == now["version"]
        for key in before | now
        if before.get(key) != now.get(key)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--update", action="store_true", help="pin the counts of this run")
    arguments = parser.parse_args()
    tally = Tally()
    problems: list[str] = []
    with contextlib.closing(ResultsWriter(arguments.results)) as writer, tempfile.TemporaryDirectory() as folder:
        census = Census(_fetch_into(Path(folder), problems))
        with contextlib.chdir(folder):
            # Through links in one folder, so that no subject's name holds the cache's path.
            records = scan(sorted(os.listdir()), Options(), Selection(), Work(LocalProcesses(default_jobs())))
            for record in census.count(Gate(FOLDER.absolute() / "confirmed.toml", Selection()).apply(records)):
                if isinstance(record, Run):
                    record.command = ["./nox", "-s", "corpus"]
                tally.add(record)
                writer.write(record)
                if isinstance(record, Subject):
                    new = [r for r in record.results if tally.counts_against(r) or r.outcome is Outcome.INTERNAL_ERROR]
                    problems += [f"unexplained: {record.subject}: {result.rule}: {result.message}" for result in new]
    if arguments.update:
        COUNTS.write_text(_HEADING + tomli_w.dumps(census.tables()))
    problems += tally.end.errors + drift(tomllib.loads(COUNTS.read_text()), census.tables())
    print(*map(printable, problems), tally.summary(), sep="\n")
    return 1 if problems else 0


def _fetch_into(folder: Path, problems: list[str]) -> dict[str, Package]:
    fetched = {}
    for package in packages():
        print(f"fetching {package.name}", file=sys.stderr)
        try:
            path = package.fetch()
        except Unavailable as error:
            problems.append(f"{package.name}: {error}")
            continue
        (folder / path.name).symlink_to(path)
        fetched[path.name] = package
    return fetched


if __name__ == "__main__":
    sys.exit(main())
