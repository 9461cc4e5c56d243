"""Gets between a build and its linkers: a preloaded library, a client for it to start, and the judge's socket."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from conformance.errors import UserError
from conformance.formats.response_files import expand_response_files
from conformance.jobs.link.invocation import Invocation, linker_at
from conformance.toolchains.reaper import reaped

_COMPILERS = ("cc", "gcc", "clang")
_FLAGS = {"preload": ("-shared", "-fPIC", "-ldl"), "client": ()}


@contextlib.contextmanager
def private_folder() -> Iterator[Path]:
    """Only its user can enter it. It goes away even if this process is killed outright."""
    parents = (os.path.abspath(tempfile.gettempdir()), os.environ.get("XDG_RUNTIME_DIR", ""), "/tmp", "/var/tmp")
    parent = next(filter(_can_hold_the_library, parents), None)
    if parent is None:
        raise UserError("build needs a TMPDIR from which programs may run, and without a space or colon in its path")
    folder = Path(tempfile.mkdtemp(prefix="elfconform-", dir=parent))
    with reaped(folder):
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _can_hold_the_library(parent: str) -> bool:
    """LD_PRELOAD has no way to quote a path."""
    is_plain = os.path.isabs(parent) and not re.search(r"[\s:$]", parent)
    return is_plain and os.access(parent, os.W_OK) and not os.statvfs(parent).f_flag & os.ST_NOEXEC


def listen_in(folder: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    descriptor = os.open(folder, os.O_PATH)
    try:
        # By way of a descriptor, because a socket's path may have only 107 bytes.
        listener.bind(f"/proc/self/fd/{descriptor}/socket")
    finally:
        os.close(descriptor)
    listener.listen(socket.SOMAXCONN)
    return listener


def compile_into(folder: Path, replacement: Sequence[str]) -> None:
    """With the host's compiler, never $CC, which may be for another machine. `replacement` is a linker's command."""
    compiler = next(
        filter(None, (shutil.which(name) or shutil.which(name, path=os.defpath) for name in _COMPILERS)), None
    )
    if compiler is None:
        raise UserError(f"build needs a C compiler for this machine: one of {', '.join(_COMPILERS)}")
    settings = {
        "FOLDER": _literal(str(folder)),
        "LIBRARY": _literal(str(folder / "preload")),
        "CLIENT": _literal(str(folder / "client")),
        "REPLACEMENT": "".join(f"{_literal(word)}, " for word in replacement),
        "LINKER_NAME": _literal(os.path.basename(replacement[0]) if len(replacement) == 1 else "ld"),
    }
    (folder / "settings.h").write_text("".join(f"#define {name} {value}\n" for name, value in settings.items()))
    # What the build sets, such as CPATH or a linker under test on PATH, is not meant for us.
    environment = {"PATH": f"{os.defpath}:{os.environ.get('PATH', '')}", "TMPDIR": str(folder)}
    compilers = [
        subprocess.Popen(
            [compiler, "-w", "-I.", Path(__file__).with_name(f"{name}.c"), *flags, "-o", name],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        for name, flags in _FLAGS.items()
    ]
    said = b"".join(one.communicate()[0] for one in compilers).decode(errors="backslashreplace")
    if any(one.returncode for one in compilers):
        raise UserError(f"{compiler} cannot compile the client of build: {' '.join(said.split())[:400]}")


def _literal(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'


def with_library(environment: Mapping[str, str], folder: Path) -> dict[str, str]:
    """The library takes itself out again in the same way."""
    others = [environment["LD_PRELOAD"]] if "LD_PRELOAD" in environment else []
    return {**environment, "LD_PRELOAD": ":".join([*others, str(folder / "preload")])}


def reported_link(message: bytes) -> Invocation:
    """What client.c sends. Raises ValueError if it was cut short."""
    status, program_words, count, where, said, *rest, _ = map(os.fsdecode, message.split(b"\0"))
    argv, variables, folder = rest[: int(count)], rest[int(count) :], Path(where)
    if len(argv) < int(count):
        raise ValueError("the message is cut short")
    program = [os.path.normpath(folder / argv[0]), *argv[1 : int(program_words)]]
    return Invocation(
        linker=linker_at(program),
        words=expand_response_files(argv[len(program) :], folder),
        folder=folder,
        environment={key: value for key, _, value in (one.partition("=") for one in variables) if key},
        status=int(status),
        diagnostics=os.fsencode(said).decode("utf-8", "backslashreplace"),
    )
