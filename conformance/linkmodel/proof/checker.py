"""Holds readings against the placement."""

from dataclasses import dataclass

import numpy as np

from conformance.arch.relocations import Access, Manner, Origin
from conformance.base import constants as c
from conformance.linkmodel.arrays import (
    NONE,
    Ints,
    Mask,
    among,
    at,
    commonest_by,
    find_sorted,
    ints,
    mask_of,
    nones,
    signed,
)
from conformance.linkmodel.doubts.doubts import Aspect
from conformance.linkmodel.image.image import Form
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.distances import DISTANCES, judge_distances
from conformance.linkmodel.proof.imports import Imports
from conformance.linkmodel.proof.merged import Elements
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.stubs import MOST_HOPS
from conformance.linkmodel.proof.tombstones import is_tombstone
from conformance.linkmodel.proof.verdict import REFUTED, Verdict
from conformance.linkmodel.symbols.table import Resolution, is_reserved

SAYS_NOTHING = (Access.HINT, Access.PADDING, Access.SEQUENCE)
_NARROW = (0xFF, 0xFFFF, 0xFFFFFFFF)
_LISTED = 2
"""A symbol table, or the command, counts as so many uses that agree on an address."""


@dataclass(kw_only=True)
class _Uses:
    """Readings, with what each one's symbol stands for."""

    read: Readings
    symbol: Ints
    name: Ints
    definition: Ints
    target: Ints
    loaded: Mask
    """Whether the field is."""

    def __getitem__(self, which: Ints | Mask) -> "_Uses":
        return _Uses(**{name: column[which] for name, column in vars(self).items()})


