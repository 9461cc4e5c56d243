"""Runs tasks on one or more processes. Results come back in task order, whatever the number of workers."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, NoReturn, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor

Task = TypeVar("Task")
Done = TypeVar("Done")

_QUEUED_PER_WORKER = 16


def default_jobs() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_tasks(
    work: Callable[[Task], Done], tasks: Iterable[Task], jobs: int, if_worker_dies: Callable[[Task], Done]
) -> Iterator[Done]:
    """`work` must be picklable. A task that kills its worker twice gets the answer of `if_worker_dies`."""
    tasks = iter(tasks)
    first = list(islice(tasks, 2))
    if jobs == 1 or len(first) < 2:
        return map(work, chain(first, tasks))
    return _on_processes(work, chain(first, tasks), jobs, if_worker_dies)


def _on_processes(
    work: Callable[[Task], Done], tasks: Iterator[Task], jobs: int, if_worker_dies: Callable[[Task], Done]
) -> Iterator[Done]:
    from concurrent.futures import BrokenExecutor

    pool = _new_pool(jobs)
    queue: deque[tuple[Task, Future[Done] | None]] = deque()
    try:
        while True:
            for task in islice(tasks, jobs * _QUEUED_PER_WORKER - len(queue)):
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
