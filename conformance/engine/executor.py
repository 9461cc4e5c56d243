"""Runs tasks on one or more processes. Results come back in task order, whatever the number of workers."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, NoReturn, Protocol, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor

Task = TypeVar("Task")
Done = TypeVar("Done")

Progress = Callable[[int, int], None]
"""Told how much is done, of how much."""

QUEUED_PER_WORKER = 16
_PR_SET_PDEATHSIG = 1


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


def _on_processes(
    work: Callable[[Task], Done], tasks: Iterator[Task], jobs: int, if_worker_dies: Callable[[Task], Done]
) -> Iterator[Done]:
    from concurrent.futures import BrokenExecutor

    pool = _new_pool(jobs)
    queue: deque[tuple[Task, Future[Done] | None]] = deque()
    try:
        while True:
            for task in islice(tasks, jobs * QUEUED_PER_WORKER - len(queue)):
                queue.append((task, _submit(pool, work, task)))
            if not queue:
                return
            task, future = queue.popleft()
            try:
                if future is None:
                    raise BrokenExecutor
                done = future.result()
            except BrokenExecutor:
                # Any queued task may be the killer, so this one is tried alone.
                _stop(pool)
                done = _alone(work, task, if_worker_dies)
                pool = _new_pool(jobs)
                queue = deque((t, f if f and f.done() and _succeeded(f) else _submit(pool, work, t)) for t, f in queue)
            yield done
    finally:
        _stop(pool)


def _succeeded(future: "Future[Done]") -> bool:
    return not future.cancelled() and future.exception() is None


def _submit(pool: "ProcessPoolExecutor", work: Callable[[Task], Done], task: Task) -> "Future[Done] | None":
    from concurrent.futures import BrokenExecutor

    try:
        return pool.submit(_interruptible, work, task)
    except BrokenExecutor:
        return None


def _alone(work: Callable[[Task], Done], task: Task, if_worker_dies: Callable[[Task], Done]) -> Done:
    from concurrent.futures import BrokenExecutor

    pool = _new_pool(1)
    try:
        return pool.submit(_interruptible, work, task).result()
    except BrokenExecutor:
        return if_worker_dies(task)
    finally:
        _stop(pool)


def _new_pool(jobs: int) -> "ProcessPoolExecutor":
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # Forked workers start with the rules already imported.
    return ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), initializer=_leave_ctrl_c_to_the_parent)


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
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


def _stop(pool: "ProcessPoolExecutor") -> None:
    # Python has no public way to end running workers before 3.14.
    for worker in list((pool._processes or {}).values()):
        worker.terminate()
    pool.shutdown(cancel_futures=True)
