"""A model of a linker that knows the flag: a filter that takes sections out of objects before a real linker runs."""

from collections.abc import Collection
from dataclasses import dataclass

from conformance.base import constants as c
from conformance.cases.patch import header_field
from conformance.experiments.inputs.objects import EditableObject, InputSection
from conformance.formats.elf import Elf, Section
from conformance.formats.section_kinds import unknown_os_flags


@dataclass(frozen=True)
class Filter:
    bit: int
    known_types: Collection[int] = ()
    """The OS-specific section types that the linker behind the filter recognises."""
    follows_sh_link: bool = True
    follows_sh_info: bool = True
    """Beyond the proposal's words."""

    def flagged(self, elf: Elf) -> list[Section]:
        return [s for s in elf.sections if s.flags & self.bit and self._is_unrecognised(elf, s)]

    def doomed(self, elf: Elf) -> list[Section]:
        """The flagged sections, and those that sh_link ties to them through any number of steps."""
        doomed = self.flagged(elf)
        for section in doomed if self.follows_sh_link else ():
            doomed += [other for other in elf.sections if other.link == section.index and other not in doomed]
        return doomed

    def applied(self, elf: Elf) -> bytes:
        if not (sections := self.doomed(elf)):
            return elf.contents.whole()
        edited = EditableObject(elf)
        doomed = {edited.by_index[s.index] for s in sections if s.index in edited.by_index}
        edited.remove(doomed)
        for gone in [one for one in edited.by_index.values() if one in doomed and not self.follows_sh_info]:
            # The relocations stay, and their sh_info names a header that is now inactive.
            relocations = [relocation for relocation in gone.relocations if relocation.symbol in edited.symbols]
            edited.add(InputSection(gone.name, c.SHT_NULL, 0, b"", relocations=relocations))
        return edited.write()

    def _is_unrecognised(self, elf: Elf, section: Section) -> bool:
        unknown_type = c.SHT_LOOS <= section.type <= c.SHT_HIOS and section.type not in self.known_types
        return unknown_type or bool(unknown_os_flags(elf, section) & ~self.bit)


def with_flags(elf: Elf, flags: int, *, clear: int = 0, named: str) -> Elf:
    """Patched in place, since no assembler writes every bit."""
    data = bytearray(elf.contents.whole())
    for section in elf.sections_named(named):
        offset, width = header_field(elf, section, "sh_flags")
        data[offset : offset + width] = (section.flags & ~clear | flags).to_bytes(width, elf.order)
    return Elf(bytes(data))
