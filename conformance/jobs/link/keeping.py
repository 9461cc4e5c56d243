"""`link --keep`: saves a link with all that it read, so that it can be replayed on another machine."""

import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from conformance.errors import UserError
from conformance.formats.link_command import INPUT
from conformance.jobs.link.real_link import RealLink

_NAMES_FILES = (INPUT, "library-path", "script", "version-script", "dynamic-list", "export-dynamic-symbol-list")
_READS_A_FILE = ("retain-symbols-file", "symbol-ordering-file", "section-ordering-file", "call-graph-ordering-file")
_OF_THIS_MACHINE = ("plugin", "plugin-opt", "sysroot", "output", "Map", "dependency-file", "rpath-link", "flavor")
_SCRIPT = """#!/bin/sh
# Replays a link that {linker} made. Set LD to try another linker.
# `root` holds every file that the link read, and `output` is what it wrote.
here=$(cd "$(dirname "$0")" && pwd)
cd "$here"/{folder} || exit 2
exec elfconform link --fail-on error -- ${{LD:-{program}}} \\
    --sysroot="$here"/{sysroot} -o "$here/replayed" \\
    {words}
"""


def keep_link(link: RealLink, parent: Path) -> Path:
    """Returns the new folder in `parent`. Links run in parallel, so each gets a name of its own."""
    try:
        parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{Path(link.command.output).name}-", dir=parent))
        folder.chmod(0o755)
        others = (Path(value) for value in link.command.values(*_READS_A_FILE))
        for path in (*link.files.paths, *filter(Path.is_file, others)):
            shutil.copyfile(path, _mirrored(folder, path))
        _mirrored(folder, Path("replayed"))
        shutil.copy(link.command.output, folder / "output")
        (folder / "link.sh").write_text(_script(link), errors="surrogateescape")
        (folder / "link.sh").chmod(0o755)
    except OSError as error:
        raise UserError(f"--keep: {error.filename}: {error.strerror}") from None
    return folder


def _inside(path: Path | str) -> str:
    return f"root{os.path.abspath(path)}"


def _mirrored(folder: Path, path: Path) -> Path:
    """Makes each folder on the way, because a path such as `a/../b` needs `a` too."""
    for parent in path.absolute().parents:
        (folder / _inside(parent)).mkdir(parents=True, exist_ok=True)
    return folder / _inside(path)


def _script(link: RealLink) -> str:
    words = []
    for (name, value), spelling in zip(link.command.items, link.command.spellings, strict=True):
        if name in _OF_THIS_MACHINE:
            continue
        if value and os.path.isabs(value) and name in (*_NAMES_FILES, *_READS_A_FILE):
            spelling = [*spelling[:-1], spelling[-1].removesuffix(value) + os.path.relpath(value)]
        words += spelling
    # The libraries that the libraries need were not saved.
    has_libraries = any(not one.file.elf.relocatable for one in link.files.entries)
    words += ["--allow-shlib-undefined"] if has_libraries else []
    return _SCRIPT.format(
        linker=re.sub(r"[^\w .+-]", "?", link.linker.name),
        folder=shlex.quote(_inside(Path())),
        program=re.sub(r"[^\w.+-]", "_", os.path.basename(link.linker.argv[-1])),
        sysroot=shlex.quote(_inside(link.command.last("sysroot") or "/")),
        words=shlex.join(words),
    )
