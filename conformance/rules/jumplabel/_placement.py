"""Where a link put the sections of its inputs, told from the symbols in them."""

from collections import Counter, defaultdict

from conformance import constants as c
from conformance.formats.elf import Section
from conformance.formats.groups import groups
from conformance.formats.jumplabel.names import is_assembler_label, names_of
from conformance.formats.jumplabel.records import Key, Record, relocations_by_place
from conformance.formats.jumplabel.sites import site_encodings
from conformance.formats.jumplabel.space import space_of
from conformance.formats.symbols import Symbol, all_symbols
from conformance.model.subjects import File, Link


def _is_anchor(symbol: Symbol) -> bool:
    named = bool(symbol.name) and not is_assembler_label(symbol)
    return named and symbol.section is not None and symbol.type in (c.STT_NOTYPE, c.STT_OBJECT, c.STT_FUNC)


class Placement:
    """A name is followed only if one definition in the inputs can be behind it, and the output has it once."""

    def __init__(self, link: Link, output: File) -> None:
        self._link = link
        self._discarded = _discarded_copies(link.sources)
        self._anchors: dict[Section, list[Symbol]] = defaultdict(list)
        for source in link.sources:
            for symbol in all_symbols(source.elf) if source.elf.relocatable else ():
                if symbol.section and symbol.section not in self._discarded and _is_anchor(symbol):
                    self._anchors[symbol.section].append(symbol)
        self._definitions = Counter(symbol.name for symbols in self._anchors.values() for symbol in symbols)
        self._outputs: dict[str, set[int]] = defaultdict(set)
        for symbol in filter(_is_anchor, all_symbols(output.elf)):
            self._outputs[symbol.name].add(names_of(output.elf).place_of(symbol))
        command = link.command
        self._keeps_globals = bool(output.elf.sections_of_type(c.SHT_SYMTAB)) and not command.values(
            "retain-symbols-file"
        )
        self._keeps_locals = not (command.has("x") or command.has("discard-all"))
        self._shifts: dict[Section, int | None] = {}

    def is_discarded_copy(self, section: Section) -> bool:
        return section in self._discarded

    def is_gone(self, section: Section) -> bool:
        """Whether the output has none of the section's symbols, though it keeps their like."""
        names = [s.name for s in self._anchors[section] if not s.local and s.visibility == c.STV_DEFAULT]
        names += [s.name for s in self._anchors[section] if self._keeps_locals]
        return self._keeps_globals and bool(names) and not any(name in self._outputs for name in names)

    def place(self, source: File, place: int) -> int | None:
        """Where a place of an input is in the output."""
        _, section = space_of(source.elf).split(place)
        if section is None:
            return None
        if section not in self._shifts:
            self._shifts[section] = self._shift(source, section)
        shift = self._shifts[section]
        return None if shift is None else place + shift

    def key(self, source: File, record: Record) -> Key | None:
        symbol = record.key_symbol
        if symbol is None or symbol.local:
            place = self.place(source, record.key.place)
            return None if place is None else Key(place)
        if self._link.command.values("wrap", "defsym") or len(places := self._outputs.get(symbol.name, ())) != 1:
            return None
        offset = record.key.place - (names_of(source.elf).place_of(symbol) if symbol.section else 0)
        return Key(next(iter(places)) + offset)

    def _shift(self, source: File, section: Section) -> int | None:
        may_be_a_copy = section.flags & c.SHF_GROUP and not self._link.complete
        if may_be_a_copy or section.flags & c.SHF_MERGE or _may_shrink(source, section):
            return None
        names = names_of(source.elf)
        # With inputs unseen, a weak or local name in the output may be another file's.
        followed = [
            symbol
            for symbol in self._anchors[section]
            if self._definitions[symbol.name] == 1 and len(self._outputs.get(symbol.name, ())) == 1
            if self._link.complete or symbol.binding == c.STB_GLOBAL or not self._link.command.gc_sections
            if self._link.complete or symbol.binding != c.STB_WEAK
        ]
        shifts = {next(iter(self._outputs[symbol.name])) - names.place_of(symbol) for symbol in followed}
        return shifts.pop() if len(shifts) == 1 else None


def _may_shrink(source: File, section: Section) -> bool:
    encoding = site_encodings().get(source.elf.machine)
    if not encoding or not encoding.hints:
        return False
    by_place = relocations_by_place(space_of(source.elf), section.index)
    return any(relocation.type in encoding.hints for found in by_place.values() for relocation in found)


def _discarded_copies(sources: list[File]) -> set[Section]:
    """The members of each COMDAT group whose signature an earlier input has."""
    seen: set[str] = set()
    discarded: set[Section] = set()
    for source in sources:
        sections = source.elf.sections
        for group in groups(source.elf):
            if group.comdat and group.signature in seen:
                discarded.update(sections[index] for index in group.member_indices if index < len(sections))
            elif group.comdat:
                seen.add(group.signature)
    return discarded
