"""Reads the relocations that `-r` and `--emit-relocs` write, in the terms of relocated fields."""

import numpy as np

from conformance.arch.relocations import Access
from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Index, Ints, at, distinct, numbered, ranks, starts_of
from conformance.linkmodel.image.image import Form
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.placement.fitting import Fitter
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.verdict import Verdict


class WrittenReader:
    """An `IMPORT` here is a global symbol of the output's own symbol table."""

    bases_known = 0

    def __init__(self, inputs: Inputs, fitter: Fitter, output: Output) -> None:
        self._inputs, self._output, self._fitter = inputs, output, fitter
        output, written = self._output, self._output.relocations
        self._written = written
        origins = at(np.where(output.loaded, output.shift, output.base), written.header, 0)
        self._places = origins + written.offset
        self._by_place = Index(self._places)
        self.problems: dict[int, str] = {}
        self.wrap = -1

    def read(self, rows: Ints, owners: Ints, outputs: Ints, starts: Ints, *, learn: bool = False) -> Readings:
        inputs, output, written = self._inputs, self._output, self._written
        places = starts + self._fitter.field_offsets(inputs.source[rows], starts, inputs.relocations.offset[rows])
        access = inputs.howtos.access[inputs.howto[rows]]
        hints = (access == Access.HINT) | (access == Access.PADDING)
        hints |= inputs.howtos.is_moved[inputs.howto[rows]] & output.elf.linked
        plain = np.where(hints, Access.HINT, Access.ADDRESS).astype(np.int8)
        addends = inputs.relocations.addend[rows]
        read = Readings.blank(rows=rows, owners=owners, places=places, access=plain, addends=addends)
        found = self._counterparts(places, inputs.relocations.type[rows], owners)
        symbols, addends = at(written.symbol, found, NONE), at(written.addend, found, 0)
        implicit = np.flatnonzero(at(written.implicit, found))
        words = at(output.words, output.positions(outputs[implicit], places[implicit], np.zeros_like(implicit)), 0)
        addends[implicit] = inputs.howtos.addends(inputs.howto[rows[implicit]], words)
        local = at(output.symbols.local, symbols, True)
        read.form[~local], read.symbol[~local] = Form.IMPORT, symbols[~local]
        read.value = addends + np.where(local, at(output.symbol_address, symbols, 0), 0)
        read.whole = read.value.copy()
        read.form[local & (at(output.symbols.header, symbols, NONE) < 0)] = Form.CONSTANT
        read.verdict[(found < 0) & ~hints] = Verdict.NOT_WRITTEN
        read.verdict[implicit[(inputs.howto[rows[implicit]] == 0) | (output.elf.type != c.ET_REL)]] = (
            Verdict.UNKNOWN_TYPE
        )
        return read

    def _counterparts(self, places: Ints, types: Ints, owners: Ints) -> Ints:
        """Of several relocations with one place and type, the nth answers to the nth."""
        near = self._by_place.join(distinct(places))[0]
        _, keys = numbered(
            np.concatenate((self._places[near], places)), np.concatenate((self._written.type[near], types))
        )
        theirs, ours = keys[: len(near)], keys[len(near) :]
        counts = np.bincount(theirs, minlength=len(keys))
        nth = ranks(numbered(owners, ours)[1])
        ranked = near[np.argsort(theirs, kind="stable")]
        return at(ranked, np.where(nth < counts[ours], starts_of(counts)[ours] + nth, NONE), NONE)
