"""What became of each input section of a link, in plain values for people."""

import os
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import Ints, at, mask_of
from conformance.linkmodel.leftovers import Leftovers
from conformance.linkmodel.view import Drop, InputSection, LinkModel, OutputModel

_DROPS = {
    Drop.COMDAT: "another copy of its COMDAT group prevails",
    Drop.EXCLUDED: "it has SHF_EXCLUDE",
    Drop.SCRIPT: "the script discards it",
}


class Fate(StrEnum):
    KEPT = "kept"
    FOLDED = "folded"
    MERGED = "merged"
    COLLECTED = "collected"
    DISCARDED = "discarded"
    LOST = "lost"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class MappedSection:
    file: str
    index: int
    name: str
    size: int
    fate: Fate
    output: str
    """The output section."""
    address: int | None
    why: str
    chain: tuple[str, ...]
    """The sections that keep it alive, from a root down to itself."""

    @property
    def label(self) -> str:
        return _label(self.file, self.name)


def section_map(model: LinkModel) -> list[MappedSection]:
    """Those with contents of their own. Symbols, relocations and groups are the linker's to rewrite.

    They are in input order, but what the command names by a relative path, as one's own objects are, comes first.
    """
    if not isinstance(model, OutputModel):
        return []
    inputs, leftovers = model.inputs, Leftovers(model)
    used_by = _users(model, leftovers)
    first_at: dict[tuple[int, int], InputSection] = {}
    mapped = []
    for section in inputs.select(inputs.copied & (inputs.size > 0)):
        holder, address = int(leftovers.output_section[section]), int(leftovers.address[section])
        place = model.output.place(holder, address) if holder >= 0 else None
        fate, why = _fate(model, leftovers, section, inputs.get(used_by[section]))
        if fate is Fate.KEPT and model.liveness.foldable[section]:
            leader = first_at.setdefault((holder, address), section)
            if leader is not section:
                fate, why = Fate.FOLDED, f"it shares its address with {_label(leader.file.name, leader.name)}"
        output, start = (place.section.name, place.address) if place else ("", None)
        header, chain = section.section, _chain(section, used_by, model) if place or fate is Fate.LOST else ()
        mapped.append(
            MappedSection(section.file.name, header.index, header.name, header.size, fate, output, start, why, chain)
        )
    return sorted(mapped, key=lambda one: os.path.isabs(one.file))


def _fate(
    model: OutputModel, leftovers: Leftovers, section: InputSection, user: InputSection | None
) -> tuple[Fate, str]:
    is_needed = model.fates.needed[section]
    reason = f"it {model.fates.reason(section)}" if is_needed else f"{user} refers to it" if user else ""
    if model.fates.dropped[section] and leftovers.gone[section]:
        return Fate.DISCARDED, _DROPS[Drop(model.fates.dropped[section])]
    if model.placement.absent[section] and is_needed:
        return Fate.LOST, f"{reason}, but is not in the output"
    if leftovers.gone[section]:
        collects = model.fates.collects and section.has(c.SHF_ALLOC)
        return (Fate.COLLECTED, "nothing live needs it") if collects else (Fate.DISCARDED, "no rule keeps it")
    if leftovers.output_section[section] < 0:
        return Fate.UNKNOWN, "no symbol or contents show where it went"
    if elements := leftovers.elements.get(section.__index__()):
        shared = f"it has SHF_MERGE, and the output has {elements[0]} of its {elements[1]} elements"
        return Fate.MERGED, "; ".join(filter(None, (reason, shared)))
    return Fate.KEPT, reason or "no rule needs it, and the linker chose to keep it"


def _users(model: OutputModel, leftovers: Leftovers) -> Ints:
    """What keeps each section alive: the one that needs it, or else one in the output that refers to it."""
    inputs, fates = model.inputs, model.fates
    present = (leftovers.output_section >= 0) & inputs.allocated
    uses = np.flatnonzero(present[inputs.source] & at(present & ~fates.needed, fates.target))
    sources, targets = inputs.source[uses], fates.target[uses]
    users, reached = (
        fates.needed_by.copy(),
        fates.needed | (present & ~mask_of(targets[sources != targets], len(inputs))),
    )
    # Layer by layer, so that no chain goes round.
    while (onward := reached[sources] & ~reached[targets]).any():
        users[targets[onward]], reached[targets[onward]] = sources[onward], True
    return users


def _label(file: str, section: str) -> str:
    """A start file's or a library's folder would hide the name."""
    return f"{os.path.basename(file) if os.path.isabs(file) else file}({section})"


def _chain(section: InputSection, used_by: Ints, model: LinkModel) -> tuple[str, ...]:
    chain = []
    link: InputSection | None = section
    while link is not None:
        chain.append(_label(link.file.name, link.name))
        link = model.inputs.get(used_by[link])
    return tuple(reversed(chain))
