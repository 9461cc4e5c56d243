"""What `match` compares: files, saved ids, and what is running."""

import os
from dataclasses import dataclass, field

from conformance.base import constants as c
from conformance.formats import buildid as ids
from conformance.formats.elf import Elf
from conformance.formats.kernel_image import is_kernel
from conformance.rules.buildid.identity import Identity, Machine

PROGRAM, LIBRARY, OBJECT, KERNEL, MODULE = KINDS = ("program", "library", "object", "kernel", "module")
_DT_FLAGS_1, _DF_1_PIE = 0x6FFFFFFB, 0x08000000


@dataclass(eq=False, repr=False)
class Side:
    name: str
    id: str
    """In hex; "" if there is none."""
    machine: Machine | None = None
    kind: str = PROGRAM
    path: str = ""
    """Absolute."""
    id_offset: int | None = None
    """From the ELF header, in memory."""
    release: str = ""
    module: str = ""
    changed: float = 0.0
    """When the file was put there."""
    file: Identity | None = None
    why_no_id: str = "has no build-id"
    bolted: bool = False
    """BOLT rewrote it."""

    @property
    def debug_only(self) -> bool:
        return bool(self.file and self.file.debug_only)


def side_of(path: str, elf: Elf, package: str = "") -> Side:
    """For a member, `path` is `PACKAGE!MEMBER`."""
    from conformance.formats.kernel.release import is_module, kernel_release, module_info

    file, note = Identity.of(path, elf), ids.id_note(elf)
    side = Side(path, file.id, file.machine, _kind(elf), os.path.abspath(path), file=file)
    side.changed = os.stat(package or path).st_ctime
    side.bolted = elf.section(".note.bolt_info") is not None
    if is_kernel(elf):
        side.kind, side.release = KERNEL, kernel_release(elf)
    elif is_module(elf):
        info = module_info(elf)
        side.kind, side.release = MODULE, info.get("vermagic", "").partition(" ")[0]
        side.module = info.get("name") or os.path.basename(path).partition(".")[0].replace("-", "_")
    elif note:
        side.id_offset = ids.offset_from_base(elf, note)
    return side


def _kind(elf: Elf) -> str:
    if not elf.linked:
        return OBJECT
    if elf.type == c.ET_EXEC or elf.segments_of_type(c.PT_INTERP):
        return PROGRAM
    for _, data in ids.with_bytes(elf, elf.segments_of_type(c.PT_DYNAMIC)[:1]):
        size = elf.word_size
        words = [int.from_bytes(data[start : start + size], elf.order) for start in range(0, len(data), size)]
        if dict(zip(words[::2], words[1::2], strict=False)).get(_DT_FLAGS_1, 0) & _DF_1_PIE:
            return PROGRAM
    return LIBRARY


@dataclass(eq=False, repr=False)
class FilePair:
    """Two files, or a file and the id that was saved for it."""

    file: Side
    other: Side


@dataclass(eq=False, repr=False)
class MemoryPair:
    """A file, and its counterpart in a process, a core or the running kernel."""

    file: Side
    memory: Side
    mapped: bool = True
    """False if nothing in memory has the file's id or name."""
    replaced: bool = False
    """The mapped file has lost its path to `file`."""
    booted: float | None = None
    """When the running kernel started."""


@dataclass(eq=False, repr=False)
class Place:
    """One place in which a consumer looks for a debug file."""

    consumer: str
    path: str
    verdict: str = "absent"
    accepted: bool = False
    file: Identity | None = None
    failed: bool = False
    """The place could not be looked at."""


@dataclass(eq=False, repr=False)
class Search:
    program: Side
    places: list[Place] = field(default_factory=list)
    path_is_set: bool = False
    """SYSTEMTAP_DEBUGINFO_PATH was given, so SystemTap's search is the one that counts."""

    def accepted_by(self, consumer: str) -> Place | None:
        return next((place for place in self.places if place.consumer == consumer and place.accepted), None)

    @property
    def found(self) -> Place | None:
        """gdb goes by the CRC, so its choice counts only if the id does not contradict it."""
        gdb = None if self.path_is_set else self.accepted_by("gdb")
        if gdb and gdb.file and self.program.id not in ("", gdb.file.id):
            gdb = None
        return self.accepted_by("SystemTap") or gdb or self.accepted_by("debuginfod")
