"""The headers, symbols and relocations of many ELF files as one array for each field.

A large link has millions of these, so none gets an object of its own.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from itertools import chain, compress, groupby, islice, repeat
from operator import attrgetter
from typing import Any

import numpy as np

from conformance.base import constants as c
from conformance.formats.cursor import Malformed, decode_name
from conformance.formats.elf import SECTION_FIELDS, SECTION_LAYOUT
from conformance.formats.relocations import plain_entries, split_info
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, ints, mask_of, starts_of
from conformance.model.subjects import File

_SYMBOL = {
    4: (("name", "value", "size", "info", "other", "shndx"), "IIIBBH"),
    8: (("name", "info", "other", "shndx", "value", "size"), "IBBHQQ"),
}
_Entries = tuple[dict[str, Ints], Ints, list[str]]
_LONGEST_STEP = 1 << 20
_RELOCATION = {4: "IIi", 8: "QQq"}


class Names:
    """Numbers for strings, so that names compare as integers. 0 is the empty name."""

    def __init__(self) -> None:
        self._numbers = {"": 0}
        self.texts = [""]
        self.closed = False
        """A name that is not here yet then counts as empty."""

    def add(self, texts: list[str]) -> Ints:
        numbers = self._numbers
        if self.closed:
            return ints(map(numbers.get, texts, repeat(0)))
        found = ints([numbers.setdefault(text, len(numbers)) for text in texts])
        self.texts += islice(numbers, len(self.texts), None)
        return found

    def number(self, text: str) -> int:
        return self._numbers.get(text, NONE)

    def numbers(self, texts: Iterable[str]) -> Ints:
        """Of those that are known."""
        return ints(self._numbers[text] for text in texts if text in self._numbers)

    def mask(self, texts: Iterable[str]) -> Mask:
        return mask_of(self.numbers(texts), len(self))

    def where(self, test: Callable[[str], object]) -> Mask:
        return np.fromiter(map(bool, map(test, self.texts)), bool)

    def starting(self, *prefixes: str) -> Mask:
        return np.fromiter(map(str.startswith, self.texts, repeat(prefixes)), bool)

    def __len__(self) -> int:
        return len(self.texts)


@dataclass(kw_only=True)
class Symbols:
    file: Ints
    name: Ints
    """`f` for `f@@V` too, which answers to that. `f@V` is a name of its own."""
    base: Ints
    """The name without any version."""
    version: Ints
    """The number of the text after `@` or `@@`, or NONE."""
    value: Ints
    size: Ints
    binding: Ints
    type: Ints
    other: Ints
    shndx: Ints
    header: Ints
    """The row in `Tables.headers` of the defining section."""

    @cached_property
    def local(self) -> Mask:
        return np.equal(self.binding, c.STB_LOCAL)

    @cached_property
    def defined(self) -> Mask:
        return np.not_equal(self.shndx, c.SHN_UNDEF)

    @cached_property
    def visibility(self) -> Ints:
        return self.other & 3


@dataclass(kw_only=True)
class Relocations:
    header: Ints
    """The row in `Tables.headers` of the section that it applies to."""
    offset: Ints
    type: Ints
    symbol: Ints
    addend: Ints
    implicit: Mask
    """REL: the addend is in the relocated field."""


class Tables:
    """The files must agree in class and byte order. Any read may raise `Malformed`."""

    def __init__(self, files: Sequence[File], names: Names, symbol_table: int = c.SHT_SYMTAB) -> None:
        self.files = files
        self.names = names
        self._symbol_table = symbol_table
        self.word_size = files[0].elf.word_size if files else 8
        self._prefix = files[0].elf.struct_prefix if files else "<"
        self._sizes = ints(file.elf.size for file in files)
        extents = [file.elf.section_table for file in files]
        raw = b"".join(extent[0] for extent in extents)
        self.headers = self._columns(raw, [name[3:] for name in SECTION_FIELDS], SECTION_LAYOUT[self.word_size])
        counts = ints(len(extent[0]) // (16 + 6 * self.word_size) for extent in extents)
        self.first_header = starts_of(counts)
        self.file = np.repeat(np.arange(len(files)), counts)
        self.index = np.arange(len(self.file)) - self.first_header[self.file]
        self._name_tables = self.first_header[:-1] + ints(extent[1] for extent in extents)
        self.headers["type"][self.index == 0] = c.SHT_NULL

    def rows(self, files: Ints, indices: Ints) -> Ints:
        """The headers that some section indices name."""
        rows = self.first_header[files] + indices
        return np.where((indices > 0) & (rows < self.first_header[files + 1]), rows, NONE)

    def of_type(self, *kinds: int) -> Ints:
        return np.flatnonzero(among(self.headers["type"], *kinds))

    def read(self, rows: Ints, entry_size: int = 1) -> tuple[list[bytes], Ints]:
        """The whole entries of some sections, expanded, and how many each has."""
        files, starts, sizes = self.file[rows], self.headers["offset"][rows], self.headers["size"][rows]
        room = self._sizes[files]
        outside = (sizes != 0) & ((starts < 0) | (sizes < 0) | (starts > room) | (sizes > room - starts))
        self.refuse(rows[outside], "runs past the end of the file")
        # Headers that share their bytes would multiply the memory.
        self.refuse(rows[np.bincount(files, sizes)[files] > room], "and its like are larger than the file")
        sizes = sizes - sizes % entry_size
        parts = self._slices(files, np.where(sizes > 0, starts, 0), sizes)
        for position in np.flatnonzero(self.headers["flags"][rows] & c.SHF_COMPRESSED).tolist():
            elf = self.files[files[position]].elf
            data = elf.data(elf.sections[self.index[rows[position]]])
            parts[position] = data[: len(data) - len(data) % entry_size]
        return parts, ints(map(len, parts)) // entry_size

    def entries(self, rows: Ints, names: Sequence[str], layout: str) -> tuple[dict[str, Ints], Ints]:
        """The entries of some tables, and for each the position of its table."""
        parts, counts = self.read(rows, self._dtype(names, layout).itemsize)
        return self._columns(b"".join(parts), names, layout), np.repeat(np.arange(len(rows)), counts)

    def section_names(self, rows: Ints) -> list[str]:
        tables = self._name_tables[self.file[rows]]
        return self._strings(tables, np.where(self.index[tables] > 0, self.headers["name"][rows], 0))

    @cached_property
    def symbols(self) -> Symbols:
        columns, files, texts = self._symbol_entries()
        shndx = columns["shndx"]
        versioned = [row for row, text in enumerate(texts) if "@" in text]
        parts = [texts[row].partition("@") for row in versioned]
        for row, (plain, _, rest) in zip(versioned, parts, strict=True):
            texts[row] = plain if rest.startswith("@") else texts[row]
        name = self.names.add(texts)
        base, version = name.copy(), np.full(len(name), NONE, np.int32)
        base[versioned] = self.names.add([plain for plain, _, _ in parts])
        version[versioned] = self.names.add([rest.lstrip("@") for _, _, rest in parts])
        indices = np.where(shndx < c.SHN_LORESERVE, shndx, 0)
        for table in self.of_type(c.SHT_SYMTAB_SHNDX):
            extended = self.entries(ints([table]), ["index"], "I")[0]["index"]
            own = np.flatnonzero(files == self.file[table])[: len(extended)]
            indices[own] = np.where(shndx[own] == c.SHN_XINDEX, extended[: len(own)], indices[own])
        return Symbols(
            file=files,
            name=name,
            base=base,
            version=version,
            value=columns["value"],
            size=columns["size"],
            binding=(columns["info"] >> 4).astype(np.int8),
            type=(columns["info"] & 15).astype(np.int8),
            other=columns["other"],
            shndx=shndx,
            header=self.rows(files, indices),
        )

    @cached_property
    def symbol_texts(self) -> list[str]:
        """For messages about a name that `Names` may lack."""
        return self._symbol_entries()[2]

    def _symbol_entries(self) -> _Entries:
        """The fields of each symbol, its file and its name. Those of a library that many links read are kept."""
        if not any(file.kept_as for file in self.files):
            return self._decoded_symbols()
        runs = [tuple(run) for _, run in groupby(self.files, attrgetter("kept_as"))]
        parts = [(_kept if run[0].kept_as else _decoded)(run, self._symbol_table) for run in runs]
        firsts = starts_of(ints(map(len, runs)))
        columns = {name: np.concatenate([part[0][name] for part in parts]) for name in parts[0][0]}
        files = np.concatenate([part[1] + first for part, first in zip(parts, firsts, strict=False)])
        return columns, files, [*chain.from_iterable(part[2] for part in parts)]

    def _decoded_symbols(self) -> _Entries:
        tables = self.of_type(self._symbol_table)
        tables = tables[np.unique(self.file[tables], return_index=True)[1]]
        columns, owners = self.entries(tables, *_SYMBOL[self.word_size])
        strings = self.rows(self.file[tables], self.headers["link"][tables])
        self.refuse(tables[strings < 0], "has an sh_link that is no section")
        return columns, self.file[tables][owners], self._strings(strings[owners], columns["name"])

    def only(self, files: Mask) -> "Tables":
        """Those of some files, without decoding their names again."""
        if files.all():
            return self
        some, symbols = Tables(list(compress(self.files, files)), self.names, self._symbol_table), self.symbols
        kept = files[symbols.file]
        some.symbols = Symbols(**{one.name: getattr(symbols, one.name)[kept] for one in fields(Symbols)})
        some.symbols.file = (np.cumsum(files) - 1)[some.symbols.file]
        some.symbols.header = some.rows(some.symbols.file, at(self.index, some.symbols.header, 0))
        return some

    def symbol_rows(self, files: Ints, indices: Ints) -> Ints:
        first = np.searchsorted(self.symbols.file, np.arange(len(self.files) + 1))
        rows = first[files] + indices
        return np.where((indices > 0) & (rows < first[files + 1]), rows, NONE)

    def relocations(self) -> Relocations:
        """Those of the tables that no loader sees."""
        tables = self.of_type(*c.RELOCATION_TABLES)
        tables = tables[self.headers["flags"][tables] & c.SHF_ALLOC == 0]
        parts, explicit = self.read(tables)[0], self.headers["type"][tables] == c.SHT_RELA
        for position in np.flatnonzero(self.headers["type"][tables] == c.SHT_CREL):
            elf = self.files[self.file[tables[position]]].elf
            parts[position], explicit[position] = plain_entries(elf, elf.sections[self.index[tables[position]]])
        found = []
        for has_addends in (True, False):
            own = np.flatnonzero(explicit == has_addends)
            offset, index, types, addend, owners = self.decode([parts[table] for table in own], has_addends)
            symbol = self.symbol_rows(self.file[tables[own]][owners], index)
            self.refuse(tables[own[owners[(symbol < 0) & (index != 0)]]], "names a symbol that does not exist")
            header = self.rows(self.file[tables[own]], self.headers["info"][tables[own]])[owners]
            implicit = np.full(len(owners), not has_addends)
            found.append(
                Relocations(header=header, offset=offset, type=types, symbol=symbol, addend=addend, implicit=implicit)
            )
        parts.clear()
        rela, rel = found
        if not len(rel.offset) or not len(rela.offset):
            return rel if len(rel.offset) else rela
        return Relocations(**{name: np.append(column, vars(rel)[name]) for name, column in vars(rela).items()})

    def decode(self, tables: list[bytes], explicit: bool) -> tuple[Ints, Ints, Ints, Ints, Ints]:
        """The offsets, symbol indices, types and addends in REL or RELA tables, and each one's table."""
        count = 3 if explicit else 2
        size = count * self.word_size
        data = b"".join([table[: len(table) - len(table) % size] if len(table) % size else table for table in tables])
        columns = self._columns(data, ["offset", "info", "addend"][:count], _RELOCATION[self.word_size][:count])
        owners = np.repeat(np.arange(len(tables)), ints(map(len, tables)) // size)
        index, types = split_info(self.files[0].elf, columns["info"]) if self.files else (owners, owners)
        return columns["offset"], index, types, columns.get("addend", np.zeros_like(owners)), owners

    def refuse(self, rows: Ints, problem: str) -> None:
        for row in rows[:1]:
            file, index = self.files[self.file[row]], int(self.index[row])
            raise Malformed(f"section {index} of {file.name} {problem}", file.elf.shoff + index * file.elf.shentsize)

    def _slices(self, files: Ints, starts: Ints, sizes: Ints) -> list[bytes]:
        """With one read for each run of sections from one file. A large section or gap starts a run of its own."""
        parts: list[bytes] = []
        if not len(files):
            return parts
        # A run is in memory twice for a moment, and a sparse file's holes are not worth reading.
        places = np.maximum.accumulate(np.where(sizes > 0, np.arange(len(files)), 0))
        is_apart = (np.abs(np.diff(starts[places], prepend=0)) > _LONGEST_STEP) | (sizes > _LONGEST_STEP)
        runs = np.flatnonzero((np.diff(files, prepend=NONE) != 0) | is_apart)
        highs = np.maximum.reduceat(starts + sizes, runs)
        lows = np.minimum(np.minimum.reduceat(np.where(sizes > 0, starts, highs.max()), runs), highs)
        counts = np.diff(runs, append=len(files))
        starts = np.maximum(starts - np.repeat(lows, counts), 0)
        slices = map(slice, starts.tolist(), (starts + sizes).tolist())
        for file, low, high, count in zip(
            files[runs].tolist(), lows.tolist(), highs.tolist(), counts.tolist(), strict=True
        ):
            parts += map(self.files[file].elf.read(low, high - low).__getitem__, islice(slices, count))
        return parts

    def _strings(self, tables: Ints, offsets: Ints) -> list[str]:
        is_new = np.diff(tables, prepend=NONE) != 0
        which = np.cumsum(is_new) - 1
        parts, sizes = self.read(tables[is_new])
        self.refuse(tables[(offsets >= at(sizes, which, 0)) & (offsets > 0)], "ends before a name in it")
        data = b"\0".join([*parts, b""])
        starts = starts_of(sizes + 1)[which] + offsets
        zeros = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
        slices = map(slice, starts.tolist(), zeros[zeros.searchsorted(starts)].tolist())
        if data.isascii():
            return list(map(data.decode().__getitem__, slices))
        return [decode_name(data[one]) for one in slices]

    def _dtype(self, names: Sequence[str], layout: str) -> "np.dtype[Any]":
        return np.dtype([(name, self._prefix + code) for name, code in zip(names, layout, strict=True)])

    def _columns(self, data: bytes, names: Sequence[str], layout: str) -> dict[str, Ints]:
        records = np.frombuffer(data, self._dtype(names, layout))
        return {name: records[name].astype(np.int64) for name in names}


def _decoded(files: tuple[File, ...], symbol_table: int) -> _Entries:
    return Tables(files, Names(), symbol_table)._decoded_symbols()


_kept = lru_cache(256)(_decoded)
