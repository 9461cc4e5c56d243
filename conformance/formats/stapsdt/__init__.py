"""SystemTap's probe notes (USDT). This module is light: a file without probes needs no more."""

from conformance.base.constants import SHT_GROUP
from conformance.formats.elf import Elf, Section

NOTES = ".note.stapsdt"
BASE = ".stapsdt.base"
SEMAPHORES = ".probes"
OWNER = b"stapsdt\0"
VERSION = 3
ON_LIBBPF = ("libbpf", "bpftrace")
"""bpftrace 0.27 attaches through libbpf, and reads what that reads."""
TRACERS = (*ON_LIBBPF, "bcc", "gdb", "perf", "systemtap")


def base_sections(elf: Elf) -> list[Section]:
    """gold names a group's own section after its signature, which here is the base section's name."""
    return [section for section in elf.sections_named(BASE) if section.type != SHT_GROUP]


def base_section(elf: Elf) -> Section | None:
    return next(iter(base_sections(elf)), None)
