"""Section groups."""

from dataclasses import dataclass

from conformance.base import constants as c
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf, Section
from conformance.formats.memo import memoised
from conformance.formats.symbols import Symbol, all_symbols, symbols_in


@dataclass(slots=True, eq=False)
class Group:
    section: Section
    flags: int
    member_indices: list[int]
    """As written, so they may be out of range or repeated."""
    signature_symbol: Symbol | None
    """None if sh_link and sh_info name no symbol."""

    @property
    def comdat(self) -> bool:
        return bool(self.flags & c.GRP_COMDAT)

    @property
    def signature(self) -> str:
        """As GNU tools read it: a nameless section symbol stands for its section's name."""
        return str(self.signature_symbol) if self.signature_symbol else ""


@memoised
def groups(elf: Elf) -> list[Group]:
    found = []
    room = elf.size
    for section in elf.sections_of_type(c.SHT_GROUP):
        # Many headers over the same bytes would otherwise cost the square of the file's size.
        if (room := room - section.size) < 0:
            raise Malformed(f"the groups up to {section} are larger than the file", elf.header_offset(section))
        words = [word for (word,) in elf.table(section.offset, section.size // 4, "I", f"group {section}")]
        found.append(Group(section, words[0] if words else 0, words[1:], _signature_symbol(elf, section)))
    return found


@memoised
def group_by_member(elf: Elf) -> dict[int, Group]:
    """Each grouped section's index, with the first group that lists it."""
    return {index: group for group in reversed(groups(elf)) for index in group.member_indices}


@memoised
def global_definitions(elf: Elf) -> dict[Group, list[Symbol]]:
    """The global and weak symbols that each group's members define."""
    homes = group_by_member(elf)
    defined: dict[Group, list[Symbol]] = {}
    for symbol in all_symbols(elf) if homes else ():
        if not symbol.local and symbol.section and (group := homes.get(symbol.section.index)):
            defined.setdefault(group, []).append(symbol)
    return defined


def _signature_symbol(elf: Elf, section: Section) -> Symbol | None:
    if section.link >= len(elf.sections) or elf.sections[section.link].type != c.SHT_SYMTAB:
        return None
    symbols = symbols_in(elf, elf.sections[section.link])
    return symbols[section.info] if 0 < section.info < len(symbols) else None
