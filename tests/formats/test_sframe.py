"""The SFrame decoder, against the readelf of each generation, and against the writer."""

import contextlib
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from conformance.experiments.inputs.cfi_replay import replay
from conformance.formats.cfi import frame_table
from conformance.formats.elf import Elf
from conformance.formats.sframe import Frame, Recovery, Row, Table, Undecodable, layout, read_sframe, sframe_of
from conformance.formats.sframe.frames import OUTERMOST
from conformance.formats.sframe.writer import GENERATIONS, FunctionPlan, Inexpressible, write_table
from conformance.formats.symbols import defined_symbols
from tests.support import binutil, host_file, output_of, program
from tests.support.sframe import RELEASES, TWO_FUNCTIONS, without_section_headers

WIDE = """
.text
wide: .cfi_startproc
  .skip 300; .cfi_def_cfa_offset 1000
  .skip 70000; .cfi_def_cfa_offset 100000
  call outside@PLT
  .cfi_endproc
"""

AARCH64 = """
.globl _start
.macro function frame, gap
  .cfi_startproc
  .if \\gap > 4; .cfi_b_key_frame; .endif
  hint 25; .cfi_negate_ra_state
  nop; .cfi_def_cfa_offset \\frame; .cfi_offset 30, 8-\\frame
  nop; .cfi_offset 29, -\\frame
  .skip \\gap; .cfi_def_cfa_register 29
  nop; .cfi_restore 29; .cfi_restore 30; .cfi_def_cfa 31, 0
  hint 29; .cfi_negate_ra_state
  ret
  .cfi_endproc
.endm
_start:
.irp frame, 16, 4096, 65536
  .irp gap, 4, 400, 70000
    function \\frame, \\gap
  .endr
.endr
"""


def readelf_functions(readelf, path):
    """(start, size, rows), with each row as readelf's columns."""
    for block in output_of(readelf, "--sframe", path).split("func idx")[1:]:
        start, size = re.search(r"pc = (\w+), size = (\d+)", block).groups()
        rows = [line.replace("RA undefined", "outermost").split() for line in block.strip().splitlines()[2:]]
        yield int(start, 16), int(size), [[int(row[0], 16), *row[1:]] for row in rows]


def columns(function, frame):
    if frame.outermost:
        return ["outermost"]
    abi = function.table.abi
    names = {None: "c", abi.architecture.frame_registers.sp: "sp", abi.architecture.frame_registers.fp: "fp"}

    def cell(rule):
        if rule is None:
            return "u"
        text = f"{names.get(rule.base, f'r{rule.base}')}{rule.offset:+}"
        return f"({text})" if rule.load and rule.base is not None else text

    fixed = abi.fixed_ra_offset and frame.ra == Recovery(None, abi.fixed_ra_offset, True)
    return [cell(frame.cfa), cell(frame.fp), "fixed" if fixed else cell(frame.ra) + "[s]" * frame.ra_signed]


def assert_agrees(readelf, path):
    """Gives the number of rows compared."""
    (table,) = read_sframe(path).tables
    for function, (start, size, rows) in zip(table.functions, readelf_functions(readelf, path), strict=True):
        assert (function.start, function.size) == (start, size)
        base = 0 if function.repeats else start
        # readelf marks a fixed RA as "u" in 2.40 and "f" later, and as "U" where a flexible row passes over it.
        if table.abi.fixed_ra_offset:
            rows = [[*row[:3], "fixed"] if row[-1] in ("u", "f", "U") else row for row in rows]
        assert [[base + offset, *columns(function, frame)] for offset, frame in function.rows()] == rows
    return table.header.row_count


@pytest.fixture(scope="module")
def real_directives():
    """Those of the C library, less the functions with a row at their end, on which GNU ld before 2.45 aborts."""
    fdes = frame_table(Elf.open(host_file("/usr/lib/x86_64-linux-gnu/libc.so.6"))).fdes
    return "".join(replay(fde for fde in fdes if fde.steps()[0][-1] < fde.size))


