"""Reads relocated fields in a linked file, and follows each through the loader's work and the GOT to its meaning.

A reading does not depend on where the target went, so it can place the target as well as be checked against it.
"""

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Access, Dynamic, Origin
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, commonest_by, distinct, find_sorted, ints, signed
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.image.image import SLOTS, Form, Image, Words
from conformance.linkmodel.inputs.fixed import FixedBytes
from conformance.linkmodel.inputs.howtos import words_of
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.placement.fitting import Fitter
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.rewrites import Rewrites
from conformance.linkmodel.proof.verdict import Verdict

_PAGE = ~0xFFF


class Reader:
    def __init__(self, request: Request, inputs: Inputs, fixed: FixedBytes, fitter: Fitter, image: Image) -> None:
        self._shared, self._inputs, self._fixed = request.shared, inputs, fixed
        self._fitter, self._image, self._output = fitter, image, image.output
        self._howtos, self._relocator = inputs.howtos, inputs.howtos.relocator
        self.problems: dict[int, str] = {}
        """By relocation, what is wrong with its instruction or slot."""
        self.wrap = -1 if image.elf.word_size == 8 else 0xFFFFFFFF
        tls = self._output.tls
        self._block = signed(tls.address) if tls else 0
        offset = self._relocator.tp_offset(tls.address, tls.memory_size, max(tls.alignment, 1)) if tls else 0
        self._thread_pointer = self._block - offset
        """As an address in the template."""
        self.base_name = inputs.names.number(self._relocator.base_symbol)
        listed = self._output.symbols
        values = listed.value[(listed.name == self.base_name) & listed.defined]
        # The code's own idea of the base is what counts. One linker lists another.
        is_used = (inputs.symbols.name[inputs.operand[inputs.operand >= 0]] == self.base_name).any()
        self.base = int(values[0]) if len(values) and not is_used else None
        self._module_base: int | None = None
        output = self._output
        plain_data = (output.type == c.SHT_PROGBITS) & (output.flags & c.SHF_EXECINSTR == 0)
        self._holds_slots = output.loaded & output.has_bytes & (plain_data | request.scripted)

    def read(self, rows: Ints, owners: Ints, outputs: Ints, starts: Ints, *, learn: bool = False) -> Readings:
        """`outputs` and `starts` place each relocation's section. With `learn` they are right, and fix the bases."""
        inputs, output, howtos = self._inputs, self._output, self._howtos
        source, howto = inputs.source[rows], inputs.howto[rows]
        offsets = self._fitter.field_offsets(source, starts, inputs.relocations.offset[rows])
        places, access, addends = starts + offsets, inputs.access[rows], inputs.addend[rows]
        read = Readings.blank(rows=rows, owners=owners, places=places, access=access, addends=addends)
        if not len(rows):
            return read
        positions = output.start[outputs] + starts - output.base[outputs]
        inside = output.has_bytes[outputs] & (howto != 0)
        read.value = howtos.decode(howto, at(output.words, np.where(inside, positions + offsets, NONE), 0))
        read.verdict[read.access == Access.UNKNOWN] = Verdict.UNKNOWN_TYPE
        origin = self._origins(read, source, howto, outputs)
        rewrites = Rewrites(inputs, self._fixed, self._fitter.shrinkage, output, read, starts, positions)
        based = rewrites.apply(self.problems)
        based |= among(origin, Origin.BASE, Origin.BASE_PAGE) & ~read.rewritten
        self._join_partners(read)
        self._apply_loader(read, np.flatnonzero(inputs.allocated[source] & (howtos.size[howto] > 0)), origin)
        self._join_parts(read, ~based)
        self._add_base(read, np.flatnonzero(based), origin, learn)
        self._through_slots(read)
        self._count_thread_offsets(read, learn)
        return read

    def join_across_sections(self, read: Readings) -> None:
        """For the parts of an address that lie in different sections."""
        symbols = self._inputs.operand[read.row]
        names = at(self._inputs.key, symbols, 0)
        keys = np.where(names > 0, -names, symbols)
        lacking = np.flatnonzero(~read.complete & (read.verdict == 0))
        if not len(lacking):
            return
        # Readings that went through a slot no longer show their part, so the fields are decoded again.
        which = np.flatnonzero(np.isin(keys, keys[lacking]) & (self._howtos.covers[self._inputs.howto[read.row]] != -1))
        which = which[~read.rewritten[which] | ~read.complete[which]]
        parts = read[which]
        followed = parts.slot != NONE
        parts.access[followed], parts.addend[followed] = (
            column[parts.row[followed]] for column in (self._inputs.access, self._inputs.addend)
        )
        parts.covers[followed] = self._howtos.covers[self._inputs.howto[parts.row[followed]]]
        parts.value[followed] = parts.slot[followed] & parts.covers[followed]
        before = parts.complete.copy()
        parts.join_parts(np.arange(len(parts)), keys[which])
        newly = parts.complete & ~before
        joined = parts[newly]
        waited = _is_slot_access(joined.access)
        through = joined[waited]
        self._through_slots(through)
        self._count_thread_offsets(through, False)
        joined[waited] = through
        read[which[newly]] = joined

    def _origins(self, read: Readings, source: Ints, howto: Ints, outputs: Ints) -> Ints:
        inputs, howtos, relocator = self._inputs, self._howtos, self._relocator
        origin = howtos.origin[howto]
        in_code = inputs.executable[source]
        for test, access in ((relocator.is_branch, Access.ADDRESS), (relocator.is_absolute, Access.GOT)):
            wanted = Origin.PLACE if access is Access.ADDRESS else Origin.BASE
            asked = np.flatnonzero(in_code & (read.access == access) & (origin == wanted))
            lead = words_of(inputs.data)[inputs.start[source[asked]] + inputs.relocations.offset[read.row[asked]] - 2]
            found = asked[test(lead & 0xFF, lead >> 8 & 0xFF)]
            if access is Access.ADDRESS:
                read.access[found] = Access.BRANCH
            else:
                origin[found] = Origin.ZERO
        read.covers, read.rounding = howtos.covers[howto], howtos.rounding[howto]
        places = read.place - self._output.shift[outputs]
        read.value += np.where(origin == Origin.PLACE, places, 0)
        read.value += np.where(origin == Origin.PAGE, places & _PAGE, 0)
        read.value[howtos.negated[howto]] *= -1
        read.form[(origin == Origin.ZERO) & (read.covers != 0xFFF)] = Form.CONSTANT
        return origin

    def _join_partners(self, read: Readings) -> None:
        if self._inputs.partner is None:
            return
        partner = self._inputs.partner[read.row]
        lower = np.flatnonzero((partner >= 0) & ~read.rewritten)
        upper = lower + partner[lower] - read.row[lower]
        read.value[lower] += read.value[upper]
        lower, upper = lower[~read.rewritten[upper]][::-1], upper[~read.rewritten[upper]][::-1]
        read.value[upper] = read.value[lower]
        for which in (lower, upper):
            read.covers[which], read.rounding[which] = -1, 0
        alone = (read.rounding != 0) & (self._howtos.origin[self._inputs.howto[read.row]] == Origin.PLACE)
        read.verdict[alone & ~read.rewritten] = Verdict.HALF_AN_ADDRESS

    def _join_parts(self, read: Readings, ready: Mask) -> None:
        # A field narrower than an address holds all that the program sees of it, unless it is half of a pair.
        read.whole, read.complete = read.value & self.wrap, (read.covers | 3) & self.wrap == self.wrap
        undecided = (read.verdict == 0) & (read.access != Access.HINT)
        split = np.flatnonzero(~read.complete & ready & undecided)
        read.join_parts(split, read.owner[split], self._inputs.operand[read.row[split]])
        narrow = split[read.covers[split] == 0xFFFFFFFF]
        loaded = self._inputs.allocated[self._inputs.source[read.row[narrow]]]
        read.complete[narrow] = (self._image.extent[1] >> 32 == 0) | ~loaded

    def _add_base(self, read: Readings, based: Ints, origin: Ints, learn: bool) -> None:
        base = self.base
        if base is None and self.base_name > 0:
            names = at(self._inputs.key, self._inputs.operand[read.row], 0)
            uses = np.flatnonzero((names == self.base_name) & (read.access == Access.ADDRESS) & (read.verdict == 0))
            values = np.where(read.complete[uses], read.whole[uses] - read.addend[uses], read.value[uses]) & self.wrap
            base = next(iter(commonest_by(np.zeros_like(uses), values)[1].tolist()), None)
            self.base = base if learn else None
        if base is None:
            read.verdict[based] = Verdict.UNKNOWN_BASE
            return
        read.value[based] += np.where((origin[based] == Origin.BASE_PAGE), base & _PAGE, base)
        read.whole[based] = read.value[based] & self.wrap

    def _apply_loader(self, read: Readings, loaded: Ints, origin: Ints) -> None:
        """A dynamic relocation on the field itself replaces what the file holds."""
        entries = find_sorted(self._image.address, read.place[loaded])
        which = loaded[entries >= 0]
        words = self._image.load(read.place[which])
        is_word = self._howtos.size[self._inputs.howto[read.row[which]]] == self._image.elf.word_size
        relative = origin[which] == Origin.PLACE
        kinds = np.where(relative, words.kind == Dynamic.PC_RELATIVE, words.kind != Dynamic.PC_RELATIVE)
        read.verdict[which[~is_word | ~kinds]] = Verdict.UNKNOWN_TYPE
        words.kind[relative] = Dynamic.ADDRESS
        access = read.access[which]
        for wanted, take in ((Access.TP_OFFSET, self._tp_offsets), (Access.DTP_OFFSET, self._dtp_offsets)):
            take(read, which[access == wanted], _some(words, access == wanted))
        plain = ~among(access, Access.TP_OFFSET, Access.DTP_OFFSET, Access.SIZE)
        self._addresses(read, which[plain], _some(words, plain))
        read.verdict[which[access == Access.SIZE]] = Verdict.UNKNOWN_DEFINITION

    def load_addresses(self, read: Readings, which: Ints, slots: Ints) -> None:
        """Replaces some readings by what those slots hold."""
        read.slot[which] = slots
        self._addresses(read, which, self._image.load(slots))
        read.whole[which] = read.value[which] & self.wrap
        self._refuse_false_slots(read, which, slots)

    def _refuse_false_slots(self, read: Readings, which: Ints, addresses: Ints) -> None:
        output, size = self._output, self._output.elf.word_size
        outputs = output.sections_at(addresses)
        inside = (addresses - output.base[outputs] <= output.size[outputs] - size) & (addresses % size == 0)
        self._refuse(read, which[~(at(self._holds_slots, outputs) & inside)], "there is no GOT slot at that address")
        overwritten = np.isin(addresses, self._image.overwritten)
        self._refuse(read, which[overwritten], "the loader overwrites that word for lazy binding")

    def _through_slots(self, read: Readings) -> None:
        which = np.flatnonzero(_is_slot_access(read.access))
        which = which[read.usable[which]]
        slots, access = read.whole[which], read.access[which]
        if self._relocator.addend_outside:
            slots, read.addend[which] = (slots - read.addend[which]) & self.wrap, 0
        fixed = (read.form[which] == Form.CONSTANT) & self._image.moves
        read.slot[which], read.covers[which], read.rounding[which] = slots, -1, 0
        for kind in distinct(access).tolist():
            own, addresses = which[access == kind], slots[access == kind]
            if kind == Access.GOT:
                read.access[own] = Access.ADDRESS
                self.load_addresses(read, own, addresses)
            else:
                self._thread_slots(read, Access(kind), own, addresses)
        read.whole[which] = read.value[which] & self.wrap
        read.verdict[which[fixed]] = Verdict.NOT_REBASED

    def _thread_slots(self, read: Readings, access: Access, which: Ints, slots: Ints) -> None:
        words = self._image.load(slots)
        if access is Access.TLS_DESCRIPTOR:
            self._refuse(
                read, which[~among(words.kind, Dynamic.DESCRIPTOR, Dynamic.UNKNOWN)], "it is no TLS descriptor"
            )
            self._block_offsets(read, which, words)
        elif access in (Access.TLS_GD, Access.TLS_LD):
            second = self._image.load(slots + self._image.elf.word_size)
            self._dtp_offsets(read, which, second)
            own = (words.kind == Dynamic.NONE) & (words.value == 1) & (not self._shared)
            defined = at(self._image.symbols.defined, words.symbol, True)
            loaded = (words.kind == Dynamic.MODULE) & np.where(
                second.symbol >= 0, words.symbol == second.symbol, defined
            )
            own &= at(self._image.symbols.defined, second.symbol, True)
            self._refuse(read, which[~own & ~loaded], "its first word is not the variable's module")
            # The offset in a local-dynamic slot is 0, whatever the bias.
            read.value[which] -= self._relocator.dtp_bias if access is Access.TLS_LD else 0
        else:
            if access is Access.GOT_NEGATED_TP_OFFSET:
                kinds = {Dynamic.NEGATED_TP_OFFSET: Dynamic.TP_OFFSET, Dynamic.TP_OFFSET: Dynamic.NEGATED_TP_OFFSET}
                words = words._replace(kind=ints(kinds.get(kind, kind) for kind in words.kind), value=-words.value)
            self._tp_offsets(read, which, words)
        self._refuse_false_slots(read, which, slots)

    def _take(self, read: Readings, which: Ints, words: Words, *allowed: Dynamic) -> None:
        read.value[which], read.symbol[which] = words.value, words.symbol
        read.form[which] = np.where(words.symbol >= 0, Form.IMPORT, Form.CONSTANT)
        self._refuse(
            read, which[~among(words.kind, Dynamic.NONE, *allowed)], "its dynamic relocation is of the wrong kind"
        )
        read.verdict[which[words.kind == Dynamic.UNKNOWN]] = Verdict.UNKNOWN_TYPE

    def _addresses(self, read: Readings, which: Ints, words: Words) -> None:
        self._take(read, which, words, Dynamic.RELATIVE, Dynamic.ADDRESS, *SLOTS, Dynamic.IRELATIVE)
        read.form[which[words.kind == Dynamic.RELATIVE]] = Form.LINKED
        read.form[which[words.kind == Dynamic.IRELATIVE]] = Form.IFUNC

    def _tp_offsets(self, read: Readings, which: Ints, words: Words) -> None:
        self._take(read, which, words, Dynamic.TP_OFFSET)
        read.access[which] = Access.TP_OFFSET
        loaded = words.kind == Dynamic.TP_OFFSET
        self._block_offsets(read, which[loaded], _some(words, loaded))

    def _dtp_offsets(self, read: Readings, which: Ints, words: Words) -> None:
        self._take(read, which, words, Dynamic.DTP_OFFSET)
        read.access[which] = Access.DTP_OFFSET
        loaded = words.kind == Dynamic.DTP_OFFSET
        self._block_offsets(read, which[loaded], _some(words, loaded))

    def _block_offsets(self, read: Readings, which: Ints, words: Words) -> None:
        """The loader adds the symbol's offset, if there is a symbol, and where the module's block is."""
        read.access[which], read.symbol[which] = Access.DTP_OFFSET, words.symbol
        read.value[which] = words.value - np.where(words.symbol >= 0, 0, self._relocator.dtp_bias)
        read.form[which] = np.where(words.symbol >= 0, Form.IMPORT, Form.CONSTANT)

    def _count_thread_offsets(self, read: Readings, learn: bool) -> None:
        """Puts into the addends what turns a variable's address in the template into each kind of offset."""
        which = np.flatnonzero(among(read.access, Access.TP_OFFSET, Access.DTP_OFFSET) & (read.form != Form.IMPORT))
        rows, from_tp = read.row[which], read.access[which] == Access.TP_OFFSET
        if self._shared:
            made = from_tp & (self._inputs.access[rows] != Access.TP_OFFSET)
            self._refuse(read, which[made], "a shared object's variable has no fixed offset from the thread pointer")
        origins = np.where(from_tp, self._thread_pointer, self._block + self._relocator.dtp_bias)
        module_base = self._inputs.names.number("_TLS_MODULE_BASE_")
        names_base = at(self._inputs.key, self._inputs.operand[rows], 0) == module_base
        is_base = ((self._inputs.access[rows] == Access.TLS_LD) | names_base) & read.usable[which]
        bases = (read.whole[which] + origins)[is_base] & self.wrap
        base = self._module_base
        if base is None:
            base = next(iter(commonest_by(np.zeros_like(bases), bases)[1].tolist()), None)
            self._module_base = base if learn else None
        read.access[which[is_base]] = Access.HINT
        self._refuse(read, which[is_base][bases != base], "it gives another base than the module's other accesses")
        in_code = self._inputs.executable[self._inputs.source[rows]]
        relative = (self._inputs.access[rows] == Access.DTP_OFFSET) & in_code
        if base is None:
            read.verdict[which[relative]] = Verdict.UNKNOWN_BASE
        else:
            origins[relative] = base
        read.addend[which] -= origins

    def _refuse(self, read: Readings, which: Ints, problem: str) -> None:
        which = which[read.verdict[which] == 0]
        read.verdict[which] = Verdict.WRONG_SLOT
        self.problems.update(dict.fromkeys(read.row[which].tolist(), problem))


def _some(words: Words, which: Mask) -> Words:
    return Words(*(column[which] for column in words))


def _is_slot_access(access: Ints) -> Mask:
    return (access >= Access.GOT) & (access <= Access.TLS_DESCRIPTOR)
