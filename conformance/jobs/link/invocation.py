"""One run of a linker: its command and how it ended. Nothing here needs the rules or numpy."""

import itertools
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from conformance.base.constants import ELF_MAGIC, ET_EXEC
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.dynamic import DF_1_PIE, Tag, dynamic_tags
from conformance.formats.elf import Elf
from conformance.formats.link_command import LinkCommand, parse_link_command
from conformance.formats.response_files import expand_response_files
from conformance.model.records import Result, Subject
from conformance.model.vocabulary import Outcome
from conformance.toolchains.tool import Tool

_ONLY_PRINTS = ("version", "help", "target-help", "print-output-format", "print-sysroot")
_PRINTS_TOO = ("v", "V", "verbose")


@dataclass
class Invocation:
    linker: Tool
    words: list[str]
    """The arguments, with response files expanded."""
    folder: Path = field(default_factory=Path.cwd)
    environment: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    status: int = 0
    """Negative for a signal."""
    diagnostics: str = ""
    capture: Path | None = None
    """The folder with what LTO generated."""

    @classmethod
    def of(cls, argv: Sequence[str]) -> "Invocation":
        """In the current folder. `python3 wrapper.py` and `zig ld.lld` are one program in several words."""
        more = list(itertools.takewhile(_is_part_of_the_program, argv[1:]))
        program = [shutil.which(argv[0]) or argv[0], *more]
        absolute = [os.path.abspath(word) if os.path.isfile(word) else word for word in program]
        return cls(linker_at(absolute), expand_response_files(argv[1 + len(more) :]))

    @cached_property
    def command(self) -> LinkCommand:
        return parse_link_command(self.words)

    @property
    def is_question(self) -> bool:
        """Such as `--version`, which build systems ask."""
        has_input = self.command.inputs or self.command.values("library", "script")
        asks = any(map(self.command.has, _PRINTS_TOO)) or not self.words
        return any(map(self.command.has, _ONLY_PRINTS)) or (asks and not has_input)

    def subject(self) -> Subject:
        """Without results."""
        return Subject(str(self.folder / self.command.output), about={"type": "link", "linker": self.linker.name})

    def unjudged(self, why: str) -> Subject:
        """The record of a link whose judge is gone."""
        subject = self.subject()
        message = f"the link was not judged: {why}"
        subject.results = [Result("elf.headers-readable", Outcome.INTERNAL_ERROR, message=message, count=1)]
        return subject


def linker_at(program: Sequence[str]) -> Tool:
    return Tool("linker", " ".join(map(os.path.basename, program)), tuple(program))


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
