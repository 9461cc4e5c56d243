"""An existing Dask cluster as the executor."""

import contextlib
import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from conformance.base.errors import UserError
from conformance.engine.executor import QUEUED_PER_WORKER, Done, Task, ahead
from conformance.version import __version__

_CONNECT_SECONDS = 10
_WAIT_FOR_WORKERS = 120


class DaskCluster:
    """Workers need this version of elfconform, and must see the inputs and tools at the same paths."""

    def __init__(self, address: str) -> None:
        self._address = address

    def map(
        self, work: Callable[[Task], Done], tasks: Iterable[Task], if_worker_dies: Callable[[Task], Done]
    ) -> Iterator[Done]:
        with self._connect() as client:
            try:
                yield from _on_cluster(client, work, tasks, if_worker_dies)
            except Exception as error:
                if client.status == "running" and not isinstance(error, CancelledError | OSError):
                    raise
                raise UserError(f"scheduler {self._address}: lost, so the work is not finished ({error})") from None

    def _connect(self) -> Any:
        try:
            from distributed import Client
            from distributed.comm import resolve_address
        except ImportError:
            raise UserError("--scheduler needs Dask: install elfconform with the extra `cluster`") from None
        # Dask logs a lost connection as a traceback.
        logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL + 1)
        try:
            # A Client made with a malformed address hangs when it is collected.
            resolve_address(self._address)
            client = Client(self._address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"scheduler {self._address}: {error}") from None
        try:
            client.wait_for_workers(1, _WAIT_FOR_WORKERS)
            versions = set(client.run(lambda: __import__("conformance").__version__).values())
            if versions != {__version__}:
                raise ImportError(f"they have {', '.join(sorted(versions))}")
        except (ImportError, OSError) as error:
            client.close()
            raise UserError(
                f"scheduler {self._address}: needs workers with elfconform {__version__}: {error}"
            ) from None
        return client


def _on_cluster(
    client: Any, work: Callable[[Task], Done], tasks: Iterable[Task], if_worker_dies: Callable[[Task], Done]
) -> Iterator[Done]:
    from distributed import KilledWorker

    window = QUEUED_PER_WORKER * max(1, sum(client.nthreads().values()))
    # Wrapped, because Dask looks inside lists and dataclasses for tasks of its own.
    submitted = ((t, client.submit(_Call(work, t), key=f"elfconform-{os.urandom(8).hex()}")) for t in tasks)
    for task, future in ahead(submitted, window):
        try:
            yield future.result()
        except KilledWorker:
            yield if_worker_dies(task)


class _Call:
    def __init__(self, work: Callable[[Any], Any], task: Any) -> None:
        self._work = work
        self._task = task
        self._folder = os.getcwd()

    def __call__(self) -> Any:
        # Subjects are named by the paths as given, which may be relative.
        with _working_folder.at(self._folder):
            return self._work(self._task)


class _WorkingFolder:
    """The threads of a worker share one, so tasks from another folder wait until it is free. It is then restored."""

    def __init__(self) -> None:
        self._free = threading.Condition()
        self._users, self._folder, self._before = 0, "", ""

    @contextlib.contextmanager
    def at(self, folder: str) -> Iterator[None]:
        with self._free:
            self._free.wait_for(lambda: not self._users or self._folder == folder)
            if not self._users:
                self._enter(folder)
            self._users += 1
        try:
            yield
        finally:
            with self._free:
                self._users -= 1
                if not self._users:
                    with contextlib.suppress(OSError):
                        os.chdir(self._before)
                    self._free.notify_all()

    def _enter(self, folder: str) -> None:
        with contextlib.suppress(OSError):
            self._before = os.getcwd()
        try:
            os.chdir(folder)
        except OSError as error:
            raise UserError(f"a worker cannot enter {folder}: {error.strerror}") from None
        self._folder = folder


_working_folder = _WorkingFolder()
