from conformance.formats.jumplabel import jump_tables
from conformance.model.rule import concern_of
from conformance.model.subjects import File


@concern_of("jumplabel")
def has_a_table(file: File) -> bool:
    return bool(jump_tables(file.elf, file.options.jump_table))
