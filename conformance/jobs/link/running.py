"""Runs a linker or a build as if nothing stood between it and its caller."""

import contextlib
import os
import pty
import resource
import select
import signal
import stat
import subprocess
import termios
import tty
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from conformance.engine.executor import end_with_parent
from conformance.toolchains.process import MAX_DIAGNOSTICS
from conformance.toolchains.reaper import reaped

_STDOUT, _STDERR = 1, 2
_POLL_SECONDS = 0.02
_FROM_A_TERMINAL = (signal.SIGINT, signal.SIGQUIT)
_FORWARDED = (*_FROM_A_TERMINAL, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM)


class Ended(NamedTuple):
    status: int
    """Negative for a signal."""
    interrupted: bool
    """It failed after a signal that was meant for it."""
    said: str = ""
    capture: Path | None = None


def original_environment() -> dict[str, str]:
    """As the caller gave it. Python adds LC_CTYPE to its own, and that changes how GNU ld matches names."""
    try:
        pairs = (os.fsdecode(entry).partition("=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    except OSError:
        return dict(os.environ)
    return {key: value for key, _, value in pairs if key}


def run_linker(argv: Sequence[str], environment: Mapping[str, str]) -> Ended:
    """Keeps a copy of its standard error. Raises OSError if it does not start.

    It has a process group of its own, so that each signal reaches it once and nothing of it outlives us.
    """
    ours, theirs = _channel()
    start = _size_of_errors()
    # One channel where both streams go to one place, so that their order stays. Not if it carries a file.
    is_data = any(word.endswith(("/dev/stdout", "/fd/1")) for word in argv)
    output = theirs if os.path.sameopenfile(_STDOUT, _STDERR) and not is_data else None
    with _Signals() as signals:
        try:
            # Descriptors stay open for make's job server.
            linker = subprocess.Popen(
                argv, stdout=output, stderr=theirs, env=environment, close_fds=False, process_group=0
            )
        finally:
            if theirs is not None:
                os.close(theirs)
        with reaped(linker.pid), _stopping_with(linker.pid):
            signals.forward(lambda number: os.killpg(linker.pid, number))
            said = _relay(linker, ours) if ours is not None else b""
            status = linker.wait()
    said = said or _errors_since(start)
    return Ended(status, bool(status and signals.seen), said.decode("utf-8", "backslashreplace"))


def run_build(argv: Sequence[str], environment: Mapping[str, str], stdout: int | None) -> Ended:
    """It stays in our process group, because it may use the terminal. Raises OSError if it does not start."""

    def send(number: int) -> None:
        if number not in _FROM_A_TERMINAL or not _has_the_terminal():
            build.send_signal(number)

    with _Signals() as signals:
        build = subprocess.Popen(argv, stdout=stdout, env=environment, close_fds=False, preexec_fn=end_with_parent)
        signals.forward(send)
        status = build.wait()
    return Ended(status, bool(status and signals.seen))


def passed_on(status: int) -> int:
    """Dies of the signal that a negative status stands for: a compiler driver tells a crash by it."""
    if status < 0:
        # A second core file would replace the one that matters.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        os.kill(os.getpid(), -status)
    return status


class _Signals(contextlib.ExitStack):
    """Notes signals from the start of the block, and passes them on once there is a child. Ignored ones stay so."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: list[int] = []
        self._send: Callable[[int], None] | None = None
        for number in _FORWARDED:
            if signal.getsignal(number) is not signal.SIG_IGN:
                self.callback(signal.signal, number, signal.signal(number, self._caught))

    def forward(self, send: Callable[[int], None]) -> None:
        early, self._send = list(self.seen), send
        for number in early:
            self._caught(number)

    def _caught(self, number: int, *_: object) -> None:
        self.seen.append(number)
        with contextlib.suppress(OSError):
            if self._send:
                self._send(number)


@contextlib.contextmanager
def _stopping_with(group: int) -> Iterator[None]:
    """Ctrl-Z reaches only the terminal's own process group."""

    def stop(*_: object) -> None:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGTSTP)
            os.kill(os.getpid(), signal.SIGSTOP)
            os.killpg(group, signal.SIGCONT)

    before = signal.getsignal(signal.SIGTSTP)
    signal.signal(signal.SIGTSTP, before if before is signal.SIG_IGN else stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTSTP, before)


def _has_the_terminal() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _channel() -> tuple[int, int] | tuple[None, None]:
    """Like standard error, so that colours stay. None for a file: the linker must see its own write fail."""
    status = os.fstat(_STDERR)
    if os.isatty(_STDERR):
        ours, theirs = pty.openpty()
        tty.setraw(theirs)
        termios.tcsetwinsize(theirs, termios.tcgetwinsize(_STDERR))
        return ours, theirs
    is_stream = stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)
    return os.pipe() if is_stream or os.path.samestat(status, os.stat(os.devnull)) else (None, None)


def _size_of_errors() -> int:
    return os.fstat(_STDERR).st_size


def _errors_since(start: int) -> bytes:
    """What was added to standard error, if that is a file."""
    if _size_of_errors() <= start:
        return b""
    try:
        with open(f"/proc/self/fd/{_STDERR}", "rb") as stream:
            return os.pread(stream.fileno(), MAX_DIAGNOSTICS, start)
    except OSError:
        return b""


def _relay(linker: "subprocess.Popen[bytes]", channel: int) -> bytes:
    """Until the linker has exited and its words are passed on. A child of its own may keep the channel open."""
    said = b""
    # A terminal says by an error that its other side is closed. If our write fails, so must the linker's next.
    with contextlib.suppress(OSError), open(channel, "rb", buffering=0) as source:
        while True:
            exited = linker.poll() is not None
            if not select.select([source], [], [], 0 if exited else _POLL_SECONDS)[0]:
                if exited:
                    break
                continue
            if not (data := source.read(1 << 16)):
                break
            said += data[: MAX_DIAGNOSTICS - len(said)]
            while data:
                select.select([], [_STDERR], [])
                data = data[os.write(_STDERR, data[: select.PIPE_BUF]) :]
    return said
