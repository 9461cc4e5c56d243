"""Declaring a mutator: one defect, planted in a good file that a case builds."""

import functools
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from conformance.base.discovery import declared_in
from conformance.cases.patch import header_field
from conformance.formats.dynamic import dynamic_entries
from conformance.formats.elf import Elf, Section, Segment
from conformance.model.options import Options

T = TypeVar("T")

Chooser = Callable[[int, int], int]
"""Gives an integer from the first to the second, inclusive: a Hypothesis draw, or `random.randint`."""

_SEGMENT_FIELDS = {
    4: ("p_type", "p_offset", "p_vaddr", "p_paddr", "p_filesz", "p_memsz", "p_flags", "p_align"),
    8: ("p_type", "p_flags", "p_offset", "p_vaddr", "p_paddr", "p_filesz", "p_memsz", "p_align"),
}


@dataclass(frozen=True)
class Seed:
    """A file of a case, built by pinned tools."""

    case: str
    file: str = "out"
    linker: str = "gnu-ld-2.46.1"
    assembler: str = "gnu-as-2.46.1"
    target: str = "x86_64"


class Edit:
    """A file to damage. `elf` keeps showing the original; `data` is what will be judged."""

    def __init__(self, original: bytes, choose: Chooser) -> None:
        self.elf = Elf(original)
        self.data = bytearray(original)
        self.integer = choose

    def pick(self, choices: Sequence[T]) -> T:
        return choices[self.integer(0, len(choices) - 1)]

    def section(self, name: str) -> Section:
        return self.elf.sections_named(name)[0]

    def write(self, offset: int, data: bytes) -> None:
        self.data[offset : offset + len(data)] = data

    def write_number(self, offset: int, width: int, value: int) -> None:
        self.write(offset, (value % (1 << 8 * width)).to_bytes(width, self.elf.order))

    def add_to_number(self, offset: int, width: int, change: int) -> None:
        self.write_number(offset, width, int.from_bytes(self.data[offset : offset + width], self.elf.order) + change)

    def rewrite(self, change: Callable[[Any], object]) -> None:
        """For damage to the structure: `change` gets the file as a LIEF object, and LIEF lays it out again."""
        import lief

        binary = lief.ELF.parse(io.BytesIO(self.data))
        assert binary
        change(binary)
        self.data = bytearray(binary.write_to_bytes())

    def tag_value(self, tag: int) -> int:
        """The offset of a dynamic tag's value."""
        position = next(at for at, (kind, _) in enumerate(dynamic_entries(self.elf)) if kind == tag)
        return self.section(".dynamic").offset + (2 * position + 1) * self.elf.word_size

    def set_section(self, section: Section, name: str, value: int) -> None:
        """Sets a header field such as `sh_flags`."""
        self.write_number(*header_field(self.elf, section, name), value)

    def set_segment(self, segment: Segment, name: str, value: int) -> None:
        """Sets a header field such as `p_align`."""
        offset = self.elf.phoff + segment.index * self.elf.phentsize
        for candidate in _SEGMENT_FIELDS[self.elf.word_size]:
            width = 4 if candidate in ("p_type", "p_flags") else self.elf.word_size
            if candidate == name:
                return self.write_number(offset, width, value)
            offset += width
        raise KeyError(name)


@dataclass(frozen=True, eq=False)
class Mutator:
    rule: str
    seed: Seed
    plant: Callable[[Edit], None]
    options: Options = field(default_factory=Options)

    @property
    def name(self) -> str:
        return f"{self.rule.partition('.')[0]}.{self.plant.__name__.replace('_', '-')}"

    @property
    def defect(self) -> str:
        return (self.plant.__doc__ or "").strip().partition("\n")[0]

    def mutant(self, original: bytes, choose: Chooser) -> bytes:
        edit = Edit(original, choose)
        self.plant(edit)
        return bytes(edit.data)


def mutator(rule: str, seed: Seed, options: Options | None = None) -> Callable[[Callable[[Edit], None]], Mutator]:
    """The rule must not fail on the seed, and must fail on every mutant, whatever the mutator's choices.

    For a rule about links, the seed's case must name the rule, and the damage is done to the linker's
    output before the rule sees it.
    """
    return lambda plant: Mutator(rule, seed, plant, options or Options())


@functools.cache
def mutators() -> list[Mutator]:
    return declared_in("conformance.fuzz.mutants", Mutator)
