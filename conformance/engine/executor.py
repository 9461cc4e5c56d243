"""Runs tasks on one or more processes. Results come back in task order, whatever the number of workers."""

import contextlib
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, starmap
from typing import TYPE_CHECKING, Generic, NoReturn, Protocol, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

Task = TypeVar("Task")
Done = TypeVar("Done")

Progress = Callable[[int, int], None]
"""Told how much is done, of how much."""

QUEUED_PER_WORKER = 16
_POLL_SECONDS = 0.01
_PR_SET_PDEATHSIG = 1
_INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def default_jobs() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Executor(Protocol):
    def map(
        self, work: Callable[[Task], Done], tasks: Iterable[Task], if_worker_dies: Callable[[Task], Done]
    ) -> Iterator[Done]:
        """`work` must be picklable. A task that keeps killing its worker gets the answer of `if_worker_dies`."""


class LocalProcesses:
    def __init__(self, jobs: int = 1) -> None:
        self._jobs = jobs

    def map(
        self, work: Callable[[Task], Done], tasks: Iterable[Task], if_worker_dies: Callable[[Task], Done]
    ) -> Iterator[Done]:
        tasks = iter(tasks)
        first = list(islice(tasks, 2))
        if self._jobs == 1 or len(first) < 2:
            return map(work, chain(first, tasks))
        return _on_processes(work, chain(first, tasks), self._jobs, if_worker_dies)


def ahead(items: Iterator[Task], count: int) -> Iterator[Task]:
    """Keeps so many items drawn before they are needed."""
    queue = deque(islice(items, count))
    while queue:
        yield queue.popleft()
        queue.extend(islice(items, 1))


@contextlib.contextmanager
def interrupts_held() -> Iterator[None]:
    """Interrupts wait until the block ends. Threads and processes that it starts go on holding them."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class Pool(Generic[Task, Done]):
    """Forked workers, which start with what this process has imported."""

    def __init__(self, work: Callable[[Task], Done], jobs: int, if_worker_dies: Callable[[Task], Done]) -> None:
        import multiprocessing

        import pebble

        pebble.CONSTS.sleep_unit = _POLL_SECONDS
        self._work, self._if_worker_dies, self._expired = work, if_worker_dies, pebble.ProcessExpired
        context = multiprocessing.get_context("fork")
        self._pool = pebble.ProcessPool(jobs, initializer=_leave_ctrl_c_to_the_parent, context=context)

    def schedule(self, task: Task) -> "Future[Done]":
        # The first task starts the workers, which have our signal handlers until they set their own.
        with interrupts_held():
            return self._pool.schedule(_interruptible, [self._work, task])

    def answer(self, task: Task, future: "Future[Done]") -> Done:
        """Waits for it. A task whose worker died is tried once more."""
        with contextlib.suppress(self._expired):
            return future.result()
        with contextlib.suppress(self._expired):
            return self.schedule(task).result()
        return self._if_worker_dies(task)

    def close(self) -> None:
        self._pool.stop()  # type: ignore[no-untyped-call]
        self._pool.join()


def _on_processes(
    work: Callable[[Task], Done], tasks: Iterator[Task], jobs: int, if_worker_dies: Callable[[Task], Done]
) -> Iterator[Done]:
    with contextlib.closing(Pool(work, jobs, if_worker_dies)) as pool:
        scheduled = ((task, pool.schedule(task)) for task in tasks)
        yield from starmap(pool.answer, ahead(scheduled, jobs * QUEUED_PER_WORKER))


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGHUP, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _INTERRUPTS)
    end_with_parent()


def end_with_parent() -> None:
    """Asks for SIGTERM when the parent is gone. If that is killed outright, a child would otherwise wait for ever."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


class _Stopped(BaseException):
    pass


def _raise_stopped(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise _Stopped


def _interruptible(work: Callable[[Task], Done], task: Task) -> Done:
    """Unwinds on SIGTERM, so that the task's tools are killed and its temporary files removed."""
    try:
        signal.signal(signal.SIGTERM, _raise_stopped)
        try:
            return work(task)
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
    except _Stopped:
        os._exit(1)
