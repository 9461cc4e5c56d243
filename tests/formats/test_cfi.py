"""The CFI interpreter, against readelf."""

import contextlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conformance.formats.cfi import frame_table
from conformance.formats.cfi.expression import ExpressionError, evaluate
from conformance.formats.cfi.table import searched_fde
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.symbols import defined_symbols
from tests.support import binutil, host_file, output_of, program

X86_64 = ["rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", *(f"r{n}" for n in range(8, 16)), "ra"]
LIBRARIES = ["/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/lib/x86_64-linux-gnu/libstdc++.so.6"]


def readelf_rows(path):
    """For each FDE: its start, its end, and rows of (address, CFA, {register: rule})."""
    text = output_of(binutil("readelf"), "--debug-dump=frames-interp,no-follow-links", path)
    for block in text.split("\n\n"):
        if found := re.search(r"FDE cie=\w+ pc=(\w+)\.\.(\w+)", block):
            lines = [re.sub(r" \(\w+\)", "", line).split() for line in block.strip().splitlines()[1:]]
            rows = [
                (int(line[0], 16), line[1], {k: v for k, v in zip(lines[0][2:], line[2:], strict=True) if v != "u"})
                for line in lines[1:]
            ]
            yield int(found[1], 16), int(found[2], 16), rows


def as_readelf_prints(state):
    cfa = "exp" if state.cfa.expression else f"{X86_64[state.cfa.register]}{state.cfa.offset:+}"
    forms = {"offset": "c{:+}", "val_offset": "v{:+}", "register": "r{}", "same_value": "s"}
    forms |= {"expression": "exp", "val_expression": "vexp"}
    return cfa, {X86_64[n]: forms[s.kind].format(s.value) for n, s in state.registers.items() if s.kind in forms}


def assert_agrees_with_readelf(path):
    compared = 0
    for fde, (start, end, rows) in zip(frame_table(Elf.open(path)).fdes, readelf_rows(path), strict=True):
        assert (fde.start, fde.end) == (start, end)
        offsets, nodes = fde.steps()
        ours = [(start + offset, *as_readelf_prints(node.state)) for offset, node in zip(offsets, nodes, strict=True)]
        # readelf prints no row for an FDE without instructions.
        assert ours == rows or (not rows and not fde.instructions.strip(b"\0"))
        compared += len(rows)
    return compared


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_row_of_a_host_library_agrees_with_readelf(library):
    assert assert_agrees_with_readelf(host_file(library)) > 10_000


RARE = """
.globl _start
_start: .cfi_startproc
  .cfi_lsda 0x1b, table
  nop; .cfi_escape 0x12, 7, 0x7e        # def_cfa_sf
  nop; .cfi_escape 0x2e, 16             # GNU_args_size
  nop; .cfi_escape 0x13, 0x7c           # def_cfa_offset_sf
  nop; .cfi_remember_state; .cfi_val_offset 3, -32; .cfi_register 6, 1
  .skip 300; .cfi_remember_state; .cfi_same_value 3; .cfi_offset 16, 24
  .skip 70000; .cfi_restore 16; .cfi_escape 0x2f, 12, 2
  nop; .cfi_restore_state
  nop; .cfi_restore_state
  nop; .cfi_escape 0x0f, 3, 0x76, 0x78, 6, 0x10, 6, 2, 0x76, 0, 0x16, 3, 1, 0x30
  nop; .cfi_def_cfa 7, 8; .cfi_undefined 16
  ret
  .cfi_endproc
.section .rodata
  .byte 0
table: .byte 0
"""


def test_rare_instructions_agree_with_readelf(workshop):
    assert assert_agrees_with_readelf(workshop.link(workshop.assemble(RARE))) == 11


def test_an_object_is_read_through_its_relocations(workshop):
    elf = Elf.open(workshop.assemble("nop\n" + RARE))
    fde = frame_table(elf).at(5, elf.section(".text"))
    assert (fde.start, fde.lsda_section.name, fde.lsda) == (1, ".rodata", 1)
    assert fde.state_at(2).cfa == (7, 16, None)
    assert frame_table(elf).at(0, elf.section(".text")) is None


def test_the_table_is_found_without_section_headers(workshop):
    path = workshop.link("--eh-frame-hdr", workshop.assemble(RARE + '.section .gcc_except_table,"a"\n.quad -1'))
    image = bytearray(path.read_bytes())
    image[40:48] = bytes(8)
    (fde,) = frame_table(Elf(bytes(image))).fdes
    symbols = defined_symbols(Elf.open(path))
    assert (fde.start, fde.lsda) == (symbols["_start"].value, symbols["table"].value)


@pytest.mark.parametrize("triple", ["aarch64-linux-gnu", "s390x-linux-gnu", "riscv64-linux-gnu"])
def test_other_architectures(triple, tmp_path):
    source = ".globl _start\n_start: .cfi_startproc\nnop\n.cfi_def_cfa_offset 320\nmiddle: nop\n.cfi_endproc\nend:\n"
    (tmp_path / "a.s").write_text(source)
    output_of(program(f"{triple}-as"), "a.s", "-o", "a.o", cwd=tmp_path)
    output_of(program(f"{triple}-ld"), "a.o", "-o", "out", cwd=tmp_path)
    for name in ("a.o", "out"):
        elf = Elf.open(tmp_path / name)
        (fde,), symbols = frame_table(elf).fdes, defined_symbols(elf)
        assert (fde.start, fde.end) == (symbols["_start"].value, symbols["end"].value)
    assert (fde.rows()[1].start, fde.rows()[1].state.cfa.offset) == (symbols["middle"].value, 320)


@pytest.mark.parametrize(("pc", "cfa"), [(0x1030, 0x7008), (0x103A, 0x7008), (0x103B, 0x7010)])
def test_the_plt_expression(pc, cfa):
    assert evaluate(bytes.fromhex("770880003f1a3b2a332422"), {7: 0x7000, 16: pc}.get, None) == cfa


@given(st.binary(max_size=24))
def test_any_expression_gives_a_word_or_a_clear_error(expression):
    with contextlib.suppress(ExpressionError):
        assert 0 <= evaluate(expression, lambda number: number, lambda address, size: address, cfa=8) < 1 << 64


def test_any_damage_gives_ordered_rows_or_malformed(workshop):
    path = workshop.link(workshop.assemble(RARE))
    section, original = Elf.open(path).section(".eh_frame"), path.read_bytes()

    @given(st.dictionaries(st.integers(0, section.size - 1), st.integers(0, 255), min_size=1, max_size=4))
    def damaged(edits):
        image = bytearray(original)
        for position, byte in edits.items():
            image[section.offset + position] = byte
        with contextlib.suppress(Malformed):
            for fde in frame_table(Elf(bytes(image))).fdes:
                assert sum(row.end - row.start for row in fde.rows()) == fde.size

    damaged()


@pytest.mark.parametrize("path", LIBRARIES)
def test_search_table_finds_what_reading_every_entry_does(path):
    elf = Elf.open(host_file(path))
    table = frame_table(elf)
    for address in (place for fde in table.fdes[::7] for place in (fde.start, fde.end - 1, fde.end)):
        searched, listed = searched_fde(elf, address), table.at(address)
        assert (searched and (searched.start, searched.end)) == (listed and (listed.start, listed.end))
