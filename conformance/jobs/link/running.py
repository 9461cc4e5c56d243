"""Runs the linker of a real build unchanged, and keeps a copy of what it says."""

import contextlib
import os
import pty
import select
import signal
import subprocess
import time
import tty
from collections.abc import Sequence

from conformance.toolchains.process import MAX_DIAGNOSTICS, Completed
from conformance.toolchains.reaper import reaped

_STDOUT, _STDERR = 1, 2
_POLL_SECONDS = 0.02


def run_unchanged(argv: Sequence[str]) -> Completed:
    """The status is negative for a signal. Raises OSError if the linker does not start."""
    started = time.monotonic()
    errors, errors_end = _channel(_STDERR)
    # One channel where both streams go to one place, so that their order stays.
    shared = os.path.sameopenfile(_STDOUT, _STDERR)
    # A linker may write its output or a map to /dev/stdout, and seek in it.
    is_data = any(word.endswith(("/dev/stdout", "/fd/1")) or word == "-" for word in argv)
    output, output_end = (errors, errors_end) if shared else _channel(_STDOUT)
    try:
        # Descriptors stay open for make's job server.
        stdout = None if is_data else output_end
        linker = subprocess.Popen(argv, stdout=stdout, stderr=errors_end, close_fds=False, process_group=0)
    finally:
        for end in {errors_end, output_end}:
            os.close(end)
    try:
        with reaped(linker.pid):
            said = _relay(linker, {output: _STDOUT, errors: _STDERR})
            status = linker.wait()
    except KeyboardInterrupt:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(linker.pid, signal.SIGKILL)
        raise
    return Completed(status, said.decode("utf-8", "backslashreplace"), time.monotonic() - started)


def _channel(destination: int) -> tuple[int, int]:
    """A terminal if the destination is one, so that the linker's colours stay."""
    if not os.isatty(destination):
        return os.pipe()
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    return ours, theirs


def _relay(linker: "subprocess.Popen[bytes]", destinations: dict[int, int]) -> bytes:
    """Until the linker has exited and its words are passed on. A child of its own may keep a channel open."""
    said = b""
    while destinations:
        exited = linker.poll() is not None
        ready = select.select(list(destinations), [], [], 0 if exited else _POLL_SECONDS)[0]
        if exited and not ready:
            break
        for channel in ready:
            if not (data := _read(channel)):
                del destinations[channel]
                continue
            said += data[: MAX_DIAGNOSTICS - len(said)]
            with contextlib.suppress(OSError), open(destinations[channel], "wb", closefd=False) as stream:
                stream.write(data)
    return said


def _read(channel: int) -> bytes:
    try:
        return os.read(channel, 1 << 16)
    except OSError:  # how a terminal says that its other side is closed
        return b""
