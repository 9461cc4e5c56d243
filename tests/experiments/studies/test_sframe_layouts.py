import contextlib
import math
import re
import struct

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import given
from hypothesis import strategies as st

from conformance.experiments.inputs.objects import EditableObject
from conformance.experiments.inputs.sframe_layouts import PROPOSED, WHOLE_TABLE, rewritten
from conformance.experiments.studies._sframe.programs import originals
from conformance.experiments.studies._sframe.reading import read_back
from conformance.formats.cursor import Cursor, Malformed
from conformance.formats.elf import Elf
from conformance.formats.sframe import layout, split
from tests.support import ROOT, binutil, check, failures, host_file, output_of, pinned, program
from tests.support.studies import measured, outcomes, prototype

LAYOUTS = {one.name: one for one in PROPOSED}
SMALL = ("--assembler", "gnu-as-2.46.1", "--param", "kernels=none")


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    for unit in (1, 2):
        flags = ("-O2", "-g", "-ffunction-sections", "-fno-stack-protector", "-DDUPLICATES", f"-DUNIT={unit}")
        output_of(program("g++"), *flags, "-S", ROOT / "corpus/workloads/layouts.cc", "-o", folder / f"{unit}.s")
        output_of(pinned("gnu-as-2.46.1"), "--gsframe", f"{unit}.s", "-o", f"{unit}.o", cwd=folder)
    return [folder / "1.o", folder / "2.o"]


def written(folder, objects, rewrite):
    for path in objects:
        (folder / path.name).write_bytes(rewrite(Elf.open(path)))
    return [folder / path.name for path in objects]


def linked(output, objects):
    output_of(pinned("gnu-ld-2.46.1"), *objects, "-o", output)
    return output


@pytest.fixture(scope="module")
def split_program(tmp_path_factory, objects):
    folder = tmp_path_factory.mktemp("split")
    return linked(folder / "out", written(folder, objects, lambda elf: rewritten(elf, LAYOUTS["groups"])))


def test_an_object_that_is_only_taken_apart_links_to_the_same_bytes(tmp_path, objects):
    copies = written(tmp_path, objects, lambda elf: EditableObject(elf).write())
    assert linked(tmp_path / "new", copies).read_bytes() == linked(tmp_path / "old", objects).read_bytes()


@pytest.mark.parametrize("name", LAYOUTS)
def test_rewritten_objects_are_valid(tmp_path, objects, name):
    """Otherwise a linker would be blamed for our input."""
    paths = written(tmp_path, objects, lambda elf: rewritten(elf, LAYOUTS[name]))
    assert failures(check(*paths, only=["gabi", "elf"]), "error") == set()
    assert "Warning" not in output_of("sh", "-c", '"$0" -aW "$@" 2>&1', binutil("readelf"), *paths)


@pytest.mark.parametrize("wanted", [WHOLE_TABLE, LAYOUTS["group-tables"]], ids=lambda one: one.name)
def test_readelf_sees_the_assemblers_rows_in_rewritten_tables(tmp_path, objects, wanted):
    copies = written(tmp_path, objects, lambda elf: rewritten(elf, wanted))
    new, old = (
        output_of(binutil("readelf"), "--sframe", linked(tmp_path / "out", inputs)) for inputs in (copies, objects)
    )
    assert new == old
    assert new.count("func idx") > 10


def test_the_split_reader_agrees_with_readelf_on_the_merged_table(tmp_path, objects, split_program):
    dump = output_of(binutil("readelf"), "--sframe", linked(tmp_path / "out", objects))
    expected = [(int(pc, 16), cfa) for pc, cfa in re.findall(r"^ +([0-9a-f]{16}) +(\S+)", dump, re.MULTILINE)]
    elf = Elf.open(split_program)
    functions = split.index_functions(elf, elf.section(".sframe_idx"), [elf.section(".sframe_info")], layout.AMD64)
    bases = {7: "sp", 6: "fp"}
    rows = [(f.start + at, f"{bases[frame.cfa.base]}+{frame.cfa.offset}") for f in functions for at, frame in f.rows()]
    assert rows == expected != []


def test_pyelftools_finds_each_function_in_the_index(split_program):
    with split_program.open("rb") as stream:
        elf = ELFFile(stream)
        index, symbols = elf.get_section_by_name(".sframe_idx"), elf.get_section_by_name(".symtab").iter_symbols()
        entries = enumerate(struct.iter_unpack("<qIi", index.data()))
        listed = [(index["sh_addr"] + 16 * at + start, size) for at, (start, size, _) in entries]
        assert listed == sorted({(s["st_value"], s["st_size"]) for s in symbols if s["st_info"]["type"] == "STT_FUNC"})


