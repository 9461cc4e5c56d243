"""Event attributes, and the kernel's records, whose layout the attributes decide."""

from dataclasses import dataclass

from conformance.formats.cursor import Cursor, decode_name
from conformance.formats.perf.records import Exec, Exit, Fork, Lost, Mapping, Record, Sample

# sample_type
IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW = (1 << bit for bit in range(11))
BRANCH_STACK, REGS_USER, STACK_USER, IDENTIFIER = 1 << 11, 1 << 12, 1 << 13, 1 << 16
# Record types
MMAP, LOST, COMM, EXIT, FORK, SAMPLE, MMAP2 = 1, 2, 3, 4, 7, 9, 10
# The header's misc field
MODE_MASK, MODE_KERNEL, MODE_GUEST_KERNEL, MODE_GUEST_USER = 7, 1, 4, 5
_MISC_MMAP_DATA = _MISC_COMM_EXEC = _MISC_FORK_EXEC = 1 << 13
_MISC_MMAP_BUILD_ID = 1 << 14

_READ_TIMES, _READ_ID_AND_LOST, _READ_GROUP = 0b11, 0b10100, 0b1000
_BRANCH_HW_INDEX, _BRANCH_COUNTERS = 1 << 17, 1 << 19
_SAMPLE_ID_ALL_BIT = 18
_PROT_EXEC = 4
_FIRST_ATTR_SIZE = 64
_ATTR_FIELDS_SIZE = 88


@dataclass(frozen=True, slots=True)
class Event:
    sample_type: int
    read_format: int
    branch_sample_type: int
    register_mask: int
    sample_id_all: bool
    """Whether the other records end with the TID, TIME, ID, STREAM_ID, CPU and IDENTIFIER that samples have."""

    @property
    def has_user_stacks(self) -> bool:
        return self.sample_type & (REGS_USER | STACK_USER) == REGS_USER | STACK_USER

    def size_of(self, fields: int) -> int:
        """The bytes that those of some one-word fields take which this event has."""
        return 8 * (self.sample_type & fields).bit_count()


def read_event(cursor: Cursor) -> Event:
    """A `perf_event_attr` of any version. Fields that an old one lacks are zero."""
    start = cursor.position
    size = cursor.unpack("4xI")[0] or _FIRST_ATTR_SIZE
    cursor.seek(start)
    if size < _FIRST_ATTR_SIZE:
        raise cursor.malformed(f"an event's attributes claim to be {size} bytes long")
    fields = Cursor(cursor.take(size).ljust(_ATTR_FIELDS_SIZE, b"\0"), cursor.order)
    sample_type, read_format, flags, branch_sample_type, mask = fields.unpack("24xQQQ24xQQ")
    # C compilers for big-endian machines hand out bit-fields from the top.
    bit = _SAMPLE_ID_ALL_BIT if cursor.order == "little" else 63 - _SAMPLE_ID_ALL_BIT
    return Event(sample_type, read_format, branch_sample_type, mask, bool(flags >> bit & 1))


class Events:
    """The events of one recording. Decodes each kernel record by the layout of the event that wrote it."""

    def __init__(self) -> None:
        self.all: list[Event] = []
        self.other_samples = 0
        """Samples passed over: a guest's, and those of events that copy no user stack."""
        self._by_id: dict[int, Event] = {}
        self._alike = True

    def add(self, event: Event, ids: tuple[int, ...]) -> None:
        self.all.append(event)
        self._by_id.update(dict.fromkeys(ids, event))
        self._alike &= event == self.all[0]

    def decode(self, kind: int, misc: int, body: Cursor) -> Record | None:
        """None for a record that an unwinder has no use for."""
        if kind not in (SAMPLE, MMAP, MMAP2, COMM, FORK, EXIT, LOST):
            return None
        event = self._event_of(kind, body)
        in_guest = misc & MODE_MASK in (MODE_GUEST_KERNEL, MODE_GUEST_USER)
        if kind == SAMPLE:
            if event.has_user_stacks and not in_guest:
                return _sample(event, misc, body)
            self.other_samples += 1
            return None
        time = _trailing_time(event, body)
        if kind in (MMAP, MMAP2):
            return None if in_guest or misc & MODE_MASK == MODE_KERNEL else _mapping(kind, misc, time, body)
        if kind == COMM:
            return Exec(time, *body.unpack("i")) if misc & _MISC_COMM_EXEC else None
        if kind == LOST:
            return Lost(time, *body.unpack("8xQ"))
        pid, parent, tid = body.unpack("iii")
        return Exit(time, pid, tid) if kind == EXIT else Fork(time, pid, tid, parent, bool(misc & _MISC_FORK_EXEC))

    def _event_of(self, kind: int, body: Cursor) -> Event:
        if not self.all:
            raise body.malformed("a record comes before any event is described")
        # perf puts the id in the same place for all events, so the first one's layout finds it.
        first = self.all[0]
        if self._alike or (kind != SAMPLE and not first.sample_id_all):
            return first
        if first.sample_type & IDENTIFIER:
            body.seek(0 if kind == SAMPLE else body.remaining - 8)
        elif first.sample_type & ID:
            from_end = first.size_of(ID | STREAM_ID | CPU)
            body.seek(first.size_of(IP | TID | TIME | ADDR) if kind == SAMPLE else body.remaining - from_end)
        else:
            raise body.malformed("the events differ in layout, but their records carry no id")
        identifier = body.unsigned(8)
        body.seek(0)
        # The records that perf makes up itself have id 0.
        if identifier and identifier not in self._by_id:
            raise body.malformed(f"a record has id {identifier}, which belongs to no event")
        return self._by_id.get(identifier, first)


