"""What became of each probe of a link's inputs, from the join of their notes with the output's."""

from dataclasses import dataclass, field
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.elf import Elf
from conformance.formats.groups import group_by_member
from conformance.formats.memo import memoised
from conformance.formats.stapsdt import NOTES
from conformance.formats.stapsdt.nops import nop_at
from conformance.formats.stapsdt.notes import Field, Probe, probes
from conformance.linkmodel.view import Join, Location, Placed, Position, Unknown, model_of
from conformance.model.subjects import File, Link

_Strings = tuple[str, str, str]


class _Origin(NamedTuple):
    source: File
    probe: Probe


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
    return _Comparison(link, link.output.elf).result if link.output else Provenance()


def tie_to_code(elf: Elf, probe: Probe) -> str | None:
    """What tells a linker that an object's note belongs to its code: `group` or `link-order`."""
    note, code = probe.home, probe.pc.section
    group = group_by_member(elf).get(note.index)
    if code and group and group_by_member(elf).get(code.index) is group:
        return "group"
    return "link-order" if code and note.flags & c.SHF_LINK_ORDER and note.link == code.index else None


def _position(address: Field) -> Position:
    return address.section, address.value


def _text(position: Position) -> str:
    section, offset = position
    return f"{section.name}+{offset:#x}" if section else f"{offset:#x}"


class _Comparison:
    def __init__(self, link: Link, output: Elf) -> None:
        self._link, self._output = link, output
        self.result = Provenance()
        self._unclaimed: dict[_Strings, dict[Probe, None]] = {}
        for note in probes(output):
            self._unclaimed.setdefault(note.strings, {})[note] = None
        origins = [_Origin(source, probe) for source in dict.fromkeys(link.sources) for probe in self._probes(source)]
        if origins:
            self._compare(origins)

    def _compare(self, origins: list[_Origin]) -> None:
        join = Join(
            origins,
            lambda one: self._locate(one.source, one.probe.pc),
            probes(self._output),
            lambda note: _position(note.pc),
        )
        astray = [
            (origin, position, meeting.outputs)
            for position, meeting in join.at.items()
            for origin in meeting.inputs
            if not self._claim_among(origin, meeting.outputs)
        ]
        unplaced = [*join.unknown, *(origin for origin, _ in join.gone)]
        droppable = [origin for origin in unplaced if self._can_be_dropped(origin.probe)]
        for origin in droppable:
            self.result.discardable.setdefault(origin.probe.strings, []).append(origin)
        self._mark_stale()
        for source, probe in unplaced:
            if self._can_be_dropped(probe) or self._claim_any(probe):
                continue
            if self._link.files.only_objects:
                self._lose(source, probe, "lost", "its code is in the output, but no note with its strings is")
            else:
                self.result.unknown += 1  # Nothing shows that this link kept its code.
        for origin, position, notes in astray:
            self._explain(origin, position, notes)
        has_symbols = bool(self._output.sections_of_type(c.SHT_SYMTAB))
        for origin in droppable:
            self.result.unknown += not self._claim_any(origin.probe) and not has_symbols

    def _locate(self, source: File, address: Field) -> Location:
        relocation = address.relocation
        if relocation is None or relocation.symbol is None:
            return Unknown("no relocation gives the address")
        return model_of(self._link).locate_symbol(source, relocation.symbol, relocation.addend, exactly=True)

    def _probes(self, source: File) -> list[Probe]:
        elf = source.elf
        if not elf.section(NOTES):
            return []
        self.result.inherits_stale |= any(not probe.pc.section for probe in probes(elf))
        return [probe for probe in probes(elf) if probe.pc.section]

    def _can_be_dropped(self, probe: Probe) -> bool:
        link, code = self._link, probe.pc.section
        assert code is not None
        optional = (code.flags | probe.home.flags) & (c.SHF_GROUP | c.SHF_EXCLUDE) or "linkonce" in code.name
        return bool(optional or link.command.gc_sections or link.command.icf or link.has_script)

    def _claim_among(self, origin: _Origin, notes: list[Probe]) -> bool:
        source, probe = origin
        unclaimed = self._unclaimed.get(probe.strings, {})
        found = next((note for note in notes if note in unclaimed), None)
        if found is None:
            return False
        del unclaimed[found]
        expected: int | None = probe.semaphore.value
        if probe.semaphore.relocation:
            semaphore = self._locate(source, probe.semaphore)
            expected = semaphore.position[1] if isinstance(semaphore, Placed) else None
        if self._output.linked and expected not in (None, found.semaphore.value):
            self.result.wrong_semaphore.add(found)
            problem = f"its note gives the semaphore as {found.semaphore.value:#x}, which should be {expected:#x}"
            self._lose(source, probe, "semaphore-moved", problem)
        else:
            self.result.kept += 1
        return True

    def _claim_any(self, probe: Probe) -> bool:
        found = self._unclaimed.get(probe.strings)
        if not found:
            return False
        found.popitem()
        self.result.kept += 1
        return True

    def _mark_stale(self) -> None:
        """A linker resolves a reference to dropped code as 0 plus the addend, which may be a live address."""
        output = self._output
        if output.linked and any(s.executable and s.allocated and s.size and not s.address for s in output.sections):
            return
        partial_links = set(self._link.inputs).difference(self._link.sources)
        merged = [probe for file in partial_links for probe in self._probes(file)]
        offsets: dict[_Strings, set[int]] = {}
        for probe in merged + [probe for found in self.result.discardable.values() for _, probe in found]:
            addend = probe.pc.relocation.addend if probe.pc.relocation else 0
            offsets.setdefault(probe.strings, set()).update({probe.pc.value, addend})
        for strings in self.result.discardable:
            unclaimed = self._unclaimed.get(strings, {})
            for note in [note for note in unclaimed if not note.pc.section and note.pc.value in offsets[strings]]:
                self.result.stale.add(note)
                del unclaimed[note]

    def _explain(self, origin: _Origin, place: Position, notes: list[Probe]) -> None:
        source, probe = origin
        if not nop_at(self._output, place[1], place[0]):
            # The code is not laid out as it was, or the input has no nop: its symbols say nothing of the site.
            self.result.unknown += not self._claim_any(probe)
            return
        changed = next((note for note in notes if note in self._unclaimed[note.strings]), None)
        if self._unclaimed.get(probe.strings):
            note, _ = self._unclaimed[probe.strings].popitem()
            self.result.wrong_pc.add(note)
            problem = f"its nop is at {_text(place)} in the output, but its note says {_text(_position(note.pc))}"
            self._lose(source, probe, "moved", problem)
        elif changed:
            problem = f"its strings {list(probe.strings)} became {list(changed.strings)} in the output"
            self._lose(source, probe, "changed", problem)
        else:
            self._lose(source, probe, "lost", f"its nop is at {_text(place)} in the output, but it has no note")

    def _lose(self, source: File, probe: Probe, cause: str, problem: str) -> None:
        self.result.losses.append(Loss(source, probe, cause, problem))
