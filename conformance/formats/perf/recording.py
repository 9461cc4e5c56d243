"""A recording: a file with its header and feature sections, a piped stream, or a folder of per-thread files."""

import heapq
import os
from collections.abc import Iterator, Sequence
from typing import IO

from conformance.base import constants as c
from conformance.base.constants import ByteOrder
from conformance.formats.cursor import Cursor, Malformed, decode_name
from conformance.formats.perf.events import MODE_GUEST_KERNEL, MODE_GUEST_USER, MODE_MASK, Events, read_event
from conformance.formats.perf.framing import Truncated, framed_records
from conformance.formats.perf.ordering import MAX_HELD_BYTES, in_time_order
from conformance.formats.perf.records import Record

_ORDERS: dict[bytes, ByteOrder] = {b"PERFILE2": "little", b"2ELIFREP": "big"}
PIPE_HEADER_SIZE = 16
_FILE_HEADER_SIZE = 104
_ATTR_RECORD, _BUILD_ID_RECORD, _FINISHED_ROUND, _FEATURE_RECORD = 64, 67, 68, 80
_BUILD_IDS, _OS_RELEASE, _ARCHITECTURE, _FOLDER_LAYOUT = 2, 4, 6, 24
_MISC_BUILD_ID_SIZE = 1 << 15
_MAX_TABLE_BYTES = 64 << 20
_MAX_IDS_FOR_A_PATH = 64
_MACHINES = {"x86_64": c.EM_X86_64, "aarch64": c.EM_AARCH64, "aarch64_be": c.EM_AARCH64, "arm64": c.EM_AARCH64}
_MACHINES |= dict.fromkeys(("i386", "i486", "i586", "i686"), c.EM_386)


def is_piped(head: bytes) -> bool:
    """Whether a recording that starts with these 16 bytes can be read without seeking."""
    if head[:8] not in _ORDERS:
        raise Malformed(f"not a perf.data file: it {'does not start with PERFILE2' if head else 'is empty'}", 0)
    if len(head) < PIPE_HEADER_SIZE:
        raise Truncated("the file is truncated: it ends inside its header", len(head))
    return int.from_bytes(head[8:], _ORDERS[head[:8]]) == PIPE_HEADER_SIZE


