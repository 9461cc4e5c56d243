"""Links of the real programs with link-time optimisation, as each compiler's driver gives them to the linker."""

import itertools
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from conformance.arch import targets
from conformance.experiments.inputs.real_links import KINDS, LANGUAGES, PATIENT, SOURCES, put_recorders
from conformance.toolchains.find import host_target
from conformance.toolchains.process import run_tool

COMPILERS = {"GCC": "-flto", "Clang, full": "-flto=full", "Clang, thin": "-flto=thin", "rustc": "-Clinker-plugin-lto"}
_CLANGS = ("clang-19", "clang")


class LtoProgram(NamedTuple):
    target: str
    compiler: str
    language: str
    kind: str


class LtoLink(NamedTuple):
    words: list[str]
    """But for the output."""
    environment: dict[str, str]


def lto_programs(target_names: Sequence[str]) -> Iterator[LtoProgram]:
    for target, compiler, language, kind in itertools.product(target_names, COMPILERS, LANGUAGES, KINDS):
        if (compiler == "rustc") == (language == "Rust"):
            yield LtoProgram(target, compiler, language, kind)


def lto_link(program: LtoProgram, parent: Path) -> LtoLink | None:
    """None if this host cannot compile it. The last source of C and C++ comes out of an archive."""
    folder = parent / "-".join(program).replace(", ", "-")
    if not folder.exists():
        put_recorders(folder)
        (_rust if program.language == "Rust" else _c)(program, folder)
    if not (folder / "words").exists():
        return None
    words = (folder / "words").read_text().split("\0")[:-1]
    del words[words.index("-o") : words.index("-o") + 2]
    pairs = (entry.partition("=") for entry in (folder / "environment").read_text().split("\0"))
    return LtoLink(words, {name: value for name, _, value in pairs if name})


def _driver(program: LtoProgram) -> list[str]:
    triple, is_cxx = targets()[program.target].triple, program.language == "C++"
    if program.compiler == "GCC":
        prefix = "" if program.target == host_target().name else f"{triple}-"
        return list(filter(None, [shutil.which(prefix + ("g++" if is_cxx else "gcc"))]))
    clang = next(filter(None, map(shutil.which, _CLANGS)), None)
    return [clang, f"--target={triple}", *["--driver-mode=g++"] * is_cxx] if clang else []


def _c(program: LtoProgram, folder: Path) -> None:
    if not (driver := _driver(program)):
        return
    link_flag, compile_flag = KINDS[program.kind]
    flags = [COMPILERS[program.compiler], "-O2", "-g", "-ffunction-sections", "-fdata-sections", compile_flag]
    objects = [str(folder / f"{source}.o") for source in LANGUAGES[program.language]]
    for source, name in zip(LANGUAGES[program.language], objects, strict=True):
        language = "c" if source.endswith(".c") else "c++"
        # GCC would else name its sections by chance.
        words = [*driver, *flags, f"-frandom-seed={source}", "-x", language, "-c", str(SOURCES / source), "-o", name]
        if run_tool(words, folder, PATIENT).status:
            return
    archive = str(folder / "libpart.a")
    archiver = (
        ["gcc-ar"]
        if program.compiler == "GCC"
        else [os.path.join(os.path.dirname(os.path.realpath(driver[0])), "llvm-ar")]
    )
    if shutil.which(archiver[0]) and not run_tool([*archiver, "rcs", archive, objects[-1]], folder, PATIENT).status:
        objects[-1] = archive
    linker = f"-B{folder}" if program.compiler == "GCC" else f"--ld-path={folder}/ld"
    run_tool(
        [*driver, linker, *flags, "-frandom-seed=link", link_flag, *objects, "-pthread", "-o", "out"], folder, PATIENT
    )


def _rust(program: LtoProgram, folder: Path) -> None:
    rustc, kinds = shutil.which("rustc"), {"PIE": [], "static": ["-Ctarget-feature=+crt-static"]}
    if rustc and program.target == host_target().name and program.kind in kinds:
        (folder / "driver").write_text('#!/bin/sh\nexec cc -B"$(dirname "$0")" -fno-use-linker-plugin "$@"\n')
        (folder / "driver").chmod(0o755)
        flags = ["-O", "-Csave-temps", COMPILERS["rustc"], f"-Clinker={folder}/driver", *kinds[program.kind]]
        run_tool([rustc, *flags, "--edition=2021", str(SOURCES / "main.rs"), "--out-dir", str(folder)], folder, PATIENT)
