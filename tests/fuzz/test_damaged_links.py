"""Damage that leaves a file readable, and puts a field or a section where none can be."""

import struct

import pytest

from conformance.arch.i386.relocations import I386
from conformance.arch.relocations import UNRECOGNISED, Site
from conformance.base import constants as c
from conformance.fuzz.robustness import judge_link_with, samples
from tests.support import missing


def sample(name):
    found = [one for one in samples()["reloc"] if one.name == name]
    return found[0] if found else missing(f"the tools for {name}")


def outcomes(one, data):
    return {result.outcome for result in judge_link_with(one, bytes(data))}


def test_a_relocation_far_outside_its_section():
    one = sample("reloc/imports a.o (x86_64)")
    table = one.file.elf.sections_of_type(c.SHT_RELA)[0]
    for entry in range(table.offset, table.offset + table.size, table.entry_size):
        data = bytearray(one.data)
        struct.pack_into("<Q", data, entry, 0xFFFA0000)
        assert "internal-error" not in outcomes(one, data)


def test_relaxed_code_in_a_section_that_is_not_loaded():
    one = sample("reloc/ifunc-in-static-program out (riscv64)")
    elf, data = one.file.elf, bytearray(one.data)
    struct.pack_into("<Q", data, elf.shoff + elf.section(".text").index * elf.shentsize + 8, c.SHF_EXECINSTR)
    assert "internal-error" not in outcomes(one, data)


@pytest.mark.parametrize("name", ["R_386_TLS_GD", "R_386_TLS_LDM", "R_386_GOT32X"])
@pytest.mark.parametrize("lead", [0, 1, 2])
def test_a_sequence_that_its_section_cuts_short_has_no_meaning(name, lead):
    [(number, kind)] = [one for one in I386.types.items() if one[1].name == name]
    old, new = bytes(lead + 4), b"\xff" * (lead + 4)
    [reading] = I386.reread([Site(number, kind, old, new, True, lead, 0x1000, -1, kind.access, 0)], None)
    assert reading == UNRECOGNISED