@pytest.mark.parametrize(("release", "generation"), RELEASES.items())
def test_x86_64_agrees_with_readelf(workshop, real_directives, release, generation):
    made = workshop.assemble(real_directives + WIDE, "--gsframe", assembler=f"gnu-as-{release}")
    path = workshop.link("-shared", made, linker=f"gnu-ld-{release}")
    assert read_sframe(path).tables[0].header.generation == generation
    assert assert_agrees(binutil("readelf", f"binutils-{release}"), path) > 10_000


@pytest.mark.parametrize("order", ["-EL", "-EB"])
@pytest.mark.parametrize("source", ["pinned", "host"])
def test_aarch64_agrees_with_readelf(tmp_path, source, order):
    names = ("as", "ld.bfd", "readelf")
    if source == "pinned":
        assembler, linker, readelf = (binutil(name, "binutils-aarch64-2.45.1") for name in names)
    else:
        assembler, linker, readelf = (program(f"aarch64-linux-gnu-{name}") for name in names)
    (tmp_path / "a.s").write_text(AARCH64)
    output_of(assembler, order, "--gsframe", "a.s", "-o", "a.o", cwd=tmp_path)
    output_of(linker, order, "a.o", "-o", "out", cwd=tmp_path)
    assert assert_agrees(readelf, tmp_path / "out") == 9 * 7
    assert [function.b_key for function in read_sframe(tmp_path / "out").functions] == [False, True, True] * 3


@pytest.mark.parametrize("release", RELEASES)
def test_an_object_is_read_through_its_relocations(workshop, release):
    elf = Elf.open(workshop.assemble(TWO_FUNCTIONS, "--gsframe", assembler=f"gnu-as-{release}"))
    second = defined_symbols(elf)["second"]
    assert sframe_of(elf).frame_at(second.value + 1, second.section).cfa == Recovery(7, 32)


def test_every_table_of_a_concatenation_is_found(workshop):
    objects = [workshop.assemble(TWO_FUNCTIONS, "--gsframe", assembler="gnu-as-2.45.1")]
    objects.append(workshop.assemble(WIDE.replace("call outside@PLT", "ret"), "--gsframe", name="wide"))
    elf = Elf.open(workshop.link(*objects, linker="lld-22"))
    assert [table.header.generation for table in sframe_of(elf).tables] == ["V2p", "V3"]
    assert [f.start for f in sframe_of(elf).functions] == [fde.start for fde in frame_table(elf).fdes]


def test_the_segment_is_enough(workshop):
    objects = [workshop.assemble(TWO_FUNCTIONS, "--gsframe"), workshop.assemble(WIDE, "--gsframe", name="wide")]
    path = workshop.link("-shared", *objects)
    plans = [FunctionPlan.of(function) for function in read_sframe(path).functions]
    bare = read_sframe(without_section_headers(path))
    assert (len(bare.tables), bare.damage) == (1, [])
    assert [FunctionPlan.of(function) for function in bare.functions] == plans


@st.composite
def frames(draw, abi, version, flexible):
    if version > 1 and not draw(st.integers(0, 9)):
        return OUTERMOST
    registers = abi.architecture.frame_registers
    offsets = (
        st.sampled_from([4, 12, 27]).flatmap(lambda bits: st.integers(-(1 << bits), 1 << bits)).map(lambda n: 8 * n)
    )
    slots = st.builds(Recovery, st.none(), offsets.filter(bool), st.just(True))
    if flexible:
        cfas = st.builds(Recovery, st.integers(0, 40), offsets, st.booleans())
        slots |= cfas
    else:
        cfas = st.builds(Recovery, st.sampled_from([registers.sp, registers.fp]), offsets, st.just(False))
    if abi is layout.S390X and version == 2:
        slots |= st.builds(Recovery, st.integers(0, 31), st.just(0), st.just(False))
    ra = draw(st.none() | slots) if flexible or not abi.fixed_ra_offset else None
    ra = ra or (Recovery(None, abi.fixed_ra_offset, True) if abi.fixed_ra_offset else None)
    fp = draw(st.none() | slots) if ra or flexible or abi is layout.S390X else None
    return Frame(draw(cfas), ra, fp, abi.name.startswith("aarch64") and draw(st.booleans()))


