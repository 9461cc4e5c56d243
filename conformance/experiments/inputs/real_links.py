"""Links of real C, C++ and Rust programs, with the arguments that their compiler drivers give the linker."""

import functools
import itertools
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from conformance.arch import targets
from conformance.experiments.bench import Bench, CannotMeasure
from conformance.toolchains.find import choose_tools, host_target
from conformance.toolchains.process import Limits, run_tool
from conformance.toolchains.tool import Tool

SOURCES = Path(__file__).parent / "programs"
_LLVM = Path("/usr/lib/llvm-14/lib")
LINKERS = ("gnu-ld-2.46.1", "gold-2.43", "lld-22", "mold-2.40.4")
LANGUAGES = {"C": ("main.c", "features.c"), "C++": ("main.cc", "words.cc", "features.c"), "Rust": ("main.rs",)}
KINDS = {
    "static": ("-static", "-fno-pic"),
    "PIE": ("-pie", "-fPIE"),
    "shared": ("-shared", "-fPIC"),
    "non-PIE": ("-no-pie", "-fno-pic"),
}
"""What to link and to compile with."""
VARIANTS = {
    "plain": (),
    "-g": (),
    "GC": ("--gc-sections",),
    "GC, ICF, -g": ("--gc-sections", "--icf=all"),
    "safe ICF": ("--icf=safe",),
    "-s": ("-s",),
    "GC, -s": ("--gc-sections", "-s"),
    "GC, ICF, -s": ("--gc-sections", "--icf=all", "-s"),
}
_RUST_KINDS = {
    "static": ("-Ctarget-feature=+crt-static",),
    "PIE": (),
    "shared": ("--crate-type=cdylib",),
    "non-PIE": ("-Crelocation-model=static",),
}
_RECORDER = """#!/bin/sh
printf '%s\\0' "$@" > "$(dirname "$0")/words"
env -0 > "$(dirname "$0")/environment"
"""
PATIENT = Limits(timeout=300, environment=dict(os.environ))


class Program(NamedTuple):
    target: str
    language: str
    kind: str
    variant: str

    @property
    def stripped(self) -> bool:
        return "-s" in VARIANTS[self.variant]


def programs(target_names: Sequence[str]) -> Iterator[Program]:
    return itertools.starmap(Program, itertools.product(target_names, LANGUAGES, KINDS, VARIANTS))


def linkers_for(bench: Bench, target: str, path: str | None = None) -> list[tuple[str, list[str]]]:
    """The name and command of each of the four. A pinned GNU ld has one family of targets."""
    cross = None if target in ("x86_64", "i386") else shutil.which(f"{targets()[target].triple}-ld.bfd", path=path)
    return [
        ("host-ld.bfd", [cross]) if cross and linker.family == "gnu-ld" else (linker.name, list(linker.argv))
        for linker in _chosen(tuple(bench.linker_commands or LINKERS))
    ]


@functools.cache
def _chosen(names: tuple[str, ...]) -> list[Tool]:
    return choose_tools("linker", names, [], Limits()).tools


def recorded_words(driver: Sequence[str], folder: Path) -> list[str] | None:
    """The arguments that a compiler's command gives the linker, but for the output and the plugin."""
    put_recorders(folder)
    run_tool([driver[0], f"-B{folder}", *driver[1:]], folder, PATIENT)
    return _words_in(folder)


def put_recorders(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "words").unlink(missing_ok=True)
    for name in ("ld", "ld.lld"):
        (folder / name).write_text(_RECORDER)
        (folder / name).chmod(0o755)


def _words_in(folder: Path) -> list[str] | None:
    if not (folder / "words").exists():
        return None
    words = (folder / "words").read_text().split("\0")[:-1]
    for option in ("-o", "-plugin"):
        if option in words:
            del words[words.index(option) : words.index(option) + 2]
    return [word for word in words if not word.startswith(("-plugin-opt", "--gc-sections", "--strip-debug"))]


class Workshop:
    """Compiles each program once, in `folder`, with more `flags` and the compilers on `path`."""

    def __init__(self, folder: Path, flags: Sequence[str] = (), path: str | None = None) -> None:
        self._folder, self._flags, self._path = folder, flags, path

    def driver(self, program: Program) -> str | None:
        prefix = "" if program.target == host_target().name else f"{targets()[program.target].triple}-"
        return shutil.which(prefix + ("g++" if program.language == "C++" else "gcc"), path=self._path)

    def link_words(self, program: Program) -> list[str] | None:
        """The linker's arguments, but for its output. None if this host cannot compile the program."""
        debug = "-g" in program.variant
        folder = self._folder / f"{program.target}-{program.language}-{program.kind}{'-g' if debug else ''}"
        if not folder.exists():
            put_recorders(folder)
            (self._rust if program.language == "Rust" else self._c)(program, folder, debug)
        words = _words_in(folder)
        return words and words + list(VARIANTS[program.variant])

    def all_of_llvm(self) -> list[str]:
        """The same for a C++ program with all of LLVM's archives."""
        if not (archives := sorted(_LLVM.glob("libLLVM*.a"))):
            raise CannotMeasure("Debian's llvm-14-dev is not installed")
        words = self.link_words(Program(host_target().name, "C++", "PIE", "plain")) or []
        first = next((position for position, word in enumerate(words) if word.startswith("-l")), 0)
        words[first:first] = ["--whole-archive", *map(str, archives), "--no-whole-archive"]
        return [*words, "--unresolved-symbols=ignore-all"]

    def _c(self, program: Program, folder: Path, debug: bool) -> None:
        driver = self.driver(program)
        link_flag, compile_flag = KINDS[program.kind]
        objects = []
        for source in LANGUAGES[program.language] if driver else ():
            objects.append(str(self._folder / f"{program.target}{compile_flag}{'-g' if debug else ''}-{source}.o"))
            language = "c" if source.endswith(".c") else "c++"
            flags = [
                "-O2",
                "-ffunction-sections",
                "-fdata-sections",
                compile_flag,
                *self._flags,
                "-g" if debug else "-g0",
                "-x",
                language,
            ]
            if not os.path.exists(objects[-1]):
                run_tool([str(driver), *flags, "-c", str(SOURCES / source), "-o", objects[-1]], folder, PATIENT)
        if driver and all(map(os.path.exists, objects)):
            recorded_words([driver, link_flag, *objects, "-pthread"], folder)

    def _rust(self, program: Program, folder: Path, debug: bool) -> None:
        if program.target == host_target().name and (rustc := shutil.which("rustc")):
            (folder / "driver").write_text('#!/bin/sh\nexec cc -B"$(dirname "$0")" "$@"\n')
            (folder / "driver").chmod(0o755)
            flags = [
                "-O",
                "-Csave-temps",
                f"-Clinker={folder}/driver",
                f"-Cdebuginfo={2 if debug else 0}",
                *_RUST_KINDS[program.kind],
            ]
            run_tool(
                [rustc, *flags, "--edition=2021", str(SOURCES / "main.rs"), "--out-dir", str(folder)], folder, PATIENT
            )
