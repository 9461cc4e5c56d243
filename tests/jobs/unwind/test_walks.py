"""Walks and verdicts on made-up samples of small real binaries. These need no privilege."""

import contextlib
import os
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.base.errors import UserError
from conformance.formats.buildid import build_id
from conformance.formats.elf import Elf
from conformance.jobs.unwind.stepping import Stop
from conformance.live.unwind.signing import signed_addresses
from tests.support import ROOT, binutil, elfconform, json_lines, output_of
from tests.support.unwind_outcome import Unwound
from tests.support.unwind_recordings import Writer
from tests.support.unwind_scene import AARCH64, SP, X86_64, Scene


@pytest.fixture
def scene(workshop):
    return Scene(workshop)


def test_both_tables_reach_the_outermost_frame_and_frame_pointers_skip_one(scene):
    scene.sample("pushed")
    unwound = scene.unwound()
    assert unwound.functions("sframe") == unwound.functions("eh_frame") == [["inner", "outer", "_start"]]
    assert unwound.functions("frame-pointers") == [["inner", "_start"]]
    assert [unwound.figure("complete-stacks", method=m) for m in ("sframe", "eh_frame", "frame-pointers")] == [1, 1, 0]
    assert [(r.rule, r.outcome) for r in unwound.results] == [
        ("unwind.recording-readable", "pass"),
        ("unwind.binary-matches-recording", "pass"),
        ("unwind.sframe-agrees-with-eh-frame", "pass"),
        ("unwind.row-leads-up-the-stack", "pass"),
    ]


def test_a_popped_frame_pointer_keeps_its_live_value(scene):
    scene.sample("popped", [scene.at["from_outer"], 0, scene.at["from_start"]], fp=SP + 8)
    unwound = scene.unwound()
    assert unwound.functions("sframe") == unwound.functions("eh_frame") == [["inner", "outer", "_start"]]


@pytest.mark.parametrize(
    ("byte", "value", "cause", "row"),
    [(2, 24, "cfa", "CFA rsp+24, RA [cfa-8], FP [cfa-16]"), (3, 0xF8, "frame-pointer", "FP [cfa-8]")],
)
def test_one_wrong_row_is_one_failure_that_names_both_rows(scene, byte, value, cause, row):
    scene.patch_row("pushed", byte, value)
    scene.sample("pushed")
    scene.sample("pushed")
    (failure,) = scene.unwound().failures
    assert (failure.cause, failure.count, failure.places) == (cause, 2, [])
    assert failure.message.startswith(f"inner at {scene.at['pushed']:#x}: SFrame gives")
    assert f"{row}; .eh_frame gives CFA rsp+16, RA [cfa-8], FP [cfa-16]" in failure.message


@pytest.mark.parametrize(("offset", "cause", "level"), [(0xC0, "cfa", "error"), (0, "return-address", "warning")])
def test_a_row_below_the_stack_is_a_finding(scene, offset, cause, level):
    scene.patch_row("pushed", 2, offset)
    scene.sample("pushed")
    [failure] = [one for one in scene.unwound().failures if one.rule == "unwind.row-leads-up-the-stack"]
    assert (failure.cause, failure.level, failure.count) == (cause, level, 1)
    assert failure.message.startswith(f"inner at {scene.at['pushed']:#x}: sframe gives")


def test_rows_that_differ_only_in_spelling_agree(scene):
    scene.patch_row("pushed", 1, 0x04)  # the CFA is rbp+16
    scene.sample("pushed", fp=SP)
    assert scene.unwound().failures == []


def test_an_old_table_that_cannot_mark_the_outermost_frame_is_only_a_warning(workshop):
    scene = Scene(workshop, binutils="2.44")
    scene.sample("pushed")
    unwound = scene.unwound()
    assert [(result.cause, result.level) for result in unwound.failures] == [("outermost", "warning")]
    assert unwound.figure("complete-stacks", method="sframe") == 1


@pytest.mark.parametrize(
    ("words", "fp", "stop"),
    [
        ([SP + 16], SP + 16, Stop.STACK_TOO_SHORT),
        ([SP + 16, 0], SP + 16, Stop.NULL_RETURN_ADDRESS),
        ([SP + 16, 0x99], SP + 16, Stop.UNMAPPED_ADDRESS),
        ([SP - 64, "from_outer"], SP, Stop.BELOW_STACK),
        ([SP, "from_outer"], SP, Stop.NO_PROGRESS),
        ([SP, 0x401FFF], SP, Stop.NO_ROW),
    ],
)
def test_a_walk_ends_with_its_reason(scene, words, fp, stop):
    scene.sample("pushed", [scene.at.get(word, word) for word in words], fp)
    unwound = scene.unwound()
    assert unwound.stops("sframe") == unwound.stops("eh_frame") == {stop}
    assert unwound.failures == []


