"""Reads relocated fields in a linked file, and follows each through the loader's work and the GOT to its meaning.

A reading does not depend on where the target went, so it can place the target as well as be checked against it.
"""

import numpy as np

from conformance.arch.relocations import Access, Dynamic, Origin
from conformance.base import constants as c
from conformance.linkmodel.arrays import (
    NONE,
    Ints,
    Mask,
    among,
    at,
    commonest_by,
    distinct,
    find_sorted,
    ints,
    nones,
    signed,
)
from conformance.linkmodel.command.request import Request
from conformance.linkmodel.image.image import SLOTS, Form, Image, Words
from conformance.linkmodel.inputs.fixed import FixedBytes
from conformance.linkmodel.inputs.howtos import words_of
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.inputs.unspecified import unspecified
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
        self._unspecified = unspecified(inputs)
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
        got = self._output.elf.section(".got")
        customary = self._relocator.base_in_got
        if got and customary is not None and len(listed.name) and not len(values) and not is_used:
            self.base = got.address + customary
        reach = self._relocator.base_reach
        self._file_bases = nones(len(inputs.files)) if got and reach and got.size > reach else None
        """Where each file may have its own."""
        self._got = got.index if got else NONE
        self._hides_its_got = request.scripted and not got
        self.slot_size = self._relocator.slot_size or image.elf.word_size
        self._module_base: int | None = None
        output = self._output
        plain_data = (output.type == c.SHT_PROGBITS) & (output.flags & c.SHF_EXECINSTR == 0)
        self._holds_slots = output.loaded & output.has_bytes & (plain_data | request.scripted)
        # Some ABIs leave it to the loader to fill a table that has no bytes in the file.
        filled = output.sections_at(image.address[image.kind != Dynamic.COPY])
        self._holds_slots[filled[at(~output.has_bytes, filled)]] = True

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
        words = at(output.words, np.where(inside, positions + offsets, NONE), 0)
        read.value = howtos.decode(howto, words)
        read.verdict[read.access == Access.UNKNOWN] = Verdict.UNKNOWN_TYPE
        origin = self._origins(read, source, howto, outputs, words)
        self._note_manners(read, words)
        rewrites = Rewrites(inputs, self._fixed, self._fitter.shrinkage, output, read, starts, positions)
        based = rewrites.apply(self.problems)
        based |= among(origin, Origin.BASE, Origin.BASE_PAGE) & ~read.rewritten
        self._join_partners(read)
        self._apply_loader(read, np.flatnonzero(inputs.allocated[source] & (howtos.size[howto] > 0)), origin)
        based &= ~self._relaxed_to_offsets(read)
        from_place = (origin == Origin.PLACE_IN_PARTS) & ~read.rewritten
        self._join_parts(read, ~based & ~from_place)
        self._join_distances(read, np.flatnonzero(from_place), (read.place - output.shift[outputs])[from_place])
        self._add_base(read, np.flatnonzero(based), origin, learn)
        self._choose_accesses(read)
        self._through_slots(read)
        self._count_thread_offsets(read, learn)
        # The address of a slot cannot stand in code that moves.
        is_absolute = (inputs.access[rows] == Access.GOT) & (origin != howtos.origin[howto]) & self._image.moves
        read.verdict[self._unspecified[rows] | is_absolute] = Verdict.UNSPECIFIED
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
        which = which[
            ~among(self._howtos.origin[self._inputs.howto[read.row[which]]], Origin.BASE, Origin.PLACE_IN_PARTS)
        ]
        parts = read[which]
        followed = parts.slot != NONE
        parts.access[followed], parts.addend[followed] = (
            column[parts.row[followed]] for column in (self._inputs.access, self._inputs.addend)
        )
        parts.covers[followed] = self._howtos.covers[self._inputs.howto[parts.row[followed]]]
        parts.value[followed] = parts.slot[followed] & parts.covers[followed]
        before = parts.complete.copy()
        parts.join_parts(np.arange(len(parts)), keys[which])
        parts.whole &= self.wrap
        newly = parts.complete & ~before
        joined = parts[newly]
        waited = _is_slot_access(joined.access)
        through = joined[waited]
        self._through_slots(through)
        self._count_thread_offsets(through, False)
        joined[waited] = through
        read[which[newly]] = joined

    def _origins(self, read: Readings, source: Ints, howto: Ints, outputs: Ints, words: Ints) -> Ints:
        inputs, howtos, relocator = self._inputs, self._howtos, self._relocator
        origin = howtos.origin[howto]
        in_code = inputs.executable[source]
        for test, access in ((relocator.is_branch, Access.ADDRESS), (relocator.is_absolute, Access.GOT)):
            wanted = Origin.PLACE if access is Access.ADDRESS else Origin.BASE
            asked = np.flatnonzero(in_code & (read.access == access) & (origin == wanted))
            found = asked[test(*inputs.code_before(read.row[asked]))]
            if access is Access.ADDRESS:
                read.access[found] = Access.BRANCH
            else:
                origin[found] = Origin.ZERO
        read.covers, read.rounding = howtos.covers[howto], howtos.rounding[howto]
        places = read.place - self._output.shift[outputs]
        read.value += np.where(origin == Origin.PLACE, places, 0)
        read.value += np.where(origin == Origin.PAGE, places & _PAGE, 0)
        special = np.flatnonzero(howtos.has_reading[howto])
        for one, where in howtos.grouped(howto[special]):
            if one.reading:
                read.value[special[where]] = one.reading(words[special[where]], places[special[where]])
        read.value += howtos.bias[howto]
        read.value[howtos.negated[howto]] *= -1
        read.form[(origin == Origin.ZERO) & (read.covers != 0xFFF)] = Form.CONSTANT
        return origin

    def _note_manners(self, read: Readings, words: Ints) -> None:
        inputs = self._inputs
        if self._relocator.base_reach and len(
            calls := np.flatnonzero(read.is_branch | (read.access == Access.SEQUENCE))
        ):
            rows = read.row[calls]
            old = words_of(inputs.data)[inputs.start[inputs.source[rows]] + inputs.relocations.offset[rows]]
            read.manner[calls] = self._relocator.manner(inputs.relocations.type[rows], old, words[calls])

    def is_ambiguous(self, rows: Ints) -> Mask:
        """Nothing shows whether these lead to a slot."""
        holds: Mask = self._howtos.may_skip_slot[self._inputs.howto[rows]] & self._hides_its_got
        return holds

    def _relaxed_to_offsets(self, read: Readings) -> Mask:
        """A slot lies above the base, and a variable below the thread pointer."""
        which: Mask = self._howtos.relaxed_by_value[self._inputs.howto[read.row]] & (read.value <= 0)
        read.access[which] = Access.TP_OFFSET
        return which

    def _choose_accesses(self, read: Readings) -> None:
        """For the types of which only the output shows what they give."""
        howto = self._inputs.howto[read.row]
        if len(which := np.flatnonzero(self._howtos.may_skip_slot[howto])):
            outputs = self._output.sections_at((read.whole - read.addend)[which] & self.wrap)
            read.access[which[(outputs != self._got) | (outputs == NONE)]] = Access.ADDRESS
        if len(which := np.flatnonzero(self._howtos.relaxed_by_value[howto])):
            dynamic = which[read.access[which] == Access.TLS_GD]
            words = self._image.load(read.whole[dynamic])
            is_module = (words.kind == Dynamic.MODULE) | ((words.kind == Dynamic.NONE) & (words.value == 1))
            read.access[dynamic[~is_module]] = Access.GOT_TP_OFFSET
            read.manner[which] = read.access[which]

    def _join_partners(self, read: Readings) -> None:
        if self._inputs.partner is None:
            return
        partner = self._inputs.partner[read.row]
        lower = np.flatnonzero((partner >= 0) & ~read.rewritten & (read.access != Access.SEQUENCE))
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
        read.whole[split] &= self.wrap
        narrow = split[read.covers[split] == 0xFFFFFFFF]
        loaded = self._inputs.allocated[self._inputs.source[read.row[narrow]]]
        read.complete[narrow] = (self._image.extent[1] >> 32 == 0) | ~loaded

    def _join_distances(self, read: Readings, which: Ints, origins: Ints) -> None:
        """For parts of distances from those addresses. One that stays alone is held against its own distance."""
        if not len(which):
            return
        read.addend[which] -= origins
        waiting = which[(read.verdict[which] == 0) & (read.access[which] != Access.HINT)]
        read.join_parts(waiting, read.owner[waiting], self._inputs.operand[read.row[waiting]])
        joined, origins = which[read.complete[which]], origins[read.complete[which]]
        read.addend[joined] += origins
        read.value[joined] = read.whole[joined] = (read.whole[joined] + origins) & self.wrap
        read.covers[joined], read.rounding[joined] = -1, 0

    def _add_base(self, read: Readings, based: Ints, origin: Ints, learn: bool) -> None:
        read.base = self._bases(read, learn)
        read.verdict[based[read.base[based] == NONE]] = Verdict.UNKNOWN_BASE
        based = based[read.base[based] != NONE]
        whole, parts = based[read.covers[based] == -1], based[read.covers[based] != -1]
        read.value[whole] += np.where((origin[whole] == Origin.BASE_PAGE), read.base[whole] & _PAGE, read.base[whole])
        read.whole[whole] = read.value[whole] & self.wrap
        self._join_distances(read, parts, read.base[parts])

    def _bases(self, read: Readings, learn: bool) -> Ints:
        """From the code's own references to the base symbol."""
        inputs = self._inputs
        if self.base_name <= 0 or (self.base is not None and self._file_bases is None):
            return np.full(len(read), NONE if self.base is None else self.base)
        names = at(inputs.key, inputs.operand[read.row], 0)
        uses = np.flatnonzero((names == self.base_name) & (read.access == Access.ADDRESS) & (read.verdict == 0))
        is_page = self._howtos.origin[inputs.howto[read.row[uses]]] == Origin.PAGE
        uses = uses[read.complete[uses] | (read.covers[uses] == 0xFFFFFFFF) | is_page]
        values = (read.whole[uses] - read.addend[uses] * read.complete[uses]) & self.wrap
        common = self.base or next(iter(commonest_by(np.zeros_like(uses), values)[1].tolist()), None)
        self.base = common if learn else self.base
        if self._file_bases is None:
            return np.full(len(read), NONE if common is None else common)
        files = inputs.file[inputs.source[read.row]]
        bases = self._file_bases if learn else self._file_bases.copy()
        shown, values, _ = commonest_by(files[uses], values)
        bases[shown] = np.where(bases[shown] == NONE, values, bases[shown])
        found: Ints = bases[files]
        return found

    @property
    def bases_known(self) -> int:
        of_files = 0 if self._file_bases is None else int((self._file_bases != NONE).sum())
        return of_files + (self.base is not None) + (self._module_base is not None)

    def base_of(self, sections: Ints) -> Ints:
        """That which the code of each counts on, or NONE."""
        if self._file_bases is None:
            return np.full(len(sections), NONE if self.base is None else self.base)
        return at(self._file_bases, at(self._inputs.file, sections, NONE), NONE)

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
        outside = self._howtos.addend_outside[self._inputs.howto[read.row[which]]]
        slots = (slots - read.addend[which] * outside) & self.wrap
        read.addend[which[outside]] = 0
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
            second = self._image.load(slots + self.slot_size)
            self._dtp_offsets(read, which, second)
            own = (words.kind == Dynamic.NONE) & (words.value == 1) & (not self._shared)
            defined = at(self._image.symbols.defined, words.symbol, True)
            loaded = (words.kind == Dynamic.MODULE) & np.where(
                second.symbol >= 0, words.symbol == second.symbol, defined
            )
            own &= at(self._image.symbols.defined, second.symbol, True)
            self._refuse(read, which[~own & ~loaded], "its first word is not the variable's module")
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
        of_code = self._inputs.allocated if self._relocator.offsets_in_data else self._inputs.executable
        in_code = of_code[self._inputs.source[rows]]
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