@st.composite
def plans(draw, abi, version):
    flexible, signal_frame = (version == 3 and draw(st.booleans()) for _ in range(2))
    offsets = sorted(draw(st.sets(st.integers(0, draw(st.sampled_from([255, 65535, (1 << 32) - 1]))), max_size=3)))
    rows = [Row(offset, draw(frames(abi, version, flexible))) for offset in offsets]
    start = draw(st.integers(0, 1 << (50 if version == 3 else 30)))
    repeat_size = draw(st.sampled_from([0, 16] if version == 1 else [0, 8, 32, 255]))
    size = draw(st.integers(0, (1 << 32) - 1))
    return FunctionPlan(start, size, rows, repeat_size, flexible, signal_frame, draw(st.booleans()))


COMBINATIONS = [
    (abi, name) for abi in layout.ABIS.values() for name in GENERATIONS if (abi.name, name) != ("s390x", "V1")
]


@pytest.mark.parametrize(("abi", "generation"), COMBINATIONS, ids=lambda value: getattr(value, "name", value))
@settings(max_examples=25)
@given(data=st.data())
def test_a_written_table_reads_back(abi, generation, data):
    written = data.draw(st.lists(plans(abi, GENERATIONS[generation][0]), max_size=3))
    address = data.draw(st.integers(0, 1 << 30))
    table = Table(write_table(written, abi, generation, address), abi.order, section_address=address)
    assert (table.abi, table.header.generation, table.size) == (abi, generation, len(table.data))
    assert [FunctionPlan.of(function) for function in table.functions] == written


def test_readelf_reads_a_written_s390x_table(workshop):
    """No assembler here writes s390x, but readelf decodes any ABI in any file."""
    rows = [
        Row(0, Frame(Recovery(15, 160))),
        Row(6, Frame(Recovery(11, 4256), Recovery(None, -48, True), Recovery(None, -72, True))),
    ]
    data = write_table([FunctionPlan(0, 64, rows)], layout.S390X)
    source = f'.section .sframe,"a",%0x6ffffff4\n.byte {",".join(map(str, data))}\n'
    (workshop.folder / "a.s").write_text(source)
    output_of(program("s390x-linux-gnu-as"), "a.s", "-o", "a.o", cwd=workshop.folder)
    ((_, size, read),) = readelf_functions(binutil("readelf"), workshop.folder / "a.o")
    assert (size, read) == (64, [[0, "sp+160", "u", "u"], [6, "fp+4256", "c-72", "c-48"]])


def test_what_a_generation_cannot_say_is_refused():
    with pytest.raises(Inexpressible, match="flexible"):
        write_table([FunctionPlan(0, 1, [Row(0, Frame(Recovery(3, 8)))])], layout.AMD64, "V2")
    with pytest.raises(Inexpressible, match="overflows"):
        write_table([FunctionPlan(1 << 31, 1, [])], layout.AMD64, "V2")


@given(st.sampled_from(COMBINATIONS), st.data())
def test_any_damage_gives_rows_or_undecodable(combination, data):
    abi, generation = combination
    table = bytearray(write_table([data.draw(plans(abi, GENERATIONS[generation][0]))], abi, generation))
    edits = data.draw(st.dictionaries(st.integers(2, len(table) - 1), st.integers(0, 255), max_size=3))
    assume(edits)
    for position, byte in edits.items():
        table[position] = byte
    with contextlib.suppress(Undecodable):
        for function in Table(bytes(table), abi.order).functions:
            assert len(function.rows()) == function.row_count


def test_replayed_directives_give_the_table_of_the_compiled_code(workshop):
    source = '#include <map>\n#include <string>\nint count(std::map<std::string, int> &m) { return ++m["a"]; }\n'
    (workshop.folder / "code.cc").write_text(source)
    compiled = output_of(program("g++"), "-O2", "-S", "code.cc", "-o", "-", cwd=workshop.folder)
    direct = workshop.assemble(compiled, "--gsframe", name="direct")
    replayed = workshop.assemble("".join(replay(frame_table(Elf.open(direct)).fdes)), "--gsframe", name="replayed")
    first, second = (read_sframe(path).tables[0] for path in (direct, replayed))
    assert first.header.row_count > 20
    assert [(f.size, f.rows()) for f in first.functions] == [(f.size, f.rows()) for f in second.functions]
