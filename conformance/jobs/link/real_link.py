"""`link`: judges a link of somebody's real build, after it has run."""

import functools
import itertools
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from conformance.arch import architecture_of
from conformance.constants import ELF_MAGIC, ET_EXEC
from conformance.engine.judge import judge, judge_file, judge_link, unreadable_file, verdict
from conformance.engine.selection import Selection
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.dynamic import DF_1_PIE, Tag, dynamic_tags
from conformance.formats.elf import Elf
from conformance.formats.link_command import LinkCommand, parse_link_command
from conformance.formats.response_files import expand_response_files
from conformance.linkmodel.inputs.files import read_input_files
from conformance.linkmodel.stages import with_members
from conformance.linkmodel.view import model_of, no_coverage
from conformance.model.options import Options
from conformance.model.records import Result, Subject
from conformance.model.roles import Role
from conformance.model.subjects import File, InputFiles, Link
from conformance.model.vocabulary import Blame, Outcome
from conformance.rules.elf.readable import headers_readable
from conformance.rules.reloc.coverage import CoverageGate, coverage_reached
from conformance.toolchains.find import host_tools
from conformance.toolchains.probing import Prober
from conformance.toolchains.process import Limits, ToolDied, crashed, signal_name
from conformance.toolchains.tool import Tool, Toolchain

_ONLY_PRINTS = ("version", "help", "target-help", "print-output-format", "print-sysroot")
_PRINTS_TOO = ("v", "V", "verbose")


class RealLink:
    def __init__(self, argv: Sequence[str], status: int = 0, diagnostics: str = "") -> None:
        """`status` is negative for a signal."""
        self.status, self.diagnostics = status, diagnostics
        # `python3 wrapper.py` and `zig ld.lld` are one program in several words.
        more = list(itertools.takewhile(_is_part_of_the_program, argv[1:]))
        program = [shutil.which(argv[0]) or argv[0], *more]
        absolute = tuple(os.path.abspath(word) if os.path.isfile(word) else word for word in program)
        self.linker = Tool("linker", " ".join(map(os.path.basename, program)), absolute)
        self.words = expand_response_files(argv[1 + len(more) :])
        self.command: LinkCommand = parse_link_command(self.words)
        self.files = InputFiles()
        """Known once it is judged."""
        self.left_elf = False
        self.followed: Link | None = None
        """The same, if its output could be held against its inputs."""

    @property
    def is_question(self) -> bool:
        """Such as `--version`, which build systems ask."""
        has_input = self.command.inputs or self.command.values("library", "script")
        asks = any(map(self.command.has, _PRINTS_TOO)) or not self.words
        return any(map(self.command.has, _ONLY_PRINTS)) or (asks and not has_input)

    def judge(self, options: Options, selection: Selection, min_coverage: float | None = None) -> Subject:
        path = Path(self.command.output)
        subject = Subject(str(path.absolute()), about={"type": "link", "linker": self.linker.name})
        try:
            if self.status:
                subject.results, subject.coverage = [self._failure()], no_coverage("the link failed")
            elif path.is_file() and (contents := Contents.of_path(path)).head(4) == ELF_MAGIC:
                self.left_elf = True
                self._judge(subject, File(str(path), Elf(contents), options, path), selection)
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
        if min_coverage is not None and not self.status:
            subject.results += judge(coverage_reached, CoverageGate(subject.coverage, min_coverage), options)
        return subject

    def _failure(self) -> Result:
        """A refusal is no verdict: the inputs may deserve it, as those of a configure script often do."""
        said = " ".join(self.diagnostics.split())[:240] or "no message"
        if crashed(self.status):
            message = f"{self.linker.name} was killed by {signal_name(self.status)}: {said}"
            return verdict(headers_readable, Outcome.CRASH, message, Blame.LINKER)
        how = f"was ended by {signal_name(self.status)}" if self.status < 0 else f"exited with {self.status}"
        return verdict(headers_readable, Outcome.NOT_CHECKED, f"{self.linker.name} {how}: {said}", cause="refused")

    def as_link(self, output: File) -> Link:
        """With `files` as they were last read."""
        link = Link(
            role=Role.LD,
            words=self.words,
            tool=self.linker.name,
            output=output,
            diagnostics=self.diagnostics,
            features=functools.partial(self._feature, Prober(Limits(environment=dict(os.environ))), output.elf),
            command=self.command,
            files=self.files,
            options=output.options,
        )
        output.made_by = with_members(link)
        return output.made_by

    def _judge(self, subject: Subject, output: File, selection: Selection) -> None:
        self.files = read_input_files(self.command, output.options)
        link = self.as_link(output)
        subject.results = judge_file(selection.rules(File), output)
        for result in subject.results if link.files.unread else ():
            if result.blame is Blame.LINKER:
                # The fault may have come in with an object that we did not see.
                result.blame = Blame.UNKNOWN
        subject.results += judge_link(selection.rules(Link), link)
        subject.coverage = _coverage(link)
        self.followed = None if "unfollowed" in subject.coverage else link
        for doubt in subject.coverage.get("doubts", ()):
            subject.results.append(verdict(coverage_reached, Outcome.NOT_CHECKED, doubt, cause="doubt"))

    def _feature(self, prober: Prober, output: Elf, name: str) -> bool | str:
        """Probes with the host's assembler, which is the one that the build most likely used."""
        architecture = architecture_of(output)
        for target in architecture.targets if architecture else ():
            if (target.word_size, target.order) != (output.word_size, output.order):
                continue
            for candidate in host_tools("assembler", [target]):
                assembler = prober.aimed_assembler(candidate, target)
                if assembler and (linker := prober.linker_for(self.linker, assembler, target)):
                    try:
                        return prober.probe(Toolchain(target, assembler, linker), name)
                    except ToolDied:
                        return False
        return False


def _coverage(link: Link) -> dict[str, Any]:
    try:
        return model_of(link).coverage()
    except Exception as error:  # noqa: BLE001  # the rules met the same damage or fault, and report it
        return no_coverage(f"the proof broke off: {error}")


def _is_part_of_the_program(word: str) -> bool:
    if word.startswith(("-", "@")):
        return False
    if not os.path.isfile(word):
        return True
    contents = Contents.of_path(word)
    head = contents.head(4)
    is_program = head == ELF_MAGIC and os.access(word, os.X_OK) and _is_executable(contents)
    return is_program or head.startswith(b"#!") or word.endswith((".py", ".sh"))


def _is_executable(contents: Contents) -> bool:
    """The x bit does not tell: on some file systems every file has it."""
    try:
        elf = Elf(contents)
        return elf.type == ET_EXEC or bool(dynamic_tags(elf).get(Tag.FLAGS_1, 0) & DF_1_PIE)
    except Malformed:
        return False
