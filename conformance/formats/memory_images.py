"""The ELF files that are mapped in a process or a core, and the ids that their memory holds."""

import bisect
import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field

from conformance.base import constants as c
from conformance.formats.buildid import ID_OFFSET, PAGE_SIZE, id_signature, ids_in, with_bytes
from conformance.formats.cursor import Cursor, Malformed, decode_name
from conformance.formats.elf import Elf
from conformance.formats.notes import Note, step_for, walk_notes

DELETED = " (deleted)"
_NT_AUXV, _NT_FILE = 6, 0x46494C45
_AT_PHDR = 3
_MAX_NOTE_BYTES = 1 << 16
_MAX_NOTE_SEGMENTS = 16

Read = Callable[[int, int], bytes]
"""Up to so many bytes at an address: fewer, or none, where the memory is not there."""


@dataclass
class Image:
    path: str
    base: int
    header: Elf | None
    """The first page. None if it cannot be read, or was not dumped."""
    build_id: bytes | None = None
    id_offset: int | None = None
    """From `base`."""
    deleted: bool = False
    is_main: bool = False


@dataclass
class Memory:
    name: str
    read: Read
    images: list[Image] = field(default_factory=list)
    launched_as: str = ""
    """The path by which the process was started, if that has been given to another file since."""

    def add(self, path: str, base: int, *, is_main: bool = False) -> Image:
        image = Image(path.removesuffix(DELETED), base, None, deleted=path.endswith(DELETED), is_main=is_main)
        page = self.read(base, PAGE_SIZE)
        with contextlib.suppress(Malformed):
            image.header = Elf(page)
            if found := _id_by_segments(self.read, base, image.header) or _id_in_page(page, image.header):
                image.build_id, image.id_offset = found
        self.images.append(image)
        return image

    def id_at(self, image: Image, offset: int) -> bytes | None:
        """The id at a known distance from the base, where SystemTap would read, if a note is there."""
        data = self.read(image.base + offset - ID_OFFSET, 256)
        notes = ids_in(data, image.header.order, 4) if image.header else []
        return notes[0].descriptor if notes and notes[0].offset == 0 else None


def _id_by_segments(read: Read, base: int, header: Elf) -> tuple[bytes, int] | None:
    for segment in header.segments_of_type(c.PT_NOTE)[:_MAX_NOTE_SEGMENTS] if header.loads else ():
        offset = segment.address - (header.loads[0].address - header.loads[0].offset)
        data = read(base + offset, min(segment.file_size, _MAX_NOTE_BYTES))
        for step in (4, step_for(segment.alignment)):
            for note in ids_in(data, header.order, step, offset):
                if note.descriptor:
                    return note.descriptor, note.descriptor_offset
    return None


def _id_in_page(page: bytes, header: Elf) -> tuple[bytes, int] | None:
    """For a note that no walk reaches, as in Go programs and after notes of mixed alignment."""
    start = page.find(id_signature(header.order)) - 8
    notes = ids_in(page[start:], header.order, 4, start) if start > 0 else []
    return (notes[0].descriptor, notes[0].descriptor_offset) if notes and notes[0].descriptor else None


def _core_notes(core: Elf) -> list[Note]:
    areas = with_bytes(core, core.segments_of_type(c.PT_NOTE))
    return [note for segment, data in areas for note in walk_notes(data, core.order, 4, segment.offset).notes]


def vmcore_info(core: Elf) -> dict[str, str] | None:
    """What a kernel's crash dump says about itself, such as OSRELEASE and BUILD-ID."""
    for note in _core_notes(core):
        if note.owner.rstrip(b"\0") == b"VMCOREINFO":
            return {
                key: value for key, _, value in (s.partition("=") for s in decode_name(note.descriptor).split("\n"))
            }
    return None


def core_memory(name: str, core: Elf) -> Memory:
    """Works on a truncated core too, as far as it goes."""
    loads = sorted((load for load in core.loads if load.file_size), key=lambda load: load.address)
    starts = [load.address for load in loads]

    def read(address: int, size: int) -> bytes:
        index = bisect.bisect_right(starts, address) - 1
        if index < 0:
            return b""
        start = loads[index].offset + address - starts[index]
        end = min(start + size, loads[index].offset + loads[index].file_size, core.size)
        return core.read(start, end - start) if start < end else b""

    notes = {note.type: note for note in _core_notes(core) if note.owner == b"CORE\0"}
    files = _mapped_files(core, notes.get(_NT_FILE))
    headers_at = _program_headers_address(core, notes.get(_NT_AUXV))
    main = next((path for start, end, _, path in files if start <= headers_at < end), None)
    memory = Memory(name, read)
    seen: set[str] = set()
    named = {start for start, *_ in files}
    for start, _, page, path in files:
        if page == 0 and path not in seen:
            seen.add(path)
            memory.add(path, start, is_main=path == main)
    for load in loads:
        if load.address not in named and read(load.address, 4) == c.ELF_MAGIC:
            memory.add(f"the image at {load.address:#x}", load.address, is_main=load.holds(headers_at))
    return memory


def _mapped_files(core: Elf, note: Note | None) -> list[tuple[int, int, int, str]]:
    """Start, end, first page and path of each mapping."""
    if note is None:
        return []
    cursor = Cursor(note.descriptor, core.order, note.descriptor_offset, "the NT_FILE note")
    word = "Q" if core.word_size == 8 else "I"
    count, _ = cursor.unpack(2 * word)
    ranges = [cursor.unpack(3 * word) for _ in range(count)]
    return [(start, end, page, cursor.string()) for start, end, page in ranges]


def _program_headers_address(core: Elf, note: Note | None) -> int:
    cursor = Cursor(note.descriptor if note else b"", core.order)
    while cursor.remaining >= 2 * core.word_size:
        kind, value = cursor.unsigned(core.word_size), cursor.unsigned(core.word_size)
        if kind == _AT_PHDR:
            return value
    return -1
