"""Where an image's output sections run and are stored, by region, in plain values for people."""

from dataclasses import dataclass

from conformance.linkmodel.view import LinkModel, OutputModel


@dataclass(frozen=True)
class Stretch:
    section: str
    address: int
    size: int
    is_load_image: bool
    """The section is stored here, and runs elsewhere."""


@dataclass(frozen=True)
class MappedRegion:
    name: str
    """Empty for the addresses that no region has."""
    origin: int
    length: int
    stretches: list[Stretch]

    @property
    def used(self) -> int:
        return max((one.address + one.size for one in self.stretches), default=self.origin) - self.origin


def memory_map(model: LinkModel) -> list[MappedRegion]:
    """Nothing, unless the script has regions or load addresses."""
    if not isinstance(model, OutputModel) or not model.request.script.makes_an_image:
        return []
    stretches = []
    for section in (one for one in model.output.sections if one.allocated and one.size):
        stretches.append(Stretch(section.name, section.address, section.size, False))
        if (load := model.layout.observed.load_address(section)) not in (None, section.address):
            stretches.append(Stretch(section.name, load or 0, section.size, True))
    regions = [MappedRegion(name, origin, length, []) for name, (origin, length) in model.layout.regions.items()]
    elsewhere = MappedRegion("", 0, 0, [])
    for stretch in sorted(stretches, key=lambda one: one.address):
        home = next((one for one in regions if 0 <= stretch.address - one.origin < one.length), elsewhere)
        home.stretches.append(stretch)
    return [*regions, elsewhere] if elsewhere.stretches else regions
