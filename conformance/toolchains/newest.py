"""The newest releases: those of Debian unstable, unpacked and run under its own loader."""

import functools
import platform
import re
import sys
from pathlib import Path
from typing import NamedTuple

from conformance.base.errors import UserError
from conformance.base.outputs import replace_file
from conformance.toolchains.process import Limits, run_tool
from conformance.toolchains.tool import Tool


class Packaged(NamedTuple):
    role: str
    package: str
    """A pattern."""
    program: str
    """A pattern for its path in the package."""


_BINUTILS = "binutils-x86-64-linux-gnu"
NEWEST = {
    "gnu-ld-newest": Packaged("linker", _BINUTILS, "usr/bin/x86_64-linux-gnu-ld.bfd"),
    "lld-newest": Packaged("linker", r"lld-\d+", "usr/lib/llvm-*/bin/ld.lld"),
    "mold-newest": Packaged("linker", "mold", "usr/bin/mold"),
    "gnu-as-newest": Packaged("assembler", _BINUTILS, "usr/bin/x86_64-linux-gnu-as"),
}


@functools.cache
def newest_tool(role: str, name: str) -> Tool | None:
    """None if that is no such name."""
    if name not in NEWEST or NEWEST[name].role != role:
        return None
    from conformance.toolchains import debian

    if platform.machine() != "x86_64":
        raise UserError(f"{role} {name}: it needs an x86-64 host")
    suite = debian.unstable("amd64")
    try:
        package = debian.newest_of(NEWEST[name].package, suite)
        root = debian.unpacked_with_dependencies([package], suite)
    except debian.Unavailable as error:
        raise UserError(f"{role} {name}: it cannot be had from Debian unstable: {error}") from None
    if not (program := next(root.glob(NEWEST[name].program), None)):
        raise UserError(f"{role} {name}: {package} has no {NEWEST[name].program}")
    print(f"{name} is {package.replace('=', ' ')} of Debian unstable", file=sys.stderr)
    runnable = root.parent / "bin" / program.name
    if not runnable.exists():
        _copy_with_loader(program, runnable, debian.loader_in(root))
    return Tool(role, name, (str(runnable),))


def _copy_with_loader(program: Path, copy: Path, loader: list[str]) -> None:
    """A script that calls the loader would not do: for LTO, mold starts itself again by /proc/self/exe."""
    import lief

    binary = lief.ELF.parse(program)
    assert binary
    binary.interpreter = loader[0]
    binary.remove(lief.ELF.DynamicEntry.TAG.RUNPATH)
    binary.add(lief.ELF.DynamicEntryRpath(loader[-1]))
    # A library with a run path of its own would not search that one.
    listed = run_tool([*loader, "--list", str(program)], program.parent, Limits()).output
    for library in re.findall(r"^\s*(lib\S+) =>", listed, re.MULTILINE):
        if not binary.has_library(library):
            binary.add_library(library)
    copy.parent.mkdir(exist_ok=True)
    replace_file(copy, binary.write_to_bytes())
    copy.chmod(0o755)
