"""What became of each input section of a link, in plain values for people."""

from dataclasses import dataclass
from enum import StrEnum

from conformance.linkmodel.view import Drop, InputSection, LinkModel, Placed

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
        return f"{self.file}({self.name})"


def section_map(model: LinkModel) -> list[MappedSection]:
    """Those with contents of their own, in input order. Symbols, relocations and groups are the linker's to rewrite."""
    inputs = model.inputs
    first_at: dict[tuple[int, int], InputSection] = {}
    mapped = []
    for section in inputs.select(inputs.copied & (inputs.size > 0)):
        found = model.locate(section.file, section.section)
        place = found.place if isinstance(found, Placed) else None
        fate, why = _fate(model, section, place is not None)
        if place and fate is Fate.KEPT and model.liveness.foldable[section]:
            leader = first_at.setdefault((place.section.index, place.offset), section)
            if leader is not section:
                fate, why = Fate.FOLDED, f"it shares its address with {_label(leader)}"
        output, address = (place.section.name, place.address) if place else ("", None)
        header, chain = section.section, _chain(model, section)
        mapped.append(
            MappedSection(section.file.name, header.index, header.name, header.size, fate, output, address, why, chain)
        )
    return mapped


def _fate(model: LinkModel, section: InputSection, is_placed: bool) -> tuple[Fate, str]:
    is_needed = model.fates.needed[section]
    reason = f"it {model.fates.reason(section)}" if is_needed else ""
    if model.fates.dropped[section] and not model.placed[section]:
        return Fate.DISCARDED, _DROPS[Drop(model.fates.dropped[section])]
    if model.placement.absent[section] and is_needed:
        return Fate.LOST, f"{reason}, but is not in the output"
    if model.placement.absent[section]:
        return (
            (Fate.COLLECTED, "nothing live needs it") if model.fates.collects else (Fate.DISCARDED, "no rule keeps it")
        )
    if section.mergeable and not model.request.relocatable:
        return Fate.MERGED, "it has SHF_MERGE, so equal elements may share a place"
    if is_placed:
        return Fate.KEPT, reason or "no rule needs it, and the linker chose to keep it"
    return Fate.UNKNOWN, "no symbol or contents show where it went"


def _label(section: InputSection) -> str:
    return f"{section.file.name}({section.name})"


def _chain(model: LinkModel, section: InputSection) -> tuple[str, ...]:
    chain = []
    link: InputSection | None = section if model.fates.needed[section] else None
    while link is not None:
        chain.append(_label(link))
        link = model.inputs.get(model.fates.needed_by[link])
    return tuple(reversed(chain))
