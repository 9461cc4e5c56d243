"""A table with what it takes to read its sites and keys."""

from functools import cached_property
from typing import Any, Literal, NamedTuple

from conformance.base import constants as c
from conformance.formats.jumplabel.layouts import ABSOLUTE, DYNAMIC_FLAG, STATIC_KEYS, Layout
from conformance.formats.jumplabel.names import Names, names_of
from conformance.formats.jumplabel.records import Key, Record, read_records, relocations_by_place
from conformance.formats.jumplabel.sites import LONGEST_SITE, Site, SiteDecoder, site_encodings
from conformance.formats.jumplabel.space import Kind, Space
from conformance.formats.relocations import Relocation

Origin = Literal["section", "symbols", "kallsyms", "scan"]


class Part(NamedTuple):
    """An object can have many sections of one name."""

    start: int
    size: int


class Table:
    def __init__(self, space: Space, name: str, layout: Layout, parts: list[Part], origin: Origin = "section") -> None:
        self.space = space
        self.elf = space.elf
        self.name = name
        self.layout = layout
        self.parts = parts
        self.origin = origin
        self.memo: dict[object, Any] = {}
        self._sites: dict[int, Site | None] = {}

    @property
    def supported(self) -> bool:
        """Whether the architecture is known. If not, the table has no records."""
        return self.elf.machine in site_encodings()

    @property
    def names(self) -> Names:
        return names_of(self.elf)

    @property
    def record_size(self) -> int:
        return self.layout.size(self.elf.word_size)

    @cached_property
    def decoder(self) -> SiteDecoder:
        return SiteDecoder(self.elf, self.layout)

    @cached_property
    def records(self) -> list[Record]:
        records: list[Record] = []
        count = 0
        for start, size in self.parts if self.supported else ():
            records += read_records(self.space, start, size, self.layout, count)
            count += size // self.record_size
        return records

    @cached_property
    def resolved(self) -> list[Record]:
        return [record for record in self.records if not record.flaw]

    def site_of(self, record: Record) -> Site | None:
        """None unless the bytes are one of the architecture's forms."""
        if record.site not in self._sites:
            self._sites[record.site] = self.decoder.decode(self.space.read(record.site, LONGEST_SITE))
        return self._sites[record.site]

    def relocations_on(self, record: Record, site: Site) -> list[tuple[int, Relocation]]:
        """Those of an object that write to a site, each with its offset in the site."""
        _, section = self.space.split(record.site)
        if section is None:
            return []
        by_place, hints = relocations_by_place(self.space, section.index), self.decoder.encoding.hints
        found = ((at, r) for at in range(site.form.size) for r in by_place.get(record.site + at, ()))
        return [(at, relocation) for at, relocation in found if relocation.type not in hints]

    def destination(self, record: Record, site: Site) -> int | str | None:
        """The place that the instruction names once relocated, or the name of an undefined symbol."""
        if site.distance is None or self.is_placeholder(record, site):
            return None
        for at, relocation in self.relocations_on(record, site):
            symbol = relocation.symbol
            if symbol is None or symbol.section is None:
                return str(symbol or "an absolute address")
            explicit = self.elf.machine not in (c.EM_386, c.EM_ARM)
            from_symbol = relocation.addend + site.form.jump.bias if explicit else site.distance
            return self.names.place_of(symbol) + from_symbol - at
        place = record.site + site.distance
        return place if self.elf.relocatable else place % (1 << 8 * self.elf.word_size)

    def is_placeholder(self, record: Record, site: Site) -> bool:
        return site.placeholder and self.uses_placeholders and not self.relocations_on(record, site)

    @cached_property
    def uses_placeholders(self) -> bool:
        """Whether sites wait for boot to become NOPs: on x86 around Linux 2.6.37, and in older s390 kernels."""
        if self.decoder.encoding.breakpoint and self.layout is not ABSOLUTE:
            return False
        sites = [(record, site) for record in self.resolved if (site := self.site_of(record))]
        waiting = sum(site.placeholder and not self.relocations_on(record, site) for record, site in sites)
        return waiting > sum(not site.jumps and not site.placeholder for _, site in sites)

    @cached_property
    def has_branch_bits(self) -> bool:
        """False for Linux before 4.3, where every site starts as a NOP whatever its key holds."""
        if self.layout is not ABSOLUTE:
            return self.layout is not DYNAMIC_FLAG
        if self.uses_placeholders:
            return False
        version = [int(part) for part in self.space.release.partition("-")[0].split(".")[:2] if part.isdecimal()]
        return not version or version >= [4, 3]

    def starts_as_jump(self, record: Record, site: Site) -> bool:
        """What the site will be when the file is finished: objtool has yet to visit an x86-64 object."""
        awaits_objtool = self.space.kind is Kind.OBJECT and self.elf.machine == c.EM_X86_64 and record.flags & 2
        return site.jumps and not awaits_objtool and not self.is_placeholder(record, site)

    def key_words(self, key: Key) -> tuple[int, int] | None:
        """`enabled` and `type` of a `struct static_key`."""
        return None if key.symbol else static_key_at(self.space, key.place)

    def key_is_on(self, key: Key) -> bool | None:
        """None if the file does not tell."""
        if key.symbol or self.layout is DYNAMIC_FLAG:
            return None
        if self.space.kind in (Kind.KERNEL, Kind.MODULE, Kind.MEMORY):
            words = self.key_words(key)
            return None if words is None else bool(words[0])
        # A program's key is its own affair, so only a plain 0 or 1 is believed.
        word = self.elf.word_size
        if self.layout is STATIC_KEYS:
            # rustc chooses the order of the flag and the pointer, which starts as null.
            size = word if Key(key.place + word) in self.keys else 2 * word
        else:
            size = 4 if self.elf.order == "little" else word
        data = self.space.read(key.place, size)
        ones = [at for at, byte in enumerate(data) if byte]
        units = (0, word) if self.elf.order == "little" or self.layout is STATIC_KEYS else (3, word - 1)
        if not data or len(ones) > 1 or any(data[at] != 1 or at not in units for at in ones):
            return None
        return bool(ones)

    @cached_property
    def keys(self) -> dict[Key, list[Record]]:
        by_key: dict[Key, list[Record]] = {}
        for record in self.resolved:
            by_key.setdefault(record.key, []).append(record)
        return by_key

    def key_name(self, key: Key) -> str:
        if key.symbol:
            return f"{key.symbol}{key.place:+#x}" if key.place else key.symbol
        if self.layout is DYNAMIC_FLAG and (text := self.space.read(key.place, 120).partition(b"\0")[0]):
            return text.decode("utf-8", "surrogateescape")
        return self.names.short(key.place)

    def where(self, record: Record) -> str:
        """The start of a message about a record."""
        if record.flaw:
            return f"record {record.index} of {self.name}, at {self.names.raw(record.place)}"
        return f"site {self.names.full(record.site)}, record {record.index} of {self.name}"


def static_key_at(space: Space, place: int) -> tuple[int, int] | None:
    """`enabled` and `type`, or None if the memory ends first."""
    word, order = space.elf.word_size, space.elf.order
    data = space.read(place, 2 * word)
    if len(data) < 2 * word:
        return None
    return int.from_bytes(data[:4], order, signed=True), int.from_bytes(data[word:], order)
