"""USDT probes: whether each will fire, at the right place, for each tracer."""

from conformance.formats.stapsdt import BASE, NOTES, SEMAPHORES
from conformance.model.area import Area

AREA = Area(
    __name__, lambda file: any(map(file.elf.section, (NOTES, BASE, SEMAPHORES))) or "stapsdt" in file.options.required
)
