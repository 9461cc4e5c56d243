"""No small input takes much memory, and no child outlives the suite."""

import gzip
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support import elfconform, json_lines, pinned
from tests.support.processes import COMMAND, ENVIRONMENT, is_gone, wait_until
from tests.support.wrappers import FAITHFUL, RETAIN_CASE, on_partial_input, script

# In a process of its own, because a child's peak starts at its parent's.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"""


def peak_mebibytes(*arguments, cwd):
    argv = [sys.executable, "-c", MEASURE, *COMMAND, *map(str, arguments)]
    return int(subprocess.check_output(argv, cwd=cwd, env=ENVIRONMENT))


@pytest.mark.parametrize("form", ["compressed section", "gzip"])
def test_a_bomb_is_over_the_limit_and_no_fault_of_the_file(workshop, form):
    path = workshop.assemble('.section .debug_x,"",%note\n.zero 60<<20', "--nocompress-debug-sections")
    if form == "compressed section":
        workshop.binutil("objcopy", "--compress-debug-sections", path)
    workshop.binutil("objcopy", "--rename-section", ".debug_x=.note.stapsdt", path)
    if form == "gzip":
        path.write_bytes(gzip.compress(path.read_bytes(), 1))
    assert path.stat().st_size < 1 << 20
    [subject] = json_lines(elfconform("check", path, "--only", "stapsdt", "--format", "json").stdout, "subject")
    # That a note section is compressed at all is a true finding.
    assert {r["cause"] for r in subject["results"] if r["outcome"] != "pass"} - {"compressed"} == {"over-limit"}
    assert peak_mebibytes("check", path, cwd=workshop.folder) < 200


def test_a_sparse_output(pool):
    linker = script(pool, '"$LD" "$@" || exit\nfor last; do :; done\n[ ! -f "$last" ] || truncate -s 300M "$last"')
    run = ("run", "--linker", linker, "--assembler", pinned("gnu-as-2.46.1"), "--only", RETAIN_CASE)
    assert elfconform(*run).returncode == 0
    assert peak_mebibytes(*run, cwd=pool) < 250
    assert peak_mebibytes("link", "--", linker, "main.o", "-o", "out", cwd=pool) < 250


@pytest.mark.parametrize("death", [signal.SIGHUP, signal.SIGKILL])
@pytest.mark.parametrize("command", ["run -j1", "run -j2", "link"])
def test_no_child_outlives_the_suite(tmp_path, command, death):
    linker = script(
        tmp_path, on_partial_input(f"sleep 100 & echo $! > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; wait")
    )
    tools = ["--linker", linker, "--assembler", pinned("gnu-as-2.46.1"), "--only", f"{RETAIN_CASE},retain-is-a-root"]
    words = ["--", linker, "mid.o", "-o", "out"] if command == "link" else tools
    with subprocess.Popen(
        [*COMMAND, *command.split(), *words],
        env=ENVIRONMENT | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as suite:
        assert wait_until((tmp_path / "pid").exists)
        children = [child.pid for child in psutil.Process(suite.pid).children(recursive=True)]
        suite.send_signal(death)
    assert int((tmp_path / "pid").read_text()) in children
    assert wait_until(lambda: all(map(is_gone, children)))


def test_a_closed_stdout_gives_a_message_and_stops_no_link(pool):
    def closed(*words):
        argv = ["sh", "-c", '"$@" >&-', "sh", *COMMAND, *words]
        done = subprocess.run(argv, cwd=pool, env=ENVIRONMENT, capture_output=True, text=True, check=False)
        return done.returncode, done.stderr

    assert closed("check", "good") == (2, "elfconform: standard output is closed\n")
    assert closed("link", "--", script(pool, FAITHFUL), "main.o", "-o", "out") == (0, "")


def test_a_large_section_takes_a_small_multiple_of_its_size(workshop):
    workshop.assemble(
        ".globl _start\n_start: ret\n.section .debug_info\n.quad _start\n.fill 5000000,8,0x1234567",
        "--nocompress-debug-sections",
    )
    link = ("link", "--min-coverage", "100", "--", pinned("lld-22"), "main.o", "-o", "out")
    assert elfconform(*link, cwd=workshop.folder).returncode == 0
    assert peak_mebibytes(*link, cwd=workshop.folder) < 80 + 5 * 40


@pytest.mark.parametrize(
    "layout", [".text : { *(.text) } .far 0x3000000 : { *(.far) }", ".text : { *(.text) . = 0x3000000; *(.far) } =0"]
)
def test_holes_do_not_stop_the_proof(workshop, layout):
    workshop.assemble('.globl _start\n_start: call far\n.section .far,"ax"\nfar: ret')
    (workshop.folder / "s.ld").write_text(f"SECTIONS {{ . = 0x10000; {layout} }}")
    linker = script(workshop.folder, f'{pinned("lld-22")} "$@" && fallocate --dig-holes out')
    done = elfconform("link", "--min-coverage=100", "--", linker, "-Ts.ld", "main.o", "-o", "out", cwd=workshop.folder)
    assert (done.returncode, done.stderr) == (0, "")
