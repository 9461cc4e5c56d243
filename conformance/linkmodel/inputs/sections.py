"""The input sections of a link, and what ties them to one another.

`Inputs` has an array for each property. An `InputSection` is one row, made only for a section that a rule
looks at more closely; it also serves as an index into any of the arrays.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from conformance.base import constants as c
from conformance.formats import section_kinds as kinds
from conformance.formats.elf import Elf, Section
from conformance.formats.relocations import Relocation, relocations_of
from conformance.linkmodel.arrays import (
    NONE,
    Index,
    Ints,
    Mask,
    at,
    distinct,
    first_by,
    ints,
    mask_of,
    nones,
    spans,
    starts_of,
)
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.inputs.archives import ArchiveSearch
from conformance.linkmodel.inputs.howtos import SLACK, words_of
from conformance.linkmodel.inputs.lookups import Lookups
from conformance.linkmodel.inputs.matching import Matching, Sections
from conformance.linkmodel.inputs.operands import move_markers, operands_of
from conformance.linkmodel.stage import Certainty, Stage
from conformance.linkmodel.tables import Names, Tables
from conformance.model.subjects import File

_ARRAYS = (c.SHT_INIT_ARRAY, c.SHT_FINI_ARRAY, c.SHT_PREINIT_ARRAY)
_TABLES = (c.SHT_NULL, c.SHT_SYMTAB, c.SHT_STRTAB, c.SHT_GROUP, c.SHT_SYMTAB_SHNDX, *c.RELOCATION_TABLES)
# Sections that some linker edits, replaces or consumes because of their name.
_SPECIAL_NAME = re.compile(
    r"\.(eh_frame|sframe|comment|interp|ctors|dtors|stab|ctf|got|plt|toc|opd|reginfo|mdebug|pdr|gptab|llvm|deplibs"
    r"|zdebug|gdb_index|debug_gnu_pub|debug_pub|note\.(gnu|GNU|package)|gnu(?!\.linkonce\.)[._]|ARM\.(?!extab)|MIPS\.|PPC\.|riscv\.)"
)
_C_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class InputSection:
    def __init__(self, inputs: "Inputs", row: int) -> None:
        self._inputs = inputs
        self._row = row
        self.file: File = inputs.files[inputs.file[row]]
        self.elf: Elf = self.file.elf
        self.section: Section = self.elf.sections[inputs.index[row]]
        self.name = self.section.name

    def __index__(self) -> int:
        return self._row

    def has(self, flags: int) -> bool:
        return bool(self.section.flags & flags)

    @property
    def mergeable(self) -> bool:
        return self.has(c.SHF_MERGE)

    @property
    def unknown_flags(self) -> int:
        return kinds.unknown_os_flags(self.elf, self.section)

    @property
    def data(self) -> bytes:
        return self._inputs.data[self._inputs.start[self] : self._inputs.start[self._row + 1]]

    @property
    def relocations(self) -> list[Relocation]:
        return relocations_of(self.elf, self.section)

    @property
    def describes(self) -> "InputSection | None":
        return self._inputs.get(self._inputs.describes[self])

    @property
    def records(self) -> "list[InputSection]":
        """The sections that describe it."""
        return self._inputs.select(self._inputs.records[self._row])

    def __str__(self) -> str:
        return f"{self.section} of {self.file.name}"


class Inputs(Stage):
    """Of the objects and archive members that may be linked. Rows are in command order."""

    def __init__(self, request: Request, lookups: Lookups, search: ArchiveSearch) -> None:
        offered = search.taken != Certainty.ABSENT
        numbers, tables = np.flatnonzero(offered), lookups.tables.only(offered)
        self.files, self.names = tables.files, lookups.names
        self.libraries, self.howtos = lookups.libraries, lookups.howtos
        self.entries, self.aliases = lookups.entries, lookups.aliases
        self.taken, self.lazy, self.position = search.taken[numbers], search.lazy[numbers], search.position[numbers]
        """By file."""
        self.unneeded = search.unneeded[numbers]
        self.is_ir = np.array([bool(file.ir) for file in self.files], bool)
        self.is_generated = np.array([file.is_generated for file in self.files], bool)
        # Linkers differ on where among the others they put the generated objects, as they do for members.
        self.lazy |= self.is_generated
        self.linked: Mask = (self.taken == Certainty.CERTAIN) & ~self.is_ir
        self.all_read = not request.files.unread
        """The linker read no object but these."""
        own_symbols = offered[lookups.tables.symbols.file]
        self.key, self.wrapped_at_home = lookups.key[own_symbols], lookups.wrapped_at_home[own_symbols]
        """By symbol, as in `Lookups`."""
        self._terminators: dict[int, Ints] = {}
        self._views: dict[int, InputSection] = {}
        self._read_sections(tables)
        self._follow_script(request)
        self._classify(request)
        self._read_contents(tables)
        self._read_symbols(tables)
        self._read_groups(tables)
        self._read_relocations(tables, request)
        self.operand, self.addend, self.access, self.partner = operands_of(self)
        """For each relocation, the symbol and addend that its field is about, what it gives, and its other half."""
        self.whole: Mask = (self.copied | self.is_constructor_list) & ~self.mergeable & (self.size > 0)
        """The sections that are copied in one piece."""
        # What only the output names can be no input's, so arrays by name keep their size.
        self.names.closed = True
        self.freeze()

    def __len__(self) -> int:
        return len(self.file)

    def __getitem__(self, row: Any) -> InputSection:
        if row not in self._views:
            self._views[int(row)] = InputSection(self, int(row))
        return self._views[row]

    def get(self, row: Any) -> InputSection | None:
        return None if row < 0 else self[row]

    def select(self, which: Mask | Ints) -> list[InputSection]:
        return [self[row] for row in (np.flatnonzero(which) if which.dtype == bool else which)]

    def find(self, file: File, section: Section | None) -> InputSection | None:
        if section is None or file not in self._numbers:
            return None
        return self.get(self._row_of_header[self._first_header[self._numbers[file]] + section.index])

    def relocations_of(self, section: InputSection) -> Ints:
        return np.arange(*self.first_relocation[section.__index__() :][:2])

    def relocations_in(self, rows: Ints) -> tuple[Ints, Ints]:
        """Those of some sections, and for each the position of its section."""
        return spans(self.first_relocation[rows], self.first_relocation[rows + 1])

    def code_before(self, rows: Ints) -> tuple[Ints, Ints]:
        """The two bytes before the fields of some relocations, or 0 where the section has none."""
        # One of no known type may lie outside its section.
        offsets = self.relocations.offset[rows] * (self.howto[rows] != 0)
        words, fields = words_of(self.data), self.start[self.source[rows]] + offsets
        first, second = (np.where(offsets >= back, words[fields - back] & 0xFF, 0) for back in (2, 1))
        return first, second

    def loads_address(self, rows: Ints) -> Mask:
        """Whether they have the type of a call, but stand in an instruction that is none."""
        is_branch = self.howtos.relocator.is_branch(*self.code_before(rows))
        holds: Mask = self.howtos.may_load_address[self.howto[rows]] & ~is_branch
        return holds

    def has(self, flags: int) -> Mask:
        return (self.flags & flags).astype(bool)

    def named(self, test: Callable[[str], object]) -> Mask:
        named: Mask = self.section_names.where(test)[self.name]
        return named

    def prefixed(self, *prefixes: str) -> Mask:
        return self.section_names.starting(*prefixes)[self.name]

    def called(self, name: str) -> Ints:
        return self._by_name[self.section_names.number(name)]

    def definitions_of(self, name: str) -> Ints:
        """The global and weak symbols of that name, in input order."""
        return self.definitions[self._definitions_by_name[self.names.number(name)]]

    def symbol_rows(self, file: Any, indices: Ints) -> Ints:
        first, end = self.symbols.file.searchsorted([file, file + 1])
        return np.where(indices < end - first, first + indices, NONE)

    def symbol_row(self, file: File, index: int) -> int | None:
        """None for a file that is not among these, such as the product of a partial link."""
        return int(self.symbol_rows(self._numbers[file], ints([index]))[0]) if file in self._numbers else None

    def symbol_name(self, symbol: Any) -> str:
        section = self.get(self.symbol_section[symbol])
        return self.names.texts[self.symbols.name[symbol]] or (section.name if section else "a nameless symbol")

    def group_name(self, group: Any) -> str:
        return f"group {self.names.texts[self.signature[group]]} of {self.files[self.group_file[group]].name}"

    def elements(self, targets: Ints, offsets: Ints) -> tuple[Ints, Ints]:
        """Where the string or constant that holds each offset starts and ends."""
        widths = np.where(self.entry_size[targets] > 0, self.entry_size[targets], self.size[targets])
        starts = offsets - offsets % widths
        ends = starts + widths
        strings = self.flags[targets] & c.SHF_STRINGS != 0
        for width in distinct(widths[strings]).tolist():
            own = np.flatnonzero(strings & (widths == width))
            zeros, base = self._zeros(width), self.start[targets[own]]
            after = zeros.searchsorted(base + starts[own])
            ends[own] = zeros[after] + width - base
            starts[own] = np.maximum(at(zeros, after - 1, -width) + width - base, 0)
        return starts, np.minimum(ends, self.size[targets])

    def _zeros(self, width: int) -> Ints:
        """The positions of the terminators in all strings of one width, and then the end of all data."""
        if width not in self._terminators:
            found = []
            for row in np.flatnonzero(self.mergeable & self.has(c.SHF_STRINGS) & (self.entry_size == width)).tolist():
                start, end = self.start[row : row + 2].tolist()
                count = (end - start) // width
                characters = np.frombuffer(self.data, np.uint8, count * width, start).reshape(count, width)
                found.append(
                    start + width * np.flatnonzero(characters[:, 0] == 0 if width == 1 else ~characters.any(axis=1))
                )
            self._terminators[width] = np.concatenate([*found, ints([len(self.data)])])
        return self._terminators[width]

    def is_like(self, file: File) -> bool:
        return all(
            (one.file.elf.word_size, one.file.elf.order) == (file.elf.word_size, file.elf.order)
            for one in self.entries[:1]
        )

    def of_files(self, sections: Mask) -> Mask:
        """All the sections of the files that have one of these."""
        found: Mask = mask_of(self.file[sections], len(self.files))[self.file]
        return found

    def groups_with(self, members: Mask) -> Mask:
        return mask_of(self.group[members & (self.group >= 0)], len(self.signature))

    def _read_sections(self, tables: Tables) -> None:
        headers = self._headers = np.flatnonzero(~np.isin(tables.headers["type"], _TABLES))
        self._row_of_header = first_by(headers, np.arange(len(headers)), len(tables.file))
        self._first_header, self._numbers = tables.first_header, {file: n for n, file in enumerate(tables.files)}
        self.file, self.index = tables.file[headers], tables.index[headers]
        self.type, self.flags = tables.headers["type"][headers], tables.headers["flags"][headers]
        self.size, self.entry_size = tables.headers["size"][headers], tables.headers["entsize"][headers]
        self.link = tables.headers["link"][headers]
        self.alignment = np.maximum(tables.headers["addralign"][headers], 1)
        self.section_names = Names()
        self.name = self.section_names.add(tables.section_names(headers))
        self._by_name = Index(self.name)
        target = at(self._row_of_header, tables.rows(self.file, tables.headers["link"][headers]), NONE)
        self.describes = np.where(self.has(c.SHF_LINK_ORDER) & (target != np.arange(len(self))), target, NONE)
        """The section that SHF_LINK_ORDER ties it to."""
        self.records = Index(self.describes)

    def _follow_script(self, request: Request) -> None:
        first_mentions = {entry.file: entry for entry in reversed(self.entries)}
        self.mentions = [first_mentions[file] for file in self.files]
        self.matching = Matching(request, self.mentions, Sections(self.file, self.name, self.flags, self.section_names))
        unloaded = self.matching.all_and_any([one.section.kind == "NOLOAD" for one in request.script.takers])[0]
        self.emptied: Mask = unloaded & (self.type == c.SHT_PROGBITS) & self.has(c.SHF_ALLOC) & ~self.has(c.SHF_MERGE)
        """NOLOAD leaves only their room, so they count as SHT_NOBITS."""
        self.emptied &= self.name != self.section_names.number(".eh_frame")
        self.type[self.emptied] = c.SHT_NOBITS

    def _classify(self, request: Request) -> None:
        self.allocated, self.executable = self.has(c.SHF_ALLOC), self.has(c.SHF_EXECINSTR)
        self.mergeable, self.has_bytes = self.has(c.SHF_MERGE), self.type != c.SHT_NOBITS
        self.is_note, self.is_array = self.type == c.SHT_NOTE, np.isin(self.type, _ARRAYS)
        self.is_frame = self.name == self.section_names.number(".eh_frame")
        self.is_constructor_list = self.prefixed(".ctors", ".dtors")
        self.thread_local = self.has(c.SHF_TLS)
        self.is_debug = ~self.allocated & self.prefixed(*kinds.DEBUG_NAMES)
        self.has_c_name = self.named(_C_IDENTIFIER.fullmatch)
        generic = np.array([not kinds.has_own_high_flags(file.elf) for file in self.files], bool)[self.file]
        gnu = np.array([kinds.gives_retain_its_meaning(file.elf) for file in self.files], bool)[self.file]
        self.excluded, self.retained = self.has(c.SHF_EXCLUDE) & generic, self.has(c.SHF_GNU_RETAIN) & gnu
        self.unknown_type = self._type_in(kinds.UNASSIGNED_OS_TYPES)
        self.unrecognized = self.unknown_type | (self.has(kinds.UNASSIGNED_OS_FLAGS) & generic)
        """In the gABI's sense: it has an OS-specific type or flag that no system has assigned."""
        self.unassigned_type = np.any([self._type_in(types) for types in kinds.UNASSIGNED_OTHER_TYPES], axis=0)
        plain = np.isin(self.type, (c.SHT_PROGBITS, c.SHT_NOBITS, c.SHT_NOTE, *_ARRAYS))
        self.copied = (plain | self.unknown_type | self.unassigned_type) & ~self.named(_SPECIAL_NAME.match)
        self.copied &= ~(self.prefixed(".debug_names") & request.given("debug-names"))
        """A linker that keeps it copies it, with no knowledge of its format."""

    def _type_in(self, types: range) -> Mask:
        return (self.type >= types.start) & (self.type < types.stop)

    def _read_contents(self, tables: Tables) -> None:
        parts, self.size[self.has_bytes] = tables.read(self._headers[self.has_bytes])
        self.data = b"".join([*parts, SLACK])
        """The expanded contents, end to end."""
        self.start = starts_of(self.size * self.has_bytes)
        for section in self.select(self.has(c.SHF_COMPRESSED) & self.has_bytes):
            word = section.elf.word_size
            field = section.elf.read(section.section.offset + 2 * word, word)
            self.alignment[section] = max(int.from_bytes(field, section.elf.order, signed=True), 1)

    def _read_symbols(self, tables: Tables) -> None:
        symbols = tables.symbols
        self.ir_definitions = np.flatnonzero(self.is_ir[symbols.file] & symbols.defined)
        """The generated objects take their place. In `symbols` they are references that may have counted."""
        if len(self.ir_definitions):
            symbols = replace(symbols, shndx=symbols.shndx.copy(), binding=symbols.binding.copy())
            symbols.shndx[self.ir_definitions], symbols.binding[self.ir_definitions] = c.SHN_UNDEF, c.STB_GLOBAL
        self.symbols = symbols
        self.symbol_section = at(self._row_of_header, symbols.header, NONE)
        self.is_label = symbols.defined & (symbols.name > 0) & ~np.isin(symbols.type, (c.STT_SECTION, c.STT_FILE))
        self.definitions = np.flatnonzero(self.is_label & ~symbols.local)
        self._definitions_by_name = Index(symbols.name[self.definitions])

    def _read_groups(self, tables: Tables) -> None:
        headers = tables.of_type(c.SHT_GROUP)
        words, owners = tables.entries(headers, ["word"], "I")
        self.group_file = tables.file[headers]
        self.group_flags = np.maximum(first_by(owners, words["word"], len(headers)), 0)
        members = at(self._row_of_header, tables.rows(self.group_file[owners], words["word"]), NONE)
        listed = (members >= 0) & (np.diff(owners, prepend=NONE) == 0)
        self.group = nones(len(self))
        self.group[members[listed]] = owners[listed]
        self.members = Index(self.group)
        symbol = tables.symbol_rows(self.group_file, tables.headers["info"][headers])
        self.signature = at(self.symbols.name, symbol, 0)
        self.nameless = self.signature == 0
        # As GNU tools read it: a nameless section symbol stands for its section's name.
        sections = at(self.name, at(self.symbol_section, symbol[self.nameless], NONE), 0)
        self.signature[self.nameless] = self.names.add([self.section_names.texts[name] for name in sections])
        self.comdat = (self.group_flags & c.GRP_COMDAT) != 0
        keys = self.names.mask(one.comdat for file in self.files if file.ir for one in file.ir.symbols if one.comdat)
        self.has_ir_copy: Mask = at(keys[self.signature] & self.comdat, self.group) & ~self.is_generated[self.file]
        """By section. The copy in IR may prevail, and the compiler need not put its code in a group."""

    def _read_relocations(self, tables: Tables, request: Request) -> None:
        found = tables.relocations()
        if not request.relocatable:
            move_markers(found, self.howtos)
        section = at(self._row_of_header, found.header, NONE)
        section[at(self.emptied, section)] = NONE
        key = self.place_key(section, found.offset)
        order = np.argsort(key, kind="stable")[np.count_nonzero(section < 0) :]
        if len(order) < len(key) or (np.diff(order) != 1).any():
            section, key = section[order], key[order]
            for name, column in vars(found).items():
                setattr(found, name, column[order])
        # Millions of them stay in memory, and nothing is reckoned with this column.
        found.header = found.header.astype(np.int32)
        self.relocations = found
        """In the order of their sections and offsets."""
        self.source, self.relocation_key = section, key
        self.first_relocation = self.source.searchsorted(np.arange(len(self) + 1))
        self.howto = self.howtos.of_types(found.type)
        room = np.diff(self.start)[self.source] - self.howtos.size[self.howto]
        self.howto[(found.offset < 0) | (found.offset > room)] = 0
        implicit = np.flatnonzero(found.implicit & (self.howto != 0))
        words = words_of(self.data)[self.start[self.source[implicit]] + found.offset[implicit]]
        found.addend[implicit] = self.howtos.addends(self.howto[implicit], words)

    @staticmethod
    def place_key(rows: Ints, offsets: Ints) -> Ints:
        """Numbers that sort places by section and offset."""
        return (rows << 36) + (offsets & (1 << 36) - 1)

    def describe(self, relocation: Any) -> str:
        return f"+{self.relocations.offset[relocation]:#x} in {self[self.source[relocation]]}"
