"""What rules look at: a file, a link, a case's whole build, or the facts of a set of files."""

import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from conformance.formats.captures import Told
from conformance.formats.elf import Elf
from conformance.formats.ir import IrTable
from conformance.formats.link_command import LinkCommand
from conformance.model.options import Options
from conformance.model.roles import Role

if TYPE_CHECKING:
    from conformance.formats.scripts.tree import Command

Features = Callable[[str], bool | str]
"""The probed value of a named feature; False if the tool lacks it."""


def _no_features(name: str) -> bool:
    return False


@dataclass(eq=False)
class File:
    name: str
    elf: Elf
    options: Options = field(default_factory=Options)
    path: Path | None = None
    """None for a member of an archive or package."""
    made_by: "Step | None" = None
    """Known only where the suite ran the tool. The file is then fresh output."""
    kept_as: str = ""
    """For a library or its member that stays in memory between links, the library's name."""
    ir: IrTable | None = None
    """Of a file that is compiled at link time. `elf` then has only its symbols, in the same order."""
    told: Mapping[str, Told] = field(default_factory=dict)
    """What the linker told the compiler of its definitions, if that was captured."""
    is_generated: bool = False
    """It is what the compiler made of the link's IR."""
    memo: dict[object, Any] = field(default_factory=dict)

    @property
    def partial_link(self) -> "Link | None":
        """The `-r` link that made it."""
        return self.made_by if isinstance(self.made_by, Link) and self.made_by.command.relocatable else None

    @property
    def sources(self) -> "list[File]":
        return self.partial_link.sources if self.partial_link else [self]


@dataclass(eq=False)
class Symlink:
    name: str
    target: str
    path: Path | None = None


@dataclass(eq=False, kw_only=True)
class Step:
    """One command that ran to its end, whether it succeeded or not."""

    role: Role
    words: list[str]
    """The arguments after the program."""
    tool: str = ""
    status: int = 0
    diagnostics: str = ""
    """Standard output and error. For evidence only: no verdict may depend on wording."""
    inputs: list[File] = field(default_factory=list)
    """The ELF files that the command names, in order."""
    output: File | None = None
    features: Features = _no_features

    @property
    def refused(self) -> bool:
        return self.status != 0

    @property
    def complaint(self) -> str:
        return complaint_in(self.diagnostics)


def complaint_in(diagnostics: str) -> str:
    """The start of what a tool printed, on one line. Warnings give way to the rest."""
    lines = sorted(without_program_folder(diagnostics).splitlines(), key=lambda line: "warning:" in line)
    return textwrap.shorten(" ".join(lines)[:1000], 240, placeholder=" ...") or "no message"


def without_program_folder(diagnostics: str) -> str:
    """Tools start a message with their own path, which would make results differ between machines."""
    return re.sub(r"(?m)^/[^\s:]*/(?=[^\s/:]+:)", "", diagnostics)


@dataclass(frozen=True)
class Behaviour:
    """What a case says that its program does."""

    status: int = 0
    stdout: str | None = None


@dataclass(eq=False, kw_only=True)
class Execution(Step):
    stated: Behaviour | None = None
    stdout: str = ""
    death: str = ""
    """How it ended, if not by exiting."""


@dataclass(frozen=True)
class Statement:
    """The markers, sections and symbols that a case says a file has and lacks."""

    file: str
    kept: tuple[str, ...] = ()
    gone: tuple[str, ...] = ()
    rewrites: int = 0
    """How many later steps write the file again."""


class Input(NamedTuple):
    """One mention of an object, archive member or shared library in a link."""

    file: File
    position: int
    """In the command. All of an archive or of a group have one."""
    lazy: bool = False
    """It is linked only if it defines something that is needed."""
    archive: str = ""
    as_needed: bool = False
    spelt: str = ""
    """What DT_NEEDED calls a library that has no DT_SONAME, if linkers agree on that."""
    named: str = ""
    """How the command or a script names the file, or its archive."""
    is_blob: bool = False


