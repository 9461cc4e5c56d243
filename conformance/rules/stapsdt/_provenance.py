"""Follows each probe of a link's inputs to its output."""

from dataclasses import dataclass, field
from typing import NamedTuple

from conformance import constants as c
from conformance.formats.elf import Elf, Section
from conformance.formats.groups import group_by_member
from conformance.formats.memo import memoised
from conformance.formats.stapsdt import NOTES
from conformance.formats.stapsdt.nops import nop_at
from conformance.formats.stapsdt.notes import Field, Probe, probes
from conformance.linkmodel.model import Placed, model_of
from conformance.model.subjects import File, Link

_Strings = tuple[str, str, str]
Place = tuple[Section | None, int]


class Loss(NamedTuple):
    source: File
    probe: Probe
    cause: str
    problem: str


@dataclass
class Provenance:
    kept: int = 0
    unknown: int = 0
    """Probes with no note in the output, whose code may or may not be there."""
    losses: list[Loss] = field(default_factory=list)
    stale: set[Probe] = field(default_factory=set)
    """Output notes that hold a tombstone."""
    wrong_pc: set[Probe] = field(default_factory=set)
    wrong_semaphore: set[Probe] = field(default_factory=set)
    discardable: dict[_Strings, list[tuple[File, Probe]]] = field(default_factory=dict)
    """The input probes whose code the link could drop, and is not seen to have kept."""
    inherits_stale: bool = False
    """Whether an input has a note that was stale already."""


@memoised
def provenance(link: Link) -> Provenance:
    return _Follower(link, link.output.elf).follow() if link.output else Provenance()


def tie_to_code(elf: Elf, probe: Probe) -> str | None:
    """What tells a linker that an object's note belongs to its code: `group` or `link-order`."""
    note, code = probe.home, probe.pc.section
    group = group_by_member(elf).get(note.index)
    if code and group and group_by_member(elf).get(code.index) is group:
        return "group"
    return "link-order" if code and note.flags & c.SHF_LINK_ORDER and note.link == code.index else None


def _place(address: Field) -> Place:
    return address.section, address.value


def _text(place: Place) -> str:
    return f"{place[0].name}+{place[1]:#x}" if place[0] else f"{place[1]:#x}"


