"""Reads the relocations that `-r` and `--emit-relocs` write, in the terms of relocated fields."""

import numpy as np

from conformance import constants as c
from conformance.arch.relocations import Access
from conformance.linkmodel.arrays import NONE, Index, Ints, at, distinct, numbered, ranks, starts_of
from conformance.linkmodel.proof.fitting import Fitter
from conformance.linkmodel.proof.image import Form
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.targets import Targets
from conformance.linkmodel.proof.verdicts import Verdict
from conformance.linkmodel.resolution import Resolution


class WrittenReader:
    """An `IMPORT` here is a global symbol of the output's own symbol table."""

    def __init__(self, model: Resolution, targets: Targets, fitter: Fitter) -> None:
        assert model.output
        self._inputs, self._output, self._targets, self._fitter = model.inputs, model.output, targets, fitter
        output, written = self._output, self._output.relocations
        self._written = written
        origins = np.where(at(output.loaded, written.header), 0, at(output.base, written.header, 0))
        self._places = origins + written.offset
        self._by_place = Index(self._places)
        self.problems: dict[int, str] = {}
        self.wrap = -1

    def read(self, rows: Ints, owners: Ints, homes: Ints, starts: Ints, *, learn: bool = False) -> Readings:
        inputs, output, written = self._inputs, self._output, self._written
        places = starts + self._fitter.field_offsets(inputs.source[rows], starts, inputs.relocations.offset[rows])
        access = inputs.types.access[inputs.kind[rows]]
        hints = (access == Access.HINT) | (access == Access.PADDING)
        plain = np.where(hints, Access.HINT, Access.ADDRESS).astype(np.int8)
        read = Readings.blank(rows, owners, places, plain, inputs.relocations.addend[rows])
        found = self._counterparts(places, inputs.relocations.type[rows], owners)
        symbols, addends = at(written.symbol, found, NONE), at(written.addend, found, 0)
        implicit = np.flatnonzero(at(written.implicit, found))
        words = at(output.words, output.positions(homes[implicit], places[implicit], np.zeros_like(implicit)), 0)
        addends[implicit] = inputs.types.decode(inputs.kind[rows[implicit]], words)
        local = at(output.symbols.local, symbols, True)
        read.form[~local], read.symbol[~local] = Form.IMPORT, symbols[~local]
        read.value = addends + np.where(local, at(output.symbol_address, symbols, 0), 0)
        read.whole = read.value.copy()
        read.form[local & (at(output.symbols.header, symbols, NONE) < 0)] = Form.CONSTANT
        read.verdict[(found < 0) & ~hints] = Verdict.NOT_WRITTEN
        read.verdict[implicit[(inputs.kind[rows[implicit]] == 0) | (output.elf.type != c.ET_REL)]] = (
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
