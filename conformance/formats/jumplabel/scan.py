"""Finds the table of a kernel that has no symbols for it.

Runs of records whose site and target point at code and whose key points at data are ranked by their legal
sites. The best is then trimmed and extended record by record, so that one damaged field does not split
the table. Only sound records end it: what looks like a damaged one there may be the next table's first entry.
"""

from collections.abc import Iterator

import numpy as np

from conformance.formats.jumplabel.layouts import Layout
from conformance.formats.jumplabel.records import Record, read_records
from conformance.formats.jumplabel.sites import LONGEST_SITE, SiteDecoder
from conformance.formats.jumplabel.space import Kind, Region, Space
from conformance.formats.jumplabel.table import Part, Table, static_key_at

_SHORTEST_RUN = 8
_RUNS_TRIED = 32
_SAMPLE = 32
_LONGEST_GAP = 4
_NEARBY = 256
"""Zeros and small numbers, read as relative fields, point this near to themselves."""


def scan(space: Space, layout: Layout) -> Part | None:
    scanner = _Scanner(space, layout)
    runs = sorted((run for region in space.regions for run in scanner.runs(region)), key=lambda run: -run.size)
    scored = [(scanner.legal_share(run), run) for run in runs[:_RUNS_TRIED]]
    likely = [run for share, run in scored if share > 0.75]
    return scanner.exact_bounds(likely[0]) if likely else None


def doubtful_neighbours(table: Table) -> list[int]:
    """The places just outside a scanned table at which two fields of three are sound."""
    scanner, step = _Scanner(table.space, table.layout), table.record_size
    places = [place for start, size in table.parts for place in (start - step, start + size)]
    return [place for place in places if scanner.may_be_damaged(place)]


class _Scanner:
    def __init__(self, space: Space, layout: Layout) -> None:
        self._space = space
        self._layout = layout
        self._word = space.elf.word_size
        self._step = layout.size(self._word)
        self._decoder = SiteDecoder(space.elf, layout)

    def runs(self, region: Region) -> Iterator[Part]:
        if region.executable and not region.writable:
            return
        data = self._space.contents(region)
        for phase in range(-region.start % self._word, self._step, self._word):
            if (count := (len(data) - phase) // self._step) >= _SHORTEST_RUN:
                rows = self._plausible_rows(data, region.start, phase, count)
                firsts = np.flatnonzero(np.diff(rows, prepend=-2) != 1)
                lengths = np.diff(firsts, append=len(rows))
                for run in np.flatnonzero(lengths >= _SHORTEST_RUN):
                    start = region.start + phase + int(rows[firsts[run]]) * self._step
                    yield Part(start, int(lengths[run]) * self._step)

    def _plausible_rows(self, data: bytes, start: int, phase: int, count: int) -> "np.ndarray":
        regions, unsigned = self._space.regions, np.dtype(f"u{self._word}")
        mask = (1 << 8 * self._word) - 1
        starts = np.array([region.start & mask for region in regions], unsigned)
        ends = np.array([min(region.end, mask) for region in regions], unsigned)
        code = np.array([region.executable for region in regions])
        not_code = np.array([region.writable or not region.executable for region in regions])
        rows = np.arange(count)
        fields = zip(
            self._layout.offsets(self._word), self._layout.widths(self._word), (code, code, not_code), strict=True
        )
        for offset, width, allowed in fields:
            kind = f"{self._space.elf.struct_prefix}i{width}"
            stored = np.ndarray(count, kind, data, phase + offset, (self._step,))[rows]
            if self._layout.relative:
                far = (stored > _NEARBY) | (stored < -_NEARBY)
                rows, stored = rows[far], stored[far]
            places = stored.astype(unsigned)
            if self._layout.relative:
                places += (rows * self._step).astype(unsigned) + unsigned.type(start + phase + offset & mask)
            home = np.searchsorted(starts, places, "right") - 1
            rows = rows[(home >= 0) & (places < ends[home]) & allowed[home] & (places > 0)]
        return rows

    def legal_share(self, run: Part) -> float:
        count = run.size // self._step
        places = [run.start + index * self._step for index in range(0, count, max(1, count // _SAMPLE))]
        return sum(self._sound_fields(place) == 3 for place in places) / len(places)

    def exact_bounds(self, run: Part) -> Part:
        places = range(run.start, run.start + run.size, self._step)
        first = next(place for place in places if self._sound_fields(place) == 3)
        last = next(place for place in reversed(places) if self._sound_fields(place) == 3)
        first, last = self._extended(first, -self._step), self._extended(last, self._step)
        return Part(first, last + self._step - first)

    def _extended(self, end: int, step: int) -> int:
        """After a short gap, two sound records in a row belong. One alone may be chance."""
        place = end + step
        while abs(place - end) <= (_LONGEST_GAP + 1) * self._step:
            if self._sound_fields(place) == 3 and (place == end + step or self._sound_fields(place + step) == 3):
                end = place
            place += step
        return end

    def may_be_damaged(self, place: int) -> bool:
        record = self._record(place)
        # Pointers to two functions and to data look like an absolute record, so its site must be legal.
        return bool(
            record and self._sound_fields(place) == 2 and (self._layout.relative or self._is_legal(record.site))
        )

    def _record(self, place: int) -> Record | None:
        records = read_records(self._space, place, self._step, self._layout)
        return records[0] if records and not records[0].flaw else None

    def _sound_fields(self, place: int) -> int:
        record = self._record(place)
        if record is None:
            return 0
        target, key = self._space.region_at(record.target), self._space.region_at(record.key.place)
        good_target = bool(target and target.executable) and abs(record.target - place) > _NEARBY
        good_key = bool(key and (key.writable or not key.executable)) and abs(record.key.place - place) > _NEARBY
        words = static_key_at(self._space, record.key.place)
        plain = self._space.kind is Kind.MEMORY or (words is not None and words[0] in (0, 1))
        return self._is_legal(record.site) + good_target + (good_key and plain)

    def _is_legal(self, site: int) -> bool:
        region = self._space.region_at(site)
        return bool(region and region.executable and self._decoder.decode(self._space.read(site, LONGEST_SITE)))
