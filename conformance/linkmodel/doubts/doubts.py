"""A doubt names what it keeps from being judged, and covers only the sections and names that its cause can reach.

Later stages apply it once. What it keeps from accusing, it also keeps from counting as proved.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Flag, auto

import numpy as np

from conformance.linkmodel.arrays import Ints, Mask, at, mask_of
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.stage import Stage


class Aspect(Flag):
    # Of sections
    CONTENTS = auto()
    """Their bytes may be changed or moved, so that nothing shows for certain where they are."""
    REFERENCES = auto()
    """Where their relocations lead."""
    SURVIVAL = auto()
    ORDER = auto()
    """Which output section they join, and in which order."""
    ADDRESS = auto()
    """Their alignment, and the segments that hold them."""
    # Of names
    DEFINITION = auto()
    EXPORT = auto()
    # Of the whole output
    LIBRARIES = auto()
    HEADERS = auto()
    """The entry point, the kind of file, the dynamic section and the properties."""
    UNCHECKED = auto()
    """Something was asked for that no rule looks at. Every rule still holds."""

    LAYOUT = ORDER | ADDRESS
    EVERYTHING = CONTENTS | REFERENCES | SURVIVAL | LAYOUT | DEFINITION | EXPORT | LIBRARIES | HEADERS


OF_THE_WHOLE = Aspect.LIBRARIES | Aspect.HEADERS


@dataclass(frozen=True, kw_only=True, eq=False)
class Doubt:
    what: str
    why: str
    aspects: Aspect
    sections: Mask | None = None
    names: Mask | None = None
    answered: bool = False
    """It only turns off rules that do not apply. The layout stage judges in their place, and says what it cannot."""

    def __str__(self) -> str:
        return f"{self.what} ({self.why})"

    @property
    def reaches_something(self) -> bool:
        masks = [mask for mask in (self.sections, self.names) if mask is not None]
        return not masks or bool(self.aspects & OF_THE_WHOLE) or any(mask.any() for mask in masks)


class Doubts(Stage):
    def __init__(self, inputs: Inputs, doubts: Iterable[Doubt]) -> None:
        self._sizes = len(inputs), len(inputs.names)
        self.listed = list({str(doubt): doubt for doubt in doubts if doubt.reaches_something}.values())
        self.freeze()

    def about(self, aspects: Aspect) -> Doubt | None:
        """The first that has one of those aspects, wherever it reaches."""
        return next((doubt for doubt in self.listed if doubt.aspects & aspects), None)

    def sections(self, aspects: Aspect) -> Mask:
        return self._union([one.sections for one in self.listed if one.aspects & aspects], self._sizes[0])

    def names(self, aspects: Aspect) -> Mask:
        return self._union([one.names for one in self.listed if one.aspects & aspects], self._sizes[1])

    def first_over(self, sources: Ints, targets: Ints, names: Ints) -> Ints:
        """For each reference, the position of a doubt that covers it. The length of `listed` stands for none."""
        found = np.full(len(sources), len(self.listed))
        for position, doubt in reversed(list(enumerate(self.listed))):
            if doubt.sections is not None and doubt.aspects & (Aspect.CONTENTS | Aspect.REFERENCES | Aspect.SURVIVAL):
                found[doubt.sections[sources] | at(doubt.sections, targets)] = position
            if doubt.names is not None and doubt.aspects & (Aspect.DEFINITION | Aspect.EXPORT):
                found[doubt.names[names]] = position
        return found

    @staticmethod
    def _union(masks: list[Mask | None], size: int) -> Mask:
        union = mask_of([], size)
        for mask in masks:
            union |= False if mask is None else mask
        return union
