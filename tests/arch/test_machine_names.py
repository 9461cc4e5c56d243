"""Machines that have no folder under arch/ still get their usual names."""

import re
from types import SimpleNamespace

import pytest
from elftools.elf.enums import ENUM_E_MACHINE

from conformance.arch import architectures, machine_name
from tests.support import ROOT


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


@pytest.mark.parametrize("pattern", ["linkmodel/**/*.py", "rules/*/linking/*.py", "jobs/link/*.py", "cases/*.py"])
def test_the_link_proof_names_no_machine(pattern):
    """All that it knows of one comes from that machine's folder."""
    paths = list((ROOT / "conformance").glob(pattern))
    of_a_folder = "|".join(one.name for one in architectures().values())
    naming = re.compile(rf"\bEM_[A-Z0-9]|\bR_(X86|386|390|AARCH|ARM|PPC|RISCV|LARCH)|arch\.({of_a_folder}|_x86)")
    assert paths
    assert [path.name for path in paths if naming.search(path.read_text())] == []
