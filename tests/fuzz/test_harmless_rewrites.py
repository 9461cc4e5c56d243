"""What packagers do to a good file must raise no new error."""

import struct

import lief
import pytest

from conformance.cases.patch import plan_patch
from conformance.formats.elf import Elf
from conformance.fuzz.witnesses import file_mutators, judge_bytes, seed_bytes
from conformance.model.options import Options
from tests.support import binutil, failures, output_of, pinned, program

SEEDS = list(dict.fromkeys(mutator.seed for mutator in file_mutators() if mutator.seed.target == "x86_64"))
NOTE = struct.pack("<III8s4s", 7, 4, 1, b"vendor", b"data")


def strip(path, elf):
    output_of(binutil("strip"), "--strip-debug" if elf.relocatable else "--strip-all", path)


def strip_with_elfutils(path, elf):
    output_of(program("eu-strip"), *["--strip-debug"] * elf.relocatable, path)


def add_a_note(path, elf):
    (note := path.with_name("note")).write_bytes(NOTE)
    output_of(binutil("objcopy"), "--add-section", f".note.vendor={note}", path, path)
    assert "vendor" in output_of(binutil("readelf"), "-n", path)


def add_a_section_with_lief(path, elf):
    # LIEF gives .bss another address, which is not harmless.
    if not elf.linked or elf.section(".bss"):
        return add_a_note(path, elf)
    binary, section = lief.ELF.parse(path), lief.ELF.Section(".note.vendor", lief.ELF.Section.TYPE.NOTE)
    section.content, section.alignment = list(NOTE), 4
    binary.add(section, loaded=False)
    return binary.write(str(path))


def reverse_the_sections(path, elf):
    data = bytearray(path.read_bytes())
    for offset, new in plan_patch(elf, ["sections=reversed"]):
        data[offset : offset + len(new)] = new
    path.write_bytes(data)
    rewritten = lief.ELF.parse(path)  # its sections do not keep it alive
    before, after = [section.name for section in elf.sections], [section.name for section in rewritten.sections]
    assert after != before
    assert sorted(after) == sorted(before)


@pytest.mark.parametrize(
    "rewrite", [strip, strip_with_elfutils, add_a_note, add_a_section_with_lief, reverse_the_sections]
)
@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{seed.case}-{seed.file}-{seed.linker}")
def test_rewrite_raises_no_new_error(seed, rewrite, tmp_path):
    pinned(seed.linker), pinned(seed.assembler)
    clean = seed_bytes(seed)
    (tmp_path / "file").write_bytes(clean)
    rewrite(tmp_path / "file", Elf(clean))
    before = failures(judge_bytes(clean, Options()), "error")
    after = judge_bytes((tmp_path / "file").read_bytes(), Options())
    assert failures(after, "error") <= before, [result.message for result in after if result.outcome == "fail"]
