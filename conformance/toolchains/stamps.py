"""A short value that changes when a tool does."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from conformance.base.constants import ELF_MAGIC
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.stamps import file_stamp, stamp_of

_SCRIPT_SIZE = 1 << 16


def command_stamp(argv: Iterable[str], pinned: Path) -> str:
    """Also of the programs that a wrapper script names, and of the libraries in a program's run path.

    Under `pinned`, a path names the contents. A file's status there changes whenever another toolchain links to it.
    """
    argv, seen = list(argv), {}
    pending = [word for word in argv if os.path.isfile(word)]
    while pending:
        path = os.path.realpath(pending.pop())
        if Path(path).is_relative_to(pinned):
            seen[path] = ""
        elif path not in seen:
            seen[path] = file_stamp(path)
            pending += filter(os.path.isfile, _used_by(path))
    return stamp_of(argv, sorted(seen.items()))


def _used_by(path: str) -> list[str]:
    try:
        contents = Contents.of_path(path)
        uses = _libraries if contents.head(4) == ELF_MAGIC else _programs
        return list(uses(contents, os.path.dirname(path)))
    except (Malformed, OSError):
        return []


def _libraries(program: Contents, folder: str) -> Iterator[str]:
    from conformance.formats.dynamic import needed_libraries, run_path
    from conformance.formats.elf import Elf

    elf = Elf(program)
    for place in run_path(elf):
        yield from (
            os.path.join(re.sub(r"\$\{?ORIGIN\}?", lambda _: folder, place), name) for name in needed_libraries(elf)
        )


def _programs(script: Contents, folder: str) -> Iterator[str]:
    for word in set(re.findall(r"[\w./+@-]{2,200}", os.fsdecode(script.head(_SCRIPT_SIZE)))):
        for path in (shutil.which(word) or word, f"{folder}/{word}"):
            if os.access(path, os.X_OK) or path.endswith((".py", ".sh")):
                yield path