class ScriptFile(NamedTuple):
    """A linker script, or a `--defsym`."""

    name: str
    commands: "Sequence[Command]"
    given: bool = False
    """With `-T`, so that it takes the place of the default script."""
    problem: str = ""
    """Why it cannot be read."""
    item: int = 0
    """Its position in the command."""


@dataclass(frozen=True, kw_only=True)
class Unread:
    """An input of which we do not know the sections and symbols."""

    why: str
    position: int
    is_from_ir: bool = False
    """It is generated code that was not captured. Its IR shows what it may define."""


@dataclass(frozen=True, kw_only=True)
class InputFiles:
    """What a link's command and scripts name, in order."""

    entries: tuple[Input, ...] = ()
    unread: tuple[Unread, ...] = ()
    scripts: tuple[ScriptFile, ...] = ()
    """But for those that only stand for libraries."""
    lists: Mapping[str, str] = field(default_factory=dict)
    """The text of each version script and dynamic list, by its name in the command."""
    paths: tuple[Path, ...] = ()
    """Every file that was read."""

    @cached_property
    def only_objects(self) -> bool:
        """Whether there is no archive, library or IR, and nothing that could not be read."""
        plain = (one.file.elf.relocatable and not (one.lazy or one.archive or one.file.ir) for one in self.entries)
        return all(plain) and not self.unread


@dataclass(eq=False, kw_only=True)
class Link(Step):
    """`inputs` are the objects and archive members that every linker must take."""

    command: LinkCommand
    files: InputFiles
    options: Options = field(default_factory=Options)
    memo: dict[object, Any] = field(default_factory=dict)

    @property
    def has_script(self) -> bool:
        return bool(self.files.scripts)

    @property
    def is_laid_out_by_hand(self) -> bool:
        return self.has_script or bool(self.command.values("Ttext", "Tdata", "Tbss", "section-start"))

    @property
    def sources(self) -> list[File]:
        """The inputs, with each product of an earlier `-r` replaced by what went into it."""
        return [source for file in self.inputs for source in file.sources]

    @property
    def partial_links(self) -> "list[Link]":
        """Those that made its inputs."""
        return [file.partial_link for file in self.inputs if file.partial_link]


@dataclass(eq=False)
class Build:
    """All the steps of one cell, for rules that compare links or follow a file through tools."""

    steps: list[Step]
    folder: Path
    """Holds every file of the build for as long as rules run."""
    options: Options = field(default_factory=Options)
    timeout: float = 30.0
    """Seconds, for a rule that runs a program."""
    statements: tuple[Statement, ...] = ()
    memo: dict[object, Any] = field(default_factory=dict)

    @property
    def links(self) -> list[Link]:
        return [step for step in self.steps if isinstance(step, Link)]

    @property
    def files(self) -> dict[str, File]:
        """Every ELF file that a step wrote, by name, as last written."""
        return {step.output.name: step.output for step in self.steps if step.output}

    def stated_file(self, statement: Statement) -> File | None:
        """As it is where the statement stands; as last written, if no step before that makes it."""
        versions = [step.output for step in self.steps if step.output and step.output.name == statement.file]
        return versions[-1 - statement.rewrites * (statement.rewrites < len(versions))] if versions else None


class Juror(NamedTuple):
    """What one linker made of a link."""

    name: str
    output: File | None
    complaint: str = ""
    lacks: str = ""
    """Why it has no say."""


class Jury(NamedTuple):
    own: Juror
    others: list[Juror]


@dataclass(eq=False)
class FileSet:
    """The facts gathered from all the files of one `check`. The files themselves are gone by then."""

    facts: Callable[[str], Iterator[tuple[str, Any]]]
    """(subject, fact) for each subject that has a fact under that key."""
    options: Options = field(default_factory=Options)
