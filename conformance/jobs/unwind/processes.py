"""Which code each process has mapped, as the recording's time goes by."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field, replace
from operator import attrgetter

from conformance.formats.perf.records import Exec, Exit, Fork, Mapping, Sample

_START, _END = attrgetter("start"), attrgetter("end")


@dataclass(slots=True)
class Process:
    threads: set[int]
    code: list[Mapping] = field(default_factory=list)
    """The executable mappings, in address order and without overlaps."""

    def mapping_at(self, address: int) -> Mapping | None:
        index = bisect_right(self.code, address, key=_START) - 1
        return self.code[index] if index >= 0 and address < self.code[index].end else None

    def map(self, new: Mapping) -> None:
        """No record tells of an unmapping, so a mapping lasts until another covers it."""
        if new.start == new.end:
            return
        first, after = bisect_right(self.code, new.start, key=_END), bisect_left(self.code, new.end, key=_START)
        pieces = [new] if new.executable else []
        if first < after and (left := self.code[first]).start < new.start:
            pieces.insert(0, replace(left, end=new.start))
        if first < after and (right := self.code[after - 1]).end > new.end:
            pieces.append(replace(right, start=new.end, offset=right.offset + new.end - right.start))
        self.code[first:after] = pieces


class Processes:
    """Forgets a process when its last thread exits, so memory follows how many are alive."""

    def __init__(self) -> None:
        self._alive: dict[int, Process] = {}

    def of(self, sample: Sample) -> Process:
        if sample.pid == -1 and len(self._alive) == 1:
            return next(iter(self._alive.values()))
        process = self._alive.get(sample.pid) or Process(set())
        process.threads.add(sample.tid)
        return process

    def apply(self, record: Mapping | Fork | Exec | Exit) -> None:
        pid = record.pid
        if isinstance(record, Mapping):
            self._process(pid).map(record)
        elif isinstance(record, Exec):
            self._alive[pid] = Process({pid})
        elif isinstance(record, Exit):
            threads = self._process(pid).threads
            threads.discard(record.tid)
            if not threads:
                del self._alive[pid]
        elif record.synthesized or record.parent == pid:
            self._process(pid).threads.add(record.tid)
        else:
            parent = self._alive.get(record.parent)
            self._alive[pid] = Process({record.tid}, list(parent.code) if parent else [])

    def _process(self, pid: int) -> Process:
        if pid not in self._alive:
            self._alive[pid] = Process({pid})
        return self._alive[pid]
