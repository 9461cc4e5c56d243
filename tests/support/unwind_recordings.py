"""Writes made-up recordings, for what no kernel at hand gives: other machines and byte orders, and every layout."""

import io
import struct
from dataclasses import dataclass, field

import zstandard

from conformance.formats.perf import events as e
from conformance.formats.perf.recording import Recording

USUAL_FIELDS = e.IP | e.TID | e.TIME | e.REGS_USER | e.STACK_USER
USER_MODE = 2
HW_INDEX, COUNTERS = 1 << 17, 1 << 19
DATA_SRC = 1 << 15


def opened(data):
    stream = io.BytesIO(data)
    return Recording(stream.read(16), stream)


@dataclass
class Writer:
    machine: str = "x86_64"
    mask: int = 0x1C0
    fields: int = USUAL_FIELDS
    read_format: int = 0
    branch_format: int = 0
    order: str = "<"
    records: list = field(default_factory=list)
    time: int = 0

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def framed(self, kind, body, misc=USER_MODE):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body, misc=USER_MODE):
        self.records.append(self.framed(kind, body, misc))

    def side_band(self, kind, body, misc=USER_MODE):
        self.time += 1
        trailer = {e.TID: 0, e.TIME: self.time, e.ID: 7, e.STREAM_ID: 7, e.CPU: 0, e.IDENTIFIER: 7}
        self.add(kind, body + self._words(trailer), misc)

    def map(self, start, size, path, offset=0, build_id=None, pid=1, executable=True):
        identity = self.pack("B3x20s", len(build_id), build_id) if build_id else bytes(24)
        name = str(path).encode(errors="surrogateescape")
        body = self.pack("iiQQQ", pid, pid, start, size, offset) + identity + self.pack("II", 1 + 4 * executable, 2)
        self.side_band(e.MMAP2, body + name + bytes(8 - len(name) % 8), USER_MODE | bool(build_id) << 14)

    def sample(self, registers, stack=b"", abi=2, pid=1, misc=USER_MODE):
        self.time += 1
        body = self._words({e.IDENTIFIER: 7, e.IP: 0x1234})
        body += self.pack("ii", pid, pid) if self.fields & e.TID else b""
        body += self._words({e.TIME: self.time, e.ADDR: 1, e.ID: 7, e.STREAM_ID: 7, e.CPU: 0, e.PERIOD: 1})
        body += self._variable_fields() + self.pack(f"Q{len(registers)}Q", abi, *registers)
        copy = stack + bytes(-len(stack) % 8 + 8)
        body += self.pack("Q", len(copy)) + copy + self.pack("Q", len(stack)) if stack else bytes(8)
        self.add(e.SAMPLE, body + self._words({DATA_SRC: 0}), misc)

    def compress(self, piece_size, kind):
        packed = zstandard.compress(b"".join(self.records))
        pieces = [packed[at : at + piece_size] for at in range(0, len(packed), piece_size)]
        if kind == 83:
            pieces = [self.pack("Q", len(piece)) + piece + bytes(-len(piece) % 8) for piece in pieces]
        self.records = [self.framed(kind, piece) for piece in pieces]

    def piped(self):
        head = self._magic() + self.pack("Q", 16) + self.framed(64, self._attributes() + self.pack("Q", 7))
        return head + self.framed(80, self.pack("Q", 6) + self._machine()) + b"".join(self.records)

    def file(self):
        data = b"".join(self.records)
        entry = self._attributes() + self.pack("QQ", 104, 8)
        start = 112 + len(entry)
        header = self._magic() + self.pack(
            "8Q4Q", 104, len(entry), 112, len(entry), start, len(data), 0, 0, 64, 0, 0, 0
        )
        features = self.pack("QQ", start + len(data) + 16, len(self._machine())) + self._machine()
        return header + self.pack("Q", 7) + entry + data + features

    def _magic(self):
        return self.pack("Q", int.from_bytes(b"PERFILE2", "little"))

    def _machine(self):
        return self.pack("I68s", 68, self.machine.encode())

    def _attributes(self):
        sample_id_all = 1 << (18 if self.order == "<" else 45)
        values = (self.fields, self.read_format, sample_id_all, self.branch_format, self.mask, 8192)
        return self.pack("IIQQQQQ24xQQI4x", 1, 96, 0, 1, *values)

    def _words(self, values):
        return b"".join(self.pack("Q", value) for bit, value in values.items() if self.fields & bit)

    def _variable_fields(self):
        body = b""
        if self.fields & e.READ:
            times, extras = (self.read_format & 3).bit_count(), (self.read_format & 20).bit_count()
            words = [2, *[9] * times, *[7] * 2 * (1 + extras)] if self.read_format & 8 else [7] * (1 + times + extras)
            body += self.pack(f"{len(words)}Q", *words)
        if self.fields & e.CALLCHAIN:
            body += self.pack("3Q", 2, 5, 6)
        if self.fields & e.RAW:
            body += self.pack("I12x", 12)
        if self.fields & e.BRANCH_STACK:
            words = 6 + bool(self.branch_format & HW_INDEX) + 2 * bool(self.branch_format & COUNTERS)
            body += self.pack("Q", 2) + bytes(8 * words)
        return body
