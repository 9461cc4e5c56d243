"""Reading a large table as arrays must never change a verdict."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.formats import bulk
from conformance.formats.bulk.frames import listed_fdes
from conformance.formats.bulk.hashes import Exports
from conformance.formats.bulk.relocations import count_if_writable
from conformance.formats.cfi import frame_table
from conformance.formats.dynamic import relocation_tables
from conformance.formats.elf import Elf
from conformance.formats.hash_tables import GnuTable, SysvTable
from conformance.fuzz.witnesses import judge_bytes
from conformance.model.options import Options
from tests.support import binutil, output_of

TABLES = {
    "gabi": (".hash", ".gnu.hash", ".dynsym", ".dynstr", ".rela.dyn", ".rel.dyn"),
    "ehframe": (".eh_frame", ".eh_frame_hdr"),
}
FUNCTION = """
.text; .globl {name}; .type {name},%function
{name}: .cfi_startproc; {lsda}
  nop; .cfi_def_cfa_offset 32; nop; .cfi_endproc
.data; .dc.a {name}, .
"""


@pytest.fixture(params=["x86_64", "i386", "aarch64_be"])
def image(request, workshop):
    toolchain, assembling, linking = {
        "x86_64": ("binutils-2.46.1", [], []),
        "i386": ("binutils-2.46.1", ["--32"], ["-m", "elf_i386"]),
        "aarch64_be": ("binutils-aarch64-2.45.1", ["-EB"], ["-EB"]),
    }[request.param]
    functions = [
        FUNCTION.format(name=f"f{'long' * (number % 7)}{number}", lsda=".cfi_lsda 0x1b, table" * (number % 3 == 0))
        for number in range(40)
    ]
    (workshop.folder / "a.s").write_text(".section .rodata; table: .long 0\n" + "".join(functions))
    output_of(binutil("as", toolchain), *assembling, "a.s", "-o", "a.o", cwd=workshop.folder)
    options = ["-shared", "--hash-style=both", "--eh-frame-hdr", "a.o", "-o", "out"]
    output_of(binutil("ld.bfd", toolchain), *linking, *options, cwd=workshop.folder)
    return (workshop.folder / "out").read_bytes()


def test_sound_tables_are_acquitted(image):
    elf = Elf(image)
    exports = Exports(elf, elf.section(".dynsym"), canonical=False)
    symbols = elf.section(".dynsym").size // elf.section(".dynsym").entry_size
    assert len(exports.indices) == 40
    assert exports.all_found(GnuTable.read(elf, symbols))
    assert exports.all_found(SysvTable.read(elf))
    assert count_if_writable(elf, relocation_tables(elf), [], range(0)) == 80
    assert listed_fdes(elf).start.tolist() == sorted(fde.start for fde in frame_table(elf).fdes)


@pytest.mark.parametrize("area", TABLES)
def test_arrays_and_single_entries_agree(image, area, monkeypatch):
    def verdicts(data, fewest):
        monkeypatch.setattr(bulk, "FEWEST", fewest)
        return [result.to_json() for result in judge_bytes(data, Options(), area)]

    sections = list(filter(None, map(Elf(image).section, TABLES[area])))

    @settings(max_examples=60)
    @given(st.randoms(use_true_random=True))
    def damaged(random):
        data, section = bytearray(image), random.choice(sections)
        data[section.offset + random.randrange(section.size)] ^= 1 << random.randrange(8)
        assert verdicts(bytes(data), 0) == verdicts(bytes(data), 1 << 40)

    damaged()