def test_every_reason_is_documented():
    manual = (ROOT / "docs/unwind.md").read_text()
    assert [stop for stop in Stop if f"`{stop}`" not in manual] == []


def test_an_unsampled_frame_pointer_is_unknown_not_zero(workshop):
    scene = Scene(workshop, mask=0x180)
    scene.writer.sample([SP, scene.at["inner"]], struct.pack("<Q", scene.at["from_outer"]))
    unwound = scene.unwound()
    assert unwound.functions("eh_frame") == [["inner", "outer"]]
    assert unwound.stops("sframe") == unwound.stops("frame-pointers") == {Stop.REGISTER_UNKNOWN}


def test_registers_that_an_nmi_lost_are_unknown(workshop):
    source = X86_64.replace("inner: .cfi_startproc", "inner: .cfi_startproc; .cfi_def_cfa rbx, 8")
    scene = Scene(workshop, source, mask=0x1C2)
    scene.writer.sample([(1 << 64) - 1, 0, SP, scene.at["inner"]], bytes(8), misc=1)
    assert scene.unwound().stops("eh_frame") == {Stop.REGISTER_UNKNOWN}


def test_samples_without_registers_or_a_file(scene):
    scene.writer.map(0x9000, 0x1000, "//anon")
    scene.writer.sample([0, SP, 0x9000])
    scene.writer.sample([], abi=0)
    assert scene.unwound().stops("eh_frame") == {Stop.NO_FILE, Stop.NO_USER_REGISTERS}


def test_another_build_is_named_and_never_unwound(scene, workshop):
    scene.sample("pushed")
    recorded = build_id(Elf.open(scene.path)).hex()
    workshop.link("main.o", "--build-id=0xabcd")
    unwound = scene.unwound()
    (failure,) = unwound.failures
    assert failure.rule == "unwind.binary-matches-recording"
    assert failure.message == f"the file has build-id abcd, but the recording has {recorded}; not unwound"
    assert (unwound.stops("sframe"), unwound.functions("eh_frame")) == ({Stop.BINARY_MISMATCH}, [[""]])


def test_a_sysroot_replaces_the_hosts_files(scene, tmp_path):
    scene.sample("pushed")
    (tmp_path / "root").mkdir()
    assert "--sysroot" in scene.unwound(sysroot=str(tmp_path / "root")).errors[0]
    moved = tmp_path / "root" / scene.path.relative_to("/")
    moved.parent.mkdir(parents=True)
    scene.path.rename(moved)
    assert scene.unwound(sysroot=str(tmp_path / "root")).stops("sframe") == {Stop.OUTERMOST}


def test_a_sysroot_may_hold_another_kernels_vdso(scene, tmp_path):
    elf = Elf.open(scene.path)
    code = next(segment for segment in elf.loads if segment.executable)
    scene.writer.map(code.address, 0x1000, "[vdso]", code.offset, build_id(elf))
    scene.sample("pushed")
    assert scene.unwound().stops("eh_frame") == {Stop.BINARY_UNAVAILABLE}
    scene.path.rename(tmp_path / "[vdso]")
    assert scene.unwound(sysroot=str(tmp_path)).stops("eh_frame") == {Stop.OUTERMOST}


def test_a_fifo_at_a_mapped_path_is_not_opened(scene):
    scene.sample("pushed")
    scene.path.unlink()
    os.mkfifo(scene.path)
    assert scene.unwound().about(scene.path)["explanation"] == "not a regular file"


