"""`.eh_frame` and its search table, which exceptions and most unwinders depend on."""

from conformance.model.area import Area

AREA = Area(__name__, concerns=lambda file: file.elf.linked or bool(file.elf.section(".eh_frame")))
