"""USDT probes: whether each will fire, at the right place, for each tracer."""

from conformance.formats.stapsdt import BASE, NOTES
from conformance.model.area import Area

AREA = Area(__name__, lambda file: bool(file.elf.section(NOTES) or file.elf.section(BASE)))
