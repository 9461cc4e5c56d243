"""Judges a link of somebody's real build, after it has run."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from conformance.base.constants import ELF_MAGIC
from conformance.engine.judge import (
    internal_error,
    judge,
    judge_file,
    judge_link,
    out_of_memory_once,
    unreadable_file,
    verdict,
)
from conformance.engine.selection import Selection
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.disk import LIVE, Disk
from conformance.formats.elf import Elf
from conformance.formats.stamps import file_stamp
from conformance.jobs.link.inheritance import with_inheritance
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.probing import toolchain_of
from conformance.jobs.link.running import Ended
from conformance.linkmodel.inputs.files import read_input_files
from conformance.linkmodel.stages import inputs_of, with_members, without_output
from conformance.linkmodel.view import OutputModel, model_of, no_coverage
from conformance.model.options import Options
from conformance.model.records import Result, Subject
from conformance.model.roles import Role
from conformance.model.rule import Rule
from conformance.model.subjects import File, InputFiles, Link, complaint_in
from conformance.model.vocabulary import Blame, Outcome
from conformance.rules.elf.readable import headers_readable
from conformance.rules.reloc.coverage import CoverageGate, coverage_reached
from conformance.rules.reloc.linking.account import with_bytes
from conformance.toolchains.probing import Prober
from conformance.toolchains.process import Limits, ToolDied, crashed, signal_name
from conformance.toolchains.tool import Tool

_FORCED_OVERLAP = "gabi.sections-lie-in-segments", "other-bytes", Blame.PRODUCER
_PRESUMED = ("script", "compressed-input", "linkonce", "gc-retain")
"""Of a linker that cannot be probed. It took the inputs, and without these features its output is a broken program."""
_HOLES = 1 << 30
"""A script may leave a hole inside a section."""


def load_rules(selection: Selection) -> None:
    """For a caller that has time to spare now, or forks workers later."""
    selection.rules(File)
    selection.rules(Link)


class RealLink:
    def __init__(self, invocation: Invocation, disk: Disk = LIVE) -> None:
        self.invocation, self.disk = invocation, disk
        self.linker, self.command = invocation.linker, invocation.command
        self.files = InputFiles()
        """Known once it is judged."""
        self.left_elf = False
        self.followed: Link | None = None
        """The same, if its output could be held against its inputs."""
        self._ahead: Link | None = None

    def read_ahead(self, options: Options) -> None:
        """While the linker runs, builds the stages that need no output. Whatever goes wrong is met again after it."""
        with contextlib.suppress(Exception):
            files = read_input_files(self.command, options, disk=self.disk)
            # What the link itself generates is not there yet.
            if not files.unread and not any(entry.file.ir for entry in files.entries):
                link = with_members(Link(role=Role.LD, words=[], command=self.command, files=files, options=options))
                inputs_of(link)
                self._ahead = link

    def ended(self, ended: Ended, began_ns: int) -> None:
        """What was read ahead holds only if none of it has changed since the link began."""
        self.invocation = replace(self.invocation, status=ended.status, diagnostics=ended.said, capture=ended.capture)
        try:
            paths = self._ahead.files.paths if self._ahead else ()
            is_stale = bool(ended.capture) or any(path.stat().st_ctime_ns >= began_ns for path in paths)
        except OSError:
            is_stale = True
        self._ahead = None if is_stale else self._ahead

    def judge(
        self, options: Options, selection: Selection, min_coverage: float | None = None, jurors: Sequence[Tool] = ()
    ) -> Subject:
        path = Path(self.command.output)
        subject = self.invocation.subject()
        try:
            if self.invocation.status:
                subject.results, subject.coverage = [self._failure()], no_coverage("the link failed")
            elif (
                self.disk.has(path)
                and (contents := Contents.of_path(self.disk.stored(path), _HOLES)).head(4) == ELF_MAGIC
            ):
                self.left_elf = True
                self._judge(subject, File(str(path), Elf(contents), options), selection)
            else:
                reason = "the linker left no ELF file there"
                subject.results = [verdict(headers_readable, Outcome.NOT_CHECKED, reason, cause="no-output")]
                subject.coverage = no_coverage(reason)
        except Malformed as error:
            subject.results, subject.coverage = [unreadable_file(error)], no_coverage("the output is damaged")
        except OSError as error:
            reason = f"the output cannot be read: {error.strerror}"
            subject.results = [verdict(headers_readable, Outcome.NOT_CHECKED, reason, cause="no-output")]
            subject.coverage = no_coverage(reason)
        except Exception as error:  # noqa: BLE001  # one link must not lose a build's other results
            subject.results = [internal_error(headers_readable, error)]
            subject.coverage = no_coverage("the judge broke off")
        if min_coverage is not None and not self.invocation.status:
            subject.results += judge(coverage_reached, CoverageGate(subject.coverage, min_coverage), options)
        if jurors and self.invocation.status >= 0:
            subject.results += self._against(jurors, options)
        return subject

    def _against(self, jurors: Sequence[Tool], options: Options) -> list[Result]:
        from conformance.jobs.link.jury import against

        try:
            return against(self.invocation, jurors, options, self.disk)
        except Exception as error:  # noqa: BLE001  # it must not lose the verdicts
            return [internal_error(headers_readable, error)]

    def _failure(self) -> Result:
        """A refusal is no verdict: the inputs may deserve it, as those of a configure script often do."""
        status = self.invocation.status
        said = complaint_in(self.invocation.diagnostics)
        if crashed(status):
            message = f"{self.linker.name} was killed by {signal_name(status)}: {said}"
            return verdict(headers_readable, Outcome.CRASH, message, Blame.LINKER)
        how = f"was ended by {signal_name(status)}" if status < 0 else f"exited with {status}"
        return verdict(headers_readable, Outcome.NOT_CHECKED, f"{self.linker.name} {how}: {said}", cause="refused")

    def as_link(self, output: File) -> Link:
        """With `files` as they were last read."""
        link = Link(
            role=Role.LD,
            words=self.invocation.words,
            tool=self.linker.name,
            output=output,
            diagnostics=self.invocation.diagnostics,
            features=functools.partial(self._feature, output.elf),
            command=self.command,
            files=self.files,
            options=output.options,
            memo=without_output(self._ahead).memo if self._ahead else {},
        )
        output.made_by = with_members(link)
        return output.made_by

    def _judge(self, subject: Subject, output: File, selection: Selection) -> None:
        if self._ahead:
            self.files = self._ahead.files
        else:
            self.files = read_input_files(self.command, output.options, disk=self.disk, capture=self.invocation.capture)
        link = self.as_link(output)
        of_the_file = _judge_output(selection.rules(File), output, link)
        subject.results = out_of_memory_once(of_the_file + judge_link(selection.rules(Link), link))
        self._spare_what_was_forced(subject.results)
        subject.coverage = _coverage(link, subject.results, selection)
        self.followed = None if "unfollowed" in subject.coverage else link
        for doubt in subject.coverage.get("doubts", ()):
            subject.results.append(verdict(coverage_reached, Outcome.NOT_CHECKED, doubt, cause="doubt"))

    def _spare_what_was_forced(self, results: list[Result]) -> None:
        """The linker was told to write an output that cannot be right, so nothing shows which faults are its own."""
        failures = [result for result in results if result.outcome is Outcome.FAIL]
        overrules_errors = self.command.has("noinhibit-exec") and self.invocation.diagnostics.strip()
        if overrules_errors or any((one.rule, one.cause, one.blame) == _FORCED_OVERLAP for one in failures):
            for result in failures:
                result.blame = Blame.UNKNOWN if result.blame is Blame.LINKER else result.blame

    def _feature(self, output: Elf, name: str) -> bool | str:
        limits = Limits(environment=dict(self.invocation.environment))
        # A build may make its own linker, and make it again.
        stamps = tuple(map(file_stamp, self.linker.argv))
        prober = self.disk.remembered((self.linker, stamps), lambda: Prober(limits))
        toolchain = toolchain_of(self.linker, output, prober, self.disk)
        try:
            return prober.probe(toolchain, name) if toolchain else name in _PRESUMED
        except ToolDied:
            return name in _PRESUMED


def _judge_output(rules: Sequence[Rule], output: File, link: Link) -> list[Result]:
    results = judge_file(rules, output)
    for result in results if link.files.unread else ():
        if result.blame is Blame.LINKER:
            # The fault may have come in with an object that we did not see.
            result.blame = Blame.UNKNOWN
    return with_inheritance(results, link)


def _coverage(link: Link, results: list[Result], selection: Selection) -> dict[str, Any]:
    try:
        model = model_of(link)
        if not isinstance(model, OutputModel):
            return model.coverage()
        asked = {rule.id for scope in (File, Link) for rule in selection.rules(scope)}
        return with_bytes(model.coverage(), model, results, asked)
    except Exception as error:  # noqa: BLE001  # the rules met the same damage or fault, and report it
        return no_coverage(f"the proof broke off: {error}")
