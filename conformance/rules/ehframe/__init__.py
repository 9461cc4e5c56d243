"""`.eh_frame` and its search table, which exceptions and most unwinders depend on."""

from conformance.model.area import Area

AREA = Area(__name__, concerns=lambda file: bool(file.elf.section(".eh_frame") or file.elf.linked))
