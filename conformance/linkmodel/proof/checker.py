"""Holds readings against the witness."""

from dataclasses import dataclass

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Access, Origin
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, commonest_by, find_sorted, mask_of
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.distances import judge_distances
from conformance.linkmodel.proof.image import Form
from conformance.linkmodel.proof.imports import Imports
from conformance.linkmodel.proof.merged import Elements
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.stubs import MOST_HOPS
from conformance.linkmodel.proof.targets import Kind, is_reserved
from conformance.linkmodel.proof.tombstones import is_tombstone
from conformance.linkmodel.proof.verdicts import REFUTED, Verdict
from conformance.linkmodel.resolution import Drop

_SAYS_NOTHING = (Access.HINT, Access.PADDING, Access.SEQUENCE)
_DISTANCES = (Access.ADD, Access.SUBTRACT, Access.SET)
_BRANCHES = (Access.BRANCH, Access.CALL)


@dataclass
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
        return _Uses(*(column[which] for column in vars(self).values()))


class Checker:
    """With `written`, the readings are those of relocations that the output lists, which no stub or loader affects."""

    def __init__(self, context: Context, needed: Mask, *, written: bool) -> None:
        self._context, self._needed, self._written = context, needed, written
        self._inputs, self._targets, self._witness = context.inputs, context.targets, context.witness
        self._wrap = -1 if written else context.field_reader.wrap
        self._moves = context.image.moves and not written
        self.imports = Imports(context, written=written)
        self.elements = Elements(context, self.judge, written=written)
        self._agreed: tuple[Ints, Ints, Ints] = commonest_by(np.zeros(0, np.int64), np.zeros(0, np.int64))

    def judge(self, read: Readings, hops: int = 0) -> Ints:
        verdicts = read.verdict.copy()
        distances = among(read.access, *_DISTANCES)
        if distances.any():
            verdicts[distances] = judge_distances(self._context, read[distances])
        asked = np.flatnonzero((verdicts == 0) & ~distances & ~among(read.access, *_SAYS_NOTHING))
        missing = np.flatnonzero(verdicts == Verdict.NOT_WRITTEN)
        verdicts[missing[self._may_be_dead(self._uses(read[missing]))]] = Verdict.DISCARDED_TARGET
        if len(asked):
            uses = self._uses(read if len(asked) == len(read) else read[asked])
            verdicts[asked] = self._excused(uses, self._beyond_stubs(uses, self._judge(uses), hops))
        return verdicts

    def settle_names(self, read: Readings) -> None:
        """Where no table lists a symbol of the linker's, most of its uses tell its address."""
        uses = self._uses(read)
        unlisted = among(self._kinds(uses), Kind.NAMED, Kind.UNDEFINED) & ~self._context.listed.has_name[uses.name]
        direct = (read.access == Access.ADDRESS) & (read.form <= Form.LINKED) & read.complete & (read.verdict == 0)
        uses = uses[unlisted & direct & uses.loaded]
        self._agreed = commonest_by(self._identities(uses), self._implied(uses))

    def expected(self, read: Readings) -> tuple[Ints, Mask]:
        """What some readings should be, where that is a known address."""
        uses = self._uses(read)
        kinds, addresses = self._kinds(uses), np.zeros(len(read), np.int64)
        known = (kinds == Kind.SECTION) & self._witness.is_decided(uses.name, uses.definition)
        addresses[known] = self._addresses(uses[known])
        named = kinds == Kind.NAMED
        addresses[named], support = self._named_addresses(uses[named])
        known[named] = support > 0
        return (addresses + read.addend) & self._wrap, known

    def _uses(self, read: Readings) -> _Uses:
        inputs = self._inputs
        symbols = (inputs.relocations.symbol if self._written else self._targets.symbol)[read.row]
        names, definitions = self._witness.definitions(symbols)
        targets = at(inputs.symbol_home, definitions, NONE)
        # An archive member of which nothing was found was not taken.
        absent = (
            (names > 0)
            & ~self._targets.surely_defined[names]
            & at(self._targets.followed & ~self._witness.placed, targets)
        )
        definitions[absent], targets[absent] = NONE, NONE
        return _Uses(read, symbols, names, definitions, targets, inputs.allocated[inputs.source[read.row]])

    def _kinds(self, uses: _Uses) -> Ints:
        kinds = self._targets.kinds(uses.name, uses.definition)
        own = self._context.listed.has_name[uses.name] | (uses.name == self._context.field_reader.base_name)
        kinds[(kinds == Kind.UNDEFINED) & own] = Kind.NAMED
        return kinds

    def _judge(self, uses: _Uses) -> Ints:
        read, kinds = uses.read, self._kinds(uses)
        verdicts = np.zeros(len(read), np.int8)
        imports = np.flatnonzero(read.form == Form.IMPORT)
        own = read[imports]
        verdicts[imports] = self.imports.judge(own, uses.name[imports], kinds[imports], uses.target[imports])
        read[imports] = own
        judges = {
            Kind.SECTION: self._in_section,
            Kind.MERGED: lambda some: self.elements.judge(some.read, some.definition),
            Kind.ABSOLUTE: self._absolute,
            Kind.NAMED: self._named,
            Kind.IMPORTED: self._imported,
            Kind.UNDEFINED: self._undefined,
        }
        direct = (read.form != Form.IMPORT) & (read.access != Access.SIZE)
        for kind, judge in judges.items():
            if len(which := np.flatnonzero(direct & (kinds == kind))):
                verdicts[which] = judge(uses[which])
        sizes = np.flatnonzero(read.access == Access.SIZE)
        right = self._agrees(read[sizes], at(self._inputs.symbols.size, uses.definition[sizes], 0))
        sole = (uses.definition[sizes] >= 0) & (self._targets.candidate_count[uses.name[sizes]] <= 1)
        verdicts[sizes] = np.select([right, sole], [0, Verdict.WRONG_ADDRESS], Verdict.UNKNOWN_DEFINITION)
        if not self._written:
            self._check_forms(
                uses, verdicts, np.flatnonzero(direct & uses.loaded & (verdicts == 0) & (kinds <= Kind.MERGED))
            )
        return verdicts

    def _agrees(self, read: Readings, addresses: Ints | int) -> Mask:
        covers = read.covers & self._wrap
        if bit := self._context.relocator.mode_bit:
            covers = covers & np.where(among(read.access, *_BRANCHES), ~bit, -1)
        agrees: Mask = ((addresses + read.addend + read.rounding) ^ read.value) & covers == 0
        return agrees

    def _implied(self, uses: _Uses) -> Ints:
        """Where the readings put their symbols."""
        origins = 0 if self._written else at(self._witness.origin, uses.target, 0)
        return ((uses.read.whole - uses.read.addend) & self._wrap) + origins

    def _addresses(self, uses: _Uses) -> Ints:
        return self._witness.addresses(uses.definition) - (0 if self._written else self._witness.origin[uses.target])

    def _in_section(self, uses: _Uses) -> Ints:
        witness, read = self._witness, uses.read
        decided, addresses = witness.is_decided(uses.name, uses.definition), self._addresses(uses)
        right = self._agrees(read, addresses)
        if entry_offset := self._context.relocator.entry_offset:
            inside = addresses + entry_offset(self._inputs.symbols.other[uses.definition])
            right |= among(read.access, *_BRANCHES) & self._agrees(read, inside)
        verdicts = np.zeros(len(read), np.int8)
        rest = np.flatnonzero(~(right & decided))
        verdicts[rest] = self._elsewhere(uses[rest], decided[rest])
        return verdicts

    def _elsewhere(self, uses: _Uses, decided: Mask) -> Ints:
        """For readings that do not lead to where their target was placed, if it was."""
        witness, read, target = self._witness, uses.read, uses.target
        verdicts = np.full(len(read), Verdict.WRONG_ADDRESS, np.int8)
        dead = self._may_be_dead(uses)
        buried = dead & ~uses.loaded
        buried[buried] = is_tombstone(self._context, read[buried], uses.definition[buried], self._implied(uses[buried]))
        verdicts[buried] = Verdict.PROVED
        loose = witness.provisional[target] & (self._targets.copy_count[target] == 1)
        open_ = np.flatnonzero(~buried & (~decided | ~witness.sure[target] | loose))
        some = uses[open_]
        implied = witness.symbol_values(some.definition, self._implied(some), among(some.read.access, *_BRANCHES))
        found = witness.fit(some.name, some.definition, implied)[0]
        unknown = (witness.origin[some.target] == NONE) | ~self._context.fitter.verbatim[some.target]
        forgotten = ((implied == 0) | (some.read.whole == 0)) & ~self._needed[some.target] & ~decided[open_]
        verdicts[open_] = np.select(
            [
                ~some.read.complete,
                forgotten,
                (found >= 0) & decided[open_],
                (found >= 0) | unknown,
                ~some.loaded & dead[open_],
            ],
            [
                Verdict.HALF_AN_ADDRESS,
                Verdict.DISCARDED_TARGET,
                Verdict.GUESSED,
                Verdict.TARGET_NOT_FOUND,
                Verdict.NO_TOMBSTONE,
            ],
            Verdict.WRONG_BYTES,
        )
        return verdicts

    def _may_be_dead(self, uses: _Uses) -> Mask:
        """Whether a linker could rightly treat the target as removed."""
        witness, target = self._witness, uses.target
        live = at(witness.sure & (self._targets.copy_count == 1) & ~self._targets.is_constructor_list, target)
        live |= at(self._inputs.mergeable & ~self._inputs.allocated & ~self._inputs.has_copies, target)
        live |= at(self._inputs.mergeable, target, True) & uses.loaded
        folded = at(self._context.model.placement.foldable, target) & live & ~uses.loaded
        if folded.any():
            live &= ~(folded & (witness.shared() | ~self._needed)[target])
        return ~live

    def _absolute(self, uses: _Uses) -> Ints:
        read = uses.read
        right = self._agrees(read, at(self._inputs.symbols.value, uses.definition, 0))
        moved = self._is_rebased(read) & uses.loaded & (uses.name > 0)
        doubtful = (self._targets.candidate_count[uses.name] > 1) | ((uses.symbol >= 0) & (uses.definition < 0))
        return np.select(
            [right & ~moved, doubtful, right],
            [0, Verdict.UNKNOWN_DEFINITION, Verdict.NOT_REBASED],
            Verdict.WRONG_ADDRESS,
        )

    def _is_rebased(self, read: Readings) -> Mask:
        """Whether a value moves with the image although the code would have let it stay."""
        absolute = (self._inputs.types.origin[self._inputs.kind[read.row]] == Origin.ZERO) & (read.covers == -1)
        through_got = self._targets.access[read.row] == Access.GOT
        holds: Mask = (
            self._moves & (read.form == Form.LINKED) & (absolute | through_got) & ~among(read.access, *_BRANCHES)
        )
        return holds

    def _identities(self, uses: _Uses) -> Ints:
        return np.where(uses.name > 0, uses.name, -1 - uses.symbol)

    def _named_addresses(self, uses: _Uses) -> tuple[Ints, Ints]:
        """With the number of uses that agree on each; a symbol table counts for two."""
        listed, (identities, addresses, counts) = self._context.listed, self._agreed
        found, is_listed = find_sorted(identities, self._identities(uses)), listed.has_name[uses.name]
        address = np.where(is_listed, listed.address_of[uses.name], at(addresses, found, 0))
        reader = self._context.field_reader
        if reader.base is not None and not self._written:
            address[uses.name == reader.base_name] = reader.base
            is_listed |= uses.name == reader.base_name
        return address - (0 if self._written else at(self._witness.origin, uses.target, 0)), np.where(
            is_listed, 2, at(counts, found, 0)
        )

    def _named(self, uses: _Uses) -> Ints:
        addresses, support = self._named_addresses(uses)
        right = self._agrees(uses.read, addresses)
        # An offset into a section that the linker rebuilds need not keep its distance from another.
        rebuilt = (uses.name == 0) & (at(self._inputs.size, uses.target, 1) > 0)
        unsure = (
            rebuilt
            | (~uses.loaded & ~self._context.listed.has_name[uses.name])
            | (self._targets.candidate_count[uses.name] > 1)
        )
        unsure |= ~among(uses.read.access, Access.ADDRESS, *_BRANCHES) | (uses.read.form == Form.IFUNC)
        # An input's own symbol with no bytes to find is placed by its use, like any other.
        low, high = self._context.image.extent
        support += (uses.definition >= 0) & (support == 1) & (addresses >= low) & (addresses <= high)
        buried = ~uses.loaded & is_tombstone(self._context, uses.read, uses.definition, self._implied(uses))
        return np.select(
            [right & (support > 1), buried, right | (support == 0), unsure],
            [0, 0, Verdict.LONE_USE, Verdict.UNKNOWN_DEFINITION],
            Verdict.WRONG_ADDRESS,
        )

    def _is_weak(self, uses: _Uses) -> Mask:
        return np.equal(self._inputs.symbols.binding[uses.symbol], c.STB_WEAK)

    def _imported(self, uses: _Uses) -> Ints:
        read = uses.read
        zero = self._agrees(read, 0) & (self._is_weak(uses) | ~uses.loaded)
        copied = self.imports.judge_copies(uses.name, self._implied(uses))
        return np.select(
            [zero, ~uses.loaded, ~read.complete], [0, Verdict.UNKNOWN_DEFINITION, Verdict.HALF_AN_ADDRESS], copied
        )

    def _undefined(self, uses: _Uses) -> Ints:
        read, types = uses.read, self._inputs.types
        origins = types.origin[self._inputs.kind[read.row]]
        zero, branches = self._agrees(read, 0), among(read.access, *_BRANCHES)
        # Some ABIs let a PC-relative reference stand for its own place, and a call for the next instruction.
        stays = (
            among(origins, Origin.PLACE, Origin.PAGE)
            & (read.slot == NONE)
            & (not self._context.relocator.addend_outside)
        )
        stays &= (
            self._agrees(read, read.place)
            | self._agrees(read, read.place + 4)
            | self._agrees(read, read.place & ~0xFFF)
        )
        thread_local = among(read.access, Access.TP_OFFSET, Access.DTP_OFFSET)
        verdicts = np.where(self._is_weak(uses) & ~branches & uses.loaded, Verdict.NOT_ZERO, Verdict.UNKNOWN_DEFINITION)
        verdicts[self.imports.left_to_the_loader[uses.name] & branches] = Verdict.WRONG_ADDRESS
        verdicts[self._targets.first_choice[uses.name] >= 0] = Verdict.UNKNOWN_DEFINITION
        addresses, support = self._named_addresses(uses)
        low, high = self._context.image.extent
        possible = np.flatnonzero((support == 0) | ((addresses != 0) & (addresses >= low) & (addresses <= high)))
        possible = possible[~self.imports.left_to_the_loader[uses.name[possible]]]
        reserved = possible[[is_reserved(self._inputs.names.texts[name]) for name in uses.name[possible].tolist()]]
        verdicts[reserved] = self._named(uses[reserved])
        verdicts[(zero & ~self._is_rebased(read)) | stays | thread_local] = Verdict.PROVED
        return verdicts

    def _check_forms(self, uses: _Uses, verdicts: Ints, which: Ints) -> None:
        """The address is right at link time. It must be so when the program runs, too."""
        form, access, rows = uses.read.form[which], uses.read.access[which], uses.read.row[which]
        is_ifunc = self._inputs.symbols.type[uses.definition[which]] == c.STT_GNU_IFUNC
        if self._moves and not self._context.model.script.present:
            fixed = (form == Form.CONSTANT) & (access <= Access.CALL) & self._inputs.allocated[uses.target[which]]
            verdicts[which[fixed]] = Verdict.NOT_REBASED
        verdicts[which[self.imports.must_be_interposable(rows, uses.name[which]) & ~is_ifunc]] = (
            Verdict.NOT_INTERPOSABLE
        )
        verdicts[which[is_ifunc != (form == Form.IFUNC)]] = Verdict.RESOLVER_ITSELF

    def _beyond_stubs(self, uses: _Uses, verdicts: Ints, hops: int) -> Ints:
        if self._written or hops >= MOST_HOPS:
            return verdicts
        failed = np.flatnonzero((verdicts != 0) & (uses.loaded | (uses.name > 0)) & (uses.read.access <= Access.CALL))
        some = uses[failed]
        indirect = (some.definition < 0) | (self._inputs.symbols.type[some.definition] == c.STT_GNU_IFUNC)
        branches = among(some.read.access, *_BRANCHES)
        allowed = branches | indirect | self.imports.interposable[some.name]
        failed, some, branches = failed[allowed], some[allowed], branches[allowed]
        if not len(failed):
            return verdicts
        # Debug data holds link-time addresses, which no loader moves.
        some.read.form[~some.loaded] = Form.LINKED
        followed, beyond = self._context.stubs.follow(some.read)
        there, landings = self.judge(beyond, hops + 1), self._context.stubs.landings(some.read)
        in_section = self._witness.occupants(landings, 1) >= 0
        takes_address = (there == 0) & ~branches[followed] & some.loaded[followed] & (hops == 0)
        there[takes_address & self.imports.is_not_canonical(beyond, landings[followed])] = Verdict.NOT_CANONICAL
        # What merely looks like a stub, at the start of some function, does not change what went wrong.
        counts = (there == 0) | (~in_section[followed] & (verdicts[failed[followed]] != Verdict.UNKNOWN_DEFINITION))
        verdicts[failed[followed[counts]]] = there[counts]
        stuck = ~mask_of(followed, len(failed)) & ~in_section & (verdicts[failed] >= REFUTED)
        verdicts[failed[stuck & self._context.stubs.may_be_unknown(landings)]] = Verdict.UNKNOWN_STUB
        skipping = np.flatnonzero(branches & (verdicts[failed] != 0) & (some.target >= 0) & ~some.read.rewritten)
        verdicts[failed[skipping[self._skips_a_jump(some[skipping], hops)]]] = Verdict.PROVED
        return verdicts

    def _skips_a_jump(self, uses: _Uses, hops: int) -> Mask:
        """A branch to a jump may go straight to where that one goes."""
        inputs, relocator, read = self._inputs, self._context.relocator, uses.read
        skips = mask_of([], len(read))
        entry = inputs.symbols.value[uses.definition] + read.addend
        entry += inputs.types.size[inputs.kind[read.row]] if relocator.addend_outside else 0
        for kind, opcode in relocator.jump.items():
            jumps = find_sorted(inputs.relocation_key, inputs.key(uses.target, entry + len(opcode)))
            which = np.flatnonzero(at(inputs.relocations.type, jumps, NONE) == kind)
            which = which[
                [inputs.data.startswith(opcode, at_) for at_ in (inputs.start[uses.target] + entry)[which].tolist()]
            ]
            onward = read[which]
            onward.row, onward.addend = jumps[which], inputs.relocations.addend[jumps[which]]
            skips[which] = self.judge(onward, hops + 1) == 0 if len(which) else False
        return skips

    def _excused(self, uses: _Uses, verdicts: Ints) -> Ints:
        """Nothing is refuted where the inputs leave open what is right."""
        inputs, targets, model = self._inputs, self._targets, self._context.model
        which = np.flatnonzero(verdicts >= REFUTED)
        some = uses[which]
        unclear = targets.unclear[some.name] | at(model.wrapped_at_home, some.symbol)
        group = at(inputs.group, some.target, NONE)
        copies = at(
            np.bincount(inputs.first_copy, minlength=len(inputs.first_copy)), at(inputs.first_copy, group, NONE), 1
        )
        outside = inputs.group[inputs.source[some.read.row]] != group
        # Such a symbol is in some copies of its group only.
        fragile = np.where(some.name == 0, outside, targets.candidate_count[some.name] < copies) & (copies > 1)
        fragile &= ~at(self._witness.sure & ~self._witness.provisional, some.target)
        removed = at((model.dropped != 0) & (model.dropped != Drop.COMDAT), some.target)
        # Linkers differ on whether debug data can count from the GOT.
        based = (inputs.types.origin[inputs.kind[some.read.row]] == Origin.BASE) | (
            some.name == self._context.field_reader.base_name
        )
        verdicts[which[based & ~some.loaded & (not self._written)]] = Verdict.UNKNOWN_BASE
        verdicts[which[unclear]] = Verdict.UNKNOWN_DEFINITION
        verdicts[which[(fragile & some.loaded) | (removed & some.loaded)]] = Verdict.DISCARDED_TARGET
        return verdicts
