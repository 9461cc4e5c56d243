"""Jump-label tables, in kernels, modules, objects, programs and crash dumps.

    for table in locate.jump_tables(elf, None):
        for record in table.records:
            record.site, record.target, record.key, table.site_of(record)

This module is imported for every file that is checked, so it leaves the decoders to `locate`.
"""

from conformance.base import constants as c
from conformance.formats.elf import Elf
from conformance.formats.kernel_image import is_kernel

SECTIONS = {"__jump_table": None, "__static_keys": "static-keys", "dynamic_flag_list": "dynamic-flag"}
"""The layout that goes with each name. None stands for either of the kernel's."""
KERNEL_BOUNDS = ("__start___jump_table", "__stop___jump_table")


def may_have_keys(elf: Elf) -> bool:
    """A module with no table of its own may still export keys."""
    return any(map(elf.section, (*SECTIONS, "__ksymtab", "__ksymtab_gpl"))) or may_hide_table(elf)


def may_hide_table(elf: Elf) -> bool:
    """Whether a table may lie in a section of another name, as the kernel's linker script has it."""
    if elf.type == c.ET_CORE:
        return _has_vmcoreinfo(elf)
    if is_kernel(elf):
        return not elf.debug_only
    names = elf.section(".strtab") if elf.linked else None
    if names is None or elf.debug_only or names.offset + names.size > elf.size:
        return False
    return KERNEL_BOUNDS[0].encode() in elf.raw_data(names)


def _has_vmcoreinfo(elf: Elf) -> bool:
    notes = [s for s in elf.segments_of_type(c.PT_NOTE)[:4] if s.offset + s.file_size <= elf.size]
    return any(b"VMCOREINFO\0" in elf.read(s.offset, s.file_size) for s in notes)
