"""Kinds of section and object, as far as headers and names tell."""

from conformance import constants as c
from conformance.formats.elf import Elf, Section
from conformance.model.options import Options
from conformance.model.rule import Source
from conformance.model.vocabulary import SourceKind

DEFAULT_DISCARD_BIT = 0x1000
"""The proposal names no value. This is the first free bit above SHF_COMPRESSED."""

ACCESS_FLAGS = c.SHF_ALLOC | c.SHF_WRITE | c.SHF_EXECINSTR
DEFINED_FLAGS = 0xFF7 | c.SHF_MASKOS | c.SHF_MASKPROC

# Tables with an entry for every function of an object, which linkers edit or relocate leniently.
PER_OBJECT_TABLES = (
    *(".eh_frame", ".sframe", ".gcc_except_table", ".ARM.extab", ".gnu.build.attributes", ".BTF", ".ctf"),
    *(".toc", ".opd", ".got2", ".fixup", ".pdr", ".mdebug", ".xt.", ".PARISC.unwind", ".data.rel.ro.local"),
)

# Android uses the bottom of the OS range; GNU, LLVM and Solaris use the top.
_UNASSIGNED_OS_TYPES = range(c.SHT_LOOS + 0x100, 0x6FFF0000)
# All but SHF_SUNW_NODISCARD, SHF_GNU_RETAIN and SHF_GNU_MBIND.
_UNASSIGNED_OS_FLAGS = 0x0EC00000
_EM_PARISC = 15

SHOW_MARKERS = "grep -a -o -b '<[A-Z][A-Z0-9_.-]*>' {}"
SHOW_LAYOUT = f"readelf -lSW {{}}; {SHOW_MARKERS}"


def draft(clause: str) -> Source:
    return Source(SourceKind.DRAFT, f"gABI 4.3 draft, {clause}", "https://gabi.xinuos.com/elf/03-sheader.html")


def has_unknown_os_type(section: Section) -> bool:
    return section.type in _UNASSIGNED_OS_TYPES


def unknown_os_flags(elf: Elf, section: Section) -> int:
    return 0 if _has_own_high_flags(elf) else section.flags & _UNASSIGNED_OS_FLAGS


def is_excluded(elf: Elf, section: Section) -> bool:
    return bool(section.flags & c.SHF_EXCLUDE) and not _has_own_high_flags(elf)


def is_debug(section: Section) -> bool:
    return not section.allocated and section.name.startswith((".debug", ".zdebug", ".gnu.debuglto_", ".stab", ".line"))


def gives_retain_its_meaning(elf: Elf) -> bool:
    return elf.osabi in (c.ELFOSABI_GNU, c.ELFOSABI_FREEBSD)


def discard_bit(options: Options) -> int:
    """The flag that stands for SHF_OS_NONCONFORMING_DISCARD. Raises ValueError if it is not one free bit."""
    text = options.parameters.get("discard-bit")
    bit = int(text, 0) if text else DEFAULT_DISCARD_BIT
    if bit <= 0 or bit.bit_count() != 1 or bit & 0xFF7:
        raise ValueError(text)
    return bit


def _has_own_high_flags(elf: Elf) -> bool:
    """These psABIs took bits in the top byte before the masks were fixed."""
    return elf.machine in (c.EM_MIPS, _EM_PARISC)
