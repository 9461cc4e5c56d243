"""`build` around real build systems, which must make the same bytes with it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from conformance import read_results
from tests.support import compiler_with, elfconform, failures, output_of, pinned, program

SOURCES = {
    "main.c": '#include <stdio.h>\nint twice(int);\nint main(void) { printf("%d\\n", twice(21)); }',
    "twice.c": "int twice(int n) { return 2 * n; }",
    "Makefile": """
all: app whole.o
app: main.c libtwice.so ; $(CC) main.c -L. -ltwice -o $@
libtwice.so: twice.c ; $(CC) -shared -fPIC $< -o $@
whole.o: twice.o ; $(LD) -r $< -o $@ && rm $<
""",
    "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.13)
project(p C)
add_library(twice SHARED twice.c)
add_executable(app main.c)
target_link_libraries(app twice)
""",
    "meson.build": "project('p', 'c')\nexecutable('app', 'main.c', link_with: shared_library('twice', 'twice.c'))",
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\n[[bin]]\nname = "app"\npath = "main.rs"',
    "main.rs": 'fn main() { println!("42"); }',
}
SYSTEMS = {
    "make": ("make -j2", ["app", "libtwice.so", "whole.o"]),
    "cmake": ("cmake -S . -B out && cmake --build out", ["out/app", "out/libtwice.so"]),
    "meson": ("meson setup out && ninja -C out", ["out/app", "out/libtwice.so"]),
    "cargo": ("cargo build --offline --release --target-dir out", ["out/release/app"]),
}


def project(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, text in SOURCES.items():
        (folder / name).write_text(text + "\n")
    return folder


def links_of(results):
    return {Path(subject.subject).name: subject for subject in read_results(results).subjects}


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_project_is_judged_and_unchanged(tmp_path, system):
    program(system)
    command, outputs = SYSTEMS[system]
    output_of("sh", "-c", command, cwd=(folder := project(tmp_path / "p")))
    plain = [(folder / name).read_bytes() for name in outputs]
    (tmp_path / "tmp").mkdir()
    done = elfconform(
        "build",
        "-o",
        tmp_path / "r",
        "--",
        "sh",
        "-c",
        command,
        cwd=project(folder),
        env={"TMPDIR": str(tmp_path / "tmp")},
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert [(folder / name).read_bytes() for name in outputs] == plain
    links = links_of(tmp_path / "r").values()
    assert len(links) == len(outputs)
    for link in links:
        assert link.coverage["relocations"]["verified"] >= 0.99 * link.coverage["relocations"]["total"] > 0
    assert ("configure probe" in done.stdout) == (system in ("cmake", "meson"))
    assert not list((tmp_path / "tmp").glob("elfconform*"))


def test_each_way_to_name_a_linker(tmp_path):
    folder = project(tmp_path / "p")
    (folder / "bin").mkdir()
    for name, linker in (("ld.lld", "lld-22"), ("ld.mold", "mold-2.40.4"), ("odd", "gnu-ld-2.46.1")):
        (folder / "bin" / name).symlink_to(pinned(linker))
    cross, clang = compiler_with("aarch64-linux-gnu-gcc", "libc.so"), program("clang")
    commands = {
        "gold": "gcc -fuse-ld=gold -shared twice.o",
        "lld": f"{clang} -fuse-ld=lld -shared twice.o",
        "mold": "gcc -fuse-ld=mold -shared twice.o",
        "by-path": f"{clang} --ld-path={folder}/bin/odd -shared twice.o",
        "cross": f"{cross} -shared twice.c",
        "no-environment": "env -i /usr/bin/ld -shared twice.o",
        "from-a-static-program": f"{program('busybox')} env ld -shared twice.o",
    }
    lines = ["gcc -c twice.c", *(f"{command} -o {name}" for name, command in commands.items())]
    path = {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
    done = elfconform("build", "-o", "r", "--", "sh", "-ec", "\n".join(lines), cwd=folder, env=path)
    links = links_of(folder / "r")
    assert (done.returncode, list(links)) == (0, list(commands))
    assert not [
        name for name, link in links.items() if "unfollowed" in link.coverage or failures(link.results, "error")
    ]


def test_another_linker_is_put_in(tmp_path):
    folder = project(tmp_path / "p")
    pinned("lld-22")
    assert elfconform("build", "--linker", "lld-22", "--", "make", cwd=folder).returncode == 0
    assert b"Linker: LLD 22" in (folder / "app").read_bytes()


def test_the_linkers_of_run_in_the_settings_are_not_put_in(tmp_path):
    folder = project(tmp_path / "p")
    (folder / "elfconform.toml").write_text('linker = ["lld-22", "gold-2.43"]')
    assert elfconform("build", "--", "make", "libtwice.so", cwd=folder).returncode == 0
    assert b"LLD" not in (folder / "libtwice.so").read_bytes()


def test_programs_that_cannot_take_the_library_run_as_before(tmp_path):
    folder = project(tmp_path / "p")
    output_of(compiler_with("gcc", "libasan.so"), "-fsanitize=address", "main.c", "twice.c", "-o", "asan", cwd=folder)
    output_of(compiler_with("aarch64-linux-gnu-gcc", "libc.so"), "main.c", "twice.c", "-o", "foreign", cwd=folder)
    line = f"./asan 2>&1 >a; {program('qemu-aarch64')} -L /usr/aarch64-linux-gnu foreign >b"
    said = elfconform("build", "--", "sh", "-c", f"({line}) >said 2>&1", cwd=folder)
    assert said.returncode == 2
    judged = [(folder / name).read_text() for name in ("a", "b", "said")]
    subprocess.run(["sh", "-c", f"({line}) >said 2>&1"], cwd=folder, check=True)
    assert judged[1] == "42\n"
    assert judged == [(folder / name).read_text() for name in ("a", "b", "said")]
