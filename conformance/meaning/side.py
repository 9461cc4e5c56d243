"""One file of a comparison: its named places, and where its words and branches lead once it is loaded."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

from conformance.arch.relocations import Dynamic, Relocator, relocator_of
from conformance.base import constants as c
from conformance.formats import dynamic
from conformance.formats.dynamic import Tag
from conformance.formats.elf import Section
from conformance.formats.groups import group_by_member
from conformance.formats.symbols import Symbol, all_symbols, symbols_in
from conformance.linkmodel.image.image import SLOTS, Image
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.inputs.lookups import LINKERS_OWN
from conformance.linkmodel.proof.stubs import MOST_HOPS
from conformance.linkmodel.tables import Names
from conformance.model.subjects import File

_TABLES = (
    *(c.SHT_NULL, c.SHT_SYMTAB, c.SHT_STRTAB, c.SHT_DYNSYM, c.SHT_DYNAMIC, c.SHT_HASH, c.SHT_GNU_HASH, c.SHT_RELR),
    *(c.SHT_GNU_VERDEF, c.SHT_GNU_VERNEED, c.SHT_GNU_VERSYM, c.SHT_GROUP, c.SHT_SYMTAB_SHNDX, c.SHT_LLVM_ADDRSIG),
    *c.RELOCATION_TABLES,
    *c.ANDROID_RELOCATION_TABLES,
)
_OF_A_LINKER = re.compile(
    # The edges of sections and tables, and the names of stubs and slots.
    r"^(__(start|stop)_|__rela?_iplt_|__exidx_|__bss_|_bss_end|__end__|__data_start$|__global_pointer)"
    r"|^(\.TOC\.|_TLS_MODULE_BASE_|__GNU_EH_FRAME_HDR|__BSS_END__|__DATA_BEGIN__|__SDATA_BEGIN__|__glink|__plt_)"
    r"|^_(save|rest)(gpr[01]|fpr|vr)_|^__(long_branch|toc_save|gep_setup)_"
    r"|\$(plt|got|pltgot|thunk\d*|tp|gottp|tlsgd|tlsdesc)$|Thunk_|_veneer$|_from_(arm|thumb)$|\.(plt_|long_branch)"
)
_SLOT_SECTIONS = (".got", ".toc", ".plt", ".igot", ".iplt", ".branch_lt")
_ADDRESSES = (Dynamic.RELATIVE, Dynamic.ADDRESS, Dynamic.IRELATIVE, *SLOTS)
_NESTING = 8


class SectionKey(NamedTuple):
    name: str
    signature: str
    nth: int

    def __str__(self) -> str:
        return f"{self.name}[{self.signature}]" if self.signature else self.name


class Anchor(NamedTuple):
    """A symbol whose name stands for one place in its file."""

    name: str
    address: int
    symbol: Symbol
    section: Section

    @property
    def size(self) -> int:
        return self.symbol.size

    def holds(self, address: int) -> bool:
        return 0 <= address - self.address < max(self.size, 1)


class Anchors:
    def __init__(self, anchors: Iterable[Anchor]) -> None:
        self._ordered = sorted(anchors, key=attrgetter("address"))
        self._places = sorted({one.address for one in self._ordered})
        self._at: dict[int, list[Anchor]] = {}
        for one in self._ordered:
            self._at.setdefault(one.address, []).append(one)

    def near(self, address: int, reach: int = _NESTING) -> list[Anchor]:
        """Those at the nearest few places on either side, the last one at or before the address first."""
        after = bisect_right(self._places, address)
        places = (*reversed(self._places[max(after - reach, 0) : after]), *self._places[after : after + reach])
        return [one for place in places for one in self._at[place]]

    def holding(self, address: int) -> Anchor | None:
        return next((one for one in self.near(address) if one.holds(address)), None)

    def names_at(self, address: int) -> set[str]:
        return {one.name for one in self._at.get(address, ())}


class Target(NamedTuple):
    """Where a word or an instruction leads, beyond any slot and stub."""

    address: int | None
    """In this file."""
    names: frozenset[str] = frozenset()
    """By one of which the loader looks it up."""
    addend: int = 0
    kind: Dynamic = Dynamic.ADDRESS
    """IRELATIVE for what a resolver returns, and the relocation's own for a value that is no address."""
    start: int | None = None
    """The address before any stub was followed."""


def is_linkers(name: str) -> bool:
    return name in LINKERS_OWN or bool(_OF_A_LINKER.search(name))


