"""`match` on files, cores, processes, kernels and saved ids."""

import contextlib
import json
import os
import shutil
import struct
import time

import pytest

from conformance.experiments.packages import kernels
from conformance.formats.elf import Elf
from conformance.jobs.check.inputs import opened
from conformance.jobs.match.counterparts import in_kernel, in_memory
from conformance.jobs.match.verdicts import answer
from conformance.live.buildid.process_memory import process_memory
from conformance.live.buildid.running_kernel import RunningKernel
from conformance.live.qemu import Guest, emulator, run_guest
from conformance.rules.buildid.sides import side_of
from conformance.toolchains import debian
from tests.support import elfconform, json_lines, missing, output_of, program
from tests.support.buildid import EIGHT_ALIGNED_NOTE, FAMILIES, edited, readelf_ids


def match(*arguments, **options):
    """The exit status, and the cause of each result."""
    done = elfconform("match", "--format", "json", *arguments, **options)
    results = [result for line in json_lines(done.stdout, "subject") for result in line["results"]]
    return done.returncode, [result.get("cause", result["outcome"]) for result in results]


def test_two_files(cc):
    path, other = cc.build(), cc.build("other", value=2)
    patched, retitled = edited(path, ".text", "patched"), edited(path, ".rodata", "retitled")
    debug, other_debug = cc.split(path), cc.split(other)
    assert match(path, debug) == match(debug, path) == (0, ["pass"])
    assert match(path, other) == (1, ["another-build"])
    assert match(path, other_debug) == match(other_debug, path) == (1, ["stale-debug-file"])
    assert match(path, patched) == (1, ["code-differs"])
    assert match(path, retitled) == (0, ["pass", "data-differs"])


def test_an_id_inside_a_package(cc):
    path, other = cc.build("tree/p"), cc.build("tree/other", value=2)
    cc.run("tar", "czf", "pack.tar.gz", "tree")
    package = cc.folder / "pack.tar.gz"
    assert match(cc.copy(other, "renamed"), package) == match(package, path) == (0, ["pass"])
    assert match(cc.build("p", value=3), package) == (1, ["another-build"])
    assert match(cc.build("third", value=3), package) == (1, ["not-in-package"])
    assert match("--save", cc.folder / "ids.json", path)[0] == 0
    assert match("--against", cc.folder / "ids.json", package) == (0, ["pass"])


def test_a_moved_id_is_a_warning_in_every_mode(cc):
    path = cc.build()
    debug = cc.split(path)
    moved = cc.copy(path, "moved")
    assert match("--save", cc.folder / "ids.json", moved)[0] == 0
    cc.run("patchelf", "--set-rpath", "/a" * 2000, "--set-interpreter", "/b" * 200, moved)
    for arguments in ((path, moved), (debug, moved), (moved,), ("--against", cc.folder / "ids.json", moved)):
        status, causes = match(*arguments)
        assert (status, "id-moved" in causes) == (0, True), arguments


def test_another_architecture(cc, workshop):
    source = workshop.assemble(".globl _start\n_start: nop", "--32")
    other = workshop.link("-m", "elf_i386", "--build-id", source)
    done = elfconform("match", cc.build(), other)
    assert (done.returncode, "another architecture" in done.stdout, "i386" in done.stdout) == (1, True, True)


def test_no_id_to_compare(cc):
    done = elfconform("match", cc.build(), cc.build("bare", "-Wl,--build-id=none"))
    assert done.returncode == 2
    assert "no id to compare" in done.stderr


@pytest.mark.parametrize("flags", [(), ("-5",)])
def test_a_debug_file_and_its_common_file(flags, cc):
    cc.run("dwz", *flags, "-m", "common", cc.build("a"), cc.build("b", value=2))
    assert match("a", "common", cwd=cc.folder) == (0, ["pass"])
    cc.run("dwz", *flags, "-m", "common", *(cc.build(name, variable="thickness") for name in "cd"))
    assert match("common", "a", cwd=cc.folder) == (1, ["stale-debug-file"])


@pytest.mark.parametrize(
    "arguments",
    [(), ("absent",), ("p.c", "p"), ("p", "p", "p"), ("p", "--pid", "1", "--kernel"), ("--save", "p", "p")],
)
def test_misuse_gives_one_line(arguments, cc):
    before = cc.build().read_bytes()
    done = elfconform("match", *arguments, cwd=cc.folder)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert (cc.folder / "p").read_bytes() == before


@pytest.mark.parametrize("linker", FAMILIES)
def test_core(linker, cc):
    path = cc.build(linker=linker, assembly=EIGHT_ALIGNED_NOTE)
    core = cc.core_of(path)
    assert match(core, path) == (0, ["pass"])
    assert match(cc.build(value=2, linker=linker), core) == (1, ["another-build"])