@given(st.data())
def test_any_bytes_give_functions_or_a_clear_error(split_program, data):
    damaged = bytearray(split_program.read_bytes())
    original = Elf(bytes(damaged))
    for section in (original.section(name) for name in split.UNDERSCORED):
        damaged[section.offset + data.draw(st.integers(0, section.size - 1))] = data.draw(st.integers(0, 255))
    elf = Elf(bytes(damaged))
    header, index, rows = map(elf.section, split.UNDERSCORED)
    functions = split.index_functions(elf, index, [rows], layout.AMD64)
    assert len(functions) == index.size // 16
    tags = Cursor(data.draw(st.binary()), "little")
    readers = [lambda: split.packed_preambles(elf, header), lambda: split.tagged_preambles(tags)]
    for read in (*readers, *(function.rows for function in functions)):
        with contextlib.suppress(Malformed):
            read()


def test_verdicts_and_costs_on_real_linkers():
    program("g++")
    linkers = ("--linker", "gnu-ld-2.46.1", "--linker", "gold-2.43")
    sizes = ("--param", "functions=64", "--param", "per-object=16")
    lines = measured("sframe-layouts", *linkers, *SMALL, *sizes, "--param", "layouts=groups,group-tables,anchored")
    found = outcomes(lines, "sframe-layouts.link", "linker", "layout", "scenario")
    assert {found["gnu-ld-2.46.1", "groups", scenario] for scenario in ("plain", "COMDAT", "GC", "-r")} == {"ok"}
    assert found["gnu-ld-2.46.1", "groups", "ICF"] == "n/a"
    assert found["gold-2.43", "today", "COMDAT"] == "error"
    assert [found["gold-2.43", "groups", s] for s in ("plain", "GC", "ICF")] == ["unsorted", "lost", "twice, unsorted"]
    assert found["gold-2.43", "anchored", "GC"] == "unsorted"
    scale = {(m["labels"]["linker"], m["labels"]["layout"]): m["labels"] for m in lines if m["name"].endswith("scale")}
    assert scale["gnu-ld-2.46.1", "today"]["mean-reads"] == pytest.approx(1 + math.log2(64), abs=0.5)
    # Half of 64 tables on average, each with a header and one entry.
    assert scale["gold-2.43", "group-tables"]["mean-reads"] == 65
    # 64 headers of 8 bytes in place of one of 28.
    assert scale["gnu-ld-2.46.1", "groups"]["bytes"] - scale["gnu-ld-2.46.1", "today"]["bytes"] == 64 * 8 - 28


@pytest.mark.parametrize(
    ("section", "offset", "change", "faults"),
    [
        (".sframe_info", 0, 0, []),
        (".sframe_info", 7, 8, ["wrong"]),
        (".sframe_idx", 8, 1, ["wrong"]),
        (".sframe_idx", 15, 64, ["wrong"]),
        (".sframe_idx", 0, 1, ["missing", "stray"]),
        (".sframe_idx", 18, 64, ["missing", "stray", "unsorted"]),
        (".sframe_header", 0, 1, ["garbled"]),
        (".sframe_header", 2, 1, ["garbled"]),
    ],
)
def test_reading_back_notices_one_changed_byte(objects, split_program, section, offset, change, faults):
    data = bytearray(split_program.read_bytes())
    data[Elf.open(split_program).section(section).offset + offset] ^= change
    truth = originals([Elf.open(path) for path in objects])
    assert read_back(Elf(bytes(data)), [LAYOUTS["groups"]], truth).faults == faults


def test_a_named_prototype_is_what_gets_measured(tmp_path):
    program("g++")
    after = """
if (header := elf.section(".sframe_header")) and elf.linked:
    data[header.offset + 4] = 2
    if "--gc-sections" in words:
        __import__("os").abort()
"""
    linker = ("--linker", prototype(tmp_path, "gnu-ld-2.46.1", after=after))
    lines = measured("sframe-layouts", *linker, *SMALL, "--param", "functions=2", "--param", "layouts=merge-header")
    found = outcomes(lines, "sframe-layouts.link", "linker", "layout", "scenario")
    assert found["prototype", "today", "plain"] == "ok"
    assert [found["prototype", "merge-header", scenario] for scenario in ("plain", "GC")] == ["bad header", "crash"]


def bpf_limits(kernels):
    program("clang")
    program("cc")
    host_file("/usr/include/bpf/libbpf.h")
    chosen = ("--param", "layouts=tag-list", "--param", "functions=2", "--param", f"kernels={kernels}")
    lines = measured("sframe-layouts", "--linker", "gnu-ld-2.46.1", *SMALL[:2], *chosen)
    return [line for line in lines if line["name"] == "sframe-layouts.bpf"]


def test_the_hosts_verifier_takes_the_tag_loop():
    limits = bpf_limits("host")
    if "cannot load a BPF program" in limits[0].get("note", ""):
        pytest.skip("needs CAP_BPF")
    assert [line["value"] >= 100 for line in limits] == [True, True]


@pytest.mark.slow
def test_debians_verifier_takes_the_tag_loop():
    program("qemu-system-x86_64")
    helper, plain = bpf_limits("debian")
    assert 0 < plain["value"] <= helper["value"] == 100_000
