"""A linker or assembler under test, and the pair that runs one cell."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from conformance.arch import Target
from conformance.base.errors import UserError
from conformance.base.places import without_home
from conformance.model.products import family_of, release_of
from conformance.toolchains.process import Limits, ToolDied, run_tool

_NAMED = re.compile(r"([\w.+-]+)=(.*)", re.DOTALL)
_VERSION_SECONDS = 5


class Origin(StrEnum):
    PINNED = "pinned"
    HOST = "host"
    NAMED = "named"


@dataclass(frozen=True)
class Tool:
    role: str
    """`linker`, `assembler`, or the role of some other step."""
    name: str
    argv: tuple[str, ...]
    version: str = ""
    """Recorded for the reader. No verdict depends on it."""
    origin: Origin = Origin.NAMED
    is_driver: bool = False
    """An assembler that is a compiler, such as `clang -c`."""

    @property
    def family(self) -> str:
        """As the tool calls itself, so that its releases can be shown together."""
        return family_of(self.version, self.name)

    @property
    def release(self) -> str:
        return release_of(self.version)

    def spell(self, words: Iterable[str]) -> list[str]:
        """A step's words, with the assembler's long options as this tool takes them."""
        return [f"-Wa,{word}" if self.is_driver and word.startswith("--") else word for word in words]

    def with_flags(self, *flags: str) -> "Tool":
        return replace(self, argv=self.argv + flags)

    def to_json(self) -> dict[str, Any]:
        named = {
            "role": self.role,
            "name": self.name,
            "command": list(map(without_home, self.argv)),
            "version": self.version,
        }
        return named | {"family": self.family, "release": self.release, "origin": self.origin}


@dataclass(frozen=True)
class Toolchain:
    target: Target
    assembler: Tool
    linker: Tool | None
    others: tuple[Tool, ...] = ()
    """Those that the user named for other steps. Each one's role is the step's."""


def tool_from_command(role: str, text: str) -> Tool:
    """Reads `[NAME=]COMMAND [ARGUMENT...]`. Tools run in a temporary folder, so paths become absolute."""
    named = None if os.path.isfile(text) else _NAMED.fullmatch(text)
    command = named[2] if named else text
    try:
        words = [command] if os.path.isfile(command) else shlex.split(command)
    except ValueError as error:
        raise UserError(f"{role} {text!r}: {str(error).lower()}") from None
    if not words:
        raise UserError(f"{role} {text!r}: the command is empty")
    first = os.path.expanduser(words[0])
    program = shutil.which(first)
    if program is None:
        raise UserError(f"{role} {words[0]}: {_why_not_runnable(first)}")
    # abspath, not realpath: LLD and others choose their behaviour by the name that they are called by.
    arguments = [os.path.abspath(word) if _names_a_file(word) else word for word in words[1:]]
    name = named[1] if named else " ".join(os.path.basename(word) or word for word in words)
    return Tool(role, name, (os.path.abspath(program), *arguments))


def started(tool: Tool, limits: Limits) -> Tool:
    """The tool with its version recorded. Raises `UserError` if it does not start."""
    brief = replace(limits, timeout=min(limits.timeout, _VERSION_SECONDS))
    with tempfile.TemporaryDirectory(prefix="elfconform-") as folder:
        try:
            done = run_tool([*tool.argv, "--version"], Path(folder), brief)
        except ToolDied:
            return tool
        except OSError as error:
            reason = "its interpreter is missing" if isinstance(error, FileNotFoundError) else error.strerror
            raise UserError(f"{tool.role} {tool.argv[0]}: does not start: {reason}") from None
    lines = [line.strip()[:200] for line in done.output.strip().splitlines()] or [""]
    # LLVM's tools begin with a heading.
    first_line = lines[1] if lines[0].endswith(":") and len(lines) > 1 else lines[0]
    if first_line.startswith("llvm-"):
        first_line = " ".join([first_line.partition(",")[0], *(line for line in lines if "LLVM version" in line)])
    # The shell and the dynamic loader use these for a program that they could not start.
    if done.status in (126, 127):
        raise UserError(f"{tool.role} {tool.argv[0]}: does not start: {first_line or 'exit status 127'}")
    return replace(tool, version="" if done.status else first_line)


def _names_a_file(word: str) -> bool:
    return not word.startswith("-") and (os.path.isfile(word) or ("/" in word and os.path.exists(word)))


def _why_not_runnable(program: str) -> str:
    if os.path.isdir(program):
        return "is a folder"
    if not os.path.exists(program):
        return "no such file" if "/" in program else "not found on PATH"
    return "is not executable" if "/" in program else f"not found on PATH; for this file, write ./{program}"
