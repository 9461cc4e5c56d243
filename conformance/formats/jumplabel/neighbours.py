"""The other tables by which a kernel rewrites its own code."""

from collections.abc import Iterator
from typing import NamedTuple

from conformance.base import constants as c
from conformance.formats.elf import Section
from conformance.formats.jumplabel.space import Space
from conformance.formats.relocations import relocations_of

# Where an alternative keeps its length, by the size of an entry. Sizes have changed between releases.
_X86_ALTERNATIVES = {12: 10, 13: 10, 14: 12}
_ALTERNATIVES = {
    c.EM_X86_64: _X86_ALTERNATIVES,
    c.EM_386: _X86_ALTERNATIVES,
    c.EM_AARCH64: {12: 10},
    c.EM_S390: {11: 10, 12: 10, 13: 12},
}
_STATIC_CALL_ENTRY, _X86_CALL = 8, 5


class Patched(NamedTuple):
    start: int
    end: int
    table: str


def other_patches(space: Space) -> list[Patched] | None:
    """By place. None if the file has no such table in a section of its own and in a layout that is known."""
    elf = space.elf
    found: list[Patched] | None = None
    if section := elf.section(".altinstructions"):
        data = elf.data(section)
        for size, length_at in _ALTERNATIVES.get(elf.machine, {}).items():
            if data and (places := _first_fields(space, section, size)):
                lengths = data[length_at::size]
                found = [Patched(p, p + n, section.name) for p, n in zip(places, lengths, strict=True) if n]
                break
    if (section := elf.section(".static_call_sites")) and elf.machine in (c.EM_X86_64, c.EM_386):
        places = _first_fields(space, section, _STATIC_CALL_ENTRY)
        found = (found or []) + [Patched(place, place + _X86_CALL, section.name) for place in places]
    return None if found is None else sorted(found)


def _first_fields(space: Space, section: Section, size: int) -> list[int]:
    """Where each entry points. Empty unless entries of that size all point at code."""
    if section.size % size:
        return []
    places = []
    for place in _relative_fields(space, section, size):
        region = None if place is None else space.region_at(place)
        if place is None or not region or not region.executable:
            return []
        places.append(place)
    return places


def _relative_fields(space: Space, section: Section, size: int) -> Iterator[int | None]:
    elf = space.elf
    data = elf.data(section)
    targets = {r.offset: r.target for r in relocations_of(elf, section)} if elf.relocatable else {}
    for at in range(0, len(data), size):
        if elf.relocatable:
            yield space.place(*target) if (target := targets.get(at)) else None
        else:
            yield section.address + at + int.from_bytes(data[at : at + 4], elf.order, signed=True)
