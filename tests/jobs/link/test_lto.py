"""Links with link-time optimisation, behind real compilers."""

import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import elfconform, json_lines, output_of, pinned, program

SOURCES = {
    "main.c": "int plain(int), member(int), unasked(void);\n"
    "int main(int count, char **words) { return plain(count) + member(count) + (0 * count ? unasked() : 0) - 9; }\n",
    "plain.c": "int in_ir(int);\nint plain(int x) { return in_ir(x) + 1; }\n",
    "part.c": "int in_ir(int x) { return 3 * x; }\n",
    "member.c": "__attribute__((noinline)) int member(int x) { return 5 * x; }\n",
}
INPUTS = ("main.o", "plain.o", "sub/part.o", "-L.", "-lmember")
MODES = {"gcc": ("gcc", "-flto"), "full": ("clang", "-flto=full"), "thin": ("clang", "-flto=thin")}
PLUGIN_LINKERS = ("gnu-ld-2.46.1", "gold-2.43", "mold-2.40.4")
PAIRS = [(mode, linker) for mode in MODES for linker in PLUGIN_LINKERS + ("lld-22", "ld.lld-14") * (mode != "gcc")]
OURS = f"{sys.executable} -m conformance"


class Project:
    def __init__(self, root, mode, linker, *flags):
        self.root, self.folder = root, root / "tree"
        (self.folder / "sub").mkdir(parents=True)
        self.driver = [program(MODES[mode][0]), "-O2", MODES[mode][1], *flags]
        self.linker = program(linker) if linker.startswith("ld.") else pinned(linker)
        for name, text in SOURCES.items():
            (self.folder / name).write_text(text)
            output = f"{'sub/' * (name == 'part.c')}{name[:-2]}.o"
            output_of(*self.driver, *["-fno-lto"] * (name == "plain.c"), "-c", name, "-o", output, cwd=self.folder)
        output_of(program("gcc-ar" if mode == "gcc" else "llvm-ar"), "rc", "libmember.a", "member.o", cwd=self.folder)

    def command(self, before, *words, name="shim"):
        """For the driver, whose linker is started by `before`."""
        (shim := self.root / name).mkdir(exist_ok=True)
        (shim / "ld").write_text(f'#!/bin/sh\nexec {before} "$@"\n')
        (shim / "ld").chmod(0o755)
        return [*self.driver, f"-B{shim}", "-Wl,--build-id", *INPUTS, "-o", "out", *words]

    def link_plainly(self, *words):
        output_of(*self.command(self.linker, *words), cwd=self.folder)
        return (self.folder / "out").read_bytes()

    def judge(self, *words, options="", linker=None, name="shim"):
        results = self.root / f"{name}.jsonl"
        results.unlink(missing_ok=True)
        before = f"{OURS} link -o {results} {options} -- {linker or self.linker}"
        output_of(*self.command(before, *words, name=name), cwd=self.folder)
        [subject] = json_lines(results.read_text(), "subject")
        return subject

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}


def errors(subject):
    return {one["rule"] for one in subject["results"] if one["outcome"] == "fail" and one["level"] == "error"}


def is_whole(subject):
    coverage = subject["coverage"]
    counts = coverage["relocations"]
    return counts["verified"] == counts["total"] > 0 and "doubts" not in coverage and not errors(subject)


@pytest.mark.parametrize(("mode", "linker"), PAIRS)
def test_capture_changes_nothing_and_all_is_proved(tmp_path, mode, linker):
    project = Project(tmp_path, mode, linker)
    project.link_plainly()
    for name in ("out.lto.o", "out1.lto.o", "out.resolution.txt", "sub/out.lto.part.o"):
        (project.folder / name).write_text("the user's own")
    before = project.files()
    assert is_whole(project.judge())
    assert project.files() == before


@pytest.mark.parametrize(("mode", "linker"), [("gcc", "gnu-ld-2.46.1"), ("thin", "lld-22")])
def test_build_captures_too_even_in_a_response_file(tmp_path, mode, linker):
    project = Project(tmp_path, mode, linker)
    (project.folder / "more").write_text("-lm")
    project.link_plainly("@more")
    before = project.files()
    done = elfconform("build", "--format", "json", "--", *project.command(project.linker, "@more"), cwd=project.folder)
    assert [is_whole(one) for one in json_lines(done.stdout, "subject")] == [True]
    assert project.files() == before