class _Follower:
    def __init__(self, link: Link, output: Elf) -> None:
        self._link = link
        self._output = output
        self._result = Provenance()
        self._unclaimed: dict[_Strings, dict[Probe, None]] = {}
        self._at: dict[Place, list[Probe]] = {}
        for probe in probes(output):
            self._unclaimed.setdefault(probe.strings, {})[probe] = None
            self._at.setdefault(_place(probe.pc), []).append(probe)

    def follow(self) -> Provenance:
        inputs = [(source, probe) for source in dict.fromkeys(self._link.sources) for probe in self._probes(source)]
        if not inputs:
            return self._result
        astray: list[tuple[File, Probe, Place]] = []
        unplaced: list[tuple[File, Probe]] = []
        for source, probe in inputs:
            located = self._locate(source, probe.pc)
            if located is None:
                unplaced.append((source, probe))
                if self._can_be_dropped(probe):
                    self._result.discardable.setdefault(probe.strings, []).append((source, probe))
            elif not self._claim_at(source, probe, located):
                astray.append((source, probe, located))
        self._mark_stale()
        droppable = {probe for found in self._result.discardable.values() for _, probe in found}
        for source, probe in unplaced:
            if probe in droppable or self._claim_any(probe):
                continue
            if self._link.complete:
                self._lose(source, probe, "lost", "its code is in the output, but no note with its strings is")
            else:
                self._result.unknown += 1  # It may be from an archive's member that was not needed.
        for source, probe, place in astray:
            self._explain(source, probe, place)
        has_symbols = bool(self._output.sections_of_type(c.SHT_SYMTAB))
        for probe in (probe for _, probe in unplaced if probe in droppable):
            self._result.unknown += not self._claim_any(probe) and not has_symbols
        return self._result

    def _locate(self, source: File, address: Field) -> Place | None:
        relocation = address.relocation
        if relocation is None or relocation.symbol is None:
            return None
        found = model_of(self._link).locate_symbol(source, relocation.symbol, relocation.addend)
        # Which copy prevailed matters: another may have its probe elsewhere, or none.
        return found.position if isinstance(found, Placed) and (found.certain or self._link.complete) else None

    def _probes(self, source: File) -> list[Probe]:
        elf = source.elf
        if not elf.relocatable or not elf.section(NOTES):
            return []
        # The code of a fat LTO object may be compiled anew, with other operands.
        recompiled = source not in model_of(self._link).inputs.files
        self._result.inherits_stale |= any(not probe.pc.section for probe in probes(elf))
        return [] if recompiled else [probe for probe in probes(elf) if probe.pc.section]

    def _can_be_dropped(self, probe: Probe) -> bool:
        link, code = self._link, probe.pc.section
        assert code is not None
        optional = (code.flags | probe.home.flags) & (c.SHF_GROUP | c.SHF_EXCLUDE) or "linkonce" in code.name
        return bool(optional or link.command.gc_sections or link.command.icf or link.command.has("script"))

    def _claim_at(self, source: File, probe: Probe, place: Place) -> bool:
        unclaimed = self._unclaimed.get(probe.strings, {})
        found = next((note for note in self._at.get(place, ()) if note in unclaimed), None)
        if found is None:
            return False
        del unclaimed[found]
        semaphore = self._locate(source, probe.semaphore) if probe.semaphore.relocation else _place(probe.semaphore)
        expected = semaphore[1] if semaphore else None
        if self._output.linked and expected not in (None, found.semaphore.value):
            self._result.wrong_semaphore.add(found)
            problem = f"its note gives the semaphore as {found.semaphore.value:#x}, which should be {expected:#x}"
            self._lose(source, probe, "semaphore-moved", problem)
        else:
            self._result.kept += 1
        return True

    def _claim_any(self, probe: Probe) -> bool:
        found = self._unclaimed.get(probe.strings)
        if not found:
            return False
        found.popitem()
        self._result.kept += 1
        return True

    def _mark_stale(self) -> None:
        """A linker resolves a reference to dropped code as 0 plus the addend, which may be a live address."""
        output = self._output
        if output.linked and any(s.executable and s.allocated and s.size and not s.address for s in output.sections):
            return
        partial_links = set(self._link.inputs).difference(self._link.sources)
        merged = [probe for file in partial_links for probe in self._probes(file)]
        offsets: dict[_Strings, set[int]] = {}
        for probe in merged + [probe for found in self._result.discardable.values() for _, probe in found]:
            addend = probe.pc.relocation.addend if probe.pc.relocation else 0
            offsets.setdefault(probe.strings, set()).update({probe.pc.value, addend})
        for strings in self._result.discardable:
            unclaimed = self._unclaimed.get(strings, {})
            for note in [note for note in unclaimed if not note.pc.section and note.pc.value in offsets[strings]]:
                self._result.stale.add(note)
                del unclaimed[note]

    def _explain(self, source: File, probe: Probe, place: Place) -> None:
        if not nop_at(self._output, place[1], place[0]):
            # The code is not laid out as it was, or the input has no nop: its symbols say nothing of the site.
            self._result.unknown += not self._claim_any(probe)
            return
        changed = next((n for n in self._at.get(place, ()) if n in self._unclaimed[n.strings]), None)
        if self._unclaimed.get(probe.strings):
            note, _ = self._unclaimed[probe.strings].popitem()
            self._result.wrong_pc.add(note)
            problem = f"its nop is at {_text(place)} in the output, but its note says {_text(_place(note.pc))}"
            self._lose(source, probe, "moved", problem)
        elif changed:
            problem = f"its strings {list(probe.strings)} became {list(changed.strings)} in the output"
            self._lose(source, probe, "changed", problem)
        else:
            self._lose(source, probe, "lost", f"its nop is at {_text(place)} in the output, but it has no note")

    def _lose(self, source: File, probe: Probe, cause: str, problem: str) -> None:
        self._result.losses.append(Loss(source, probe, cause, problem))
