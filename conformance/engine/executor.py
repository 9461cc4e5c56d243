"""Runs tasks on one or more processes. Results come back in task order, whatever the number of workers."""

import contextlib
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, starmap
from typing import NoReturn, Protocol, TypeVar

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


def _on_processes(
    work: Callable[[Task], Done], tasks: Iterator[Task], jobs: int, if_worker_dies: Callable[[Task], Done]
) -> Iterator[Done]:
    import multiprocessing

    import pebble

    pebble.CONSTS.sleep_unit = _POLL_SECONDS
    # Forked workers start with the rules already imported.
    pool = pebble.ProcessPool(
        jobs, initializer=_leave_ctrl_c_to_the_parent, context=multiprocessing.get_context("fork")
    )

    def schedule(task: Task) -> "pebble.ProcessFuture[Done]":
        # The first task starts the workers, which have our signal handlers until they set their own.
        with interrupts_held():
            return pool.schedule(_interruptible, [work, task])

    def answer(task: Task, future: "pebble.ProcessFuture[Done]") -> Done:
        with contextlib.suppress(pebble.ProcessExpired):
            return future.result()
        with contextlib.suppress(pebble.ProcessExpired):
            return schedule(task).result()
        return if_worker_dies(task)

    try:
        scheduled = ((task, schedule(task)) for task in tasks)
        yield from starmap(answer, ahead(scheduled, jobs * QUEUED_PER_WORKER))
    finally:
        pool.stop()  # type: ignore[no-untyped-call]
        pool.join()


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGHUP, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _INTERRUPTS)
    if sys.platform == "linux":
        import ctypes

        # If the parent is killed outright, its workers would otherwise wait for tasks for ever.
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
