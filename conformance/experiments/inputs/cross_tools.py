"""Compilers and emulators from Debian unstable, for targets that Debian 12 has none for."""

import shlex
from pathlib import Path

from conformance.arch import Target
from conformance.experiments.packages import debian


def unstable_tools(target: Target, folder: Path) -> Path:
    """Writes scripts to `folder` that run them under their own loader. Returns the root of the target's libraries."""
    root = debian.unpacked_with_dependencies([f"g++-{target.triple}"], debian.unstable("amd64"))
    libraries = root / "usr/lib/x86_64-linux-gnu"
    loader = [str(libraries / "ld-linux-x86-64.so.2"), "--library-path", str(libraries)]
    folder.mkdir(parents=True)
    for name in ("gcc", "g++", "ld.bfd"):
        program = root / "usr/bin" / f"{target.triple}-{name}"
        options = (
            [] if name == "ld.bfd" else [f"--sysroot={root}", "-fno-use-linker-plugin", "-wrapper", ",".join(loader)]
        )
        _write_script(folder / program.name, [*loader, str(program), *options])
    emulators = debian.unpacked_with_dependencies(["qemu-user"], debian.unstable("amd64"))
    _write_script(folder / f"qemu-{target.name}", [str(emulators / "usr/bin" / f"qemu-{target.name}")])
    return root / "usr" / target.triple


def _write_script(path: Path, argv: list[str]) -> None:
    path.write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
    path.chmod(0o755)