def test_core_by_gdb_knows_its_libraries(cc):
    path = cc.build()
    output_of(program("gdb"), "-nx", "-batch", "-ex", "run abort", "-ex", "gcore dump", path, cwd=cc.folder)
    libc = cc.run("cc", "-print-file-name=libc.so.6").strip()
    assert match(libc, cc.folder / "dump") == match(cc.split(path), cc.folder / "dump") == (0, ["pass"])
    assert match(cc.build("lib.so", "-shared", "-fPIC"), cc.folder / "dump") == (1, ["not-loaded"])


@pytest.mark.parametrize("how", ["replace", "rename", "switch link"])
def test_file_replaced_after_the_process_started(how, cc, start):
    path, new = cc.build(), cc.build("new", value=2)
    if how == "switch link":
        path.rename(cc.folder / "old")
        path.symlink_to("old")
    process = start("./p", cwd=cc.folder)
    assert match(path, "--pid", process.pid) == (0, ["pass"])
    assert match(new, "--pid", process.pid) == (1, ["another-build"])
    if how == "rename":
        path.rename(cc.folder / "old")
    if how == "switch link":
        path.unlink()
        path.symlink_to("new")
    else:
        new.replace(path)
    done = elfconform("match", path, "--pid", process.pid)
    assert done.returncode == 1
    assert "file replaced after the process started" in done.stdout


def test_library_replaced_after_the_process_started(cc, start):
    library = cc.build("libp.so", "-shared", "-fPIC")
    process = start(cc.build("p", "-Wl,--no-as-needed", library))
    debug = cc.split(cc.copy(library, "copy/libp.so"))
    assert match(library, debug, "--pid", process.pid) == (0, ["pass", "pass"])
    cc.build("new.so", "-shared", "-fPIC", value=2).replace(library)
    assert match(library, debug, "--pid", process.pid) == (1, ["file-replaced", "pass"])


@pytest.mark.parametrize("flags", ["-no-pie", "-static", "-static-pie"])
def test_other_kinds_of_process(flags, cc, start):
    path = cc.build("p", flags)
    assert match(cc.copy(path, "copy"), "--pid", start(path).pid) == (0, ["pass"])


def test_process_without_an_id_or_gone(cc, start):
    process = start(cc.build("bare", "-Wl,--build-id=none"))
    assert match(cc.build(), "--pid", process.pid) == (2, ["no-id"])
    done = elfconform("match", cc.folder / "p", "--pid", 1 << 23)
    assert (done.returncode, "there is no process" in done.stderr) == (2, True)


def test_process_whose_memory_may_not_be_read(cc, start, monkeypatch):
    path = cc.build()
    process, real_open = start(path), os.open

    def guarded(name, *arguments):
        if str(name).endswith("/mem"):
            raise PermissionError
        return real_open(name, *arguments)

    monkeypatch.setattr(os, "open", guarded)
    with process_memory(process.pid) as memory:
        assert answer("p", in_memory(side_of(str(path), Elf.open(path)), memory)).outcome == "pass"


def test_saved_ids_are_verified_for_each_file(cc, tmp_path_factory):
    for value, name in enumerate("abc"):
        cc.build(name, value=value)
    assert match("--save", "ids.json", *"abc", cwd=cc.folder) == (0, ["pass"] * 3)
    document = json.loads((cc.folder / "ids.json").read_text())
    assert (document["format"], [document["files"][0]["build_id"]]) == (1, readelf_ids(cc.folder / "a"))
    elsewhere = shutil.copytree(cc.folder, tmp_path_factory.mktemp("elsewhere") / "copy", symlinks=True)
    (cc.folder / "b").unlink()
    assert match("--against", cc.folder / "ids.json") == (2, ["pass", "unreadable", "pass"])
    cc.build("a", value=9)
    assert match("--against", cc.folder / "ids.json") == (1, ["another-build", "unreadable", "pass"])
    assert match("--against", "ids.json", cwd=elsewhere) == (0, ["pass"] * 3)
    assert match("--against", cc.folder / "ids.json", "--root", elsewhere) == (0, ["pass"] * 3)
    assert match("--against", cc.folder / "ids.json", elsewhere / "a") == (0, ["pass"])


def test_a_root_keeps_absolute_links_inside_itself(cc):
    path = cc.build()
    assert match("--save", cc.folder / "ids.json", path)[0] == 0
    cc.build("root/opt/real", value=2)
    link = cc.folder / f"root{path}"
    link.parent.mkdir(parents=True)
    link.symlink_to("/opt/real")
    assert match("--against", cc.folder / "ids.json", "--root", cc.folder / "root") == (1, ["another-build"])


def test_saved_ids_against_a_process(cc, start):
    path = cc.build()
    assert match("--save", cc.folder / "ids.json", path)[0] == 0
    assert match("--against", cc.folder / "ids.json", "--pid", start(path).pid) == (0, ["pass"])
    cc.build("new", value=2).replace(path)
    assert match("--against", cc.folder / "ids.json", "--pid", start(path).pid) == (1, ["another-build"])