@pytest.mark.parametrize("bits", [39, 48])
def test_signed_addresses_need_the_mask(workshop, bits):
    bias, sp = 1 << bits - 1, (1 << bits) - 0x1000
    scene = Scene(workshop, AARCH64, "2.45.1-aarch64", bias, machine="aarch64", mask=0x1E0000000)
    signed = max(signed_addresses(scene.at["from_start"], bits, range(8)), key=int.bit_count)
    scene.writer.sample([0, signed, sp, scene.at["in_register"]], bytes(16))
    scene.writer.sample([0, 0, sp, scene.at["on_stack"]], struct.pack("<QQ", 0, signed))
    whole, lost = [["inner", "_start"]] * 2, [["inner"]] * 2
    inferred = scene.unwound()
    assert int(inferred.figure("pac-mask"), 16) == (1 << 55) - (1 << bits)
    for method in "sframe", "eh_frame":
        assert inferred.functions(method) == whole
        assert scene.unwound(pac_mask=0).functions(method) == lost
        assert scene.unwound(pac_mask=0xFFFF << 48).functions(method) == (whole if bits == 48 else lost)


def test_only_a_row_that_says_signed_is_stripped(workshop):
    scene = Scene(workshop, AARCH64, "2.45.1-aarch64", machine="aarch64", mask=0x1E0000000)
    scene.patch_row("in_register", 1, 0x03)
    scene.writer.sample([0, scene.at["from_start"] | 1 << 50, 1 << 47, scene.at["in_register"]], bytes(16))
    unwound = scene.unwound()
    assert unwound.stops("sframe") == {Stop.UNMAPPED_ADDRESS}
    (failure,) = unwound.failures
    assert "RA x30, FP unchanged; .eh_frame gives CFA sp, RA x30 (signed)" in failure.message


def test_any_damage_to_the_recording_or_the_binary_gives_results_or_a_clear_error(scene):
    scene.sample("pushed")
    recording = scene.saved()
    tables = [s for s in Elf.open(scene.path).sections if s.name in (".sframe", ".eh_frame")]
    areas = [(scene.path, s.offset, s.size) for s in tables]
    areas += [(scene.path, 0, 400), (recording, 0, recording.stat().st_size)]
    originals = {path: path.read_bytes() for path in (scene.path, recording)}

    @settings(max_examples=400)
    @given(st.sampled_from(areas), st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), max_size=4))
    def check_one(area, patches):
        for path, original in originals.items():
            data = bytearray(original)
            for at, value in patches if path == area[0] else ():
                data[area[1] + at % area[2]] = value
            path.write_bytes(data)
        with contextlib.suppress(UserError):
            assert Unwound(recording).subjects

    check_one()


def test_the_command_prints_stacks_and_a_summary(scene):
    scene.sample("pushed")
    done = elfconform("unwind", scene.saved(), "--stacks")
    assert done.returncode == 0
    assert "sframe (outermost), eh_frame (outermost)\n" in done.stdout
    assert f"  outer  ({scene.path} at {scene.at['from_outer'] - 1:#x})" in done.stdout
    assert done.stdout.endswith("2 files: 0 errors, 0 warnings, 0 notes\n")
    lines = json_lines(elfconform("unwind", scene.saved(), "--format", "json").stdout)
    assert [lines[0]["kind"], lines[-1]["kind"]] == ["run", "end"]


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        (None, (), "No such file"),
        (b"", (), "not a perf.data file"),
        (b"PERFILE2" + struct.pack("<Q", 104), (), "truncated"),
        (Writer(fields=7).piped(), (), "record with --call-graph dwarf"),
        (Writer().piped(), (), "no samples"),
        (b"", ("--pac-mask", "top"), "expected 64 bits"),
        (b"", ("--sysroot", "nowhere"), "not a folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_one_line_and_status_2(tmp_path, contents, options, message):
    if contents is not None:
        (tmp_path / "perf.data").write_bytes(contents)
    done = elfconform("unwind", "perf.data", *options, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_perfs_own_name_for_x86(workshop):
    scene = Scene(workshop, machine="x86")
    scene.sample("pushed")
    assert scene.unwound().functions("sframe") == [["inner", "outer", "_start"]]


def test_names_are_demangled_and_come_from_the_debug_file(workshop):
    scene = Scene(workshop, X86_64.replace("inner", "_ZN4deep5innerEi"))
    output_of(binutil("objcopy"), "--only-keep-debug", scene.path, f"{scene.path}.debug")
    output_of(binutil("strip"), scene.path)
    scene.sample("pushed")
    assert scene.unwound().functions("sframe") == [["deep::inner(int)", "outer", "_start"]]


def test_another_architecture_is_refused(workshop):
    scene = Scene(workshop, machine="riscv64")
    scene.sample("pushed")
    with pytest.raises(UserError, match="recorded on riscv64"):
        scene.unwound()
