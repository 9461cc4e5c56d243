"""Boot formats, with payloads packed by the programs that a kernel's build uses."""

import bz2
import gzip
import lzma
import struct
import subprocess

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.base.errors import UserError
from conformance.formats.contents import Contents
from conformance.formats.cursor import Malformed
from conformance.formats.kernel.boot_formats import kernel_elf
from conformance.formats.kernel_image import is_kernel, is_wrapped
from conformance.jobs.check.inputs import opened
from tests.support import binutil, check, failures, host_file, output_of, program


def through(*argv):
    return lambda data: (
        subprocess.run([program(argv[0]), *argv[1:]], input=data, capture_output=True, check=True).stdout
    )


PACKERS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE),
    "xz": lambda data: lzma.compress(data, check=lzma.CHECK_CRC32, filters=[{"id": 4}, {"id": lzma.FILTER_LZMA2}]),
    "zstd": zstandard.compress,
    "lz4": through("lz4", "-l", "-9", "-c"),
    "lzo": through("lzop", "-9", "-c"),
}
BUILD_ID = bytes(range(20))


def bzimage(vmlinux, pack):
    payload = pack(vmlinux) + struct.pack("<I", len(vmlinux))
    head = bytearray(1024 + 100)
    head[0x1F1] = 1
    head[0x202:0x208] = b"HdrS\x0f\x02"
    struct.pack_into("<II", head, 0x248, 100, len(payload))
    return bytes(head) + payload + b"the decompressor"


def arm64_image(banner=b"Linux version 6.1.0-test "):
    head = struct.pack("<8xQQQ24x4s4x", 0, 0x3000, 0, b"ARMd")
    note = struct.pack("<III4s", 4, 20, 3, b"GNU") + BUILD_ID
    return (head.ljust(256, b"\0") + note + banner).ljust(0x2000, b"\0")


def zboot(image):
    payload = zstandard.compress(image)
    return struct.pack("<8sII8x40s", b"MZ\0\0zimg", 64, len(payload), b"zstd") + payload


def zimage(image):
    payload = b"\xfd7zXZ\0 is also a string of the decompressor" + lzma.compress(image)
    return struct.pack("<36xIII16x", 0x016F2818, 0, 64 + len(payload)) + payload


@pytest.mark.parametrize("method", PACKERS)
def test_bzimage_gives_its_vmlinux(method, tmp_path):
    vmlinux = host_file("/bin/sh").read_bytes() + bytes(300_000)
    (tmp_path / "image").write_bytes(bzimage(vmlinux, PACKERS[method]))
    with opened(str(tmp_path / "image")) as elf:
        assert elf.contents.whole() == vmlinux


@pytest.mark.parametrize("wrap", [bytes, gzip.compress, zboot, zimage])
def test_raw_image_is_wrapped_and_accused_of_nothing(wrap, tmp_path):
    (tmp_path / "image").write_bytes(wrap(arm64_image()))
    with opened(str(tmp_path / "image")) as elf:
        assert is_wrapped(elf)
        assert is_kernel(elf)
        assert elf.read_at(elf.entry, 0x2000) == arm64_image()
        (tmp_path / "wrapped").write_bytes(elf.contents.whole())
    assert BUILD_ID.hex() in output_of(binutil("readelf"), "-n", tmp_path / "wrapped")
    assert not failures(check(tmp_path / "image"))


def test_a_boot_loader_in_the_same_format_is_passed_over(tmp_path):
    (tmp_path / "u-boot").write_bytes(arm64_image(b"U-Boot"))
    assert check(tmp_path) == []


def test_a_truncated_image_is_a_clear_error(tmp_path):
    (tmp_path / "image").write_bytes(bzimage(host_file("/bin/sh").read_bytes(), gzip.compress)[:3000])
    with (
        pytest.raises(UserError, match=r"image: the kernel's payload .* runs past the end"),
        opened(f"{tmp_path}/image"),
    ):
        pass


@settings(max_examples=150)
@given(st.data())
def test_damaged_headers_give_a_kernel_or_a_clear_error(data):
    images = [arm64_image(), zboot(arm64_image()), zimage(arm64_image()), bzimage(b"\x7fELF", gzip.compress)]
    image = bytearray(data.draw(st.sampled_from(images)))
    for _ in range(3):
        image[data.draw(st.integers(0, min(len(image) - 1, 0x250)))] = data.draw(st.integers(0, 255))
    try:
        kernel = kernel_elf(Contents(bytes(image[: data.draw(st.integers(0, 2 * len(image)))])))
    except Malformed:
        return
    assert kernel is None or kernel.head(4) == b"\x7fELF"
