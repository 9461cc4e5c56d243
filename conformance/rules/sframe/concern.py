from conformance.formats.sframe_presence import has_sframe
from conformance.model.rule import concern_of
from conformance.model.subjects import File
from conformance.rules.sframe.split_layout import has_split_index


@concern_of("sframe")
def has_or_needs_a_table(file: File) -> bool:
    return has_sframe(file.elf) or "sframe" in file.options.required or has_split_index(file.elf)
