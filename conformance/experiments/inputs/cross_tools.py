"""Compilers and emulators from Debian unstable, for targets that Debian 12 has no sound ones for."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from conformance.arch import Target
from conformance.toolchains import debian


def unstable_tools(target: Target, folder: Path) -> Path:
    """Writes scripts to `folder` that run them under their own loader. Returns the root of the target's libraries."""
    root = debian.unpacked_with_dependencies([f"g++-{target.triple}"], debian.unstable("amd64"))
    loader = debian.loader_in(root)
    folder.mkdir(parents=True)
    prefix = root / "usr/bin" / target.triple
    for name in ("ld", f"{target.triple}-ld.bfd"):
        _write_script(folder / name, [*loader, f"{prefix}-ld.bfd"])
    options = [f"--sysroot={root}", f"-B{folder}", "-fno-use-linker-plugin"]
    for name in ("gcc", "g++"):
        compiler = [*loader, f"{prefix}-{name}", "-wrapper", ",".join(loader)]
        _write_script(folder / f"{target.triple}-{name}", compiler, options)
    return root / "usr" / target.triple


def unstable_emulator(target: Target) -> Path:
    return debian.unpacked_with_dependencies(["qemu-user"], debian.unstable("amd64")) / f"usr/bin/qemu-{target.name}"


def _write_script(path: Path, argv: Sequence[str], last: Sequence[str] = ()) -> None:
    path.write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@" {shlex.join(last)}\n')
    path.chmod(0o755)
