"""Bootable kernel images, seen as ELF files.

An x86 bzImage holds a stripped vmlinux, which is given as it is. The other images hold bare memory
contents, which get ELF headers of our own making; `is_wrapped` tells those from a linker's work.
"""

from conformance.formats.elf import Elf
from conformance.formats.memo import memoised

BANNER = b"Linux version "
WRAPPED_SECTION = ".raw-kernel-image"
_SIGNATURES = (
    ("zboot", 0, b"MZ\0\0zimg"),
    ("bzImage", 0x202, b"HdrS"),
    ("arm64", 0x38, b"ARMd"),
    ("riscv", 0x38, b"RSC\x05"),
    ("zImage", 0x24, b"\x18\x28\x6f\x01"),
    ("s390", 8, bytes.fromhex("0200001860000050 0200006860000050")),
    ("efi-stub", 0x38, bytes.fromhex("cd238281")),
    ("uImage", 0, bytes.fromhex("27051956")),
)


def image_format(head: bytes) -> str | None:
    """The boot format that a file's first bytes announce. Boot loaders use these formats too."""
    return next((name for name, offset, magic in _SIGNATURES if head.startswith(magic, offset)), None)


def is_wrapped(elf: Elf) -> bool:
    """Whether the headers are ours. Only the loaded bytes and the notes are then the kernel's own."""
    return elf.section(WRAPPED_SECTION) is not None


@memoised
def is_kernel(elf: Elf) -> bool:
    """A linked Linux kernel, with or without symbols and section headers."""
    if not elf.linked:
        return False
    if not elf.sections:
        # Firmware is linked to high addresses too.
        high = any(load.executable and load.address >> 8 * elf.word_size - 2 == 3 for load in elf.loads)
        return high and elf.contents.count(BANNER) > 0
    return is_wrapped(elf) or bool(elf.section(".init.text") and (elf.section("__param") or elf.section("__ksymtab")))
