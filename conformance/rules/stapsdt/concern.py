from conformance.formats.stapsdt import BASE, NOTES
from conformance.model.rule import concern_of
from conformance.model.subjects import File


@concern_of("stapsdt")
def has_a_probe_section(file: File) -> bool:
    return bool(file.elf.section(NOTES) or file.elf.section(BASE))
