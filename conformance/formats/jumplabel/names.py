"""Functions and names for places, from the symbol table or else from kallsyms."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container
from functools import cached_property
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.code import Boundary, Function, boundary_at, boundary_in, function_at
from conformance.formats.elf import Elf
from conformance.formats.jumplabel.space import Kind, Space, space_of
from conformance.formats.memo import memoised
from conformance.formats.symbols import Symbol, all_symbols

_COLD_PART = re.compile(r"(\.(cold|warm|__part)(\.\d+)?)+$")
_END_MARKS = ("_etext", "_einittext")
_MOST_ALIASES = 64
_FARTHEST_NAME = 1 << 16
"""From a symbol without a size."""


class Name(NamedTuple):
    place: int
    text: str
    size: int


class _Columns(NamedTuple):
    """Symbols by place. A kernel has too many for an object each."""

    places: list[int]
    texts: list[str]
    sizes: list[int]
    globals: Container[str]


class Names:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._elf = space.elf
        self._functions: dict[int, Function | None] = {}
        needs_kallsyms = space.kind in (Kind.KERNEL, Kind.MEMORY) and not self._elf.sections_of_type(c.SHT_SYMTAB)
        self._kallsyms = self._read_kallsyms() if needs_kallsyms else None
        self.unreadable = needs_kallsyms and self._kallsyms is None
        if self._kallsyms and space.is_raw:
            self._mark_code()

    @property
    def from_kallsyms(self) -> bool:
        """If so, symbols have no sizes, and a function is taken to end where the next symbol begins."""
        return self._kallsyms is not None

    def place_of(self, symbol: Symbol) -> int:
        thumb_bit = symbol.value & 1 if self._elf.machine == c.EM_ARM and symbol.type == c.STT_FUNC else 0
        return self._space.place(symbol.section, symbol.value - thumb_bit) if symbol.section else symbol.value

    def find(self, name: str) -> int | None:
        places, texts, _, _ = self._columns
        if name in self._space.dump_symbols:
            return self._space.dump_symbols[name]
        return places[texts.index(name)] if name in texts else None

    def at(self, place: int) -> list[Name]:
        """The symbols at the nearest place that is not after this one."""
        places, texts, sizes, _ = self._columns
        end = bisect_right(places, place)
        start = max(bisect_left(places, places[end - 1]), end - _MOST_ALIASES) if end else 0
        return [Name(places[index], texts[index], sizes[index]) for index in range(start, end)]

    def function_at(self, place: int) -> Function | None:
        if not self._kallsyms:
            return function_at(self._elf, *self._space.split(place))
        places = self._kallsyms.places
        after = bisect_right(places, place)
        if after not in self._functions:
            names = self.at(place)
            region = self._space.region_at(names[0].place) if names and after < len(places) else None
            self._functions[after] = None
            if region and not any(name.text in _END_MARKS for name in names):
                self._functions[after] = Function(names[0].text, names[0].place, min(places[after], region.end))
        function = self._functions[after]
        return function if function and place < function.end else None

    def owners(self, place: int) -> set[str]:
        """The names of the function that holds a place; for a cold part, of the function it was split from."""
        function = self.function_at(place)
        if function is None or not function.name:
            return set()
        start = self._space.place(function.section, function.start) if function.section else function.start
        return {_COLD_PART.sub("", text) for text in (function.name, *(name.text for name in self.at(start)))}

    def is_global(self, name: str) -> bool:
        return name in self._columns.globals

    def is_defined(self, name: str) -> bool:
        return name in self._texts

    def boundary_at(self, place: int) -> Boundary:
        if self._kallsyms and self._elf.machine != c.EM_ARM and (function := self.function_at(place)):
            return boundary_in(self._elf, function, place)
        return boundary_at(self._elf, *self._space.split(place))

    def short(self, place: int) -> str:
        """As in `schedule+0x1c`, or else as `raw` gives it."""
        region = self._space.region_at(place)
        for name in sorted(self.at(place), key=lambda name: (not name.size, name.text.startswith("_"))):
            offset = place - name.place
            if region and name.place >= region.start and offset < (name.size or _FARTHEST_NAME):
                if offset and name.text in _END_MARKS:
                    break
                return f"{name.text}+{offset:#x}" if offset else name.text
        return self.raw(place)

    def raw(self, place: int) -> str:
        """An address, or a section and an offset."""
        offset, section = self._space.split(place)
        return f"{section.name}{offset:+#x}" if section else f"{offset:#x}"

    def full(self, place: int) -> str:
        short, raw = self.short(place), self.raw(place)
        return raw if short == raw else f"{raw} ({short})"

    @cached_property
    def _columns(self) -> _Columns:
        if self._kallsyms:
            return self._kallsyms
        kinds = (c.STT_NOTYPE, c.STT_OBJECT, c.STT_FUNC, c.STT_GNU_IFUNC)
        symbols = [s for s in all_symbols(self._elf) if s.section and s.type in kinds and not is_assembler_label(s)]
        symbols.sort(key=self.place_of)
        texts, sizes = [symbol.name for symbol in symbols], [symbol.size for symbol in symbols]
        return _Columns(list(map(self.place_of, symbols)), texts, sizes, {s.name for s in symbols if not s.local})

    @cached_property
    def _texts(self) -> set[str]:
        return set(self._columns.texts)

    def _read_kallsyms(self) -> _Columns | None:
        from conformance.formats.kernel.kallsyms import find_kallsyms

        for region in self._space.regions:
            data = b"" if region.name == ".text" else self._space.contents(region)
            if table := find_kallsyms(data, self._elf.order, self._elf.word_size):
                places, lettered = table.addresses(region.start), table.names()
                texts = [name[1:] for name in lettered]
                is_whole = "_stext" in texts and len(texts) == len(places)
                home = self._space.region_at(places[texts.index("_stext")]) if is_whole else None
                if not (home and home.executable):
                    return None
                return _Columns(places, texts, [0] * len(texts), {name[1:] for name in lettered if name < "a"})
        return None

    def _mark_code(self) -> None:
        """What follows the init text stays unknown: the exit text is there, and has no symbols."""
        text, text_end, init, init_end = map(self.find, ("_stext", "_etext", "_sinittext", "_einittext"))
        if text is not None and text_end and init and init_end and text < text_end <= init < init_end:
            self._space.divide(text, text_end, "the text", executable=True)
            self._space.divide(text_end, init, "the data", executable=False)
            self._space.divide(init, init_end, "the init text", executable=True)


def is_assembler_label(symbol: Symbol) -> bool:
    return not symbol.name or symbol.name.startswith(("$", ".L"))


@memoised
def names_of(elf: Elf) -> Names:
    return Names(space_of(elf))
