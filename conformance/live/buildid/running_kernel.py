"""The ids of the running kernel and of its loaded modules, from sysfs."""

import os
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from conformance.formats.buildid import ids_in


@dataclass(frozen=True)
class RunningKernel:
    sysfs: Path = Path("/sys")
    release: str = field(default_factory=lambda: os.uname().release)
    machine: str = field(default_factory=lambda: os.uname().machine)
    booted: float = field(default_factory=lambda: time.time() - time.clock_gettime(time.CLOCK_BOOTTIME))

    def build_id(self) -> bytes | None:
        """Raises OSError if sysfs does not tell."""
        return _id_in(self.sysfs / "kernel/notes")

    def has_loaded(self, module: str) -> bool:
        """A built-in module has a folder too, but no state."""
        return "/" not in module and os.path.exists(self.sysfs / "module" / module / "initstate")

    def module_id(self, module: str) -> bytes | None:
        notes = sorted((self.sysfs / "module" / module).glob("notes/*"))
        return next(filter(None, map(_id_in, notes)), None)


def _id_in(path: Path) -> bytes | None:
    """The file is a bare run of notes, with no ELF header."""
    data = path.read_bytes()
    return next((note.descriptor for step in (4, 8) for note in ids_in(data, sys.byteorder, step)), None)
