"""Gets between a build and its linkers: a preloaded library, a client for it to start, and the judge's socket."""

import os
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from conformance.formats.response_files import expand_response_files
from conformance.jobs.link.invocation import Invocation, linker_at
from conformance.toolchains.capture import Plan
from conformance.toolchains.host_c import LIBRARY, compile_for_host, with_preloaded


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
    """`replacement` is a linker's command."""
    settings = {
        "FOLDER": _literal(str(folder)),
        "LIBRARY": _literal(str(folder / "preload")),
        "CLIENT": _literal(str(folder / "client")),
        "REPLACEMENT": "".join(f"{_literal(word)}, " for word in replacement),
        "LINKER_NAME": _literal(os.path.basename(replacement[0]) if len(replacement) == 1 else "ld"),
    }
    (folder / "settings.h").write_text("".join(f"#define {name} {value}\n" for name, value in settings.items()))
    here = Path(__file__).parent
    compile_for_host({here / "preload.c": LIBRARY, here / "client.c": ()}, folder)


def _literal(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'


class Report(NamedTuple):
    link: Invocation
    arguments: list[str]
    """As they were given."""
    has_ended: bool


def reported_link(message: bytes) -> Report:
    """What client.c sends before a link, and after it. Raises ValueError if it was cut short."""
    status, program_words, count, where, said, capture, *rest, _ = map(os.fsdecode, message.split(b"\0"))
    argv, variables, folder = rest[: int(count)], rest[int(count) :], Path(where)
    if len(argv) < int(count):
        raise ValueError("the message is cut short")
    program = [os.path.normpath(folder / argv[0]), *argv[1 : int(program_words)]]
    link = Invocation(
        linker=linker_at(program),
        words=expand_response_files(argv[len(program) :], folder),
        folder=folder,
        environment={key: value for key, _, value in (one.partition("=") for one in variables) if key},
        status=int(status or 0),
        diagnostics=os.fsencode(said).decode("utf-8", "backslashreplace"),
        capture=Path(capture) if capture else None,
    )
    return Report(link, argv[len(program) :], has_ended=bool(status))


def orders_for(report: Report, plan: Plan) -> bytes:
    """The answer before a link: the capture's folder, a value for LD_PRELOAD or none, and the arguments."""
    preload = with_preloaded(report.link.environment, plan.library)["LD_PRELOAD"] if plan.library else ""
    arguments = plan.arguments(report.arguments, report.link.words)
    fields = (str(len(arguments)), str(plan.folder), preload, *arguments)
    return b"".join(os.fsencode(one) + b"\0" for one in fields)
