"""A call is said to jump through a slot. With only that slot filled, QEMU arrives."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from conformance.arch import targets
from conformance.cases.prelude import prelude_for
from conformance.experiments.planting import SoundLink
from conformance.formats.elf import Elf
from conformance.formats.symbols import defined_symbols
from conformance.jobs.link.invocation import Invocation
from conformance.jobs.link.real_link import RealLink
from tests.support import output_of, pinned, program

# Power's slots have no bytes in the file, so the program fills the one that `where` names.
FILLING = {"ppc64le": "address_of where\nld 4, 0(3)\naddress_of arrival\nstd 3, 0(4)"}
MAIN = """function _start
{filling}
call_to unused
exit_with 1
function entry
{filling}
call_to imported
exit_with 2
function arrival
exit_with 7
.data
.balign 8
.globl where
where: .quad 0
"""
THUMB = ".syntax unified\n.thumb\n"


def assemble(target, name, source):
    Path(f"{name}.s").write_text(prelude_for(target, [source]) + source)
    features = [f"-mattr={target.llvm_features}"] * bool(target.llvm_features)
    output_of(*pinned("llvm-mc-22").split(), f"-triple={target.llvm_triple}", *features, f"{name}.s", "-o", f"{name}.o")


@pytest.mark.parametrize("linker", ["lld-22", "mold-2.40.4"])
@pytest.mark.parametrize("name", ["arm", "arm thumb", "ppc64le", "s390x", "riscv32", "loongarch64"])
def test_a_call_jumps_through_the_slot_that_is_said(tmp_path, monkeypatch, name, linker):
    monkeypatch.chdir(tmp_path)
    target = targets()[name.split()[0]]
    assemble(target, "lib", "constant_function unused, 1\nconstant_function imported, 2\n")
    assemble(target, "main", THUMB * ("thumb" in name) + MAIN.format(filling=FILLING.get(name, "")))
    output_of(pinned("lld-22"), "-shared", "lib.o", "-o", "lib.so")
    argv = [pinned(linker), "main.o", "lib.so", "-e", "entry", "--no-dynamic-linker", "-o", "out"]
    output_of(*argv)
    model = SoundLink(RealLink(Invocation.of(argv))).model
    [call] = [
        row for row, one in enumerate(model.inputs.operand) if one >= 0 and model.inputs.symbol_name(one) == "imported"
    ]
    [slot] = model.references.slots_called(np.array([call])).tolist()
    data = bytearray(Path("out").read_bytes())
    symbols = defined_symbols(elf := Elf(bytes(data)))
    address, word = (symbols["where"].value, slot) if name in FILLING else (slot, symbols["arrival"].value)
    load = elf.load_at(address)
    offset = load.offset + address - load.address
    data[offset : offset + elf.word_size] = word.to_bytes(elf.word_size, elf.order)
    Path("out").write_bytes(data)
    assert subprocess.run([program(f"qemu-{target.name}"), "out"], check=False).returncode == 7
