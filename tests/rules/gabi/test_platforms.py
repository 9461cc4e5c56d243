"""A file is judged for the loader that its own marks name."""

from pathlib import Path

import pytest

from conformance.formats.elf import Elf
from conformance.formats.platforms import Platform, platform_of
from tests.support import check, failures, output_of, pinned
from tests.support.links import START


def note(owner):
    return (
        f'.section .note.ident,"a",@note\n.balign 4\n.long {len(owner) + 1}, 4, 1\n.asciz "{owner}"\n.balign 4\n.long 0'
    )


def linked(scene, options, more=""):
    scene.library("lib.so", ".globl f\nf: ret")
    scene.objects(a=f"{START} call f@PLT\n.weak f\n.data\n.quad 0\n{more}")
    output_of(pinned("gnu-ld-2.46.1"), "a.o", *options.split(), "-o", "out")
    return Elf.open("out")


@pytest.mark.parametrize(
    ("options", "more", "platform"),
    [
        ("lib.so -dynamic-linker /lib64/ld-linux-x86-64.so.2", "", Platform.GLIBC),
        ("lib.so -dynamic-linker /lib/ld-musl-x86_64.so.1", "", Platform.MUSL),
        ("lib.so -dynamic-linker /system/bin/linker64", "", Platform.ANDROID),
        ("lib.so -dynamic-linker /own/loader", "", Platform.OTHER_SYSTEM),
        ("", note("GNU"), Platform.GLIBC),
        ("-shared", note("OpenBSD"), Platform.OPENBSD),
        ("-shared", note("FreeBSD"), Platform.FREEBSD),
        ("-shared", "", Platform.UNKNOWN),
        ("-N", "", Platform.FIRMWARE),
    ],
)
def test_marks(scene, options, more, platform):
    assert platform_of(linked(scene, options, more)) is platform


@pytest.mark.parametrize(("owner", "is_accused"), [("GNU", True), ("OpenBSD", False), ("Other", False)])
def test_only_glibc_needs_its_lazy_slots_writable(scene, owner, is_accused):
    linked(scene, "-shared -z now -z relro", note(owner))
    data, table = bytearray(Path("out").read_bytes()), Elf.open("out").section(".dynamic")
    for at in range(table.offset, table.offset + table.size, 16):
        if int.from_bytes(data[at : at + 8], "little") in (24, 30, 0x6FFFFFFB):
            data[at : at + 16] = (21).to_bytes(16, "little")
    Path("out").write_bytes(data)
    assert ("gabi.relro-spares-writable-data" in failures(check("out"))) is is_accused
