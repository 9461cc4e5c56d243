"""Which loader a linked file is for, by the file's own marks."""

import contextlib
import re
from enum import Enum

from conformance.base import constants as c
from conformance.formats.cursor import Malformed, decode_name
from conformance.formats.dynamic import needed_libraries, soname
from conformance.formats.elf import Elf
from conformance.formats.kernel_image import is_kernel
from conformance.formats.memo import memoised
from conformance.formats.notes import segment_notes

_STANDALONE = 255
_MOST_NOTE_SEGMENTS, _LARGEST_NOTES = 16, 1 << 16
_NT_GNU_ABI_TAG = 1


class Platform(Enum):
    GLIBC = "glibc"
    MUSL = "musl"
    ANDROID = "Android"
    FREEBSD = "FreeBSD"
    NETBSD = "NetBSD"
    OPENBSD = "OpenBSD"
    OTHER_SYSTEM = "another system"
    KERNEL = "a Linux kernel"
    FIRMWARE = "firmware"
    NO_MACHINE = "no machine"
    UNKNOWN = "an unknown loader"

    @property
    def follows_the_gabi(self) -> bool:
        """The others have a loader of their own, or none."""
        return self not in (Platform.KERNEL, Platform.FIRMWARE, Platform.NO_MACHINE)

    @property
    def is_a_system(self) -> bool:
        return self.follows_the_gabi and self is not Platform.UNKNOWN


_NOTE_OWNERS = {
    b"Android\0": Platform.ANDROID,
    b"FreeBSD\0": Platform.FREEBSD,
    b"NetBSD\0": Platform.NETBSD,
    b"OpenBSD\0": Platform.OPENBSD,
    b"OHOS\0": Platform.MUSL,
    b"Xen\0": Platform.FIRMWARE,
}
_NAMES = {
    r"(.*/)?(ld-musl-|libc\.musl-).*|libc\.so": Platform.MUSL,
    r"/system/bin/.*linker(64)?|liblog\.so": Platform.ANDROID,
    r"/libexec/ld-elf.*|libc\.so\.7": Platform.FREEBSD,
    r"/(usr/)?libexec/ld\.elf_so|libc\.so\.12": Platform.NETBSD,
    r"/usr/libexec/ld\.so": Platform.OPENBSD,
    r"(.*/)?(ld-linux.*|ld64\.so\.\d)|/lib/ld\.so\.1|lib[cm]\.so\.6(\.1)?|libstdc\+\+\.so\.6": Platform.GLIBC,
}
_OS_ABIS = {2: Platform.NETBSD, 6: Platform.OTHER_SYSTEM, c.ELFOSABI_FREEBSD: Platform.FREEBSD, 12: Platform.OPENBSD}


@memoised
def interpreter_of(elf: Elf) -> str:
    for segment in elf.segments_of_type(c.PT_INTERP):
        with contextlib.suppress(Malformed):
            return decode_name(elf.read(segment.offset, min(segment.file_size, 4096)).partition(b"\0")[0])
    return ""


@memoised
def platform_of(elf: Elf) -> Platform:
    if elf.machine == c.EM_NONE or elf.osabi == _STANDALONE:
        return Platform.NO_MACHINE
    if is_kernel(elf):
        return Platform.KERNEL
    names, noted = _names_of(elf), _by_notes(elf)
    if noted and noted is not Platform.GLIBC:
        return noted
    # The BSDs have libraries with some of glibc's names.
    if elf.osabi in _OS_ABIS and "libc.so.6" not in names:
        return _OS_ABIS[elf.osabi]
    for pattern, platform in _NAMES.items():
        if any(re.fullmatch(pattern, name) for name in names):
            return platform
    if noted or interpreter_of(elf):
        return noted or Platform.OTHER_SYSTEM
    return Platform.FIRMWARE if not names and _is_an_image(elf) else Platform.UNKNOWN


def _names_of(elf: Elf) -> list[str]:
    names = [interpreter_of(elf)]
    with contextlib.suppress(Malformed):
        names += [*needed_libraries(elf), soname(elf) or ""]
    return list(filter(None, names))


def _by_notes(elf: Elf) -> Platform | None:
    found = None
    for segment in elf.segments_of_type(c.PT_NOTE)[:_MOST_NOTE_SEGMENTS]:
        with contextlib.suppress(Malformed):
            for note in segment_notes(elf, segment).notes if segment.file_size < _LARGEST_NOTES else ():
                if note.owner in _NOTE_OWNERS:
                    return _NOTE_OWNERS[note.owner]
                found = Platform.GLIBC if (note.owner, note.type) == (b"GNU\0", _NT_GNU_ABI_TAG) else found
    return found


def _is_an_image(elf: Elf) -> bool:
    """It is stored elsewhere than it runs, or is all of one piece that may be written and run."""
    # GNU ld may give a segment that holds only the headers any physical address.
    headers = elf.phoff + len(elf.segments) * elf.phentsize
    loads = [one for one in elf.loads if one.file_size and one.offset + one.file_size > headers]
    is_moved = any(one.physical_address not in (0, one.address) for one in loads)
    return is_moved or any(one.writable and one.executable and one.offset for one in loads[:1])