def is_content(section: Section) -> bool:
    """It is loaded, and no table that a tool may write anew."""
    is_table = section.type in (*_TABLES, c.SHT_NOTE) or section.name == ".interp"
    return section.allocated and section.size > 0 and not is_table


class Side:
    def __init__(self, file: File) -> None:
        self.file, self.elf = file, file.elf
        self.relocator = relocator_of(self.elf) or Relocator()
        self.wrap = (1 << 8 * self.elf.word_size) - 1
        self.moves = self.elf.type == c.ET_DYN
        self.memo: dict[object, Any] = {}
        self._targets: dict[int, Target] = {}

    @cached_property
    def image(self) -> Image:
        return Image(Output(self.file, Names()), self.relocator)

    @cached_property
    def is_program(self) -> bool:
        is_pie = dynamic.dynamic_tags(self.elf).get(Tag.FLAGS_1, 0) & dynamic.DF_1_PIE
        has_loader = self.elf.segments_of_type(c.PT_INTERP) and dynamic.soname(self.elf) is None
        return self.elf.type == c.ET_EXEC or bool(is_pie or has_loader)

    @cached_property
    def is_lazy(self) -> bool:
        return bool((self.image.lazy_index >= 0).any())

    @cached_property
    def sections(self) -> dict[SectionKey, Section]:
        """But for the tables, which are compared by what they say."""
        homes, seen = group_by_member(self.elf), Counter[tuple[str, str]]()
        found = {}
        for section in self.elf.sections:
            if section.type not in _TABLES or section.type == c.SHT_DYNAMIC:
                group = homes.get(section.index) if self.elf.relocatable else None
                key = section.name.replace(".zdebug_", ".debug_", 1), group.signature if group else ""
                found[SectionKey(*key, seen[key])] = section
                seen[key] += 1
        return found

    @cached_property
    def lists_symbols(self) -> bool:
        return bool(self.elf.sections_of_type(c.SHT_SYMTAB))

    @cached_property
    def symbols(self) -> dict[str, list[Symbol]]:
        """The defined ones of both tables, by their name without a version."""
        found: dict[str, list[Symbol]] = {}
        for symbol in all_symbols(self.elf):
            is_marker = symbol.type in (c.STT_FILE, c.STT_SECTION) or (
                symbol.local and symbol.name.startswith(("$", ".L"))
            )
            if symbol.name and symbol.defined and not is_marker:
                found.setdefault(symbol.name.partition("@")[0], []).append(symbol)
        return found

    @cached_property
    def anchors(self) -> dict[str, Anchor]:
        tls = next((segment.address for segment in self.elf.segments_of_type(c.PT_TLS)), 0)
        found = {}
        for name, (symbol, *others) in self.symbols.items():
            home = symbol.section
            if home and home.allocated and all(other.value == symbol.value for other in others):
                address = symbol.value + tls * (symbol.type == c.STT_TLS)
                is_code = symbol.type in (c.STT_FUNC, c.STT_GNU_IFUNC)
                found[name] = Anchor(name, address & ~(self.relocator.mode_bit * is_code), symbol, home)
        return found

    @cached_property
    def own_anchors(self) -> Anchors:
        return Anchors(
            one for one in self.anchors.values() if one.symbol.type != c.STT_TLS and not is_linkers(one.name)
        )

    def section_at(self, address: int) -> Section | None:
        starts, sections = self._by_address
        position = bisect_right(starts, address) - 1
        return sections[position] if position >= 0 and sections[position].holds(address) else None

    @cached_property
    def _by_address(self) -> tuple[list[int], list[Section]]:
        loaded = (one for one in self.elf.sections if one.allocated and one.size)
        ordered = sorted(
            (one for one in loaded if one.has_bytes or not one.flags & c.SHF_TLS), key=attrgetter("address")
        )
        return [one.address for one in ordered], ordered

    def read(self, address: int, size: int) -> bytes:
        return self.image.output.read_at(address, size)

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, self.elf.word_size), self.elf.order)

    @cached_property
    def dynamic_symbols(self) -> list[Symbol]:
        tables = self.elf.sections_of_type(c.SHT_DYNSYM)
        return symbols_in(self.elf, tables[0]) if tables else []

    @cached_property
    def relocations(self) -> dict[int, tuple[Dynamic, Symbol | None, int]]:
        """The kind, symbol and addend of the dynamic ones, by address, in order."""
        image, symbols = self.image, self.dynamic_symbols
        columns = (column.tolist() for column in (image.address, image.kind, image.symbol, image.addend))
        return {
            address & self.wrap: (Dynamic(kind), symbols[symbol] if 0 < symbol < len(symbols) else None, addend)
            for address, kind, symbol, addend in zip(*columns, strict=True)
        }

    @cached_property
    def relocated(self) -> list[int]:
        return sorted(self.relocations)

    @cached_property
    def copies(self) -> dict[int, frozenset[str]]:
        """By address, the names of each variable that the loader copies from a library."""
        names: dict[int, set[str]] = {at: set() for at, one in self.relocations.items() if one[0] is Dynamic.COPY}
        for symbol in self.dynamic_symbols if names else ():
            if symbol.defined and symbol.value in names and not is_linkers(symbol.name):
                names[symbol.value].add(symbol.name)
        return {address: frozenset(aliases) for address, aliases in names.items()}

    def pointer(self, address: int) -> Target | None:
        """What a word holds at run time. None for a constant of a file that moves."""
        if address not in self.relocations:
            return None if self.moves else self.target(self.word(address))
        kind, symbol, addend = self.relocations[address]
        if kind not in _ADDRESSES:
            return Target(None, frozenset([symbol.name] if symbol else ()), addend, kind)
        if symbol is None:
            is_resolved = kind is Dynamic.IRELATIVE
            return Target(addend & self.wrap, kind=kind) if is_resolved else self.target(addend & self.wrap)
        if not symbol.defined:
            return Target(None, frozenset([symbol.name]), addend)
        if symbol.type == c.STT_GNU_IFUNC:
            target = Target(symbol.value, kind=Dynamic.IRELATIVE)
        else:
            target = self.target(symbol.value + addend & self.wrap)
        if self._is_open(symbol):
            return target._replace(names=frozenset([symbol.name]), addend=addend, start=None)
        return target

    def _is_open(self, symbol: Symbol) -> bool:
        """To interposition."""
        tags = dynamic.dynamic_tags(self.elf)
        binds_itself = self.is_program or Tag.SYMBOLIC in tags or tags.get(Tag.FLAGS, 0) & dynamic.DF_SYMBOLIC
        return not (binds_itself or symbol.local or symbol.visibility or is_linkers(symbol.name))

    def used_by_code(self, address: int) -> Target | None:
        """An instruction that names a slot means what the slot holds."""
        section = self.section_at(address)
        is_slot = section and not section.executable and section.name.startswith(_SLOT_SECTIONS)
        return self.pointer(address) if is_slot else self.target(address)

    def target(self, address: int) -> Target:
        if address not in self._targets:
            # First, so that a stub that leads to itself ends.
            self._targets[address] = Target(address)
            self._targets[address] = self._beyond_stubs(address)._replace(start=address)
        return self._targets[address]

    def _beyond_stubs(self, address: int) -> Target:
        for _ in range(MOST_HOPS):
            anchor, section = self.own_anchors.holding(address), self.section_at(address)
            if anchor and anchor.address in self.copies:
                return Target(address, self.copies[anchor.address], address - anchor.address)
            is_named = anchor and section and "plt" not in section.name
            if is_named or not (section and section.executable and self.relocator.cpu) or self._base is None:
                break
            stub = self.relocator.cpu(self.image.output, address, self._base, moves=self.moves).follow()
            if stub is None:
                break
            if stub.through_slot:
                return self.pointer(stub.address) or Target(address)
            address = stub.address
        return Target(address)

    @cached_property
    def _base(self) -> int | None:
        """What callers keep in the base register. None if that differs between them."""
        relocator, got = self.relocator, self.elf.section(".got")
        if relocator.base_reach and sum(one.size for one in map(self.elf.section, (".got", ".toc")) if one) > (
            relocator.base_reach
        ):
            return None
        if symbols := self.symbols.get(relocator.base_symbol):
            return symbols[0].value
        return got.address + relocator.base_in_got if got and relocator.base_in_got is not None else self.image.plt_got

    def describe(self, target: Target | None) -> str:
        if target is None:
            return "a constant"
        if target.names:
            return f"{min(target.names)}{f'{target.addend:+#x}' if target.addend else ''}, as the loader finds it"
        if target.address is None:
            return f"{target.kind.name.lower().replace('_', ' ')} {target.addend:#x}"
        return f"{'the result of ' * (target.kind is Dynamic.IRELATIVE)}{self.name_of(target.address)}"

    def name_of(self, address: int) -> str:
        if anchor := self.own_anchors.holding(address):
            return f"{anchor.name}{f'+{address - anchor.address:#x}' if address != anchor.address else ''}"
        section = self.section_at(address)
        return f"{section.name}+{address - section.address:#x}" if section else f"{address:#x}, in no section"
