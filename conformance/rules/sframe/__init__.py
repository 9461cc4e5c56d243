"""SFrame tables: their form, their truth, and what links do to them."""

from conformance.formats.sframe_presence import has_sframe, has_split_index
from conformance.model.area import Area

AREA = Area(
    __name__, lambda file: has_sframe(file.elf) or has_split_index(file.elf) or "sframe" in file.options.required
)
