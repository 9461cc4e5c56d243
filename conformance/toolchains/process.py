"""Runs a tool with a time limit, a memory limit and a clean environment."""

import contextlib
import errno
import os
import resource
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from conformance.base.errors import UserError
from conformance.model.vocabulary import Outcome
from conformance.toolchains.reaper import reaped

MAX_DIAGNOSTICS = 1 << 20
_MAX_PRINTED = 256 << 20
_WATCH_SECONDS = 0.2
_ROOM = 8 << 20
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A sanitizer's report must count as a crash, not as a refusal. Leaks at exit are normal in a linker.
_SANITIZERS = {
    "ASAN_OPTIONS": "abort_on_error=1:detect_leaks=0",
    "MSAN_OPTIONS": "abort_on_error=1",
    "TSAN_OPTIONS": "abort_on_error=1:halt_on_error=1",
    "UBSAN_OPTIONS": "abort_on_error=1:halt_on_error=1",
}
# A wrapper script reports its child's death by one of these as 128 + the signal.
_FATAL = (signal.SIGILL, signal.SIGTRAP, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGSEGV)


@dataclass(frozen=True)
class Limits:
    timeout: float = 30.0
    memory: int = 4 << 30
    """Resident bytes of the tool and its children; 0 for no limit. Address space is not limited,
    because sanitizers and some allocators reserve terabytes of it."""
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Completed:
    status: int
    output: str
    """Standard output and error, interleaved."""
    seconds: float
    stdout: str = ""
    """Only of a program under test, whose `output` is then its standard error."""


@dataclass
class Stopwatch:
    seconds: float = 0.0


stopwatch = Stopwatch()
"""The time that this process has waited for tools, which tells their cost from the suite's own."""


class CannotRun(Exception):
    """A step needs a program or a host that is not here."""


class NoRoom(UserError):
    def __str__(self) -> str:
        folder = tempfile.gettempdir()
        return f"the temporary folder {folder} is full: it needs {_ROOM >> 20} MiB free, and TMPDIR can name another"


class ToolDied(Exception):
    """A tool crashed, hung or outgrew its memory limit."""

    def __init__(self, outcome: Outcome, how: str, output: str) -> None:
        super().__init__(outcome, how, output)
        self.outcome = outcome
        self.how = how
        self.output = output

    def __str__(self) -> str:
        return self.how


def run_tool(
    argv: Sequence[str], folder: Path, limits: Limits, *, keep: int = MAX_DIAGNOSTICS, is_program: bool = False
) -> Completed:
    """Runs `argv` in `folder`, keeping the first `keep` bytes that it prints.

    Raises `ToolDied`, `NoRoom`, or OSError if the program does not start.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    environment = {"PATH": _absolute_path(), "LC_ALL": "C", "HOME": str(folder), "TMPDIR": str(folder)}
    # A file, not a pipe: a child that outlives the tool would hold a pipe open.
    with (
        tempfile.TemporaryFile() as log,
        tempfile.TemporaryFile() if is_program else contextlib.nullcontext(log) as out,
    ):
        started = time.perf_counter()
        process = subprocess.Popen(
            argv,
            cwd=folder,
            env=environment | _SANITIZERS | dict(limits.environment),
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=log,
            start_new_session=True,
        )
        try:
            with reaped(process.pid):
                stopped = _watch(process, (log, out), limits)
            seconds = time.perf_counter() - started
            stopwatch.seconds += seconds
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            status = process.wait()
        log.seek(0)
        output = log.read(keep).decode("utf-8", "backslashreplace")
        out.seek(0)
        stdout = out.read(keep if is_program else 0).decode("utf-8", "backslashreplace")
    if status:
        require_room(folder)
    if stopped:
        raise ToolDied(*stopped, output)
    if status < 0 or (status - 128 in _FATAL and not is_program):
        raise ToolDied(Outcome.CRASH, f"was killed by {signal_name(status)}", output)
    return Completed(status, output, seconds, stdout)


def require_room(folder: Path) -> None:
    """A tool removes its partial output when the disk is full, so a little free space proves nothing."""
    try:
        with tempfile.TemporaryFile(dir=folder) as trial:
            os.posix_fallocate(trial.fileno(), 0, _ROOM)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise NoRoom from None


def _watch(process: "subprocess.Popen[bytes]", logs: Sequence[IO[bytes]], limits: Limits) -> tuple[Outcome, str] | None:
    deadline = time.monotonic() + limits.timeout
    while not _exits_within(process, _WATCH_SECONDS):
        if time.monotonic() > deadline:
            return Outcome.TIMEOUT, f"did not finish in {limits.timeout:g} s"
        if any(os.fstat(log.fileno()).st_size > _MAX_PRINTED for log in logs):
            return Outcome.TIMEOUT, f"printed over {_MAX_PRINTED >> 20} MiB without finishing"
        if limits.memory and _resident_bytes(process.pid) > limits.memory:
            return Outcome.CRASH, f"exceeded the memory limit of {limits.memory >> 20} MiB"
    return None


def _exits_within(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    try:
        descriptor = os.pidfd_open(process.pid)
    except (AttributeError, OSError):
        # Popen.wait polls with growing sleeps, which doubles the time of a small link.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
        return process.returncode is not None
    try:
        poller = select.poll()
        poller.register(descriptor, select.POLLIN)
        return bool(poller.poll(seconds * 1000))
    finally:
        os.close(descriptor)


def _resident_bytes(pid: int) -> int:
    import psutil

    total = 0
    with contextlib.suppress(psutil.Error):
        tool = psutil.Process(pid)
        for member in (tool, *tool.children(recursive=True)):
            total += member.memory_info().rss
    return total


def _absolute_path() -> str:
    entries = os.environ.get("PATH", os.defpath).split(os.pathsep)
    return os.pathsep.join(entry if entry.startswith("/") else os.path.abspath(entry) for entry in entries)


def crashed(status: int) -> bool:
    """By a fault of its own, not by a signal that somebody sent."""
    return -status in _FATAL or status - 128 in _FATAL


def signal_name(status: int) -> str:
    number = -status if status < 0 else status - 128
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")
