"""Builds a Debian source package with each generation of SFrame."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from conformance.base.errors import UserError
from conformance.base.places import cache_folder
from conformance.toolchains import debian
from conformance.toolchains.find import pinned_tool

GENERATIONS = ("2.40", "2.44", "2.45.1", "2.46.1")


@dataclass(frozen=True)
class SourceBuild:
    package: str
    files: Sequence[str]
    leave_out: Sequence[str] = ()
    flags: Sequence[str] = ()


def built_with_each_generation(build: SourceBuild) -> Path:
    """A folder with, for each binutils, the objects and a shared library. Each source is compiled only once."""
    tree = debian.source_tree(build.package)
    folder = cache_folder() / "real" / "built" / tree.name
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    sources = [
        path for pattern in build.files for path in sorted(tree.glob(pattern)) if path.name not in build.leave_out
    ]
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        scratch = Path(name)
        for source in sources:
            _run(tree, "cc", "-O2", "-fPIC", "-S", *build.flags, source, "-o", scratch / f"{source.stem}.s")
        for version in GENERATIONS:
            output = scratch / "all" / f"binutils-{version}"
            output.mkdir(parents=True)
            for source in sources:
                assembler = _pinned("assembler", f"gnu-as-{version}")
                _run(output, assembler, "--gsframe", scratch / f"{source.stem}.s", "-o", f"{source.stem}.o")
            objects = [f"{source.stem}.o" for source in sources]
            options = ("-shared", "--build-id", "--eh-frame-hdr")
            _run(output, _pinned("linker", f"gnu-ld-{version}"), *options, *objects, "-o", f"{build.package}.so")
        shutil.move(scratch / "all", folder)
    return folder


def _pinned(role: str, name: str) -> str:
    try:
        tool = pinned_tool(role, name)
    except UserError as error:
        raise debian.Unavailable(str(error)) from None
    assert tool is not None
    return tool.argv[0]


def _run(folder: Path, *argv: str | Path) -> None:
    try:
        done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise debian.Unavailable(f"{argv[0]}: {error.strerror}") from None
    if done.returncode:
        raise debian.Unavailable(f"{argv[0]} failed: {done.stderr[-300:]}")
