"""Sections that cannot be told apart, and the places that they have between them.

Which is where stays a guess. But if there are just as many places as sections, each place holds one of them, so a fault
in any would leave a section with no place. That is how their relocations can be proved and refuted.
"""

import numpy as np

from conformance.linkmodel.arrays import NONE, Ints, Mask, counts_of, distinct, least_by, mask_of


class LookAlikes:
    """Its columns are by candidate: a section, or one copy of it, at a place that nothing contradicts."""

    def __init__(self, sections: Ints, starts: Ints, bound: Mask) -> None:
        """A candidate is `bound` if its section must be at one of its candidates, and have that place to itself."""
        section = np.unique(sections, return_inverse=True)[1]
        place = np.unique(starts, return_inverse=True)[1]
        size = len(sections)
        family = np.arange(size)
        while size and (family != (joined := _least_of(place, _least_of(section, family)))).any():
            family = joined
        spare = _count(family, place) - _count(family, section)
        is_closed = ~mask_of(family[~bound], size)[family]
        self.family = np.where(is_closed & (spare == 0), family, NONE)
        """One number for all that share just enough places."""
        self.crowded = np.where(is_closed & (spare < 0), family, NONE)
        """The same for those that have too few."""


def _least_of(keys: Ints, values: Ints) -> Ints:
    found: Ints = least_by(keys, values, len(keys), len(keys))[keys]
    return found


def _count(family: Ints, values: Ints) -> Ints:
    """For each candidate, how many different values its family has."""
    size = max(len(family), 1)
    found: Ints = counts_of(distinct(family * size + values) // size, size)[family]
    return found