def _trailing_time(event: Event, body: Cursor) -> int:
    if not (event.sample_id_all and event.sample_type & TIME):
        return 0
    body.seek(body.remaining - event.size_of(TIME | ID | STREAM_ID | CPU | IDENTIFIER))
    time = body.unsigned(8)
    body.seek(0)
    return time


def _mapping(kind: int, misc: int, time: int, body: Cursor) -> Mapping:
    pid, start, size, offset = body.unpack("i4xQQQ")
    mapping = Mapping(time, pid, start, start + size, offset, "", not misc & _MISC_MMAP_DATA)
    if kind == MMAP2:
        if misc & _MISC_MMAP_BUILD_ID:
            length, padded = body.unpack("B3x20s")
            mapping.build_id = padded[:length]
        else:
            (mapping.inode,) = body.unpack("8xQ8x")
        mapping.executable = bool(body.unpack("I4x")[0] & _PROT_EXEC)
    mapping.path = decode_name(body.take(body.remaining).partition(b"\0")[0])
    return mapping


def _sample(event: Event, misc: int, body: Cursor) -> Sample:
    fields = event.sample_type
    body.take(event.size_of(IDENTIFIER | IP))
    pid, tid = body.unpack("ii") if fields & TID else (-1, -1)
    time = body.unsigned(8) if fields & TIME else 0
    body.take(event.size_of(ADDR | ID | STREAM_ID | CPU | PERIOD))
    _skip_variable_fields(event, body)
    abi = body.unsigned(8)
    if abi > 2:
        raise body.malformed(f"a sample's register block has ABI {abi}, which is none of 0, 1 and 2")
    count = event.register_mask.bit_count() if abi else 0
    if body.remaining < 8 * count:
        held = body.remaining // 8
        raise body.malformed(f"a sample has room for {held} registers, but mask {event.register_mask:#x} needs {count}")
    registers = body.unpack(f"{count}Q")
    stack = body.take(body.unsigned(8))
    if stack:
        valid = body.unsigned(8)
        if valid > len(stack):
            raise body.malformed(f"a sample claims {valid} valid bytes in a stack copy of {len(stack)}")
        stack = stack[:valid]
    return Sample(time, pid, tid, misc & MODE_MASK == MODE_KERNEL, event.register_mask, abi, registers, stack)


def _skip_variable_fields(event: Event, body: Cursor) -> None:
    fields = event.sample_type
    if fields & READ:
        counters = body.unsigned(8) if event.read_format & _READ_GROUP else 1
        words_each = 1 + (event.read_format & _READ_ID_AND_LOST).bit_count()
        body.take(8 * ((event.read_format & _READ_TIMES).bit_count() + counters * words_each))
    if fields & CALLCHAIN:
        body.take(8 * body.unsigned(8))
    if fields & RAW:
        body.take(body.unsigned(4))
    if fields & BRANCH_STACK:
        words_each = 4 if event.branch_sample_type & _BRANCH_COUNTERS else 3
        body.take(8 * (body.unsigned(8) * words_each + bool(event.branch_sample_type & _BRANCH_HW_INDEX)))
