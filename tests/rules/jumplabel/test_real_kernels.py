"""Debian's kernels: as shipped, with one thing changed, and booted."""

import functools
import random

import pytest

from conformance.experiments.bench import Bench
from conformance.experiments.benches.jumplabel_kernels import kernel_patching
from conformance.experiments.packages.kernels import busybox, debian_kernel
from conformance.formats.code import instruction_at
from conformance.formats.elf import Elf
from conformance.formats.jumplabel.locate import jump_tables
from conformance.formats.jumplabel.scan import scan
from conformance.formats.relocations import relocation_tables
from conformance.jobs.check.inputs import opened
from conformance.live.qemu import Guest, GuestFailed, emulator, run_guest
from conformance.model.records import Measurement, Subject
from conformance.model.subjects import File
from conformance.rules import catalogue
from conformance.toolchains.debian import Unavailable
from tests.support import check, failures, missing
from tests.support.jumplabel import problems, result_of

pytestmark = pytest.mark.slow


@functools.cache
def kernel(architecture):
    try:
        return debian_kernel(architecture)
    except Unavailable as reason:
        missing(f"Debian's {architecture} kernel ({reason})")


def vmlinux(architecture):
    with opened(str(kernel(architecture).image)) as elf:
        return Elf(elf.contents.whole())


def findings(data):
    file = File("mutant", Elf(bytes(data)))
    rules = [rule for rule in catalogue().values() if rule.area == "jumplabel" and rule.scope is File]
    return [finding for rule in rules for finding in rule.judge(file)]


def accused(data):
    """The indices of the records that some rule fails."""
    return {finding.evidence["record"] for finding in findings(data) if finding.outcome == "fail"}


def add(data, offset, width, order, change):
    value = int.from_bytes(data[offset : offset + width], order) + change
    data[offset : offset + width] = (value % (1 << 8 * width)).to_bytes(width, order)


@pytest.mark.parametrize("architecture", ["amd64", "arm64", "s390x"])
def test_kernel_and_modules_have_no_error(architecture):
    results = check(kernel(architecture).image, kernel(architecture).modules)
    assert not failures(results, "error")
    assert not problems([result for result in results if result.area == "jumplabel"])
    assert {r.outcome for r in results if r.rule == "jumplabel.external-key-state"} == {"pass"}
    assert sum(r.examined for r in results if r.rule == "jumplabel.patch-round-trip") > 10_000


@pytest.mark.parametrize("architecture", ["i386", "armhf"])
def test_32_bit_image_is_scanned_without_error(architecture):
    results = check(kernel(architecture).image)
    assert not failures(results)
    assert result_of(results, "table-well-formed").evidence["records"] > 3000


@pytest.mark.parametrize("architecture", ["amd64", "ppc64el"])
def test_the_scan_finds_the_bounds_that_symbols_give(architecture):
    (table,) = jump_tables(vmlinux(architecture), None)
    assert table.origin in ("kallsyms", "symbols")
    assert [scan(table.space, table.layout)] == table.parts


@pytest.mark.parametrize("architecture", ["amd64", "arm64", "s390x"])
def test_changed_records_of_a_kernel_are_located(architecture):
    """The first and last records are among them. A scan cannot tell those from other data, and says so."""
    elf = vmlinux(architecture)
    (table,) = jump_tables(elf, None)
    data = bytearray(elf.contents.whole())
    chosen = [table.records[0], table.records[-1], *random.Random(0).sample(table.records[8:-8:8], 70)]
    # (field offset, width, change): a wild site, key and target; each key bit; an unaligned key.
    changes = [(0, 4, 1 << 30), (8, 8, 1 << 40), (4, 4, 1 << 30), "bit 0", "bit 1", (8, 8, 4), "site"]
    for number, record in enumerate(chosen):
        change = changes[number % len(changes)]
        if change == "site":
            data[table.space.file_offset(record.site) + (architecture != "amd64")] ^= 0x11
            continue
        if isinstance(change, str):
            bit = 1 << int(change[-1])
            change = (8, 8, -bit if record.flags & bit else bit)
        add(data, table.space.file_offset(record.place) + change[0], change[1], elf.order, change[2])
    if table.origin == "scan":
        assert accused(data) == {record.index - 1 for record in chosen[2:]}
        assert [finding.cause for finding in findings(data)].count("doubtful-end") == 2
    else:
        assert accused(data) == {record.index for record in chosen}


def test_a_target_inside_an_instruction_of_the_stripped_kernel_is_located():
    elf = vmlinux("amd64")
    (table,) = jump_tables(elf, None)
    data = bytearray(elf.contents.whole())
    chosen = [record for record in table.records[::50] if instruction_at(elf, record.target).size > 1]
    for record in chosen:
        add(data, table.space.file_offset(record.place) + 4, 4, "little", 1)
    assert accused(data) == {record.index for record in chosen}


def test_each_change_to_a_module_is_located(tmp_path):
    with opened(str(next(kernel("amd64").modules.rglob("fuse.ko*")))) as found:
        elf = Elf(found.contents.whole())
    (table,) = jump_tables(elf, None)
    (relocations,) = relocation_tables(elf)[elf.section("__jump_table").index]
    for record in table.records[::4]:
        addends = [relocations.offset + 24 * (3 * record.index + field) + 16 for field in range(3)]
        changes = [(addends[0], 1), (addends[1], 1 << 20), (addends[2], -2 if record.flags & 2 else 2)]
        changes += [(table.space.file_offset(record.site), 1)]
        changes += [] if record.key.symbol else [(addends[2], -1 if record.branch else 1)]
        for offset, change in changes:
            data = bytearray(elf.contents.whole())
            add(data, offset, 8, "little", change)
            assert accused(data) == {record.index}


def test_no_live_site_is_mispredicted(tmp_path):
    for architecture in ("amd64", "arm64"):
        kernel(architecture), emulator(architecture) or missing("QEMU")
    records = list(kernel_patching.measure(Bench(tmp_path)))
    assert {r.outcome for subject in records if isinstance(subject, Subject) for r in subject.results} == {"pass"}
    counts = [(m.labels["what"], m.value) for m in records if isinstance(m, Measurement)]
    assert all(value > 0 for what, value in counts if what != "mispredicted")


def test_a_site_that_we_accuse_boots_cleanly_and_dies_at_the_flip(tmp_path):
    emulator("amd64") or missing("QEMU")
    elf = vmlinux("amd64")
    (table,) = jump_tables(elf, None)
    record = next(r for r in table.records if table.key_name(r.key) == "sched_schedstats" and r.flags == 2)
    data = bytearray(elf.contents.whole())
    offset, form = table.space.file_offset(record.site), table.site_of(record).form
    data[offset : offset + form.size] = form.encode(True, record.target - record.site)
    assert accused(data) == {record.index}
    (tmp_path / "vmlinux").write_bytes(data)
    script = "echo booted; echo 1 > /proc/sys/kernel/sched_schedstats"
    with pytest.raises(GuestFailed) as death:
        run_guest(Guest("amd64", tmp_path / "vmlinux", busybox("amd64"), script))
    assert "booted" in death.value.console
    assert f"unexpected op at {table.names.short(record.site)}/" in death.value.console
