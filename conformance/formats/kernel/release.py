"""Which release a kernel or a module says that it is, and a module's name."""

import re

from conformance.formats.buildid import with_bytes
from conformance.formats.cursor import decode_name
from conformance.formats.elf import Elf


def kernel_release(elf: Elf) -> str:
    """As `uname -r` prints it, from the boot banner; "" if there is none, as in a debug file."""
    for _, data in with_bytes(elf, [] if elf.debug_only else elf.loads):
        if match := re.search(rb"Linux version (\d+\.\d+[!-~]{0,64}) \(", data):
            return decode_name(match[1])
    return ""


def is_module(elf: Elf) -> bool:
    return elf.relocatable and bool(elf.section(".modinfo") or elf.section(".gnu.linkonce.this_module"))


def module_info(elf: Elf) -> dict[str, str]:
    """The `.modinfo` keys, such as `name` and `vermagic`. A debug file has none."""
    section = elf.section(".modinfo")
    entries = decode_name(elf.data(section)).split("\0") if section else []
    return {key: value for key, _, value in (entry.partition("=") for entry in entries)}
