"""Fields that several relocations add to and subtract from, where code shrinks and only the linker knows a distance."""

import numpy as np

from conformance.arch.relocations import ULEB128, Access
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, ints, mask_of, numbered
from conformance.linkmodel.inputs.howtos import uleb_at, words_of
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.readings import Readings
from conformance.linkmodel.proof.verdict import Verdict
from conformance.linkmodel.symbols.table import Resolution

DISTANCES = (Access.ADD, Access.SUBTRACT, Access.SET)


def judge_distances(context: Context, read: Readings, *, strict: bool) -> Ints:
    """With `strict`, a right field is not proved if a wrong one would have passed."""
    inputs, placement = context.inputs, context.placement
    names, definitions = placement.definitions(inputs.relocations.symbol[read.row])
    targets = at(inputs.symbol_section, definitions, NONE)
    in_section = context.symbols.resolutions(names, definitions) == Resolution.SECTION
    known = in_section & placement.is_decided(names, definitions)
    terms = read.addend.copy()
    terms[known] += placement.addresses(definitions[known]) - placement.origin[targets[known]]
    first, field = numbered(read.owner, inputs.relocation_key[read.row])
    totals = np.zeros(len(first), np.int64)
    np.add.at(totals, field, np.where(read.access == Access.SUBTRACT, -terms, terms))

    def of_any_term(which: Mask) -> Mask:
        return mask_of(field[which], len(first))

    rows, values = read.row[first], read.value[first]
    positions = inputs.start[inputs.source[rows]] + inputs.relocations.offset[rows]
    adds = ~of_any_term(read.access == Access.SET)
    totals[adds] += inputs.howtos.decode(inputs.howto[rows[adds]], words_of(inputs.data)[positions[adds]])
    is_uleb = ints(one.field is ULEB128 for one in inputs.howtos.listed)[inputs.howto[rows]]
    covers = read.covers[first]
    for one in np.flatnonzero(is_uleb).tolist():
        values[one], length = uleb_at(context.output.read_at(int(read.place[first[one]]), 9), 0)
        if adds[one]:
            # A sum wraps round in the room that it has.
            totals[one] += uleb_at(inputs.data[positions[one] : positions[one] + 9], 0)[0] & ~0x7F
            covers[one] = (1 << 7 * length) - 1
    unplaced = of_any_term(~known)
    right = ((totals ^ values) & covers == 0) & ~unplaced
    uncertain = of_any_term(~at(placement.certain, targets))
    # An FDE goes with its function, whichever copy that is.
    sources = inputs.source[read.row]
    outside_group = of_any_term((at(inputs.group, targets, NONE) != inputs.group[sources]) & ~inputs.is_frame[sources])
    guessed = of_any_term(~at(placement.located, targets))
    guessed |= uncertain & outside_group
    # No debugger looks at a distance in code that is gone, and linkers write what they like there.
    folded = of_any_term(at(placement.shared(), targets)) if context.request.folds else False
    free = (uncertain | folded) & ~inputs.allocated[inputs.source[rows]]
    proved = right & ~(free | guessed) if strict else right | free
    verdicts = [Verdict.PROVED, Verdict.FREE, Verdict.TARGET_NOT_FOUND, Verdict.GUESSED]
    return np.select([proved, free, unplaced, guessed], verdicts, Verdict.WRONG_ADDRESS)[field]
