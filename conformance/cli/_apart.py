"""The judge of `link` and `build` has a process of its own, so that nothing that befalls it reaches the link."""

import contextlib
import os
import resource
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn

from conformance.cli import status_of
from conformance.engine.executor import end_with_parent
from conformance.jobs.link.running import Ended
from conformance.toolchains.process import signal_name


class JudgeDied(Exception):
    """Its text completes "the judge ..."."""


class Front:
    """What the judge sees of the process that runs the linker or the build."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def start(self) -> None:
        """Says that the options are good."""
        self._connection.send(None)

    def has_ended(self) -> bool:
        return self._connection.poll()

    def wait(self) -> Ended:
        ended: Ended = self._connection.recv()
        return ended


class Judge(contextlib.AbstractContextManager["Judge"]):
    """`work` gives the exit status, and prints its own messages."""

    def __init__(self, work: Callable[[Front], int]) -> None:
        self._connection, theirs = Pipe()
        self._pid, self._death = 0, ""
        try:
            self._pid = os.fork()
        except OSError as error:
            self._death = f"did not start: {error.strerror}"
        if not self._pid and not self._death:
            self._connection.close()
            _be_the_judge(work, theirs)
        theirs.close()

    def objection(self) -> int | None:
        """The exit status if the options are wrong. A judge that died has no objection."""
        with contextlib.suppress(JudgeDied):
            return self._answer()
        return None

    def verdict(self, ended: Ended) -> int:
        """Raises `JudgeDied`."""
        with contextlib.suppress(OSError):
            self._connection.send(ended)
        return self._answer() or 0

    def _answer(self) -> int | None:
        if not self._death:
            try:
                answer: int | str | None = self._connection.recv()
            except (EOFError, OSError):
                status = self._stop()
                answer = (
                    f"was ended by {signal_name(status)}" if status < 0 else "broke off, perhaps for want of memory"
                )
            if not isinstance(answer, str):
                return answer
            self._death = answer
        raise JudgeDied(self._death)

    def _stop(self) -> int:
        pid, self._pid = self._pid, 0
        with contextlib.suppress(OSError):
            if pid:
                os.kill(pid, signal.SIGTERM)
                return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        return 0

    def __exit__(self, *_: object) -> None:
        self._stop()


def _be_the_judge(work: Callable[[Front], int], connection: Connection) -> NoReturn:
    answer: int | str = "ran out of memory"
    death = ""

    def guarded() -> int:
        nonlocal death
        try:
            return work(Front(connection))
        except MemoryError:
            death = "ran out of memory"
        except (KeyboardInterrupt, EOFError):
            death = "was interrupted"
        except ImportError as error:
            death = f"cannot load {error.name or 'a library'}, perhaps for want of memory"
        return 2

    try:
        _prepare()
        status = status_of(guarded)
        answer = death or status
    except Exception as error:  # noqa: BLE001  # the front says it in one line
        answer = f"met a fault in elfconform: {type(error).__name__}: {error}"
    finally:
        with contextlib.suppress(BaseException):
            connection.send(answer)
        os._exit(0)


def _prepare() -> None:
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2):
        # They are meant for the link. The front ends the judge if they end that.
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    end_with_parent()
    # Each archive and shared library of a link holds a descriptor.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    # Nothing here multiplies matrices, and each thread for that takes address space.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # What a native library prints as it dies would land among the linker's messages.
    sys.stderr = open(os.dup(2), "w", buffering=1, errors="backslashreplace")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
