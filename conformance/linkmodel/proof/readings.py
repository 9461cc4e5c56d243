"""What relocated fields have come to mean in the output, one array for each property."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from conformance.arch.relocations import ALL_BITS, Access, Manner
from conformance.linkmodel.arrays import Ints, Mask, among, distinct, first_by, nones, numbered
from conformance.linkmodel.image.image import Form


@dataclass(kw_only=True)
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
    manner: Ints
    """Of a call, its `Manner`. Of a constant that is relaxed by value, the `Access` that it now has."""
    base: Ints
    """The base symbol's address, as the code has it, or NONE."""
    verdict: Ints
    """Set if the reading alone decides."""

    @classmethod
    def blank(cls, *, rows: Ints, owners: Ints, places: Ints, access: Ints, addends: Ints) -> "Readings":
        size = len(rows)
        return cls(
            row=rows,
            owner=owners,
            place=places,
            access=access,
            value=np.zeros(size, np.int64),
            addend=addends,
            covers=np.full(size, ALL_BITS),
            rounding=np.zeros(size, np.int32),
            form=np.full(size, Form.LINKED, np.int8),
            symbol=nones(size),
            whole=np.zeros(size, np.int64),
            complete=np.ones(size, bool),
            rewritten=np.zeros(size, bool),
            slot=nones(size),
            manner=np.zeros(size, np.int8),
            base=nones(size),
            verdict=np.zeros(size, np.int8),
        )

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, which: Any) -> "Readings":
        return Readings(**{name: column[which] for name, column in vars(self).items()})

    def __setitem__(self, which: Any, others: "Readings") -> None:
        for name, column in vars(self).items():
            column[which] = getattr(others, name)

    @classmethod
    def joined(cls, parts: list["Readings"]) -> "Readings":
        return cls(**{one.name: np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(cls)})

    @property
    def usable(self) -> Mask:
        """Those that give a whole value, and have no verdict yet."""
        holds: Mask = self.complete & (self.verdict == 0)
        return holds

    @property
    def is_address(self) -> Mask:
        """Those that are a whole address, with no symbol lookup or resolver between."""
        holds: Mask = self.usable & (self.access == Access.ADDRESS) & (self.form <= Form.LINKED)
        return holds

    @property
    def is_branch(self) -> Mask:
        return among(self.access, Access.BRANCH, Access.CALL)

    @property
    def may_skip(self) -> Mask:
        holds: Mask = self.is_branch & (self.manner & Manner.MAY_SKIP.value != 0)
        return holds

    def join_parts(self, which: Ints, *keys: Ints) -> None:
        """Completes values that are split over fields, such as a page and an offset, from those with equal keys."""
        _, group = numbered(*keys, self.access[which], self.addend[which])
        covers, values = self.covers[which], self.value[which]
        whole, covered, rounding = values.copy(), covers.copy(), self.rounding[which]
        # Unless the high part is rounded for it, a low part counts without its sign.
        unsigned, is_rounded = values & covers, rounding != 0
        for part in distinct(covers).tolist():
            giver = first_by(group[covers == part], np.flatnonzero(covers == part), len(group))[group]
            taken = (giver >= 0) & (covered & part == 0)
            whole[taken] += values[giver[taken]]
            unsigned[taken] |= values[giver[taken]] & part
            is_rounded[taken] |= rounding[giver[taken]] != 0
            covered[taken] |= part
        whole = np.where(is_rounded, whole, unsigned)
        newly = ~self.complete[which] & (covered == -1)
        self.whole[which[newly]], self.complete[which[newly]] = whole[newly], True


@dataclass(frozen=True, kw_only=True)
class Fields:
    """Relocations that are to be read, and where their sections are."""

    rows: Ints
    owners: Ints
    """As in `Readings`."""
    outputs: Ints
    starts: Ints
    anchors: Ints
    """The section on whose placement each rests: its own, or the function that its FDE describes."""
