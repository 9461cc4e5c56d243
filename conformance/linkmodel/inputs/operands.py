"""What each relocation is about, where that takes more than its own symbol and addend."""

from typing import NamedTuple, Protocol

import numpy as np

from conformance.arch.relocations import Access, Origin
from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, find_sorted, nones
from conformance.linkmodel.inputs.howtos import Howtos
from conformance.linkmodel.tables import Relocations, Symbols


class _Inputs(Protocol):
    howtos: Howtos
    relocations: Relocations
    symbols: Symbols
    howto: Ints
    source: Ints
    relocation_key: Ints
    symbol_section: Ints
    thread_local: Mask

    def called(self, name: str) -> Ints: ...

    @staticmethod
    def place_key(rows: Ints, offsets: Ints) -> Ints: ...


class Operands(NamedTuple):
    symbol: Ints
    addend: Ints
    access: Ints
    partner: Ints | None


def move_markers(relocations: Relocations, howtos: Howtos) -> None:
    """To the instructions that they are about. One with no symbol has that of the relocation before it."""
    if not howtos.is_moved.any():
        return
    own = howtos.of_types(relocations.type)
    rows = np.flatnonzero(howtos.is_moved[own])
    for one, where in howtos.grouped(own[rows]):
        if one.moved:
            relocations.offset[rows[where]] = one.moved(
                relocations.offset[rows[where]], relocations.addend[rows[where]]
            )
    nameless = rows[relocations.symbol[rows] == NONE]
    relocations.symbol[nameless] = relocations.symbol[nameless - 1]


def operands_of(inputs: _Inputs) -> Operands:
    howtos, symbols, addends = inputs.howtos, inputs.relocations.symbol, inputs.relocations.addend
    access = howtos.access[inputs.howto]
    if howtos.bias.any():
        addends = addends + howtos.bias[inputs.howto]
    if (padding := access == Access.PADDING).any():
        addends = np.where(padding, howtos.relocator.padding(np.where(padding, addends, 0), symbols != NONE), addends)
    if howtos.if_thread_local.any():
        is_thread_local = (inputs.symbols.type == c.STT_TLS) | at(inputs.thread_local, inputs.symbol_section)
        other = howtos.if_thread_local[inputs.howto]
        access = np.where(at(is_thread_local, symbols) & (other != Access.UNKNOWN), other, access)
    return _through_own_slots(inputs, _with_partners(inputs, Operands(symbols, addends, access, None)))


def _pointed_at(inputs: _Inputs, rows: Ints, addends: Ints | int, among: Ints) -> Ints:
    """The relocation, of those `among`, that is at the symbol of each."""
    labels = inputs.relocations.symbol[rows]
    places = inputs.place_key(at(inputs.symbol_section, labels, NONE), at(inputs.symbols.value, labels, 0) + addends)
    return at(among, find_sorted(inputs.relocation_key[among], places), NONE)


def _with_partners(inputs: _Inputs, plain: Operands) -> Operands:
    """A relocation may point at another, and hold the rest of that one's value."""
    origin = inputs.howtos.origin[inputs.howto]
    if not len(lower := np.flatnonzero(origin == Origin.PARTNER)):
        return plain
    uppers = np.flatnonzero((origin == Origin.PLACE) & (inputs.howtos.rounding[inputs.howto] != 0))
    upper, access = _pointed_at(inputs, lower, 0, uppers), plain.access
    paired = at(inputs.source, upper, NONE) == inputs.source[lower]
    access[lower[~paired | (plain.addend[lower] != 0)]] = Access.UNKNOWN
    lower, upper = lower[paired], upper[paired]
    partner, symbols, addends = nones(len(access)), plain.symbol.copy(), plain.addend.copy()
    partner[lower], symbols[lower], addends[lower] = upper, symbols[upper], addends[upper]
    access[lower] = np.where(access[lower] == Access.ADDRESS, access[upper], access[lower])
    return Operands(symbols, addends, access, partner)


def _through_own_slots(inputs: _Inputs, plain: Operands) -> Operands:
    """A reference to a slot that the compiler wrote is one to what the slot holds, wherever the linker keeps that."""
    howtos = inputs.howtos
    if not howtos.relocator.own_slots or not len(tables := inputs.called(howtos.relocator.own_slots)):
        return plain
    is_address = plain.access == Access.ADDRESS
    slots = np.flatnonzero(is_address & np.isin(inputs.source, tables))
    uses = np.flatnonzero(is_address & np.isin(at(inputs.symbol_section, plain.symbol, NONE), tables))
    uses = uses[(howtos.origin[inputs.howto[uses]] == Origin.BASE)]
    slot = _pointed_at(inputs, uses, plain.addend[uses], slots)
    uses, slot = uses[slot != NONE], slot[slot != NONE]
    symbols, addends = plain.symbol.copy(), plain.addend.copy()
    symbols[uses], addends[uses], plain.access[uses] = symbols[slot], addends[slot], Access.GOT
    return plain._replace(symbol=symbols, addend=addends)
