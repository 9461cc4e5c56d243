"""The judge that stays for a whole build: it saves each link's files, lets the link go, and has a pool judge it."""

import contextlib
import functools
import select
import shutil
import socket
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

from conformance.engine.executor import Pool, Progress
from conformance.engine.selection import Selection
from conformance.jobs.build.interception import orders_for, reported_link
from conformance.jobs.build.probes import is_probe
from conformance.jobs.build.spool import SavedDisk, SavingDisk, Spool
from conformance.jobs.link.capturing import plan_for
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.keeping import other_files
from conformance.jobs.link.real_link import RealLink, load_rules
from conformance.linkmodel.inputs.finding import find_input_files
from conformance.model.options import Options
from conformance.model.records import Subject
from conformance.toolchains.process import crashed
from conformance.toolchains.tool import Tool

_POLL_SECONDS = 0.05
_MOST_WAITING = 2000
_CLIENT_SECONDS = 60


class SavedLink(NamedTuple):
    invocation: Invocation
    disk: SavedDisk


class _Waiting(NamedTuple):
    link: SavedLink
    future: "Future[Subject]"
    client: socket.socket
    """Still open only if the link's files could not be saved, or other linkers must read them."""


def _judge(
    options: Options, selection: Selection, min_coverage: float | None, jurors: list[Tool], link: SavedLink
) -> Subject:
    return RealLink(*link).judge(options, selection, min_coverage, jurors)


def _lost(link: SavedLink) -> Subject:
    return link.invocation.unjudged("its judge died twice, perhaps for want of memory")


class Resident:
    def __init__(
        self,
        folder: Path,
        options: Options,
        selection: Selection,
        min_coverage: float | None,
        jurors: list[Tool],
        jobs: int,
    ) -> None:
        load_rules(selection)
        self.probes = self.seen = 0
        self.errors: list[str] = []
        self._folder, self._spool = folder, Spool(folder)
        self._pool = Pool(functools.partial(_judge, options, selection, min_coverage, jurors), jobs, _lost)
        self._relinks = bool(jurors)
        self._waiting: deque[_Waiting] = deque()

    def links(
        self, listener: socket.socket, is_building: Callable[[], bool], progress: Progress
    ) -> Iterator[tuple[SavedLink, Subject]]:
        """In the order in which they ended. A link's files stay until the next is asked for."""
        with contextlib.closing(self._pool):
            # Asked before the socket is, so that the build's last link cannot slip through between the two.
            while (building := is_building()) | self._take(listener, _POLL_SECONDS * building):
                while self._waiting and (self._waiting[0].future.done() or self._must_wait):
                    yield from self._oldest()
                progress(self.seen - len(self._waiting), self.seen)
            listener.close()
            while self._waiting:
                yield from self._oldest()
                progress(self.seen - len(self._waiting), self.seen)

    @property
    def _must_wait(self) -> bool:
        return self._spool.is_full or len(self._waiting) > _MOST_WAITING

    def _oldest(self) -> Iterator[tuple[SavedLink, Subject]]:
        link, future, client = self._waiting.popleft()
        yield link, self._pool.answer(link, future)
        _let_go(client)
        self._spool.release(link.disk)
        if link.invocation.capture:
            shutil.rmtree(link.invocation.capture, ignore_errors=True)

    def _take(self, listener: socket.socket, seconds: float) -> bool:
        """Whether a client came."""
        if not select.select([listener], [], [], seconds)[0]:
            return False
        client, _ = listener.accept()
        client.settimeout(_CLIENT_SECONDS)
        try:
            with client.makefile("rb") as stream:
                report = reported_link(stream.read())
        except (OSError, ValueError):
            self.errors.append("a link was not judged, because it was ended or stopped while it reported")
            _let_go(client)
            return True
        invocation = report.link
        if not report.has_ended:
            with contextlib.suppress(OSError):
                if not is_probe(invocation) and (plan := plan_for(invocation, lambda: self._folder)):
                    client.sendall(orders_for(report, plan))
            _let_go(client)
            return True
        is_crash = crashed(invocation.status)
        if not is_crash and (invocation.is_question or is_probe(invocation)):
            self.probes += not invocation.is_question
            _let_go(client)
            return True
        link = SavedLink(invocation, self._save(invocation))
        if link.disk.remembers and not self._relinks:
            _let_go(client)
        self.seen += 1
        self._waiting.append(_Waiting(link, self._pool.schedule(link), client))
        return True

    def _save(self, link: Invocation) -> SavedDisk:
        disk = SavingDisk(self._spool, link.folder)
        if not link.status:
            # The worker meets the same fault, and reports it for this link alone.
            with contextlib.suppress(Exception):
                for path in (Path(link.command.output), *other_files(link.command)):
                    disk.find(path)
                find_input_files(link.command, disk, link.capture)
        return disk.saved


def _let_go(client: socket.socket) -> None:
    """Closing is not enough: a worker that was forked meanwhile has the socket too."""
    with contextlib.suppress(OSError):
        client.shutdown(socket.SHUT_RDWR)
    client.close()