class Recording:
    """Damage in the header raises `Malformed`. Later damage ends `records` early, and is kept in `damage`.

    A piped recording describes itself as it goes, so its attributes fill in while `records` runs.
    """

    def __init__(self, head: bytes, stream: IO[bytes], parts: Sequence[IO[bytes]] = ()) -> None:
        """`head` is the first 16 bytes, already read. `parts` are the `data.N` of `perf record --threads`."""
        piped = is_piped(head)
        self.order = _ORDERS[head[:8]]
        self.events = Events()
        self.architecture = ""
        """As `uname -m` printed it; empty if the recording does not say."""
        self.kernel_release = ""
        self.build_ids: dict[str, tuple[bytes, ...]] = {}
        """By path. perf lists only the files in which a sample's own address fell."""
        self.damage: Malformed | None = None
        self.position = 0
        """About how many bytes of records have been read."""
        self.out_of_order = 0
        """Records that came too late to be put before all newer ones."""
        self._stream = stream
        self._parts = parts
        self._start = PIPE_HEADER_SIZE
        self._end: int | None = None
        if not piped:
            self._size = stream.seek(0, os.SEEK_END)
            self._read_header()
            stream.seek(self._start)

    @property
    def machine(self) -> int | None:
        """The kernel's e_machine, if it is one whose registers we know."""
        return _MACHINES.get(self.architecture)

    def records(self) -> Iterator[Record]:
        """In time order."""
        streams = [self._decoded(self._stream, self._start, self._end)]
        streams += [self._decoded(part, 0, None) for part in self._parts]
        ordered = [in_time_order(stream, MAX_HELD_BYTES // len(streams)) for stream in streams]
        newest = 0
        for record in heapq.merge(*ordered, key=lambda record: record.time):
            self.out_of_order += 0 < record.time < newest
            newest = max(newest, record.time)
            yield record

    def _decoded(self, stream: IO[bytes], start: int, end: int | None) -> Iterator[Record | None]:
        try:
            for kind, misc, body in framed_records(stream, self.order, start, end):
                self.position += max(body.base - start, 0)
                start = max(start, body.base)
                if kind == _FINISHED_ROUND:
                    yield None
                elif kind == _ATTR_RECORD:
                    self.events.add(read_event(body), body.unpack(f"{body.remaining // 8}Q"))
                elif kind == _FEATURE_RECORD:
                    self._read_feature(body.unsigned(8), body)
                elif kind == _BUILD_ID_RECORD:
                    self._read_build_id(misc, body)
                elif record := self.events.decode(kind, misc, body):
                    yield record
        except Malformed as error:
            self.damage = error

    def _read_header(self) -> None:
        header = self._section(0, _FILE_HEADER_SIZE, "its header")
        size, entry_size, events_at, events_size, self._start, data_size = header.unpack("8x6Q16x")
        if size < _FILE_HEADER_SIZE or entry_size < 80 or not 0 < self._start <= self._size:
            if self._start > self._size:
                raise Truncated(f"the file is truncated: it ends after {self._size:,} bytes, before its data", 40)
            raise Malformed("the perf.data header is damaged", 8)
        entries = self._section(events_at, events_size, "its list of events")
        ids_size = 0
        while entries.remaining:
            entry = Cursor(entries.take(entry_size), self.order, events_at, "an event's attributes")
            event = read_event(entry)
            ids_at, size = entry.unpack("QQ")
            ids = self._section(ids_at, size, "an event's ids")
            if (ids_size := ids_size + ids.remaining) > self._size:
                raise entry.malformed("the events have more ids than the file has room for")
            self.events.add(event, ids.unpack(f"{ids.remaining // 8}Q"))
        if not data_size:
            self.damage = Truncated("the file is unfinished: perf was stopped before it wrote the data's size", 48)
            return
        self._end = self._start + data_size
        features = [64 * n + bit for n, word in enumerate(header.unpack("4Q")) for bit in range(64) if word >> bit & 1]
        if _FOLDER_LAYOUT in features and not self._parts:
            raise Malformed("the samples are in the data.N files beside it; name the whole folder", 72)
        try:
            self._read_features(self._end, features)
        except Malformed as error:
            self.damage = error

    def _read_features(self, offset: int, features: list[int]) -> None:
        table = self._section(offset, 16 * len(features), "its list of features")
        for feature in features:
            start, size = table.unpack("QQ")
            if feature in (_BUILD_IDS, _OS_RELEASE, _ARCHITECTURE):
                self._read_feature(feature, self._section(start, size, "its features"))
            else:
                self._require(start, size, "its features")

    def _read_feature(self, feature: int, data: Cursor) -> None:
        if feature == _ARCHITECTURE:
            named = _name(data.take(data.unsigned(4)))
            # perf 7.2 may write its own name for the family, which leaves the width to the register mask.
            self.architecture = "" if named == "x86" else named
        elif feature == _OS_RELEASE:
            self.kernel_release = _name(data.take(data.unsigned(4)))
        while feature == _BUILD_IDS and data.remaining:
            misc, size = data.unpack("4xHH")
            self._read_build_id(misc, Cursor(data.take(size - 8), self.order, data.base, "a build-id record"))

    def _read_build_id(self, misc: int, body: Cursor) -> None:
        padded, size = body.unpack("4x20sB3x")
        build_id = padded[:size] if misc & _MISC_BUILD_ID_SIZE else padded
        if any(build_id) and misc & MODE_MASK not in (MODE_GUEST_KERNEL, MODE_GUEST_USER):
            path = _name(body.take(body.remaining))
            known = self.build_ids.get(path, ())
            if build_id not in known:
                self.build_ids[path] = (*known, build_id)[-_MAX_IDS_FOR_A_PATH:]

    def _section(self, offset: int, size: int, what: str) -> Cursor:
        self._require(offset, size, what)
        if size > _MAX_TABLE_BYTES:
            raise Malformed(f"{what} would take {size:,} bytes", offset)
        self._stream.seek(offset)
        return Cursor(self._stream.read(size), self.order, offset, what)

    def _require(self, offset: int, size: int, what: str) -> None:
        if offset + size > self._size:
            raise Truncated(f"the file is truncated: it ends after {self._size:,} bytes, short of {what}", offset)


def _name(padded: bytes) -> str:
    return decode_name(padded.partition(b"\0")[0])
