"""The register mapping: against Linux's and the ABIs' names, over all masks, and beside libdw."""

import re

import pytest
from elftools.dwarf.descriptions import describe_reg_name
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.arch.aarch64.pointer_authentication import ADDRESS_SIZES, TOP_16_BITS, address_size_for, signature_mask
from conformance.arch.unwind import BadRegisterBlock, dwarf_registers, machine_of_mask
from conformance.base.constants import EM_386, EM_AARCH64, EM_X86_64
from conformance.experiments.bench import Bench
from conformance.experiments.benches.unwind_registers import ELFUTILS, judge_reader, register_mapping
from conformance.live.unwind.signing import MAX_ADDRESS_BITS, signed_addresses
from conformance.model.records import Subject
from tests.support import host_file, prefix

X86 = "ax bx cx dx si di bp sp ip flags cs ss ds es fs gs r8 r9 r10 r11 r12 r13 r14 r15".split()  # noqa: SIM905


def numbers_by_name(machine, count):
    return {describe_reg_name(number, machine): number for number in range(count)}


def expected_numbers(machine, abi):
    """By mask bit, from perf's names and pyelftools' DWARF numbers. None of it comes from our tables."""
    if machine == EM_AARCH64:
        known = numbers_by_name("AArch64", 32)
        return dict(enumerate(known[name] for name in [*(f"x{n}" for n in range(31)), "sp"])) | {32: 32, 46: 46}
    known, letter = (numbers_by_name("x64", 56), "r") if abi == 2 else (numbers_by_name("x86", 46), "e")
    found = {bit: known.get(letter + name, known.get(name)) for bit, name in enumerate(X86)}
    return {bit: number for bit, number in found.items() if number is not None}


TASKS = st.sampled_from([(EM_X86_64, 2), (EM_X86_64, 1), (EM_386, 1), (EM_AARCH64, 2)])
WORDS = st.integers(0, (1 << 64) - 1)
MASKS = WORDS | st.sets(st.integers(0, 63)).map(lambda bits: sum(1 << bit for bit in bits))


def test_the_x86_names_are_in_linuxs_order():
    header = host_file("/usr/include/x86_64-linux-gnu/asm/perf_regs.h").read_text()
    assert [name.lower() for name in re.findall(r"PERF_REG_X86_(\w+),", header)][:24] == X86


@settings(max_examples=400)
@given(MASKS, st.lists(st.tuples(TASKS, st.none() | MASKS), min_size=1, max_size=4), st.randoms())
def test_any_run_of_masks_and_abis_is_mapped_right(shared_mask, samples, random):
    for (machine, abi), own_mask in samples:
        mask = shared_mask if own_mask is None else own_mask
        by_bit = {bit: random.getrandbits(64) for bit in range(64) if mask >> bit & 1}
        numbers = expected_numbers(machine, abi)
        expected = {numbers[bit]: value % (1 << 32 * abi) for bit, value in by_bit.items() if bit in numbers}
        assert dwarf_registers(machine, abi, mask, list(by_bit.values())) == expected


@given(TASKS, MASKS, st.integers(0, 65))
def test_a_block_of_the_wrong_length_is_an_error(task, mask, count):
    count += count == mask.bit_count()
    with pytest.raises(BadRegisterBlock, match=f"needs {mask.bit_count()} register values, not {count}"):
        dwarf_registers(*task, mask, [0] * count)


@given(TASKS, MASKS)
def test_abi_none_has_no_registers(task, mask):
    assert dwarf_registers(task[0], 0, mask, []) == {}
    with pytest.raises(BadRegisterBlock):
        dwarf_registers(task[0], 0, mask, [0])


@pytest.mark.parametrize("task", [(EM_386, 2), (EM_AARCH64, 1), (EM_X86_64, 3), (243, 2)])
def test_a_task_without_a_table_is_an_error(task):
    with pytest.raises(BadRegisterBlock, match="no register table"):
        dwarf_registers(*task, 1, [0])


def test_a_mask_names_its_machine():
    masks = {0xFF0FFF: EM_X86_64, 0xFFFF: EM_386, 0x1FFFFFFFF: EM_AARCH64, 0x1E0000000: EM_AARCH64, 0xFFFFFFFF: None}
    assert {mask: machine_of_mask(mask) for mask in masks} == masks


def test_our_reader_passes_every_case_and_libdw_fails_the_known_ones(tmp_path):
    prefix(ELFUTILS)
    records = register_mapping.measure(Bench(tmp_path))
    outcomes = {record.subject: record.outcome for record in records if isinstance(record, Subject)}
    assert {outcome for name, outcome in outcomes.items() if name.startswith("elfconform")} == {"pass"}
    expected = {
        "x86-64 general registers": "pass",
        "x86-64 after another mask": "pass",
        "x86-64 mask of perf record": "fail",
        "x86-64 registers left out": "fail",
        "x86-64 after a 32-bit task": "fail",
        "x86-64 one value short": "fail",
        "x86-64 first sample of a session": "crash",
        "aarch64 all registers": "unsupported",
    }
    assert {case: outcomes[f"libdw 0.194: {case}"] for case in expected} == expected


def test_a_reader_that_ignores_the_blocks_length_is_caught():
    def careless(blocks, fresh):
        return dwarf_registers(blocks[-1].machine, blocks[-1].abi, blocks[-1].mask, blocks[-1].values)

    results = [result for subject in judge_reader("careless", careless) for result in subject.results]
    failed = {(result.rule, result.cause) for result in results if result.outcome != "pass"}
    assert failed == {("unwind.short-register-block-refused", "read-past-end")}


@pytest.mark.parametrize("bits", [bits for bits in ADDRESS_SIZES if bits <= MAX_ADDRESS_BITS])
def test_the_mask_is_what_a_cpu_signs_and_the_top_16_bits_fit_only_48(bits):
    address, touched = (1 << bits) - 0x1000, 0
    signed = signed_addresses(address, bits, range(64))
    for value in signed:
        touched |= value ^ address
    assert touched == signature_mask(bits) == signature_mask(address_size_for(address))
    assert all(value & ~TOP_16_BITS == address for value in signed) == (bits == 48)
