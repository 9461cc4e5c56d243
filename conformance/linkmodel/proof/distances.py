"""Fields that several relocations add to and subtract from, where code shrinks and only the linker knows a distance."""

import numpy as np

from conformance.arch.relocations import ULEB128, Access
from conformance.linkmodel.arrays import NONE, Ints, at, ints, mask_of, numbered
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.targets import Kind
from conformance.linkmodel.proof.verdicts import Verdict
from conformance.linkmodel.types import uleb_at, words_of


def judge_distances(context: Context, read: Readings) -> Ints:
    inputs, witness = context.inputs, context.witness
    names, definitions = witness.definitions(inputs.relocations.symbol[read.row])
    targets = at(inputs.symbol_home, definitions, NONE)
    known = (context.targets.kinds(names, definitions) == Kind.SECTION) & witness.is_decided(names, definitions)
    terms = read.addend.copy()
    terms[known] += witness.addresses(definitions[known]) - witness.origin[targets[known]]
    first, field = numbered(read.owner, inputs.relocation_key[read.row])
    totals = np.zeros(len(first), np.int64)
    np.add.at(totals, field, np.where(read.access == Access.SUBTRACT, -terms, terms))
    rows, values, covers = read.row[first], read.value[first], read.covers[first]
    positions = inputs.start[inputs.source[rows]] + inputs.relocations.offset[rows]
    adds = ~mask_of(field[read.access == Access.SET], len(first))
    totals[adds] += inputs.types.decode(inputs.kind[rows[adds]], words_of(inputs.data)[positions[adds]])
    for one in np.flatnonzero(ints(kind.field is ULEB128 for kind in inputs.types.listed)[inputs.kind[rows]]).tolist():
        values[one] = uleb_at(context.output.read_at(int(read.place[first[one]]), 9), 0)[0]
    right = (totals ^ values) & covers == 0
    unplaced = mask_of(field[~known], len(first))
    doubtful = mask_of(field[~at(witness.sure & ~witness.provisional, targets)], len(first))
    doubtful &= mask_of(field[at(inputs.group, targets, NONE) != inputs.group[inputs.source[read.row]]], len(first))
    doubtful |= mask_of(field[~at(witness.sure, targets)], len(first))
    # No debugger looks at a distance in code that is gone, and linkers write what they like there.
    removable = mask_of(
        field[
            at(
                ~witness.placed | witness.provisional | (witness.shared() if context.model.link.command.icf else False),
                targets,
                True,
            )
        ],
        len(first),
    )
    unloaded = ~inputs.allocated[inputs.source[rows]]
    choices = [right & ~unplaced, removable & unloaded, unplaced, doubtful]
    return np.select(choices, [0, 0, Verdict.TARGET_NOT_FOUND, Verdict.GUESSED], Verdict.WRONG_ADDRESS)[field]
