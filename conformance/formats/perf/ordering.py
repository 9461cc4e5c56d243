"""Puts records in time order, in bounded memory."""

import heapq
from collections.abc import Iterable, Iterator

from conformance.formats.perf.records import Record, Sample

MAX_HELD_BYTES = 128 << 20
_RECORD_OVERHEAD = 1500


def in_time_order(records: Iterable[Record | None], limit: int = MAX_HELD_BYTES) -> Iterator[Record]:
    """None stands for the end of a round, in which perf emptied each CPU's buffer once.

    A buffer that was read early in a round may since have got records older than those of one read late. So when a
    round ends, only what is no newer than the round before it can go. Beyond `limit` bytes, the oldest go regardless.
    """
    waiting: list[tuple[int, int, Record]] = []
    held = newest = safe = 0
    for number, record in enumerate(records):
        release_to = 0
        if record is None:
            release_to, safe = safe, newest
        else:
            heapq.heappush(waiting, (record.time, number, record))
            held += _weight(record)
            newest = max(newest, record.time)
        while waiting and (waiting[0][0] <= release_to or held > limit):
            oldest = heapq.heappop(waiting)[2]
            held -= _weight(oldest)
            yield oldest
    while waiting:
        yield heapq.heappop(waiting)[2]


def _weight(record: Record) -> int:
    return _RECORD_OVERHEAD + (len(record.stack) if isinstance(record, Sample) else 0)
