"""Function bounds and instruction boundaries, against objdump and readelf."""

import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.formats.code import boundary_at, function_at, functions_of, instruction_at, listing_of
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from tests.support import host_file, output_of, program

BODIES = {
    "x86_64": ("x86_64-linux-gnu", [], "mov $0x90909090,%eax; nop; lea 8(%rsp),%rdi; ret"),
    "i386": ("x86_64-linux-gnu", ["--32"], "mov $0x90909090,%eax; nop; inc %eax; ret"),
    "aarch64": ("aarch64-linux-gnu", [], "mov x0,#1; nop; ret"),
    "aarch64_be": ("aarch64-linux-gnu", ["-EB"], "mov x0,#1; nop; ret"),
    "a32": ("arm-linux-gnueabihf", [], "mov r0,#1; nop; bx lr"),
    "thumb": ("arm-linux-gnueabihf", ["-mthumb", "-march=armv7-a"], "movw r0,#0x1234; nop; movt r0,#1; bx lr"),
    "s390x": ("s390x-linux-gnu", [], "lgfi %r2,1; nop 0; lr %r1,%r2; br %r14"),
    "ppc64le": ("powerpc64le-linux-gnu", [], "li 3,1; nop; blr"),
    "ppc64": ("powerpc64le-linux-gnu", ["-mbig"], "li 3,1; nop; blr"),
    "riscv64": ("riscv64-linux-gnu", ["-march=rv64gc"], "lui a0,0x12345; nop; addi a0,a0,1000; ret"),
}


def assembled(folder, name, body=None):
    triple, flags, usual = BODIES[name]
    prologue = ".syntax unified\n" * triple.startswith("arm")
    (folder / "f.s").write_text(f"{prologue}.text\n.type f,%function\nf: {body or usual}\n.size f,.-f\n")
    output_of(program(f"{triple}-as"), *flags, "f.s", "-o", "f.o", cwd=folder)
    return Elf((folder / "f.o").read_bytes())


@pytest.mark.parametrize("name", BODIES)
def test_boundaries_and_listing_agree_with_objdump(tmp_path, name):
    elf = assembled(tmp_path, name)
    dump = output_of(program(f"{BODIES[name][0]}-objdump"), "-dw", tmp_path / "f.o")
    text = elf.section(".text")
    function = function_at(elf, 1, text)
    starts = [int(found, 16) for found in re.findall(r"(?m)^ +([0-9a-f]+):\t", dump) if int(found, 16) < function.end]
    assert [i.address for i in listing_of(elf, function).instructions] == starts
    assert [boundary_at(elf, n, text).starts for n in range(function.end)] == [n in starts for n in range(function.end)]
    assert instruction_at(elf, starts[1], text).end == starts[2]


def test_undecodable_bytes_give_no_verdict(tmp_path):
    elf = assembled(tmp_path, "x86_64", "nop; .byte 0x06; mov $1,%eax; ret")
    verdict = boundary_at(elf, 3, elf.section(".text"))
    assert verdict.starts is None
    assert "do not decode" in verdict.reason


def test_data_that_a_jump_skips_gives_no_verdict(tmp_path):
    elf = assembled(tmp_path, "x86_64", "jmp 1f; .byte 0xb8; 1: nop; nop; nop; nop; ret")
    assert boundary_at(elf, 3, elf.section(".text")).starts is None


def test_thumb_literal_pool_is_stepped_over(tmp_path):
    elf = assembled(tmp_path, "thumb", "b 1f; .short 0xf000; 1: nop; bx lr")
    assert boundary_at(elf, 4, elf.section(".text")).starts


def test_damaged_code_gives_an_answer_or_malformed(tmp_path):
    originals = [assembled(tmp_path, name).contents.whole() for name in ("x86_64", "thumb", "s390x")]

    @settings(max_examples=200)
    @given(st.sampled_from(originals), st.dictionaries(st.integers(16, 700), st.integers(0, 255), max_size=6))
    def survives(original, edits):
        data = bytes(edits.get(offset, byte) for offset, byte in enumerate(original))
        with contextlib.suppress(Malformed):
            elf = Elf(data)
            for section in elf.sections:
                for function in functions_of(elf, section):
                    assert listing_of(elf, function).end <= function.end
                    assert boundary_at(elf, function.start + 2, section).starts in (True, False, None)

    survives()


def test_a_stripped_file_has_the_same_bounds_from_eh_frame(workshop):
    source = "".join(
        f".type {f},@function\n{f}: .cfi_startproc; mov $1,%eax; ret; .cfi_endproc; .size {f},.-{f}\n" for f in "ab"
    )
    workshop.assemble(source)
    named, stripped = (functions_of(Elf.open(workshop.link("-shared", *s, "main.o"))) for s in ([], ["-s"]))
    assert [f.name for f in named] == ["a", "b"]
    assert [(f.start, f.end, f.origin) for f in stripped] == [(f.start, f.end, "eh_frame") for f in named]


def test_single_lookups_agree_with_the_whole_list():
    elf = Elf.open(host_file("/usr/lib/x86_64-linux-gnu/libstdc++.so.6"))
    named = [function for function in functions_of(elf) if function.name]
    assert len(named) > 1000
    assert [function_at(elf, function.end - 1) for function in named] == named
