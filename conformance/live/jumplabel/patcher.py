"""Flips keys on a copy of a file's code, as its own patcher would, and runs each site in an emulator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from conformance.arch.jumplabel import Form
from conformance.formats.jumplabel.records import Record
from conformance.formats.jumplabel.space import Region
from conformance.formats.jumplabel.table import Table
from conformance.live.jumplabel.stepper import BIG_ENDIAN, Step, stepper

_BREAKPOINT_TRAP = Step(None, 3)


class Problem(NamedTuple):
    record: Record
    cause: str
    text: str


@dataclass(slots=True)
class Patch:
    """One site, ready to be written."""

    record: Record
    form: Form
    distance: int
    memory: bytearray
    offset: int
    by_state: tuple[bytes, bytes]
    """What it must hold with its key off, and on."""

    @property
    def current(self) -> bytes:
        return bytes(self.memory[self.offset : self.offset + self.form.size])

    def write(self, data: bytes, skip: int = 0) -> None:
        self.memory[self.offset + skip : self.offset + skip + len(data)] = data


def loaded_distance(table: Table, record: Record) -> int | None:
    """From site to target. The sections of an object are taken to be loaded as they lie in the file."""
    distance = table.space.distance(record.site, record.target)
    site, target = table.space.file_offset(record.site), table.space.file_offset(record.target)
    return target - site if distance is None and site is not None and target is not None else distance


class Patcher:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._encoding = table.decoder.encoding
        self._copies: dict[Region, bytearray] = {}

    def load(self, record: Record) -> Patch | None:
        """Brings a site to the state in which its patcher first meets it. None if it cannot be patched."""
        table = self._table
        site, region, distance = (
            table.site_of(record),
            table.space.region_at(record.site),
            loaded_distance(table, record),
        )
        if site is None or region is None or distance is None or distance not in site.form.jump.reach:
            return None
        if region not in self._copies:
            self._copies[region] = bytearray(table.space.contents(region))
        by_state = site.form.encode(record.branch, distance), site.form.encode(not record.branch, distance)
        patch = Patch(record, site.form, distance, self._copies[region], record.site - region.start, by_state)
        jumps = table.starts_as_jump(record, site)
        # Relocation, objtool and boot come first. A patcher that does not read the site needs no exact bytes.
        exact = self._encoding.compares_old_bytes and table.layout.of_linux
        if not exact or jumps != site.jumps or table.is_placeholder(record, site) or table.relocations_on(record, site):
            patch.write(site.form.encode(jumps, distance))
        return patch

    def round_trip(self, keys: Sequence[tuple[bool, Sequence[Patch]]]) -> Iterator[Problem]:
        """Flips each key from its initial state, and when all are flipped, flips each back."""
        before = {region: bytes(memory) for region, memory in self._copies.items()}
        originals = [(patch, patch.current) for _, patches in keys for patch in patches]
        for initial, patches in keys:
            yield from self._set(patches, not initial)
        flipped = [(patch, patch.current) for patch, _ in originals]
        for patch, original in originals:
            patch.write(original)
        if any(self._copies[region] != data for region, data in before.items()):
            yield Problem(originals[0][0].record, "stray-write", "patching the table changes bytes outside its sites")
        for patch, data in flipped:
            patch.write(data)
        for initial, patches in keys:
            yield from self._set(patches, initial)
        for patch, original in originals:
            if patch.current != original:
                text = f"flipping its key twice leaves {patch.current.hex(' ')}, not the original {original.hex(' ')}"
                yield Problem(patch.record, "not-restored", text)

    def _set(self, patches: Sequence[Patch], key_on: bool) -> Iterator[Problem]:
        news = [patch.by_state[key_on] for patch in patches]
        state = "on" if key_on else "off"
        for patch, new in zip(patches, news, strict=True):
            if (old := patch.current) != (expected := patch.by_state[not key_on]):
                how = "already is what it should become" if old == new else f"should hold {expected.hex(' ')}"
                text = f"when the key's other sites are switched {state}, it holds {old.hex(' ')} and {how}"
                yield Problem(patch.record, "out-of-step", text)
        if trap := self._encoding.breakpoint:
            # Each step is made on every site of the key before the next, with a barrier between.
            for step, (skip, pieces) in enumerate([(0, [trap] * len(news)), (1, [new[1:] for new in news])], 1):
                for patch, piece in zip(patches, pieces, strict=True):
                    patch.write(piece, skip)
                for patch in patches:
                    if self._run(patch) != _BREAKPOINT_TRAP:
                        text = f"after step {step} of the int3 sequence, {patch.current.hex(' ')} does not trap"
                        yield Problem(patch.record, "torn", text)
        for patch, new in zip(patches, news, strict=True):
            patch.write(new[:1] if trap else new)
        for patch in patches if self._encoding.is_emulated else ():
            jumps = key_on != patch.record.branch
            if self._run(patch).distance != (patch.distance if jumps else patch.form.size):
                goal = "reach its target" if jumps else "fall through"
                yield Problem(
                    patch.record, "wrong-path", f"with its key {state}, {patch.current.hex(' ')} does not {goal}"
                )

    def _run(self, patch: Patch) -> Step:
        elf, code = self._table.elf, patch.current
        if (patch.form.order == "big") != (elf.machine in BIG_ENDIAN):
            code = code[::-1]
        return stepper(elf.machine, elf.word_size, patch.form.name == "Thumb").step(code)
