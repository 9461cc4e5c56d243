"""Kernels with no symbol table, as Linux 7 lays them out, and things that only look like kernels."""

import gzip
import struct

import pytest

from conformance.experiments.packages.kernels import newest_kernel
from conformance.toolchains.debian import Unavailable
from tests.support import check, elfconform, failures, json_lines, missing

SCRIPT = """SECTIONS { . = 0xffffffff81000000; .text : { *(.text) } .init.text : { *(.init.text) } . = ALIGN(0x10000);
  .rodata : { *(.rodata) } __param : { *(__param) } . = ALIGN(0x10000); .data : { *(.kdata) } }"""
FUNCTIONS = 2600
TABLE = "\n".join([".balign 8\nfirst:", *(f".long f{n}-., t{n}-.\n.quad key-." for n in range(16)), "last:"])
# The first is a tail call, which passes for a site. Its key lies in data that is flagged executable.
STATIC_CALLS = ".long tail-., call_key+1-.\n.long call-., call_key-.\n.zero 4096"


def kallsyms(layout):
    symbols = [("T_stext", "_start"), *((f"tfunction_{n}", f"f{n}") for n in range(FUNCTIONS)), ("T_etext", "etext")]
    symbols += [("D__start___jump_table", "first"), ("D__stop___jump_table", "last")]
    sizes = [1 + len(name) for name, _ in symbols]
    offset = {"6.4": "{} - 0xffffffff81000000", "7.2": "{} - ."}[layout]
    arrays = [
        [f".long {len(symbols)}"],
        [f'.byte {len(name)}\n.ascii "{name}"' for name, _ in symbols],
        [f".long {sum(sizes[:at])}" for at in range(0, len(symbols), 256)],
        [f".byte {code if 32 < code < 127 else 120}, 0" for code in range(256)],
        [f".short {2 * code}" for code in range(256)],
        [f".long {offset.format(label)}" for _, label in symbols],
        [".quad _start"] if layout == "6.4" else [],
    ]
    align = ".balign 8" if layout == "6.4" else ".balign 4"
    return "\n".join([".zero 68", *(line for array in arrays for line in (align, *array))])


def kernel(workshop, names=""):
    code = "".join(f"f{n}: .byte 0x0f,0x1f,0x44,0,0\nret\nt{n}: ret\n" for n in range(FUNCTIONS))
    source = f""".globl _start\n_start: ret\n{code}tail: .byte 0xe9\n.long stub-.-4\ncall: call stub\nstub: ret\netext:
        .section .rodata,"a"\n{names}\n.zero 1024\n{TABLE}\n{STATIC_CALLS}
        .section .kdata,"awx"\n.balign 8\n.zero 512\nkey: .quad 0, 0\ncall_key: .quad stub, 1
        .section .init.text,"ax"\nret\n.section __param,"a"\n.quad 0"""
    (workshop.folder / "script").write_text(SCRIPT)
    return workshop.link("-s", "-T", "script", workshop.assemble(source))


def remarks(path):
    return {result.cause: result for result in check(path, only=["jumplabel"]) if result.outcome != "pass"}


@pytest.mark.parametrize("layout", ["6.4", "7.2"])
def test_kallsyms_give_the_bounds_and_the_names(workshop, layout):
    found = remarks(kernel(workshop, kallsyms(layout)))
    assert list(found) == ["inferred"]
    assert (found["inferred"].evidence["method"], found["inferred"].evidence["records"]) == ("kallsyms", 16)


def test_a_scan_takes_no_static_call_for_a_record_and_says_that_names_are_missing(workshop):
    found = remarks(kernel(workshop))
    assert found["inferred"].evidence["records"] == 16
    assert {result.outcome for result in found.values()} == {"observed", "not-checked"}
    assert {"no-names", "doubtful-end"} <= found.keys()


def test_firmware_is_no_kernel(workshop):
    path = workshop.link("-m", "elf_i386", "-Ttext=0xc0000000", workshop.assemble("_start: ret", "--32"))
    data = bytearray(path.read_bytes())
    data[32:36], data[48:52] = bytes(4), bytes(4)
    path.write_bytes(data)
    assert check(path, only=["jumplabel"]) == []


@pytest.mark.parametrize("packed", [True, False])
def test_a_kernel_that_cannot_be_read_is_named(tmp_path, packed):
    stub = struct.pack("<II4sH", 0x818223CD, 0x40, b"PE", 0x1234)
    image = b"MZ".ljust(0x38, b"\0") + stub + bytes(4096) + b"Linux version 7.2.0 (a@b) #1\n\0"
    head = (b"MZ\0\0zimg" + struct.pack("<II", 128, len(gzip.compress(image)))).ljust(0x38, b"\0") + stub
    (tmp_path / "vmlinuz").write_bytes(head.ljust(128, b"\0") + gzip.compress(image) if packed else image)
    done = elfconform("check", tmp_path)
    assert (done.returncode, "vmlinuz: not-checked: " in done.stdout, "unknown machine" in done.stdout) == (
        0,
        True,
        True,
    )


@pytest.mark.parametrize(("target", "failed"), [(".Ltaken", {"jumplabel.fields-relocated"}), ("elsewhere", set())])
def test_a_target_that_the_compiler_deleted(workshop, target, failed):
    record = f'.section __jump_table,"aw"\n.balign 8\n.long 1b-., {target}-.\n.quad key-.'
    path = workshop.assemble(f"1: .byte 0x0f,0x1f,0x44,0,0\nret\n{record}")
    assert failures(check(path, only=["jumplabel"]), "error") == failed


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["amd64", "arm64", "armhf", "loong64", "ppc64el", "riscv64", "s390x"])
def test_debian_unstable(architecture):
    try:
        packages = [newest_kernel(architecture, part) for part in ("linux-binary", "linux-modules")]
    except Unavailable as reason:
        missing(str(reason))
    done = elfconform("check", *packages, "--only", "jumplabel", "--format", "json")
    causes = {result.get("cause") for line in json_lines(done.stdout, "subject") for result in line["results"]}
    assert (done.returncode, "no-names" in causes) == (0, False)
