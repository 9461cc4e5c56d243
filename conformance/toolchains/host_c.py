"""Compiles the product's few C files for this machine, and gives them a folder from which they may be loaded."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from conformance.base.errors import UserError
from conformance.toolchains.reaper import reaped

_COMPILERS = ("cc", "gcc", "clang")
LIBRARY = ("-shared", "-fPIC", "-ldl")


@contextlib.contextmanager
def private_folder() -> Iterator[Path]:
    """Only its user can enter it. It goes away even if this process is killed outright."""
    parents = (os.path.abspath(tempfile.gettempdir()), os.environ.get("XDG_RUNTIME_DIR", ""), "/tmp", "/var/tmp")
    parent = next(filter(_can_hold_a_library, parents), None)
    if parent is None:
        raise UserError("this needs a TMPDIR from which programs may run, and without a space or colon in its path")
    folder = Path(tempfile.mkdtemp(prefix="elfconform-", dir=parent))
    with reaped(folder):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _can_hold_a_library(parent: str) -> bool:
    """LD_PRELOAD has no way to quote a path."""
    is_plain = os.path.isabs(parent) and not re.search(r"[\s:$]", parent)
    return is_plain and os.access(parent, os.W_OK) and not os.statvfs(parent).f_flag & os.ST_NOEXEC


def compile_for_host(sources: Mapping[Path, Sequence[str]], folder: Path) -> None:
    """Each with its flags, to a file of its stem in `folder`. Never with $CC, which may be for another machine."""
    found = (shutil.which(name) or shutil.which(name, path=os.defpath) for name in _COMPILERS)
    if (compiler := next(filter(None, found), None)) is None:
        raise UserError(f"this needs a C compiler for this machine: one of {', '.join(_COMPILERS)}")
    # What a build sets, such as CPATH or a linker under test on PATH, is not meant for us.
    environment = {"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}", "TMPDIR": str(folder)}
    compilers = [
        subprocess.Popen(
            [compiler, "-w", "-I.", source, *flags, "-o", source.stem],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        for source, flags in sources.items()
    ]
    said = b"".join(one.communicate()[0] for one in compilers).decode(errors="backslashreplace")
    if any(one.returncode for one in compilers):
        names = " and ".join(source.name for source in sources)
        raise UserError(f"{compiler} cannot compile elfconform's {names}: {' '.join(said.split())[:400]}")


def with_preloaded(environment: Mapping[str, str], library: str | Path) -> dict[str, str]:
    others = [environment["LD_PRELOAD"]] if "LD_PRELOAD" in environment else []
    return {**environment, "LD_PRELOAD": ":".join([*others, str(library)])}
