"""What relocated fields have come to mean in the output, one array for each property."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from conformance.linkmodel.arrays import Ints, Mask, distinct, first_by, nones, numbered
from conformance.linkmodel.proof.image import Form


@dataclass
class Readings:
    """A field is right if `value` is its symbol's address plus `addend`, in the bits that it `covers`."""

    row: Ints
    """Of the relocation."""
    owner: Ints
    """The position of its section among those that were read together."""
    place: Ints
    access: Ints
    value: Ints
    addend: Ints
    covers: Ints
    rounding: Ints
    form: Ints
    symbol: Ints
    """Of an import, in the output."""
    whole: Ints
    """The value, with the parts that other fields hold."""
    complete: Mask
    rewritten: Mask
    slot: Ints
    """The GOT slot through which it goes, if any."""
    verdict: Ints
    """Set if the reading alone decides."""

    @classmethod
    def blank(cls, rows: Ints, owners: Ints, places: Ints, access: Ints, addends: Ints) -> "Readings":
        size = len(rows)
        value, whole = np.zeros(size, np.int64), np.zeros(size, np.int64)
        rounding, verdict, form = np.zeros(size, np.int16), np.zeros(size, np.int8), np.full(size, Form.LINKED, np.int8)
        flags = np.ones(size, bool), np.zeros(size, bool)
        head = rows, owners, places, access, value, addends, nones(size), rounding, form, nones(size), whole
        return cls(*head, *flags, nones(size), verdict)

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, which: Any) -> "Readings":
        return Readings(*(column[which] for column in vars(self).values()))

    def __setitem__(self, which: Any, others: "Readings") -> None:
        for name, column in vars(self).items():
            column[which] = getattr(others, name)

    @classmethod
    def joined(cls, parts: list["Readings"]) -> "Readings":
        return cls(*(np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(cls)))

    def join_parts(self, which: Ints, *keys: Ints) -> None:
        """Completes values that are split over fields, such as a page and an offset, from those with equal keys."""
        _, group = numbered(*keys, self.access[which], self.addend[which])
        covers, values = self.covers[which], self.value[which]
        whole, covered = values.copy(), covers.copy()
        for part in distinct(covers).tolist():
            giver = first_by(group[covers == part], np.flatnonzero(covers == part), len(group))[group]
            taken = (giver >= 0) & (covered & part == 0)
            whole[taken] += values[giver[taken]]
            covered[taken] |= part
        newly = ~self.complete[which] & (covered == -1)
        self.whole[which[newly]], self.complete[which[newly]] = whole[newly], True
