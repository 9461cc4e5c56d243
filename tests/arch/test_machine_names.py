"""Machines that have no folder under arch/ still get their usual names."""

from types import SimpleNamespace

import pytest
from elftools.elf.enums import ENUM_E_MACHINE

from conformance.arch import machine_name


@pytest.mark.parametrize(
    ("constant", "name"),
    [
        ("EM_X86_64", "x86_64"),
        ("EM_SPARC", "sparc"),
        ("EM_68K", "m68k"),
        ("EM_MIPS", "mips"),
        ("EM_PARISC", "parisc"),
        ("EM_PPC", "ppc"),
        ("EM_SH", "sh"),
        ("EM_SPARCV9", "sparc64"),
        ("EM_IA_64", "ia64"),
        ("EM_BPF", "bpf"),
        ("EM_LOONGARCH", "loongarch"),
        ("EM_VAX", "vax"),
    ],
)
def test_the_numbers_are_those_of_pyelftools(constant, name):
    assert machine_name(SimpleNamespace(machine=ENUM_E_MACHINE[constant])) == name
