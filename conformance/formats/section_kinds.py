"""Kinds of section and object, as far as headers and names tell."""

from conformance.base import constants as c
from conformance.formats.elf import Elf, Section

DEFINED_FLAGS = 0xFF7 | c.SHF_MASKOS | c.SHF_MASKPROC
# Android uses the bottom of the OS range; GNU, LLVM and Solaris use the top.
UNASSIGNED_OS_TYPES = range(c.SHT_LOOS + 0x100, 0x6FFF0000)
# Generic, processor and user types without a meaning, for which the gABI has no linking rule.
UNASSIGNED_OTHER_TYPES = (
    range(0x100, c.SHT_CREL),
    range(c.SHT_CREL + 1, c.SHT_LOOS),
    range(0x70010000, 0x7FFF0000),
    range(c.SHT_LOUSER, 1 << 32),
)
# All but SHF_SUNW_NODISCARD, SHF_GNU_RETAIN and SHF_GNU_MBIND.
UNASSIGNED_OS_FLAGS = 0x0EC00000
DEBUG_NAMES = (".debug", ".zdebug", ".gnu.debuglto_", ".stab", ".line")


def has_own_high_flags(elf: Elf) -> bool:
    """These psABIs took bits in the top byte before the masks were fixed."""
    return elf.machine in (c.EM_MIPS, c.EM_PARISC)


def unknown_os_flags(elf: Elf, section: Section) -> int:
    return 0 if has_own_high_flags(elf) else section.flags & UNASSIGNED_OS_FLAGS


def is_excluded(elf: Elf, section: Section) -> bool:
    return bool(section.flags & c.SHF_EXCLUDE) and not has_own_high_flags(elf)


def is_debug(section: Section) -> bool:
    return not section.allocated and section.name.startswith(DEBUG_NAMES)


def gives_retain_its_meaning(elf: Elf) -> bool:
    return elf.osabi in (c.ELFOSABI_GNU, c.ELFOSABI_FREEBSD)
