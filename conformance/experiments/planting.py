"""Plants faults in the output of a real link, and asks whether the rules object."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np

from conformance.arch.relocations import Access
from conformance.base import constants as c
from conformance.engine.judge import judge_file, judge_link
from conformance.engine.selection import Selection
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.symbols import all_symbols
from conformance.jobs.link.real_link import RealLink
from conformance.linkmodel.arrays import find_sorted
from conformance.linkmodel.inputs.files import read_input_files
from conformance.linkmodel.stages import without_output
from conformance.linkmodel.view import OutputModel, model_of
from conformance.model.options import Options
from conformance.model.records import Result
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import Level, Outcome

PROOF = Selection(("elf", "gabi", "reloc", "ehframe", "sframe"))


def is_serious(result: Result) -> bool:
    return result.outcome in (Outcome.FAIL, Outcome.INTERNAL_ERROR) and result.level is not Level.NOTE


class SoundLink:
    """One that has just been made, in the current folder."""

    def __init__(self, link: RealLink, level: Level = Level.ERROR) -> None:
        """Findings of that level and above count."""
        self._level = level
        self.clean = Path(link.command.output).read_bytes()
        link.files = read_input_files(link.command, Options(), capture=link.invocation.capture)
        self.link = link.as_link(File("out", Elf(self.clean)))
        self._findings = _findings(self.link, level)

    @property
    def model(self) -> OutputModel:
        model = model_of(self.link)
        assert isinstance(model, OutputModel)
        return model

    def refutes(self, damaged: bytes) -> bool:
        """Whether that output draws a finding which the clean one does not."""
        try:
            output = File("out", Elf(damaged))
        except Malformed:
            return True
        link = output.made_by = replace(without_output(self.link), output=output)
        return any(count > self._findings.get(kind, 0) for kind, count in _findings(link, self._level).items())

    def flipped(self, bit: int) -> bytes:
        damaged = bytearray(self.clean)
        damaged[bit // 8] ^= 1 << bit % 8
        return bytes(damaged)

    def relocated_bits(self, dice: random.Random, count: int) -> list[int]:
        """Random bits of the file, each in a field that a relocation filled and that the loader leaves alone."""
        model = self.model
        inputs, howtos, references = model.inputs, model.inputs.howtos, model.references
        has_field = np.array([one.field.mask != 0 for one in howtos.listed])
        read = references.readings(np.flatnonzero(references.counted & has_field[inputs.howto]))
        replaced = (find_sorted(model.image.address, read.place) >= 0) & ~inputs.relocations.implicit[read.row]
        # Where a linker took an instruction out or put a nop in its place, there is no field.
        is_gone = read.rewritten & ((read.access == Access.HINT) | howtos.shrinks[inputs.howto[read.row]])
        read, bits = read[~replaced & ~is_gone], []
        for position in dice.choices(range(len(read)), k=count if len(read) else 0):
            [home] = model.output.sections_at(read.place[position : position + 1])
            place = model.output.place(home, read.place[position])
            field = int.from_bytes(howtos.field_bytes(howtos.listed[inputs.howto[read.row[position]]]), "little")
            bit = dice.choice([bit for bit in range(64) if field >> bit & 1])
            bits.append(8 * (place.section.offset + place.offset) + bit)
        return bits

    def function_bits(self, dice: random.Random, count: int) -> list[int]:
        """Random bits of all that the output's own symbol table calls functions."""
        elf = self.model.output.elf
        functions = [one for one in all_symbols(elf) if one.type == c.STT_FUNC and one.size and one.section]
        functions = [one for one in functions if one.section and one.section.has_bytes]
        chosen = dice.choices(functions, [one.size for one in functions], k=count) if functions else []
        mode_bit = self.model.inputs.howtos.relocator.mode_bit
        return [
            8 * (one.section.offset + (one.value & ~mode_bit) - one.section.address) + dice.randrange(8 * one.size)
            for one in chosen
            if one.section
        ]


def _findings(link: Link, level: Level) -> dict[tuple[str, str, Level], int]:
    assert link.output
    results = judge_file(PROOF.rules(File), link.output) + judge_link(PROOF.rules(Link), link)
    failed = (one for one in results if one.outcome is Outcome.FAIL and one.level.rank >= level.rank)
    return {(one.rule, one.cause, one.level): one.count for one in failed}
