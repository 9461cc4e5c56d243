"""SystemTap's probe notes (USDT). Only names are here, so that asking about a file without probes loads nothing."""

NOTES = ".note.stapsdt"
BASE = ".stapsdt.base"
SEMAPHORES = ".probes"
OWNER = b"stapsdt\0"
VERSION = 3
TRACERS = ("libbpf", "bcc", "gdb", "perf", "systemtap")
