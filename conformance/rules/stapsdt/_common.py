"""What every file of rules here needs."""

from typing import Any

from conformance.formats.stapsdt import NOTES
from conformance.formats.stapsdt.notes import Probe, probes
from conformance.model.citations import consumer, practice, sourceware_file
from conformance.model.finding import Finding, fail
from conformance.model.subjects import File, Link

SDT_H = practice(
    "what SystemTap's sys/sdt.h writes, note version 3", sourceware_file("systemtap", "includes/sys/sdt.h")
)
LIBBPF = consumer("libbpf, src/usdt.c", "https://github.com/libbpf/libbpf/blob/master/src/usdt.c")
SHOW_NOTES = "readelf -nW {}"
SHOW_SECTIONS = "readelf -nSW {}"
SHOW_CODE = "readelf -nW {}; objdump -d {}"


def has_notes(file: File) -> bool:
    return file.elf.section(NOTES) is not None


def probes_of(file: File) -> list[Probe]:
    return probes(file.elf) if has_notes(file) else []


def link_behind(file: File) -> Link | None:
    """The link that made a file, if the suite saw it; `strip` and the like are looked through."""
    step = file.made_by
    while step is not None and not isinstance(step, Link):
        step = step.inputs[0].made_by if step.inputs else None
    return step


def probe_fails(probe: Probe, problem: str, **details: Any) -> Finding:
    """A failure that names its probe, in the message and for `show probes`."""
    site = probe.pc.section, probe.pc.value
    return fail(f"{probe}: {problem}", at=site, probe=probe.label, note_offset=probe.note.offset, **details)
