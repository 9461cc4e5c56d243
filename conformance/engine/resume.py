"""`--resume`: what an earlier results file holds. Each job decides by stamps which of that is still true."""

from collections.abc import Iterator

from conformance.base.errors import UserError
from conformance.base.outputs import has_contents
from conformance.model.completeness import differences
from conformance.model.records import End, Run, Subject
from conformance.model.results_file import read_records, refuse_other_file

_LEFT_TO_STAMPS = ("version", "cells", "tools")


class Earlier:
    def __init__(self, path: str) -> None:
        self._path = path
        self._run: Run | None = None
        self.finished = False
        self.replayed = False
        """Whether all has been read, so that the file may be replaced."""
        self.reused = 0
        refuse_other_file(path)
        # An absent file is a job not yet begun, so that CI can always pass --resume.
        if has_contents(path) and _has_a_whole_line(path):
            self._read()

    def refuse_another_job(self, run: Run) -> None:
        if self._run is None:
            return
        differing = [key for key in differences(self._run.settings, run.settings) if key not in _LEFT_TO_STAMPS]
        if [tool.get("name") for tool in self._run.tools] != [tool.get("name") for tool in run.tools]:
            differing.append("tools")
        if differing:
            raise UserError(f"{self._path}: cannot resume, because that run had other {', '.join(differing)}")

    def subjects(self) -> Iterator[Subject]:
        """As they were before any expectations were applied, and without what the last pass adds."""
        for record in read_records(self._path, lambda warning: None) if self._run else ():
            if isinstance(record, Subject) and not record.across_files and (record.case or not record.linker):
                record.forget_expectations()
                yield record
        self.replayed = True

    def _read(self) -> None:
        for record in read_records(self._path, lambda warning: None, files=False):
            if isinstance(record, Run):
                if self._run:
                    raise UserError(f"{self._path}: cannot resume, because it holds several runs")
                self._run = record
            self.finished = isinstance(record, End)


def _has_a_whole_line(path: str) -> bool:
    with open(path, "rb") as lines:
        return lines.readline().endswith(b"\n")
