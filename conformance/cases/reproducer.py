"""A cell as a POSIX shell script that needs nothing but the toolchain."""

import base64
import functools
import gzip
import re
import shlex
import textwrap
from collections.abc import Iterable, Sequence

from conformance.base.places import without_home
from conformance.model.scripts import here_document
from conformance.model.subjects import Behaviour

_NEEDS_NO_QUOTES = re.compile(r"[\w@%+=:,./-]+")


class Script:
    def __init__(self) -> None:
        self._variables: dict[str, list[str]] = {}
        self._files: list[str] = []
        self._commands: list[str] = []

    @property
    def has_commands(self) -> bool:
        return bool(self._commands)

    def variable(self, role: str, argv: Sequence[str], version: str = "") -> str:
        """Declares a tool that the reader can replace through the environment. Returns how to call it."""
        name = role.replace("-", "_").replace("+", "x")
        lines = list(_comment(version))
        default = f'"{without_home(" ".join(argv), "$HOME")}"'
        if not all(map(_NEEDS_NO_QUOTES.fullmatch, argv)):
            # Word splitting would tear this command apart, so it goes into a function.
            default = f"default_{name}"
            lines.append(f'{default}() {{ {" ".join(map(_quoted, argv))} "$@"; }}')
        # $LD is only read, or a second script pasted into the same shell would run this one's linker.
        self._variables[name] = [*lines, f"{name}=${{{name.upper()}:-{default}}}"]
        return f"${name}"

    def add_file(self, name: str, text: str) -> None:
        self._files.append(here_document(name, text))

    def add_comment(self, text: str) -> None:
        self._commands += _comment(text)

    def add_command(self, program: str, words: Iterable[str]) -> None:
        command = f"{program} {shlex.join(words)}".rstrip()
        self._commands.append(f'{command} || echo "exit status $?"')

    def add_run(self, program: str, words: Iterable[str], loader_root: str | None, stated: Behaviour | None) -> None:
        if stated:
            printing = "" if stated.stdout is None else f" and print {stated.stdout!r}"
            self.add_comment(f"This must exit with {stated.status}{printing}.")
        self.add_command(f"QEMU_LD_PREFIX={shlex.quote(loader_root)} {program}" if loader_root else program, words)

    def add_shim(self, path: str, linker: str) -> None:
        """A script that lets a compiler driver find the linker under the name `ld`."""
        self._commands.append(f"mkdir -p {path.rpartition('/')[0]}")
        self._commands.append(f'printf \'#!/bin/sh\\nexec %s "$@"\\n\' "{linker}" > {path}; chmod +x {path}')

    def add_bytes(self, name: str, data: bytes) -> None:
        """Whole, because offsets hold only for the assembler that wrote the file."""
        text = base64.encodebytes(gzip.compress(data, mtime=0)).decode()
        self._commands.append(here_document(name, text, "{ base64 -d | gzip -d; }"))

    def text(self, heading: Iterable[str], inspections: Iterable[str]) -> str:
        """No `set -e` and no `exit`, so that it is safe to paste into an interactive shell."""
        parts = [
            ["#!/bin/sh", *(line for text in heading for line in _comment(text))],
            [line for lines in self._variables.values() for line in lines],
            self._files,
            self._commands,
            list(inspections),
        ]
        return "\n\n".join("\n".join(part) for part in parts if part) + "\n"


def _quoted(word: str) -> str:
    short = without_home(word)
    return f'"$HOME"{shlex.quote(short[1:])}' if short != word and short.startswith("~") else shlex.quote(word)


@functools.lru_cache(256)
def _comment(text: str) -> tuple[str, ...]:
    """Messages quote names from binaries, so no character of theirs may end the comment."""
    plain = without_home(" ".join(text.split()))
    if not plain.isprintable():
        plain = "".join(char if char.isprintable() else "?" for char in plain)
    return tuple(f"# {line}" for line in textwrap.wrap(plain, 100, break_long_words=False, break_on_hyphens=False))
