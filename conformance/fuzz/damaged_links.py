"""Fuzzing ourselves with what a link reads beside ELF files: scripts, archives and a compiler's intermediate code."""

import contextlib
import functools
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from conformance.base.errors import UserError
from conformance.cases.builder import Builder
from conformance.cases.loading import load_cases
from conformance.engine.selection import Selection
from conformance.fuzz.mutation import Seed
from conformance.fuzz.witnesses import cell_of
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from conformance.model.options import Options
from conformance.model.records import Result
from conformance.model.roles import Role
from conformance.toolchains.probing import Prober
from conformance.toolchains.process import Limits

_KINDS = {".ld": "script", ".map": "script", ".list": "script", ".a": "archive"}
_PROGRAM = "int one = 1; __attribute__((weak)) int twice(int x) { return 2 * x; } int _start() { return twice(one); }"
_COMPILERS = (("gcc", "-flto"), ("clang", "-flto"), ("clang", "-flto=thin"))


class LinkSample(NamedTuple):
    """One file of a finished link, with all the others by name."""

    name: str
    area: str
    file: str
    files: dict[str, bytes]
    words: list[str]

    @property
    def data(self) -> bytes:
        return self.files[self.file]

    def judged_with(self, data: bytes) -> list[Result]:
        """What `link` makes of it when the file holds `data` instead."""
        with tempfile.TemporaryDirectory(prefix="elfconform-") as folder, contextlib.chdir(folder):
            for name, contents in (self.files | {self.file: data}).items():
                Path(name).write_bytes(contents)
            return RealLink(Invocation.of(["true", *self.words])).judge(Options(), Selection()).results


@functools.cache
def link_samples() -> dict[str, list[LinkSample]]:
    """By kind of file."""
    found: dict[str, list[LinkSample]] = {}
    for sample in (*_of_cases(), *_of_compilers()):
        found.setdefault(sample.area, []).append(sample)
    return found


def _of_cases() -> Iterator[LinkSample]:
    prober = Prober(Limits())
    for case in load_cases()[0]:
        last = next((one for one in reversed(case.commands) if one.role.links), None)
        read = [word.rpartition("=")[2] for word in last.words] if last else []
        names = [name for name in read if Path(name).suffix in _KINDS]
        if not names or case.uses_host or case.slots or "+" in case.id or "x86_64" not in case.targets:
            continue
        with tempfile.TemporaryDirectory(prefix="elfconform-") as folder, contextlib.suppress(UserError):
            builder = Builder(cell_of(Seed(case.id)), Path(folder), prober, Options(), {})
            for command in (one for one in builder.commands() if one.role is not Role.RUN):
                builder.run(command.twin or command)
            files, link = _files_in(Path(folder)), builder.build.links[-1]
            for name in (one for one in names if one in files and link.output):
                yield LinkSample(f"{case.id} {name}", _KINDS[Path(name).suffix], name, files, link.words)


def _of_compilers() -> Iterator[LinkSample]:
    """The output is of the same code without LTO, which is enough for the file to be read and resolved."""
    linker = cell_of(Seed("gabi/retain-is-a-root")).toolchain.linker
    assert linker
    for compiler, flag in (one for one in _COMPILERS if shutil.which(one[0])):
        with tempfile.TemporaryDirectory(prefix="elfconform-") as folder:
            Path(folder, "a.c").write_text(_PROGRAM)
            for argv in ([compiler, "-c", "a.c"], [*linker.argv, "a.o", "-o", "out"], [compiler, flag, "-c", "a.c"]):
                subprocess.run(argv, cwd=folder, check=True, capture_output=True)
            yield LinkSample(f"{compiler} {flag} a.o", "IR", "a.o", _files_in(Path(folder)), ["a.o", "-o", "out"])


def _files_in(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file() and path.suffix != ".s"}
