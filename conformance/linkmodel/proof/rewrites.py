"""Finds the instructions that a linker rewrote, and asks the architecture what they now mean."""

from collections.abc import Iterator

import numpy as np

from conformance.arch.relocations import UNCHANGED, Access, Meaning, Origin, Rereading, Site, Wrong
from conformance.base.constants import STT_SECTION
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, mask_of, numbered, signed
from conformance.linkmodel.image.image import Form
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.inputs.fixed import FixedBytes
from conformance.linkmodel.inputs.howtos import words_of
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.placement.shrinkage import Shrinkage
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.verdict import Verdict

_WORTH_A_SHAPE = 4
_PROBES = (0x100, 0x1100)


class Rewrites:
    """Of one batch of readings, whose sections start at `starts` and at `positions` in the output's data."""

    def __init__(
        self,
        inputs: Inputs,
        fixed: FixedBytes,
        shrinkage: Shrinkage,
        output: Output,
        readings: Readings,
        starts: Ints,
        positions: Ints,
    ) -> None:
        self._inputs, self._output, self._readings = inputs, output, readings
        self._relocator = inputs.howtos.relocator
        source, howto = inputs.source[readings.row], inputs.howto[readings.row]
        own = self._at = np.flatnonzero(inputs.howtos.has_window[howto] & fixed.is_in_code(readings.row))
        self._rows, source, self._howto = readings.row[own], source[own], howto[own]
        low, high = fixed.windows(self._rows)
        self._lead = inputs.relocations.offset[self._rows] - low
        new_low, new_high = (shrinkage.moved(source, starts[own], offsets) for offsets in (low, high))
        self._old, self._old_size = inputs.start[source] + low, high - low
        self._new, self._new_size = positions[own] + new_low, new_high - new_low
        self._address = starts[own] + new_low
        self._before, self._after = words_of(inputs.data)[self._old], self._output.words[self._new]
        # A window that the start of its section cuts short begins later.
        opcode = inputs.howtos.opcode_bits[self._howto] >> 8 * (inputs.howtos.before[self._howto] - self._lead)
        opcode &= np.where(self._old_size < 8, (1 << 8 * np.minimum(self._old_size, 7)) - 1, -1)
        self._changed: Mask = ((self._before ^ self._after) & opcode != 0) | (self._old_size != self._new_size)
        self._changed |= inputs.howtos.always_reread[self._howto]
        self._opcode = opcode
        calls = np.flatnonzero(fixed.has_call(self._rows) & ~self._changed & ~fixed.may_shrink[source])
        self._changed[calls] = self._differs_before_the_call(fixed, calls)
        self._consumed = mask_of(own[self._changed & fixed.has_call(self._rows)] + 1, len(readings) + 1)[:-1]
        self._changed &= ~self._consumed[own]

    def _differs_before_the_call(self, fixed: FixedBytes, which: Ints) -> Mask:
        """Between the field of a TLS sequence and the window of its call."""
        inputs, rows = self._inputs, self._rows[which]
        past_field = self._lead[which] + inputs.howtos.size[self._howto[which]]
        sizes = fixed.windows(rows + 1)[0] - inputs.relocations.offset[rows] + self._lead[which] - past_field
        old, new = (
            words_of(inputs.data)[self._old[which] + past_field],
            self._output.words[self._new[which] + past_field],
        )
        differs: Mask = (old ^ new) & (1 << 8 * np.clip(sizes, 0, 7)) - 1 != 0
        return differs

    def apply(self, problems: dict[int, str]) -> Mask:
        """Changes the readings. Returns those whose value counts from the base symbol."""
        readings, based = self._readings, mask_of([], len(self._readings))
        for where, meaning, values in self._meanings():
            one = self._at[where]
            if meaning is UNCHANGED:
                continue
            readings.rewritten[one] = True
            if isinstance(meaning, Wrong):
                readings.verdict[one] = Verdict.WRONG_REWRITE
                problems.update(dict.fromkeys(np.atleast_1d(readings.row[one]).tolist(), meaning.problem))
                continue
            readings.access[one] = Access.HINT if meaning.access is Access.SEQUENCE else meaning.access
            readings.verdict[one] = Verdict.UNKNOWN_CODE if meaning.access is Access.UNKNOWN else 0
            readings.value[one], readings.covers[one], readings.rounding[one] = values, meaning.covers, meaning.rounding
            readings.form[one] = Form.CONSTANT if meaning.origin is Origin.ZERO and meaning.covers < 0 else Form.LINKED
            based[one] = meaning.origin is Origin.BASE
        if self._relocator.addend_outside:
            # Beside a section symbol the addend is part of the target, which the new instruction does not tell apart.
            symbols = self._inputs.operand[readings.row]
            offset = at(self._inputs.symbols.type, symbols, 0) == STT_SECTION
            offset &= among(self._inputs.access[readings.row], Access.BRANCH, Access.CALL)
            readings.verdict[readings.rewritten & offset] = Verdict.UNKNOWN_CODE
            readings.addend[readings.rewritten] = 0
        readings.access[self._consumed], readings.rewritten[self._consumed] = Access.HINT, True
        return based

    def _meanings(self) -> Iterator[tuple[int | Ints, Rereading, int | Ints]]:
        waiting = self._changed.copy()
        if self._relocator.rewrites_by_shape:
            yield from self._by_shape(waiting)
        if not waiting.any():
            return
        _, group = numbered(self._readings.owner[self._at], self._inputs.operand[self._rows])
        beside_a_change = mask_of(group[waiting], len(group))[group]
        understood = self._changed & ~waiting
        asked = beside_a_change & ~self._consumed[self._at] & ~understood
        order = np.flatnonzero(asked)
        order = order[np.argsort(group[order], kind="stable")]
        sites, ends = self._sites(order), np.flatnonzero(np.diff(group[order], append=NONE)) + 1
        for start, end in zip([0, *ends[:-1].tolist()], ends.tolist(), strict=True):
            own = [
                site._replace(partner=site.partner - start) if site.partner >= 0 else site for site in sites[start:end]
            ]
            for where, meaning in zip(order[start:end].tolist(), self._reread(own), strict=True):
                yield where, meaning, 0 if isinstance(meaning, Wrong) else signed(meaning.value)

    def _reread(self, sites: list[Site]) -> list[Rereading]:
        return self._relocator.reread(sites, self._output)

    def _by_shape(self, waiting: Mask) -> Iterator[tuple[Ints, Rereading, Ints]]:
        """Sites that differ only in their fields are understood once, if the meaning follows the field."""
        howtos = self._inputs.howtos
        own = np.flatnonzero(waiting & among(howtos.access[self._howto], Access.GOT, Access.GOT_TP_OFFSET))
        fields = howtos.decode(self._howto[own], self._after[own] >> 8 * self._lead[own])
        opcodes = (words[own] & self._opcode[own] for words in (self._before, self._after))
        first, shape = numbered(self._howto[own], self._lead[own], *opcodes, fields >> 63)
        for number in np.flatnonzero(np.bincount(shape) >= _WORTH_A_SHAPE).tolist():
            [site] = self._sites(own[first[number : number + 1]])
            probes = [probe if fields[first[number]] >= 0 else -probe for probe in _PROBES]
            probed = (site.new[: site.lead] + probe.to_bytes(4, "little", signed=True) for probe in probes)
            one, other = (self._reread([site._replace(new=new, address=0)])[0] for new in probed)
            if isinstance(one, Meaning) and one._replace(value=one.value + probes[1] - probes[0]) == other:
                alike = shape == number
                addresses = self._address[own[alike]] if one.origin is Origin.PLACE else 0
                waiting[own[alike]] = False
                yield own[alike], one, fields[alike] + one.value - probes[0] + addresses

    def _sites(self, which: Ints) -> list[Site]:
        old, new, rows = self._inputs.data, self._output.data, self._rows[which]
        partners = np.full(len(which), NONE)
        if self._inputs.partner is not None:
            position = {one: nth for nth, one in enumerate(self._at[which].tolist())}
            wanted = np.where(
                self._inputs.partner[rows] >= 0, self._at[which] + self._inputs.partner[rows] - rows, NONE
            )
            partners[:] = [position.get(one, NONE) for one in wanted.tolist()]
        places = zip(
            *(one[which].tolist() for one in (self._old, self._old_size, self._new, self._new_size)), strict=True
        )
        columns = [self._changed[which], self._lead[which], self._address[which]]
        columns += [self._inputs.access[rows], self._inputs.addend[rows]]
        facts = zip(*(one.tolist() for one in columns), strict=True)
        return [
            Site(
                type=number,
                kind=self._relocator.types[number],
                old=old[start : start + size],
                new=new[now : now + left],
                changed=changed,
                lead=lead,
                address=address,
                partner=partner,
                access=Access(access),
                addend=addend,
            )
            for number, partner, (start, size, now, left), (changed, lead, address, access, addend) in zip(
                self._inputs.relocations.type[rows].tolist(), partners.tolist(), places, facts, strict=True
            )
        ]
