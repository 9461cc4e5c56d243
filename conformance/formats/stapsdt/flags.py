"""The ways in which a note could say that its site is a nop combo. Upstream adopted none."""

from collections.abc import Iterator
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised
from conformance.formats.notes import section_notes
from conformance.formats.stapsdt import NOTES, OWNER
from conformance.formats.stapsdt.notes import Probe, decode_probe, is_version_3, note_tables, probes

_EITHER = ("nop1+nop5", "nop1+nop10")
_TOKENS = {"nop5": ("nop1+nop5",), "nop10": ("nop1+nop10",)}
_COMPANION_OWNERS = (OWNER, b"sdtflag\0")


class Flag(NamedTuple):
    encoding: str
    """`extra-nul`, `flag-word`, `argument-token`, `new-type`, `new-owner`, `companion` or `companion-section`."""
    carrier: Probe
    """The note that holds the flag, read as version 3."""
    probe: Probe | None
    """The probe that it speaks of; None for a companion that matches no probe."""
    promises: tuple[str, ...] = _EITHER
    """The combos that make it true."""


@memoised
def flags(elf: Elf) -> list[Flag]:
    """A companion repeats a probe's names, with the address of the probe or of its long nop."""
    found = [flag for probe in probes(elf) for flag in _inside(probe)]
    by_place = {(p.label, p.pc.section, p.pc.value + step): p for step in (1, 0) for p in probes(elf)}
    for other in _other_notes(elf):
        probe = by_place.get((other.label, other.pc.section, other.pc.value))
        if other.home.name != NOTES:
            found.append(Flag("companion-section", other, probe))
        elif probe:
            found.append(Flag("companion", other, probe))
        else:
            found.append(Flag("new-type" if other.note.owner == OWNER else "new-owner", other, other))
    return found


def _inside(probe: Probe) -> Iterator[Flag]:
    if probe.trailer == b"\0":
        yield Flag("extra-nul", probe, probe, _TOKENS["nop5"])
    elif len(probe.trailer) <= 8 and any(probe.trailer):
        yield Flag("flag-word", probe, probe)
    if promises := _TOKENS.get(probe.arguments.rpartition(" ")[2]):
        yield Flag("argument-token", probe, probe, promises)


def _other_notes(elf: Elf) -> Iterator[Probe]:
    notes = [(table.section, note) for table in note_tables(elf) for note in table.notes]
    for section in elf.sections_of_type(c.SHT_NOTE):
        if section.name != NOTES and "sdt" in section.name:
            notes += [(section, note) for note in section_notes(elf, section).notes if note.owner in _COMPANION_OWNERS]
    for section, note in notes:
        if not is_version_3(note) and (other := decode_probe(elf, section, note)) and other.name:
            yield other
