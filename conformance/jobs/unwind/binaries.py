"""Finds the file behind a mapping, and makes sure that it is the recorded one."""

import functools
import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from conformance.arch import architectures, machine_name
from conformance.formats.buildid import id_notes
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Segment
from conformance.formats.perf.recording import Recording
from conformance.formats.perf.records import Mapping
from conformance.model.sampling import SampledBinary

VDSO = "[vdso]"
_DELETED = " (deleted)"
_RECORDED_ID_SIZE = 20
# Each holds a descriptor and its decoded tables.
_OPEN_FILES = 128
_NOT_FILES = ("//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV")


@dataclass(eq=False)
class Binary:
    name: str
    """Where it was looked for."""
    open: Callable[[], Elf]
    seen: SampledBinary
    code: list[Segment] = field(default_factory=list)
    """Empty unless the file may be unwound."""
    sysroot: str | None = None

    def address_of(self, offset: int) -> int | None:
        for segment in self.code:
            if 0 <= offset - segment.offset < segment.file_size:
                return offset - segment.offset + segment.address
        return None


class Binaries:
    def __init__(self, recording: Recording, sysroot: str | None) -> None:
        self._recording = recording
        self._sysroot = sysroot
        self._open = functools.lru_cache(_OPEN_FILES)(_open)
        self._known: dict[object, Binary | None] = {}

    def all(self) -> list[Binary]:
        return [binary for binary in self._known.values() if binary]

    def behind(self, mapping: Mapping, machine: int) -> Binary | None:
        """None for code that never had a file, such as a JIT compiler's."""
        ids = (mapping.build_id,) if mapping.build_id else self._recording.build_ids.get(mapping.path, ())
        key = (mapping.path, ids, machine)
        if key not in self._known:
            is_file = mapping.path.startswith("/") and not mapping.path.startswith(_NOT_FILES)
            self._known[key] = self._find(mapping, ids, machine) if is_file or mapping.path == VDSO else None
        return self._known[key]

    def _find(self, mapping: Mapping, ids: Sequence[bytes], machine: int) -> Binary:
        name = mapping.path
        if name != VDSO or (self._sysroot and os.path.isfile(os.path.join(self._sysroot, VDSO))):
            # Only a build-id can tell whether what is now at a deleted file's path is the same.
            name = os.path.normpath(name.removesuffix(_DELETED) if ids else name)
            name = os.path.join(self._sysroot, name.lstrip("/")) if self._sysroot else name
        binary = Binary(name, functools.partial(self._open, name), SampledBinary("unavailable"), sysroot=self._sysroot)
        try:
            elf = binary.open()
            binary.seen = self._vdso(elf, ids, machine) if name == VDSO else _identify(elf, ids, machine)
            if binary.seen.state == "unverified" and name != VDSO and mapping.inode not in (0, os.stat(name).st_ino):
                binary.seen.explanation += ", and its inode differs, so it is a copy or was rebuilt"
            if binary.seen.state in ("verified", "unverified"):
                binary.code = [segment for segment in elf.loads if segment.executable]
        except OSError as error:
            binary.seen = SampledBinary("unavailable", error.strerror or str(error))
        except Malformed as error:
            binary.seen = SampledBinary("unavailable", f"not a readable ELF file: {error}")
        return binary

    def _vdso(self, ours: Elf, ids: Sequence[bytes], machine: int) -> SampledBinary:
        """The vDSO is no file, but under the same kernel this process has the same one."""
        seen = _identify(ours, ids, machine)
        same_release = self._recording.kernel_release == os.uname().release
        if seen.state == "verified" or (seen.state == "unverified" and same_release):
            return seen
        return SampledBinary("unavailable", "the recorded vDSO is not known to be this host's")


def _identify(elf: Elf, recorded: Sequence[bytes], machine: int) -> SampledBinary:
    found = [note.descriptor for note in id_notes(elf) if note.descriptor]
    seen = SampledBinary("mismatch", "", recorded[0].hex() if recorded else "", found[0].hex() if found else "")
    if recorded and not {_as_recorded(one) for one in found}.intersection(map(_as_recorded, recorded)):
        has = f"build-id {seen.found_id}" if found else "no build-id"
        seen.explanation = f"the file has {has}, but the recording has {seen.recorded_id}; not unwound"
    elif elf.machine != machine:
        name = machine_name(elf)
        seen.explanation = f"the file is for {name}, but the samples are {architectures()[machine].name}; not unwound"
    elif elf.debug_only or not elf.linked:
        seen.state, seen.explanation = "unavailable", "a debug file or an object, which has no loaded tables"
    elif recorded:
        seen.state = "verified"
    else:
        seen.state, seen.explanation = "unverified", "the recording has no build-id for it"
    return seen


def _as_recorded(build_id: bytes) -> bytes:
    """perf keeps the first 20 bytes of an id, and its older versions pad a shorter one without saying so."""
    return build_id[:_RECORDED_ID_SIZE].ljust(_RECORDED_ID_SIZE, b"\0")


def _open(name: str) -> Elf:
    if name == VDSO:
        return Elf(_own_vdso())
    # A recording may name any path, and opening a device can have effects.
    if not stat.S_ISREG(os.stat(name).st_mode):
        raise OSError("not a regular file")
    return Elf.open(name)


def _own_vdso() -> bytes:
    with open("/proc/self/maps", "rb") as maps:
        ranges = [line.split()[0] for line in maps if line.split()[5:] == [VDSO.encode()]]
    if not ranges:
        raise OSError("this host has no vDSO")
    start, end = (int(bound, 16) for bound in ranges[0].split(b"-"))
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), end - start, start)