class Checker:
    """With `written`, the readings are those of relocations that the output lists, which no stub or loader affects."""

    def __init__(self, context: Context, *, written: bool) -> None:
        self._context, self._needed, self._written = context, context.fates.needed, written
        self._inputs, self._symbols, self._placement = context.inputs, context.symbols, context.placement
        self._copies = context.copies
        self._wrap = -1 if written else context.field_reader.wrap
        self._moves = context.image.moves and not written
        self.imports = Imports(context, written=written)
        self.elements = Elements(context, self.judge, written=written)
        self.skipping = mask_of([], len(self._inputs.source))
        """The branches that were seen to go where the jump at their target goes."""
        self._agreed: tuple[Ints, Ints, Ints] = commonest_by(ints([]), ints([]))
        request, doubts = context.request, context.doubts
        constants = {name: value for name in request.definitions if (value := request.constant_of(name)) is not None}
        self._constants = {self._inputs.names.number(name): signed(value) for name, value in constants.items()}
        self._may_not_stay = doubts.sections(Aspect.SURVIVAL)
        self._maybe_interposable = doubts.names(Aspect.EXPORT) & request.command.has("shared")
        if self._maybe_interposable.any():
            self._maybe_interposable &= ~self._symbols.with_visibility(self._inputs.linked, *c.NARROW_VISIBILITIES)

    def judge(self, read: Readings, hops: int = 0) -> Ints:
        verdicts = read.verdict.copy()
        distances = among(read.access, *DISTANCES)
        if distances.any():
            verdicts[distances] = judge_distances(self._context, read[distances], strict=False)
        if len(wrong := np.flatnonzero(among(verdicts, Verdict.WRONG_SLOT, Verdict.WRONG_REWRITE))):
            verdicts[wrong[self._has_no_variable(self._uses(read[wrong]))]] = Verdict.FREE
        # A part of a slot's address says nothing of the symbol's.
        is_of_a_slot = (read.access >= Access.GOT) & (read.access <= Access.TLS_DESCRIPTOR)
        verdicts[is_of_a_slot & ~read.complete & (verdicts == 0)] = Verdict.HALF_AN_ADDRESS
        asked = np.flatnonzero((verdicts == 0) & ~distances & ~among(read.access, *SAYS_NOTHING))
        if len(missing := np.flatnonzero(verdicts == Verdict.NOT_WRITTEN)):
            verdicts[missing[self._may_be_dead(self._uses(read[missing]))]] = Verdict.DISCARDED_TARGET
        if len(asked):
            uses = self._uses(read if len(asked) == len(read) else read[asked])
            verdicts[asked] = self._excused(uses, self._beyond_stubs(uses, self._judge(uses), hops))
        return verdicts

    def settle_names(self, read: Readings) -> None:
        """Where no table lists a symbol of the linker's, most of its uses tell its address."""
        uses = self._uses(read)
        is_linkers = among(self._resolutions(uses), Resolution.LINKER_DEFINED, Resolution.UNDEFINED)
        unlisted = is_linkers & ~self._context.listed.has_name[uses.name]
        uses = uses[unlisted & read.is_address & uses.loaded]
        self._agreed = commonest_by(self._identities(uses), self._implied(uses))

    def expected(self, read: Readings) -> tuple[Ints, Mask]:
        """What some readings should be, where that is a known address."""
        uses = self._uses(read)
        resolutions, addresses = self._resolutions(uses), np.zeros(len(read), np.int64)
        known = (resolutions == Resolution.SECTION) & self._placement.is_decided(uses.name, uses.definition)
        addresses[known] = self._addresses(uses[known])
        linkers = resolutions == Resolution.LINKER_DEFINED
        addresses[linkers], support = self._agreed_addresses(uses[linkers])
        known[linkers] = support > 0
        return (addresses + read.addend) & self._wrap, known

    def leads_into_another(self, read: Readings, verdicts: Ints) -> Mask:
        """Whether a target that is not placed yet would be where some other section certainly is."""
        placement, inputs = self._placement, self._inputs
        asked = np.flatnonzero((verdicts == Verdict.TARGET_NOT_FOUND) & read.is_address)
        uses = self._uses(read[asked])
        has_own_place = inputs.whole & inputs.allocated & ~inputs.thread_local & ~self._context.liveness.foldable
        is_plain = at(has_own_place & ~self._context.fixed.may_shrink, uses.target) & uses.loaded
        is_plain &= (self._symbols.count[uses.name] <= 1) & ~self._context.doubted_names[uses.name]
        is_plain &= at(inputs.symbols.type, uses.definition, 0) != c.STT_GNU_IFUNC
        there = placement.occupants(self._implied(uses) - at(inputs.symbols.value, uses.definition, 0), 1)
        is_another = at(self._copies.original, there, NONE) != at(self._copies.original, uses.target, NONE)
        return mask_of(asked[is_plain & is_another & at(placement.certain, there)], len(read))

    def _uses(self, read: Readings) -> _Uses:
        inputs = self._inputs
        symbols = (inputs.relocations.symbol if self._written else inputs.operand)[read.row]
        names, definitions = self._placement.definitions(symbols)
        in_member = np.flatnonzero((names > 0) & (definitions >= 0) & ~self._symbols.defined[names])
        if len(in_member):
            definitions[in_member[self._is_not_taken(read[in_member], definitions[in_member])]] = NONE
        return _Uses(
            read=read,
            symbol=symbols,
            name=names,
            definition=definitions,
            target=at(inputs.symbol_section, definitions, NONE),
            loaded=inputs.allocated[inputs.source[read.row]],
        )

    def _is_not_taken(self, read: Readings, definitions: Ints) -> Mask:
        """A member that may be linked defines a name only if the output shows something of it."""
        inputs, found = self._inputs, self._placement.found
        sections = inputs.symbol_section[definitions]
        shows_file = mask_of(inputs.file[found], len(inputs.files))[inputs.symbols.file[definitions]]
        is_listed = self._context.listed.has_name[inputs.symbols.name[definitions]]
        is_nothing = self._agrees(read, 0) | (read.form == Form.IMPORT)
        return np.where(at(inputs.whole, sections), ~at(found, sections), is_nothing & ~shows_file & ~is_listed)

    def _resolutions(self, uses: _Uses) -> Ints:
        found = self._symbols.resolutions(uses.name, uses.definition)
        is_direct = uses.read.form != Form.IMPORT
        found[(found == Resolution.IMPORTED) & is_direct & self._symbols.linkers_own[uses.name]] = Resolution.UNDEFINED
        own = self._context.listed.has_name[uses.name] | (uses.name == self._context.field_reader.base_name)
        found[(found == Resolution.UNDEFINED) & own] = Resolution.LINKER_DEFINED
        return found

    def _judge(self, uses: _Uses) -> Ints:
        read, resolutions = uses.read, self._resolutions(uses)
        verdicts = np.zeros(len(read), np.int8)
        if len(imports := np.flatnonzero(read.form == Form.IMPORT)):
            own = read[imports]
            verdicts[imports] = self.imports.judge(own, uses.name[imports], resolutions[imports], uses.target[imports])
            read[imports] = own
        judges = {
            Resolution.SECTION: self._in_section,
            Resolution.MERGED: lambda some: self.elements.judge(some.read, some.definition),
            Resolution.ABSOLUTE: self._absolute,
            Resolution.LINKER_DEFINED: self._linker_defined,
            Resolution.IMPORTED: self._imported,
            Resolution.UNDEFINED: self._undefined,
        }
        direct = (read.form != Form.IMPORT) & (read.access != Access.SIZE)
        for resolution, judge in judges.items():
            if len(which := np.flatnonzero(direct & among(resolutions, resolution))):
                verdicts[which] = judge(uses[which])
        if len(sizes := np.flatnonzero(read.access == Access.SIZE)):
            right = self._agrees(read[sizes], at(self._inputs.symbols.size, uses.definition[sizes], 0))
            sole = (uses.definition[sizes] >= 0) & (self._symbols.count[uses.name[sizes]] <= 1)
            verdicts[sizes] = np.select([right, sole], [0, Verdict.WRONG_ADDRESS], Verdict.UNKNOWN_DEFINITION)
        if not self._written:
            allotted = (resolutions == Resolution.LINKER_DEFINED) & self._is_in_image(uses)
            is_own = (verdicts == 0) & ((resolutions <= Resolution.MERGED) | allotted)
            self._check_forms(uses, verdicts, np.flatnonzero(direct & uses.loaded & is_own))
            if self._context.relocator.base_reach:
                self._check_bases(uses, verdicts)
        return verdicts

    def _is_in_image(self, uses: _Uses) -> Mask:
        """Whether each symbol moves with the image, wherever the linker puts it."""
        symbols = self._symbols
        allotted = (symbols.common | symbols.linkers_own)[uses.name] & (uses.read.whole != uses.read.addend)
        holds: Mask = (at(self._inputs.allocated, uses.target) | allotted) & ~symbols.assigned[uses.name]
        return holds

    def _agrees(self, read: Readings, addresses: Ints | int, definitions: Ints | None = None) -> Mask:
        covers, wanted = read.covers & self._wrap, addresses + read.addend
        if (bit := self._context.relocator.mode_bit) and not self._written:
            # Only a function says which instruction set it is in. That bit is set after the addend is added.
            types = at(self._inputs.symbols.type, nones(len(read)) if definitions is None else definitions, 0)
            is_function = among(types, c.STT_FUNC, c.STT_GNU_IFUNC)
            covers = covers & np.where(read.is_branch & ~is_function, ~bit, -1)
            wanted = wanted - (addresses & read.addend & bit) * is_function
        agrees: Mask = ((wanted + read.rounding) ^ read.value) & covers == 0
        return agrees

    def _origins(self, uses: _Uses) -> Ints:
        return np.zeros_like(uses.target) if self._written else at(self._placement.origin, uses.target, 0)

    def _implied(self, uses: _Uses) -> Ints:
        """Where the readings put their symbols."""
        return ((uses.read.whole - uses.read.addend) & self._wrap) + self._origins(uses)

    def _addresses(self, uses: _Uses) -> Ints:
        return self._placement.addresses(uses.definition) - self._origins(uses)

    def _in_section(self, uses: _Uses) -> Ints:
        read = uses.read
        decided, addresses = self._placement.is_decided(uses.name, uses.definition), self._addresses(uses)
        right = self._agrees(read, addresses, uses.definition)
        if (skipped := self._context.relocator.entry_offset(self._inputs.symbols.other[uses.definition])).any():
            right = self._at_an_entry(uses, right, self._agrees(read, addresses + skipped), skipped > 0)
        verdicts = np.zeros(len(read), np.int8)
        if len(rest := np.flatnonzero(~(right & decided))):
            verdicts[rest] = self._elsewhere(uses[rest], decided[rest])
        return self._only_if_it_fits(uses, addresses, verdicts, right & decided)

    def _at_an_entry(self, uses: _Uses, at_first: Mask, at_second: Mask, has_two: Mask) -> Mask:
        """A call goes to the first entry point only if that can work out the base, and to the second only with it."""
        read, theirs = uses.read, self._context.field_reader.base_of(uses.target)
        has_their_base = read.may_skip & ((read.base == theirs) | (read.base == NONE) | (theirs == NONE))
        as_it_may = (at_first & (read.manner & Manner.MAY_START.value != 0)) | (at_second & has_their_base)
        return np.where(has_two & read.is_branch, np.where(read.addend == 0, as_it_may, at_first | at_second), at_first)

    def _check_bases(self, uses: _Uses, verdicts: Ints) -> None:
        """What a caller does after a call must suit the way that the call took."""
        read, reader = uses.read, self._context.field_reader
        arrived = (verdicts == 0) & read.is_branch
        changes = (read.form >= Form.IMPORT) | (read.base != reader.base_of(self._inputs.source[read.row]))
        for which, manner, problem in (
            (arrived, Manner.RELOADS_BASE, "the caller reloads its base, which nothing on that way has saved"),
            (arrived & changes, Manner.KEEPS_BASE, "that way changes the base, and the caller does not reload it"),
        ):
            wrong = which & (read.manner & manner.value != 0) & (read.base != NONE)
            verdicts[wrong] = Verdict.WRONG_STUB
            reader.problems.update(dict.fromkeys(read.row[wrong].tolist(), problem))

    def _only_if_it_fits(self, uses: _Uses, addresses: Ints, verdicts: Ints, right: Mask) -> Ints:
        """A narrow word may have the low bits of its value, and lose the others."""
        read, howtos = uses.read, self._inputs.howtos
        if self._wrap != -1 or not len(narrow := np.flatnonzero(right & uses.loaded & among(read.covers, *_NARROW))):
            return verdicts
        howto, values = self._inputs.howto[read.row[narrow]], (addresses + read.addend)[narrow]
        is_word = read.covers[narrow] == (1 << 8 * howtos.size[howto]) - 1
        cut = is_word & ((values > read.covers[narrow]) | (values < ~(read.covers[narrow] >> 1)))
        # An instruction may take the top bit for a sign.
        in_code = howtos.has_window[howto] & self._inputs.executable[self._inputs.source[read.row[narrow]]]
        verdicts[narrow[is_word & in_code & (values > read.covers[narrow] >> 1)]] = Verdict.UNSPECIFIED
        verdicts[narrow[cut]] = np.where(howtos.checks_range[howto[cut]], Verdict.TRUNCATED, Verdict.LOW_BITS)
        return verdicts

    def _elsewhere(self, uses: _Uses, decided: Mask) -> Ints:
        """For readings that do not lead to where their target was placed, if it was."""
        verdicts = np.full(len(decided), Verdict.WRONG_ADDRESS, np.int8)
        dead = self._may_be_dead(uses)
        buried = dead & ~uses.loaded
        if buried.any():
            some = uses[buried]
            buried[buried] = is_tombstone(self._context, some.read, some.definition, self._implied(some))
        verdicts[buried] = Verdict.PROVED
        if len(unsettled := np.flatnonzero(~buried & ~(decided & self._placement.located[uses.target]))):
            verdicts[unsettled] = self._wherever_they_lead(uses[unsettled], decided[unsettled], dead[unsettled])
        return verdicts

    def _wherever_they_lead(self, uses: _Uses, decided: Mask, dead: Mask) -> Ints:
        """The target's place is not known, but its bytes must be where a reference leads."""
        placement, read = self._placement, uses.read
        implied = placement.symbol_values(uses.definition, self._implied(uses), read.is_branch, read.may_skip)
        fits = placement.fit(uses.name, uses.definition, implied)[0] >= 0
        may_be_changed = ~self._context.fixed.verbatim[uses.target]
        may_be_changed &= ~(dead & ~uses.loaded) | self._has_room_for_code(uses.target, implied)
        cannot_tell = (placement.origin[uses.target] == NONE) | may_be_changed
        is_zero = (implied == 0) | (read.whole == 0)
        choices = {
            Verdict.HALF_AN_ADDRESS: ~read.complete,
            Verdict.DISCARDED_TARGET: is_zero & ~self._needed[uses.target] & ~decided,
            Verdict.GUESSED: fits & decided,
            Verdict.TARGET_NOT_FOUND: fits | cannot_tell,
            Verdict.NO_TOMBSTONE: dead & ~uses.loaded,
        }
        return np.select(list(choices.values()), list(choices), Verdict.WRONG_BYTES)

    def _has_room_for_code(self, targets: Ints, addresses: Ints) -> Mask:
        """Whether each address is in code, but not amid a section that is certainly another."""
        output, placement = self._context.output, self._placement
        in_code = at(output.flags, output.sections_at(addresses), 0) & c.SHF_EXECINSTR != 0
        is_taken = np.all([at(placement.certain, placement.occupants(addresses - back, 1)) for back in (0, 1)], axis=0)
        holds: Mask = in_code & (
            ~is_taken | self._context.liveness.foldable[targets] | self._copies.has_copies[targets]
        )
        return holds

    def _may_be_dead(self, uses: _Uses) -> Mask:
        """Whether a linker could rightly treat the target as removed."""
        inputs, target = self._inputs, uses.target
        is_only_copy = at(self._copies.count, target, 0) == 1
        live = at(self._placement.located, target) & is_only_copy & ~at(inputs.is_constructor_list, target)
        mergeable = at(inputs.mergeable, target)
        live |= mergeable & ~at(inputs.allocated, target) & ~at(self._copies.has_copies, target)
        live |= (mergeable | (target < 0)) & uses.loaded
        folded = at(self._context.liveness.foldable, target) & live & ~uses.loaded
        if folded.any():
            live &= ~(folded & (self._placement.shared() | ~self._needed)[target])
        dead: Mask = ~live
        return dead

    def _absolute(self, uses: _Uses) -> Ints:
        read = uses.read
        right = self._agrees(read, at(self._inputs.symbols.value, uses.definition, 0), uses.definition)
        moved = self._is_rebased(read) & uses.loaded & (uses.name > 0)
        in_member = (uses.name > 0) & ~self._symbols.defined[uses.name]
        undefined_local = (uses.symbol >= 0) & (uses.definition < 0)
        doubtful = (self._symbols.count[uses.name] > 1) | undefined_local | in_member
        choices = {Verdict.PROVED: right & ~moved, Verdict.UNKNOWN_DEFINITION: doubtful, Verdict.NOT_REBASED: right}
        verdicts = np.select(list(choices.values()), list(choices), Verdict.WRONG_ADDRESS)
        return self._only_if_it_fits(uses, at(self._inputs.symbols.value, uses.definition, 0), verdicts, verdicts == 0)

    def _is_rebased(self, read: Readings) -> Mask:
        """Whether a value moves with the image although the code would have let it stay."""
        inputs = self._inputs
        absolute = (inputs.howtos.origin[inputs.howto[read.row]] == Origin.ZERO) & (read.covers == -1)
        could_stay = (absolute | (inputs.access[read.row] == Access.GOT)) & ~read.is_branch
        holds: Mask = self._moves & (read.form == Form.LINKED) & could_stay
        return holds

    def _identities(self, uses: _Uses) -> Ints:
        return np.where(uses.name > 0, uses.name, -1 - uses.symbol)

    def _agreed_addresses(self, uses: _Uses) -> tuple[Ints, Ints]:
        """With the number of uses that agree on each."""
        listed, (identities, addresses, counts) = self._context.listed, self._agreed
        found, is_listed = find_sorted(identities, self._identities(uses)), listed.has_name[uses.name]
        address = np.where(is_listed, listed.address_of[uses.name], at(addresses, found, 0))
        reader, known = self._context.field_reader, dict(self._constants)
        if reader.base is not None and not self._written:
            known[reader.base_name] = reader.base
        for name in known.keys() & set(uses.name.tolist()) if known else ():
            address[uses.name == name] = known[name]
            is_listed |= uses.name == name
        own_base = (uses.name == reader.base_name) & (uses.read.base != NONE)
        address[own_base] = uses.read.base[own_base]
        return address - self._origins(uses), np.where(is_listed, _LISTED, at(counts, found, 0))

    def _linker_defined(self, uses: _Uses) -> Ints:
        read = uses.read
        addresses, support = self._agreed_addresses(uses)
        right = self._agrees(read, addresses)
        # An offset into a section that the linker rebuilds need not keep its distance from another.
        rebuilt = (uses.name == 0) & (at(self._inputs.size, uses.target, 1) > 0)
        only_in_debug_data = ~uses.loaded & ~self._context.listed.has_name[uses.name]
        rivalled = (self._symbols.count[uses.name] > 1) & ~self._symbols.common[uses.name]
        is_address = (read.is_branch | (read.access == Access.ADDRESS)) & (read.form != Form.IFUNC)
        # An input's own symbol with no bytes to find is placed by its use, like any other.
        low, high = self._context.image.extent
        in_image = (addresses >= low) & (addresses <= high)
        support += (uses.definition >= 0) & (support == 1) & in_image
        buried = ~uses.loaded & is_tombstone(self._context, read, uses.definition, self._implied(uses))
        choices = {
            Verdict.PROVED: (right & (support >= _LISTED)) | buried,
            Verdict.LONE_USE: right | (support == 0),
            Verdict.UNKNOWN_DEFINITION: np.any([rebuilt, only_in_debug_data, rivalled, ~is_address], axis=0),
        }
        verdicts = np.select(list(choices.values()), list(choices), Verdict.WRONG_ADDRESS)
        return self._only_if_it_fits(uses, addresses, verdicts, verdicts == 0)

    def _has_no_variable(self, uses: _Uses) -> Mask:
        """No sound program comes to such an access, and mold leaves it as it is."""
        inputs = self._inputs
        is_undefined = (self._resolutions(uses) == Resolution.UNDEFINED) & ~self.imports.left_to_the_loader[uses.name]
        holds: Mask = is_undefined & self._is_weak(uses) & (inputs.access[uses.read.row] > Access.GOT)
        return holds

    def _is_weak(self, uses: _Uses) -> Mask:
        return np.equal(self._inputs.symbols.binding[uses.symbol], c.STB_WEAK)

    def _imported(self, uses: _Uses) -> Ints:
        read = uses.read
        choices = {
            Verdict.PROVED: self._agrees(read, 0) & (self._is_weak(uses) | ~uses.loaded),
            Verdict.UNKNOWN_DEFINITION: ~uses.loaded,
            Verdict.HALF_AN_ADDRESS: ~read.complete,
        }
        copied = self.imports.judge_copies(uses.name, self._implied(uses))
        return np.select(list(choices.values()), list(choices), copied)

    def _undefined(self, uses: _Uses) -> Ints:
        read, inputs, left_to_the_loader = uses.read, self._inputs, self.imports.left_to_the_loader[uses.name]
        # Some ABIs let a PC-relative reference stand for its own place, and a call for the next instruction.
        is_relative = among(
            inputs.howtos.origin[inputs.howto[read.row]], Origin.PLACE, Origin.PLACE_IN_PARTS, Origin.PAGE
        )
        may_stay = is_relative & (read.slot == NONE) & (not self._context.relocator.addend_outside)
        places = (read.place, read.place + 4, read.place + 4 & ~3, read.place & ~0xFFF)
        stays = may_stay & np.any([self._agrees(read, place) for place in places], axis=0)
        is_weak = self._is_weak(uses)
        verdicts = np.where(is_weak & ~read.is_branch & uses.loaded, Verdict.NOT_ZERO, Verdict.UNKNOWN_DEFINITION)
        # No sound program makes such a call, so linkers send it where they like.
        verdicts[is_weak & read.is_branch] = Verdict.FREE
        verdicts[left_to_the_loader & read.is_branch] = Verdict.WRONG_ADDRESS
        verdicts[self._symbols.count[uses.name] > 0] = Verdict.UNKNOWN_DEFINITION
        addresses, support = self._agreed_addresses(uses)
        low, high = self._context.image.extent
        in_image = (addresses != 0) & (addresses >= low) & (addresses <= high)
        possible = np.flatnonzero(((support == 0) | in_image) & ~left_to_the_loader & (verdicts != Verdict.FREE))
        reserved = possible[[is_reserved(inputs.names.texts[name]) for name in uses.name[possible].tolist()]]
        if len(reserved):
            verdicts[reserved] = self._linker_defined(uses[reserved])
        thread_local = among(read.access, Access.TP_OFFSET, Access.DTP_OFFSET)
        verdicts[(self._agrees(read, 0) & ~self._is_rebased(read)) | stays | thread_local] = Verdict.PROVED
        return verdicts

    def _check_forms(self, uses: _Uses, verdicts: Ints, which: Ints) -> None:
        """The address is right at link time. It must be so when the program runs, too."""
        form, access, names = uses.read.form[which], uses.read.access[which], uses.name[which]
        is_ifunc = at(self._inputs.symbols.type, uses.definition[which], 0) == c.STT_GNU_IFUNC
        if self._moves and not self._context.request.scripted:
            fixed = (form == Form.CONSTANT) & (access <= Access.CALL) & self._is_in_image(uses)[which]
            verdicts[which[fixed]] = Verdict.NOT_REBASED
        bound_early = self.imports.could_be_looked_up(uses.read.row[which]) & ~is_ifunc
        verdicts[which[bound_early & self._maybe_interposable[names] & (verdicts[which] == 0)]] = Verdict.IN_DOUBT
        verdicts[which[bound_early & self._context.liveness.exports.interposable[names]]] = Verdict.NOT_INTERPOSABLE
        verdicts[which[is_ifunc != (form == Form.IFUNC)]] = Verdict.RESOLVER_ITSELF

    def _beyond_stubs(self, uses: _Uses, verdicts: Ints, hops: int) -> Ints:
        if self._written or hops >= MOST_HOPS:
            return verdicts
        stubs = self._context.stubs
        failed = np.flatnonzero((verdicts != 0) & (uses.loaded | (uses.name > 0)) & (uses.read.access <= Access.CALL))
        if not len(failed):
            return verdicts
        some = uses[failed]
        indirect = (some.definition < 0) | (at(self._inputs.symbols.type, some.definition, 0) == c.STT_GNU_IFUNC)
        allowed = some.read.is_branch | indirect | self.imports.exported[some.name]
        failed, some = failed[allowed], some[allowed]
        if not len(failed):
            return verdicts
        branches = some.read.is_branch
        # Debug data holds link-time addresses, which no loader moves.
        some.read.form[~some.loaded] = Form.LINKED
        followed, beyond = stubs.follow(some.read)
        there, landings = self.judge(beyond, hops + 1), stubs.landings(some.read)
        in_section = self._placement.occupants(landings, 1) >= 0
        takes_address = (there == 0) & (~branches & some.loaded)[followed] & (hops == 0)
        there[takes_address & self.imports.is_not_canonical(beyond, landings[followed])] = Verdict.NOT_CANONICAL
        is_bare = ints(map(stubs.lacks_a_landing_pad, landings[followed][takes_address].tolist())).astype(bool)
        there[np.flatnonzero(takes_address)[is_bare]] = Verdict.NO_LANDING_PAD
        # What merely looks like a stub, at the start of some function, does not change what went wrong.
        was_open = among(verdicts[failed[followed]], Verdict.UNKNOWN_DEFINITION, Verdict.FREE)
        counts = (there == 0) | (~in_section[followed] & ~was_open)
        verdicts[failed[followed[counts]]] = there[counts]
        stuck = ~mask_of(followed, len(failed)) & ~in_section & (verdicts[failed] >= REFUTED)
        verdicts[failed[stuck & stubs.may_be_unknown(landings)]] = Verdict.UNKNOWN_STUB
        plain_branch = branches & (some.target >= 0) & ~some.read.rewritten
        skipping = np.flatnonzero(plain_branch & (verdicts[failed] != 0))
        skipping = skipping[self._skips_a_jump(some[skipping], hops)]
        verdicts[failed[skipping]], self.skipping[some.read.row[skipping]] = Verdict.PROVED, True
        return verdicts

    def _skips_a_jump(self, uses: _Uses, hops: int) -> Mask:
        """A branch to a jump may go straight to where that one goes."""
        inputs, relocator, read = self._inputs, self._context.relocator, uses.read
        skips = mask_of([], len(read))
        # An instruction counts from its end. The addend of a distance in data is about where it counts from.
        bias = inputs.howtos.size[inputs.howto[read.row]] * relocator.addend_outside
        output = self._context.image.output
        in_code = at(output.flags, output.sections_at(read.place), 0) & c.SHF_EXECINSTR != 0
        into_function = np.where(
            in_code & ((hops > 0) | inputs.executable[inputs.source[read.row]]), read.addend + bias, 0
        )
        entry = inputs.symbols.value[uses.definition] + into_function
        for number, opcode in relocator.jump.items():
            jumps = find_sorted(inputs.relocation_key, inputs.place_key(uses.target, entry + len(opcode)))
            which = np.flatnonzero(at(inputs.relocations.type, jumps, NONE) == number)
            positions = (inputs.start[uses.target] + entry)[which].tolist()
            which = which[[inputs.data.startswith(opcode, position) for position in positions]]
            onward = read[which]
            onward.row = jumps[which]
            onward.addend += inputs.relocations.addend[jumps[which]] + (bias - into_function)[which]
            skips[which] = self.judge(onward, hops + 1) == 0 if len(which) else False
        return skips

    def _excused(self, uses: _Uses, verdicts: Ints) -> Ints:
        """Nothing is refuted where the inputs leave open what is right."""
        inputs, context, placement = self._inputs, self._context, self._placement
        which = np.flatnonzero(verdicts >= REFUTED)
        some = uses[which]
        group = at(inputs.group, some.target, NONE)
        copies = at(self._copies.group_count, group, 1)
        # An FDE goes with its function, whichever copy that is.
        sources = inputs.source[some.read.row]
        from_outside = (inputs.group[sources] != group) & ~inputs.is_frame[sources]
        in_some_copies = np.where(some.name == 0, from_outside, self._symbols.count[some.name] < copies) & (copies > 1)
        may_be_gone = (in_some_copies & ~at(placement.certain, some.target)) | at(context.removed, some.target)
        # Linkers differ on whether debug data can count from the GOT.
        from_base = inputs.howtos.origin[inputs.howto[some.read.row]] == Origin.BASE
        based = from_base | (some.name == context.field_reader.base_name)
        verdicts[which[based & ~some.loaded & (not self._written)]] = Verdict.UNKNOWN_BASE
        verdicts[which[context.field_reader.is_ambiguous(some.read.row)]] = Verdict.UNKNOWN_TYPE
        verdicts[which[at(inputs.wrapped_at_home, some.symbol)]] = Verdict.UNKNOWN_DEFINITION
        verdicts[which[may_be_gone & some.loaded]] = Verdict.DISCARDED_TARGET
        may_not_stay = at(self._may_not_stay, some.target) & ~at(placement.located, some.target)
        in_doubt = context.doubted_names[some.name] | at(placement.in_doubt, some.target) | may_not_stay
        verdicts[which[in_doubt]] = Verdict.IN_DOUBT
        return verdicts