def test_links_with_one_name_do_not_disturb_each_other(tmp_path):
    project = Project(tmp_path, "thin", "lld-22")

    def link(name):
        (project.folder / name).mkdir()
        return project.judge("-o", f"{name}/out", *["-static"] * (name == "one"), name=name)

    with ThreadPoolExecutor() as pool:
        subjects = list(pool.map(link, ("one", "two", "three")))
    assert [one["coverage"].get("unread") for one in subjects] == [None] * 3


def test_what_the_user_asks_lld_to_save_stays(tmp_path):
    project = Project(tmp_path, "full", "lld-22")
    assert is_whole(project.judge("-Wl,--save-temps=prelink"))
    assert [path.name for path in project.folder.glob("out.*")] == ["out.lto.o"]


def test_thin_lto_with_a_cache(tmp_path):
    project = Project(tmp_path, "thin", "lld-22")
    assert [is_whole(project.judge("-Wl,--thinlto-cache-dir=cache")) for _ in ("cold", "warm")] == [True, True]


@pytest.mark.parametrize("linker", ["gnu-ld-2.46.1", "lld-22"])
def test_a_fat_object_is_what_the_linker_takes_it_for(tmp_path, linker):
    project = Project(tmp_path, "gcc", linker, "-ffat-lto-objects")
    assert is_whole(project.judge())
    assert is_whole(project.judge("-fno-lto"))


def with_bent_call(project, function):
    """A linker that moves the target of the function's first call."""
    project.link_plainly()
    listing = output_of(program("objdump"), f"--disassemble={function}", "-F", project.folder / "out").splitlines()
    start = next(line for line in listing if line.endswith("):"))
    call = next(line for line in listing if "call" in line)
    offset = int(start.split()[-1][:-2], 16) + int(call.split(":")[0], 16) - int(start.split()[0], 16) + 2
    damaged = bytearray((project.folder / "out").read_bytes())
    damaged[offset] ^= 1
    (project.root / "damaged").write_bytes(damaged)
    copy = shlex.join(["cp", str(project.root / "damaged"), "out"])
    (script := project.root / "bends").write_text(f'#!/bin/sh\n{project.linker} "$@" && {copy}\n')
    script.chmod(0o755)
    return script


@pytest.mark.parametrize(("mode", "linker"), [("gcc", "gnu-ld-2.46.1"), ("full", "lld-22")])
def test_a_fault_in_generated_code_is_refuted_and_replayed(tmp_path, mode, linker):
    project = Project(tmp_path, mode, linker)
    faulty = with_bent_call(project, "main")
    subject = project.judge(linker=faulty, options=f"--keep {tmp_path / 'kept'}")
    assert "reloc.code-reaches-target" in errors(subject)
    [script] = tmp_path.glob("kept/*/link.sh")
    for path in project.files():
        path.unlink()
    environment = os.environ | {"LD": str(project.linker), "PATH": f"{os.path.dirname(sys.executable)}:{os.defpath}"}
    assert subprocess.run([script], env=environment, check=False).returncode == 0
    assert subprocess.run([script.with_name("replayed")], check=False).returncode == 0


@pytest.mark.parametrize("mode", ["gcc", "thin"])
def test_without_capture_the_objects_are_still_proved(tmp_path, mode):
    project = Project(tmp_path, mode, "gnu-ld-2.46.1")
    project.link_plainly("-static")
    coverage = project.judge("-static", linker="true")["coverage"]
    [doubt] = coverage["doubts"]
    assert doubt.startswith("the code that came from IR")
    assert 0.99 < coverage["relocations"]["verified"] / coverage["relocations"]["total"] < 1
    with_bent_call(project, "_start")
    (project.folder / "out").write_bytes((tmp_path / "damaged").read_bytes())
    assert errors(project.judge(linker="true")) & {"reloc.imports-bind", "reloc.rewrites-keep-meaning"}
