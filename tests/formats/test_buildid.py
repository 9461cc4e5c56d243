"""Each model of a consumer's walk, against that consumer."""

import ctypes
import mmap
import os
import random
import re

import pytest

from conformance.cases.loading import load_cases
from conformance.formats import buildid as ids
from conformance.formats.elf import Elf
from conformance.fuzz.mutation import mutators
from conformance.fuzz.witnesses import seed_bytes
from conformance.live.buildid.process_memory import kernels_view
from tests.support import output_of, pinned, prefix, program, run_cell
from tests.support.buildid import DEFAULT_LINKERS, EIGHT_ALIGNED_NOTE, FAMILIES, readelf_ids

CASES = [case.id for case in load_cases()[0] if case.area == "buildid"]
STALE_ID = EIGHT_ALIGNED_NOTE.replace(".note.aaa", ".note.gnu.build-id").split(".balign")[0] + (
    '.balign 4\n.long 4, 20, 3\n.asciz "GNU"\n.fill 20, 1, 0x11\n.section .note.GNU-stack,"",@progbits\n'
)
LARGE_NOTE = EIGHT_ALIGNED_NOTE.replace(".balign 8", ".balign 4").replace("4, 4, 1", "4, 5000, 1")
VARIANTS = {
    "ordinary": ((), None),
    "eight-aligned": ((), EIGHT_ALIGNED_NOTE),
    "two-ids": ((), STALE_ID),
    "large-note": ((), LARGE_NOTE.replace(".long 7", ".fill 5000")),
    "16-bytes": (("-Wl,--build-id=md5",), None),
    "18-bytes": (("-Wl,--build-id=0x" + "12" * 18,), None),
    "32-bytes": (("-Wl,--build-id=0x" + "12" * 32,), None),
}


def kernel_reads(path):
    """The kernel parses any mapped file, so a case's program need not be able to run."""
    with open(path, "rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY) as mapping:
        address = ctypes.addressof(ctypes.c_char.from_buffer(mapping))
        try:
            return kernels_view(os.getpid(), address)
        except OSError as error:
            pytest.skip(f"this kernel has no PROCMAP_QUERY: {error}")


def hexed(value):
    return value.hex() if value else None


@pytest.mark.parametrize("linker", DEFAULT_LINKERS)
def test_kernel_model_agrees_with_procmap_query_on_every_case(linker, tmp_path):
    for case in CASES:
        run_cell(case, linker, keep=tmp_path)
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.read_bytes()[:4] == b"\x7fELF"]
    expected = {path: kernel_reads(path) for path in files}
    assert {path: ids.kernel_id(Elf.open(path)) for path in files} == expected
    # Many cases are unsupported or give no id, but the agreement must not be on "none" alone.
    assert sum(value is not None for value in expected.values()) > len(CASES) // 2


def test_kernel_model_agrees_with_procmap_query_on_mutants(tmp_path):
    choose = random.Random(1).randint
    for mutator in (m for m in mutators() if m.rule.startswith("buildid.")):
        for _ in range(10):
            data = mutator.mutant(seed_bytes(mutator.seed), choose)
            (tmp_path / "mutant").write_bytes(data)
            assert ids.kernel_id(Elf(data)) == kernel_reads(tmp_path / "mutant"), mutator.name


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("linker", FAMILIES)
def test_models_agree_with_the_real_consumers(linker, variant, cc, start):
    flags, assembly = VARIANTS[variant]
    path = cc.build("p", *flags, linker=linker, assembly=assembly)
    elf = Elf.open(path)
    elfutils = prefix("elfutils-0.194") / "bin"

    def eu_unstrip(option, name):
        lines = output_of(elfutils / "eu-unstrip", "-n", option, check=False).splitlines()
        found = [line.split()[1].partition("@")[0] for line in lines if name in line]
        return found[0] if found and found[0] != "-" else None

    assert hexed(ids.elfutils_id(elf)) == eu_unstrip(f"--executable={path}", str(path))
    cc.run("llvm-objcopy", "--strip-sections", path, "bare")
    assert hexed(ids.segment_id(elf)) == eu_unstrip(f"--executable={cc.folder / 'bare'}", "bare")

    process = start(path)
    with open(f"/proc/{process.pid}/maps") as maps:
        base = int(maps.readline().partition("-")[0], 16)
    assert ids.kernel_id(elf) == kernel_reads(path) == kernels_view(process.pid, base)

    core = cc.core_of(path)
    path.rename(path.with_name("gone"))
    in_core = output_of(elfutils / "eu-unstrip", "-n", f"--core={core}", check=False)
    seen = [note.descriptor for note in ids.id_notes(elf) if note.descriptor.hex() in in_core]
    # An id past the first page may be dumped by luck, so there the model is only a lower bound.
    if variant != "large-note" or not seen:
        assert ids.core_id(elf) == (seen[0] if seen else None)


@pytest.mark.parametrize(("linker", "variant"), [("gold-2.43", "two-ids"), ("lld-22", "18-bytes")])
def test_gdb_takes_the_last_id_even_without_padding(linker, variant, cc):
    flags, assembly = VARIANTS[variant]
    path = cc.build("p", *flags, linker=linker, assembly=assembly)
    listing = output_of(program("gdb"), "-nx", "-batch", path, "-ex", "python print(gdb.objfiles()[0].build_id)")
    assert ids.gdb_id(Elf.open(path)).hex() == re.findall("[0-9a-f]{36,}", listing)[-1] != "11" * 20


@pytest.mark.parametrize("target", ["s390x", "arm", "i386", "aarch64"])
def test_other_classes_and_byte_orders(target, tmp_path):
    triple = {"s390x": "s390x-linux-gnu-", "arm": "arm-linux-gnueabihf-", "aarch64": "aarch64-linux-gnu-"}
    assembler = program(triple[target] + "as") if target in triple else pinned("gnu-as-2.46.1")
    gnu_ld = program(triple[target] + "ld.bfd") if target in triple else "gnu-ld-2.46.1"
    for linker in (gnu_ld, "lld-22", "mold-2.40.4"):
        assert run_cell("buildid/default-style", linker, assembler, target, keep=tmp_path).outcome == "pass"
    outputs = list(tmp_path.rglob("out"))
    assert len(outputs) == 3
    for path in outputs:
        assert [ids.build_id(Elf.open(path)).hex()] == readelf_ids(path)
