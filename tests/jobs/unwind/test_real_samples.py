"""Recordings that perf and the kernel made, against the known call chain and `perf script`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.experiments.bench import Bench, CannotMeasure
from conformance.experiments.benches.unwind import against_perf, signed_samples
from conformance.formats.elf import Elf
from conformance.formats.sframe import read_sframe
from conformance.formats.symbols import defined_symbols
from conformance.live.unwind.sampling import is_known_chain, perf_stacks
from conformance.model.records import Measurement
from tests.support import ROOT, elfconform, json_lines, missing, output_of, program
from tests.support.unwind_outcome import Unwound

TABLES = ("sframe", "eh_frame")


def assert_known_chain(unwound, methods=TABLES):
    assert unwound.samples
    for method in methods:
        assert [stack for stack in unwound.functions(method) if not is_known_chain(stack)] == []
    assert [result for result in unwound.failures if (result.cause, result.level) != ("outermost", "warning")] == []


@pytest.fixture(scope="module")
def short_chain(chain):
    return chain(60)


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    path = tmp_path_factory.mktemp("busy") / "busy"
    output_of(
        program("gcc"),
        "-O2",
        "-Wa,--gsframe",
        "-pie",
        "-fPIE",
        "-pthread",
        Path(__file__).with_name("busy.c"),
        "-o",
        path,
    )
    return path


def test_both_tables_give_the_known_chain_and_agree_with_perf(chain, record):
    recording = record([chain(1800)])
    unwound = Unwound(recording)
    assert_known_chain(unwound)
    samples = unwound.figure("samples")
    assert samples >= 5000
    assert unwound.figure("sampled-addresses") >= 200
    relations = against_perf(recording, perf_stacks(recording))
    for method in TABLES:
        # perf gives up on a sample taken just after exec. No frame that it does give may differ.
        assert relations[method, "same"] + relations[method, "perf stops early"] == samples
        assert relations[method, "same"] >= 5000


@pytest.mark.parametrize("binutils", ["2.40", "2.44", "2.45.1"])
def test_older_generations_give_the_known_chain(chain, record, binutils):
    assert_known_chain(Unwound(record([chain(60, "-fno-omit-frame-pointer", binutils=binutils)])))


def test_one_wrong_row_fails_and_is_named(chain, record):
    binary = chain(100)
    recording = record([binary])
    assert elfconform("unwind", recording).returncode == 0
    function = read_sframe(binary).function_at(defined_symbols(Elf.open(binary))["leaf"].value)
    data = bytearray(binary.read_bytes())
    row = function.table.section_offset + function.table.rows_position + function.rows_at
    data[row + (1 << (function.info & 15)) + 1] += 8
    binary.write_bytes(data)
    done = elfconform("unwind", recording, "--format", "json")
    (failure,) = [r for line in json_lines(done.stdout, "subject") for r in line["results"] if r["outcome"] == "fail"]
    assert (done.returncode, failure["rule"]) == (1, "unwind.sframe-agrees-with-eh-frame")
    assert function.start <= failure["evidence"]["address"] < function.end
    assert failure["message"].startswith(f"leaf at {failure['evidence']['address']:#x}: SFrame gives CFA rsp+16,")
    assert ".eh_frame gives CFA rsp+8," in failure["message"]


@pytest.mark.parametrize(
    "options",
    [
        "-z",
        "--buildid-mmap",
        "--threads",
        "--per-thread -T",
        "--user-regs=bp,sp,ip",
        "--sample-cpu --sample-identifier -P -R -W --intr-regs=ax,ip --code-page-size",
        "-e task-clock/period=300000,call-graph=dwarf,stack-size=4096/u -e cpu-clock/call-graph=fp/u",
    ],
)
def test_recording_options(short_chain, record, options):
    recording = record([short_chain], *options.split())
    unwound = Unwound(recording)
    assert_known_chain(unwound)
    passed_over = sum(found.value for found in unwound.measurements if found.name == "unwind.other-samples")
    times = output_of("perf", "script", "-i", recording, "-F", "time", "-G").split()
    assert len(unwound.samples) + passed_over == len(times)
    assert bool(passed_over) == ("call-graph=fp" in options)


@pytest.mark.parametrize("options", [(), ("-z",)])
def test_a_piped_recording_through_standard_input(short_chain, record, options):
    perf = ["perf", "record", "-N", "--buildid-mmap", "-e", "cpu-clock:u", "--call-graph", "dwarf", *options, "-o", "-"]
    piped = subprocess.run([*perf, short_chain], capture_output=True, check=True).stdout
    for data in piped, record([short_chain], "--buildid-mmap", *options).read_bytes():
        argv = [sys.executable, "-m", "conformance", "unwind", "-"]
        done = subprocess.run(argv, input=data, cwd=ROOT, capture_output=True, check=True)
        assert done.stdout.count(b"100.0%") == 2
        assert b"  verified" in done.stdout


def test_threads_signals_callbacks_fork_and_exec(busy, short_chain, record):
    recording = record([busy, short_chain], "--call-graph", "dwarf,16384")
    unwound = Unwound(recording)
    assert unwound.failures == []
    walks = [sample["walks"]["eh_frame"] for sample in unwound.samples]
    for function in "in_callback", "in_handler", "in_thread", "in_child", "small_frame":
        through = [walk for walk in walks if any(frame["function"] == function for frame in walk["frames"])]
        assert {walk["stop"] for walk in through} == {"outermost"}, function
    assert unwound.about("[vdso]")["identity"] == "verified"
    # `main` is reached only through libc, where an SFrame walk has long stopped.
    assert unwound.about(busy)["compared"] > sum(stack.count("spin") * 2 for stack in unwound.functions("eh_frame"))
    # perf is no oracle everywhere: it can skip a caller in the dynamic loader, and stops early after an exec.
    for frames, theirs in zip((walk["frames"] for walk in walks), perf_stacks(recording), strict=True):
        if frames and frames[0]["function"] == "spin":
            assert [(frame["file"], frame["address"]) for frame in frames][: len(theirs)] == theirs


def test_a_32_bit_task_beside_a_64_bit_one(chain, short_chain, record):
    narrow = chain(60, "-m32", as_flags=["--32"], ld_flags=["-m", "elf_i386"])
    try:
        subprocess.run([narrow], check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this kernel runs no i386 programs")
    unwound = Unwound(record([shutil.which("sh"), "-c", f"{narrow}; {short_chain}; {narrow}"]))
    for binary in narrow, short_chain:
        walks = [sample["walks"]["eh_frame"]["frames"] for sample in unwound.samples]
        own = [
            [frame["function"] for frame in frames] for frames in walks if frames and frames[0]["file"] == str(binary)
        ]
        assert own
        assert all(map(is_known_chain, own))


def test_a_rebuilt_program_is_named(chain, short_chain, record):
    binary = chain(30)
    recording = record([binary])
    shutil.copy(short_chain, binary)
    done = elfconform("unwind", recording)
    assert done.returncode == 1
    assert f"{binary}: error: the file has build-id" in done.stdout


def test_a_truncated_recording_gives_the_samples_before_the_cut(short_chain, record):
    recording = record([shutil.which("taskset"), "-c", min(os.sched_getaffinity(0)), short_chain])
    whole = Unwound(recording).samples
    os.truncate(recording, recording.stat().st_size // 2)
    before = Unwound(recording).samples
    assert len(whole) // 3 < len(before) < len(whole)
    assert before[-50:] == whole[whole.index(before[-50]) :][:50]
    done = elfconform("unwind", recording)
    assert done.returncode == 1
    assert f"truncated: it ends after {recording.stat().st_size:,} bytes" in done.stdout
    assert f"the {len(before):,} samples before that were read" in done.stdout


def test_the_quick_benchmark_measures_each_method(record):
    lines = json_lines(elfconform("bench", "unwind", "--quick", "--format", "json").stdout, "measurement")
    costs = [line["labels"]["method"] for line in lines if line["name"] == "unwind.cost-per-frame"]
    assert costs[:6] == [*TABLES, "frame-pointers"] * 2
    compared = [line["labels"] for line in lines if line["name"] == "unwind.against-perf"]
    assert {c["frames"] for c in compared if "libc" not in c["recording"]} - {"perf stops early"} == {"same"}


@pytest.mark.slow
def test_real_signed_samples_unwind_only_with_the_mask(tmp_path):
    try:
        figures = [
            record for record in signed_samples.measure(Bench(tmp_path, quick=True)) if isinstance(record, Measurement)
        ]
    except CannotMeasure as reason:
        missing(reason)

    def figure(name, **labels):
        return next(f.value for f in figures if f.name == f"unwind.{name}" and labels.items() <= f.labels.items())

    samples = figure("samples")
    assert samples > 100
    assert figure("signed-link-registers") > 0
    for method in TABLES:
        assert figure("known-chain", method=method, mask="inferred mask") == samples
        assert figure("known-chain", method=method, mask="true mask") == samples
        assert figure("known-chain", method=method, mask="no mask") < samples / 20
