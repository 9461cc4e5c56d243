"""What `conformance.link` returns."""

import subprocess
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from conformance.base.errors import UserError
from conformance.engine.runs import new_run
from conformance.engine.selection import Selection
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from conformance.linkmodel.view import model_of
from conformance.model.options import Options
from conformance.model.records import End
from conformance.notebook.picture import LinkPicture
from conformance.notebook.progress import Progress
from conformance.notebook.results import Results
from conformance.report.html import render
from conformance.rules import find_rule
from conformance.toolchains.find import pinned_tool


class LinkResults(Results):
    def __init__(self, argv: Sequence[str], selection: Selection) -> None:
        if not argv:
            raise UserError("the link command is empty")
        pinned = pinned_tool("linker", argv[0])
        argv = [*pinned.argv, *argv[1:]] if pinned else argv
        with Progress("linking, then judging") as progress:
            try:
                done = subprocess.run(
                    argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
                )
            except OSError as error:
                raise UserError(f"linker {argv[0]}: does not start: {error.strerror}") from None
            progress(1, 2)
            self.status, self.messages = done.returncode, done.stdout.decode(errors="backslashreplace")
            self._link = RealLink(replace(Invocation.of(argv), status=self.status, diagnostics=self.messages))
            subject = self._link.judge(Options(), selection)
        run = new_run(find_rule(result.rule) for result in subject.not_passed)
        run.tools, subject.run = [self._link.linker.to_json()], run.run
        super().__init__([run, subject, End(run=run.run)])

    @property
    def summary(self) -> str:
        return f"a link that failed with status {self.status}; {super().summary}" if self.status else super().summary

    def _repr_html_(self) -> str:
        if not self.status:
            return super()._repr_html_()
        failure = render("inline/failed_link.html", status=self.status, messages=self.messages)
        return failure + (super()._repr_html_() if self.faults else "")

    @cached_property
    def picture(self) -> LinkPicture:
        """Raises `UserError` if the link failed, or its inputs could not be followed."""
        if self._link.followed is None:
            raise UserError(f"there is no picture: {self.subjects[0].coverage.get('unfollowed')}")
        return LinkPicture.of(self._link.command.output, model_of(self._link.followed))