@pytest.mark.parametrize(
    "text",
    ["", "[]", '{"format": 2}', '{"format": 1, "files": [1]}', '{"format": 1, "files": [{"path": "\\u0000"}]}'],
)
def test_bad_ids_file(text, tmp_path):
    (tmp_path / "ids.json").write_text(text)
    done = elfconform("match", "--against", tmp_path / "ids.json")
    assert (done.returncode, len(done.stderr.splitlines()), "ids.json" in done.stderr) == (2, 1, True)


def kernel_like(workshop, release, *flags):
    source = f""".section .init.text,"ax"\n.globl _start\n_start: nop\n.section __param,"a"
    .asciz "Linux version {release} (builder)" """
    return workshop.link(workshop.assemble(source), "--build-id", *flags)


def test_the_running_kernel(workshop):
    running = None
    with contextlib.suppress(OSError), open("/sys/kernel/notes", "rb") as notes:
        running = notes.read().partition(struct.pack("=III4s", 4, 20, 3, b"GNU"))[2][:20]
    if not running:
        pytest.skip("this kernel does not show its id")
    release = os.uname().release
    assert match(kernel_like(workshop, release, f"--build-id=0x{running.hex()}"), "--kernel") == (0, ["pass"])
    assert match(kernel_like(workshop, "999.1.0"), "--kernel") == (1, ["kernel-not-booted"])
    assert match(kernel_like(workshop, release), "--kernel") == (1, ["kernel-not-booted"])
    assert match(kernel_like(workshop, "2.6.32"), "--kernel") == (1, ["another-build"])


def cause_in(kernel, path):
    with opened(str(path)) as elf:
        result = answer("file", in_kernel(side_of(str(path), elf), kernel)).results[0]
    return result.cause or result.outcome


def load(sysfs, name, path):
    """Lays a module out as sysfs does."""
    (sysfs / "module" / name / "notes").mkdir(parents=True, exist_ok=True)
    (sysfs / "module" / name / "initstate").write_text("live\n")
    with opened(str(path)) as elf:
        (sysfs / "module" / name / "notes/.note.gnu.build-id").write_bytes(elf.data(elf.section(".note.gnu.build-id")))


def test_modules(workshop, tmp_path):
    def module(release, name):
        source = f'.section .modinfo,"a"\n.asciz "name=my_mod"\n.asciz "vermagic={release} SMP"\n.asciz "x={name}"'
        return workshop.link("-r", "--build-id", workshop.assemble(source), name=name)

    kernel = RunningKernel(tmp_path / "sys", "6.1.0-9-amd64", "x86_64", time.time())
    loaded = module("6.1.0-9-amd64", "loaded.ko")
    assert cause_in(kernel, loaded) == "no-id"
    load(kernel.sysfs, "my_mod", loaded)
    assert cause_in(kernel, loaded) == "pass"
    assert cause_in(kernel, module("6.1.0-9-amd64", "rebuilt.ko")) == "another-build"
    assert cause_in(kernel, module("6.1.0-10-amd64", "upgraded.ko")) == "kernel-not-booted"


GUEST_SCRIPT = """
insmod /in/module.ko
uname -r -m > /out/uname
cat /sys/kernel/notes > /out/notes
cat /sys/module/dummy/notes/.note.gnu.build-id > /out/module
cat /sys/module/dummy/initstate > /out/initstate
"""


@pytest.mark.slow
@pytest.mark.parametrize(("architecture", "other"), [("amd64", "arm64"), ("arm64", "amd64")])
def test_debians_kernel_and_module_match_what_a_guest_shows(architecture, other, tmp_path):
    if not emulator(architecture):
        missing(f"QEMU for {architecture}")
    try:
        kernel, foreign = kernels.debian_kernel(architecture), kernels.debian_kernel(other)
        busybox = kernels.busybox(architecture)
    except debian.Unavailable as reason:
        missing(f"a Debian kernel ({reason})")
    module = next(kernel.modules.rglob("dummy.ko*"))
    with opened(str(module)) as elf:
        files = {"/in/module.ko": elf.contents.whole()}
    shown = run_guest(Guest(architecture, kernel.image, busybox, GUEST_SCRIPT, files=files)).files
    places = {"notes": "kernel/notes", "module": "module/dummy/notes/id", "initstate": "module/dummy/initstate"}
    for name, place in places.items():
        (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / place).write_bytes(shown[name])
    running = RunningKernel(tmp_path, *shown["uname"].decode().split())
    causes = [cause_in(running, path) for path in (kernel.image, module, foreign.image)]
    assert causes == ["pass", "pass", "another-architecture"]
    with opened(str(kernel.image)) as elf:
        assert side_of(str(kernel.image), elf).release == running.release
        (tmp_path / "vmlinux").write_bytes(elf.contents.whole())
    assert match(kernel.image, tmp_path / "vmlinux") == (0, ["pass"])
