"""What a link's inputs and options decide before garbage collection: prevailing copies, discards and symbols."""

from enum import IntEnum, auto
from functools import cached_property

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Access
from conformance.formats.section_kinds import DEFINED_FLAGS
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, first_by, ints, mask_of
from conformance.linkmodel.inputs import Inputs
from conformance.linkmodel.libraries import DynamicSymbols
from conformance.linkmodel.output import Output
from conformance.linkmodel.placement import Placement
from conformance.linkmodel.script import script_of
from conformance.model.subjects import Link

# With these, sections are removed or replaced in ways that the model does not follow.
_BEYOND_THE_MODEL = (
    *("discard-section", "default-script", "dT", "remap-inputs", "remap-inputs-file", "optimize-bb-jumps"),
    *("enable-non-contiguous-regions", "mri-script", "c", "oformat", "incremental", "incremental-update"),
    *("incremental-full", "task-link", "chroot", "directory"),
)
_STRIPPING_DEBUG = ("strip-all", "strip-debug", "strip-debug-gdb", "strip-debug-non-line", "separate-debug-file")


class Drop(IntEnum):
    """Why a section must not be in the output."""

    COMDAT = auto()
    EXCLUDED = auto()
    SCRIPT = auto()


class Resolution:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.script = script_of(link)
        inputs = self.inputs = Inputs(link)
        self.output = Output(link.output, inputs.names) if link.output else None
        self.libraries = DynamicSymbols([file for file in link.libraries if inputs.is_like(file)], inputs.names)
        self._bind_names()
        self.placement = Placement(inputs, self.output)
        self.seen, self.gone, self.marked = self.placement.seen, self.placement.gone, self.placement.marked
        self.placed = self.placement.placed & (self.marked | ~self.placement.foldable)
        """The sections that have a place of their own."""
        self.relocatable = link.command.relocatable
        self.via_partial_link = len(inputs.commands) > 1
        self.unknown_options = [f"--{name}" for name in _BEYOND_THE_MODEL if inputs.option(name)]
        self.unknown_options += filter(None, (command.drops_unloaded for command in inputs.commands))
        self.unknown_options += [name for command in inputs.commands for name in command.unknown]
        self.understood = (
            self.script.understood
            and not self.unknown_options
            and not any(command.gc_sections or command.values("script") for command in inputs.commands[1:])
        )
        self.dropped = np.zeros(len(inputs), np.int64)
        """A `Drop`, or 0."""
        self.optional = mask_of([], len(inputs))
        """No rule says whether they stay, however they are reached."""
        self._choose_prevailing_copies()
        self._sort_out()
        self.free: Mask = (self.dropped == 0) & ~self.optional
        """Only garbage collection decides their fate."""
        self.settle_collection()

    def settle_collection(self) -> None:
        self.collects_unasked = not self.inputs.option("gc-sections") and self._collected_by_default()
        self.collects = self.inputs.option("gc-sections") or self.collects_unasked

    def _bind_names(self) -> None:
        """Applies `--wrap`, `--defsym` and versions. No name is added after this."""
        command, names, symbols = self.link.command, self.inputs.names, self.inputs.symbols
        versioned = [number for number, text in enumerate(names.texts) if "@" in text]
        bases = names.add([names.texts[number].partition("@")[0] for number in versioned])
        self.versioned = dict(zip(versioned, bases.tolist(), strict=True))
        """From names such as `f@V1` to `f`."""
        wraps = [names.add([name, f"__wrap_{name}", f"__real_{name}"]) for name in command.values("wrap")]
        self.assigned = {value.partition("=")[0].strip() for value in command.values("defsym")} | self.script.assigned
        self.redirected = self.assigned.union(command.values("wrap"))
        self.bound_name = symbols.name.copy()
        """For each symbol, the name that a use of it looks up."""
        self.wrapped_at_home = mask_of([], len(symbols.name))
        """Linkers differ on whether `--wrap` applies in the object that defines the symbol."""
        for name, wrapper, real in wraps:
            self.bound_name[~symbols.defined & (symbols.name == name)] = wrapper
            self.bound_name[~symbols.defined & (symbols.name == real)] = name
            self.wrapped_at_home |= symbols.defined & ~symbols.local & (symbols.name == name)
        self.aliases: dict[str, str] = {}
        """What `--defsym` makes another name for a definition. In a shared object it stays a symbol of its own."""
        for value in command.values("defsym") if not (command.shared or command.relocatable) else ():
            alias, _, meant = map(str.strip, value.partition("="))
            if (
                len(self.inputs.definitions_of(meant))
                and meant not in self.redirected
                and alias not in self.script.assigned
            ):
                self.aliases[alias] = meant
                self.bound_name[~symbols.local & (symbols.name == names.number(alias))] = names.number(meant)

    @property
    def what_is_not_understood(self) -> str:
        if self.unknown_options:
            return f"the effect of {self.unknown_options[0]} is not known"
        return "a partial link collected or had a script" if self.script.understood else "the script is not understood"

    @property
    def entry(self) -> str:
        """Empty if it is not known: GNU ld takes `_start` only from its default script."""
        given = self.link.command.last("entry") or self.script.entry
        return given or ("" if self.script.present else self.link.command.entry)

    @property
    def entry_is_known(self) -> bool:
        """Whether the entry point must be that symbol's address."""
        files = self.inputs.symbols.file[self.inputs.definitions_of(self.entry)]
        return self.understood and bool(self.inputs.sure_files[files].any())

    @cached_property
    def may_have_been_folded(self) -> Mask:
        return self.placement.foldable & ~self.placed & ~self.gone & bool(self.output)

    def _collected_by_default(self) -> bool:
        """Some linkers collect unless told not to. Only a missing section is worth the probe."""
        forbidden = any(name == "no-gc-sections" for name, _ in self.link.command.items)
        missing = not self.relocatable and not forbidden and (self.free & self.gone).any()
        return bool(missing and self.link.features("collects-by-default"))

    def groups_with(self, members: Mask) -> Mask:
        return mask_of(self.inputs.group[members & (self.inputs.group >= 0)], len(self.inputs.signature))

    def _in_any_copy(self, groups: Mask) -> Mask:
        return mask_of(self.inputs.first_copy[groups], len(groups))[self.inputs.first_copy]

    def _choose_prevailing_copies(self) -> None:
        inputs = self.inputs
        groups, nameless = np.arange(len(inputs.signature)), inputs.nameless & inputs.comdat
        several = len(np.unique(inputs.signature[nameless])) > 1
        ambiguous = self._in_any_copy(nameless) & (several | self._in_any_copy(~nameless))
        self.disputed = ambiguous | self._in_any_copy(inputs.comdat & (inputs.group_flags != c.GRP_COMDAT))
        """COMDAT groups that linkers may read in different ways."""
        self.prevailing = inputs.first_copy
        """For each group, the copy that the linker evidently kept, else the first."""
        for evidence in map(self.groups_with, (self.seen, self.placed)):
            first = first_by(inputs.first_copy[evidence], groups[evidence], len(groups))[inputs.first_copy]
            self.prevailing = np.where(first >= 0, first, self.prevailing)
        prevails = self.prevailing == groups
        self.dropped[at(~prevails & ~self.disputed, inputs.group)] = Drop.COMDAT
        # It matters not which copy prevailed if they are alike, and only the first can have if the others are gone.
        rivals_stay = self._in_any_copy(self.groups_with(~self.gone) & (inputs.first_copy != groups))
        unsettled = self.groups_with(~inputs.settled)
        doubtful = prevails & rivals_stay & ~self.groups_with(self.placed) & ~unsettled & bool(self.output)
        for group in np.flatnonzero(doubtful):
            doubtful[group] = len(set(map(self._outline, inputs.copies[inputs.first_copy[group]].tolist()))) > 1
        self.optional |= at(self.disputed | doubtful | (prevails & unsettled & inputs.comdat), inputs.group)

    def _outline(self, group: int) -> tuple[object, ...]:
        inputs = self.inputs
        members = [row for row in inputs.members[group].tolist() if not inputs.is_debug[row]]
        contents = (inputs.data[inputs.start[row] : inputs.start[row + 1]] for row in members)
        return (*inputs.name[members], *inputs.flags[members], *inputs.size[members], *contents)

    def _sort_out(self) -> None:
        inputs, final = self.inputs, not self.relocatable
        fates = np.zeros(len(inputs), np.int64)
        if self.script.present:
            codes = {False: 0, True: 1, None: 2}
            fates = ints(codes[self.script.discards(name)] for name in inputs.section_names.texts)[inputs.name]
        self.dropped[(self.dropped == 0) & (fates == 1)] = Drop.SCRIPT
        self.dropped[(self.dropped == 0) & inputs.excluded & ~inputs.allocated & final] = Drop.EXCLUDED
        self.exempt: Mask = (
            (fates == 2)
            | ~inputs.copied
            | inputs.unassigned_type
            | (inputs.mergeable & (inputs.entry_size == 0))
            | inputs.has(~DEFINED_FLAGS)
            | (inputs.unrecognized & inputs.has(c.SHF_OS_NONCONFORMING))
            | (inputs.excluded & final)
            | (~inputs.allocated & inputs.option(*_STRIPPING_DEBUG))
            | (inputs.prefixed(".debug_aranges", ".debug_pub") & inputs.option("gdb-index"))
            | inputs.prefixed(".gnu.linkonce.")
        )
        """Whatever else decides, a linker may leave these out or rebuild them."""
        self.optional |= (self.dropped == 0) & (self.exempt | ~inputs.sure_files[inputs.file])
        # The records of a function that is folded into another may go with it.
        waiting = np.flatnonzero((self.dropped != 0) | self.optional | self.may_have_been_folded)
        while len(waiting):
            records = inputs.records.join(waiting)[0]
            waiting = records[(self.dropped[records] == 0) & ~self.optional[records]]
            scripted = self.dropped[inputs.describes[waiting]] == Drop.SCRIPT
            self.dropped[waiting[scripted]] = Drop.SCRIPT
            self.optional[waiting[~scripted]] = True

    @cached_property
    def definition(self) -> Ints:
        """For each name, the global symbol that it resolves to, if that is certain."""
        inputs, symbols, size = self.inputs, self.inputs.symbols, len(self.inputs.names)
        rows = inputs.definitions
        homes = inputs.symbol_home[rows]
        lost = at(self.dropped == Drop.COMDAT, homes)
        # If two copies stayed, which is a fault of its own, either may be the one that prevailed.
        unclear = mask_of(symbols.name[rows[lost & at(self.placed, homes)]], size)
        unclear[inputs.names.numbers(self.assigned)] = True
        doubtful = ~inputs.sure_files[symbols.file[rows]]
        rivalled = mask_of(symbols.name[rows[doubtful]], size)
        rows = rows[~lost & ~doubtful]
        strong = rows[(symbols.binding[rows] == c.STB_GLOBAL) & (symbols.shndx[rows] != c.SHN_COMMON)]
        first_strong, first = (first_by(symbols.name[some], some, size) for some in (strong, rows))
        chosen = np.where(first_strong >= 0, first_strong, first)
        home = at(inputs.symbol_home, chosen, NONE)
        # A library may hold a strong definition, and a common symbol beats a weak one.
        unrivalled = ~mask_of(symbols.name[rows[inputs.symbol_home[rows] < 0]], size) & ~rivalled & inputs.closed
        weak_won = unrivalled | self._listed_at(chosen)
        certain = np.where(first_strong >= 0, at(inputs.settled | (inputs.group < 0), home), weak_won)
        return np.where(certain & ~unclear, chosen, NONE)

    def _listed_at(self, symbols: Ints) -> Mask:
        """For each name, whether the output lists it once, where that symbol went."""
        if not self.output or not self.output.sections:
            return mask_of([], len(symbols))
        home, listed = at(self.inputs.symbol_home, symbols, NONE), self.output.symbols
        address = first_by(listed.name[listed.header >= 0], self.output.symbol_address[listed.header >= 0], len(home))
        there = at(self.placement.address, home, 0) + at(self.inputs.symbols.value, symbols, 0) == address
        once: Mask = at(self.placed, home) & there & (self.placement.listed == 1)
        return once

    @cached_property
    def target_symbol(self) -> Ints:
        """For each relocation, the definition that its symbol stands for, if that is certain."""
        inputs, symbol = self.inputs, self.inputs.relocations.symbol
        resolved = at(np.where(self.wrapped_at_home, NONE, self.definition[self.bound_name]), symbol, NONE)
        resolved = np.where(at(inputs.symbols.local, symbol), symbol, resolved)
        return np.where(inputs.types.access[inputs.kind] == Access.HINT, NONE, resolved)

    @cached_property
    def target(self) -> Ints:
        """For each relocation, the section of that definition."""
        return at(self.inputs.symbol_home, self.target_symbol, NONE)

    def enclosed_name(self, name: str) -> str:
        """The X of a `__start_X` or `__stop_X` that is the linker's to define; else nothing."""
        if not name.startswith(("__start_", "__stop_")) or name in self.redirected:
            return ""
        return "" if len(self.inputs.definitions_of(name)) else name[2:].partition("_")[2]

    @cached_property
    def uses_of_bounds(self) -> Ints:
        """The relocations against such names."""
        inputs = self.inputs
        bounds = inputs.names.starting("__start_", "__stop_")
        bounds[bounds] = [bool(self.enclosed_name(inputs.names.texts[name])) for name in np.flatnonzero(bounds)]
        bounds = bounds[inputs.symbols.name] & ~inputs.symbols.defined
        return np.flatnonzero(at(bounds, inputs.relocations.symbol))
