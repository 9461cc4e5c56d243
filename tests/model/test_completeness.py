"""Exit status 0 means that all that was asked for was judged."""

import bz2
import io
import lzma
import shlex
import subprocess
import sys
import tarfile
import zipfile

import pytest
import zstandard

from conformance import read_results
from tests.support import elfconform, json_lines, pinned, program
from tests.support.wrappers import FAITHFUL, RETAIN_CASE, run_wrapper, script

FORMATS = ("text", "json", "junit", "markdown")
BROKEN = 'echo "cannot go on" >&2; exit 1'


@pytest.fixture
def saved(pool):
    """Whole results, and for each kind of gap some that have it."""
    (pool / "other").write_bytes((pool / "good").read_bytes())
    for name, arguments in {
        "whole": ["good"],
        "one": ["good", "--shard=1/2"],
        "two": ["good", "--shard=2/2"],
        "foreign": ["other", "--shard=2/2"],
        "absent": ["good", "nowhere"],
    }.items():
        elfconform("check", *arguments, "-o", name, cwd=pool)
    (pool / "cut").write_text("".join((pool / "whole").read_text().splitlines(True)[:2]))
    return pool


@pytest.mark.parametrize(
    ("parts", "gap"),
    [
        (["cut"], "has no end"),
        (["one"], "shard 2/2 is missing"),
        (["one", "two", "two"], "given 2 times"),
        (["one", "foreign"], "another job"),
        (["absent"], "No such file"),
    ],
)
def test_every_reader_names_the_gap(saved, parts, gap):
    (saved / "all").write_text("".join((saved / part).read_text() for part in parts))
    for format_ in FORMATS:
        done = elfconform("show", "results", "all", "--format", format_, cwd=saved)
        assert (done.returncode, gap in (done.stderr if format_ == "text" else done.stdout)) == (2, True)
    for command in (
        ["diff", "whole", "all"],
        ["check", "--join", "all"],
        ["report", "all", "-osite", "--notebook=none"],
    ):
        done = elfconform(*command, cwd=saved)
        assert (done.returncode, gap in done.stderr) == (2, True)
    assert gap in (saved / "site/index.html").read_text()
    assert gap in (saved / "site/summary.md").read_text()


def test_all_the_shards_are_whole_though_one_is_empty(saved):
    assert [elfconform("check", "good", f"--shard={n}/2", cwd=saved).returncode for n in (1, 2)] == [0, 0]
    assert elfconform("show", "results", "two", "one", cwd=saved).returncode == 0
    assert elfconform("check", "--join", "two", "one", cwd=saved).returncode == 0
    assert "1 file:" in elfconform("check", "--join", "two", "one", "one", "two", cwd=saved).stdout


def test_a_linker_that_links_nothing(tmp_path):
    (tmp_path / "known.toml").write_text("# mine\n")
    cases = f"{RETAIN_CASE},gabi/object-with-groups-and-records"
    done = run_wrapper(tmp_path, BROKEN, "-o", "r", "--expectations", "known.toml", "--update-expectations", only=cases)
    assert (done.returncode, done.stderr.count("cannot go on")) == (2, 1)
    assert "probe1.o" in read_results(tmp_path / "r").errors[0]
    assert run_wrapper(tmp_path, BROKEN, "--bisect", only=cases).returncode == 125
    assert (
        run_wrapper(tmp_path, "kill -SEGV $$", "--expectations", "known.toml", "--update-expectations").returncode == 2
    )
    assert (tmp_path / "known.toml").read_text() == "# mine\n"


def test_an_assembler_that_assembles_nothing_beside_a_good_one(tmp_path):
    done = run_wrapper(tmp_path, FAITHFUL, "--assembler", script(tmp_path, BROKEN, "as"))
    assert (done.returncode, "as assembles nothing" in done.stderr) == (2, True)


def test_a_gate_needs_its_pinned_tools(tmp_path):
    (tmp_path / "file").touch()
    tools = ("--linker", pinned("lld-22"), "--only", RETAIN_CASE, "--expectations", "file")
    program("as")
    done = elfconform("run", *tools, cwd=tmp_path, env={"ELFCONFORM_CACHE": str(tmp_path / "file")})
    assert (done.returncode, "a gate cannot do without binutils-2.46.1" in done.stderr) == (2, True)


def test_no_room_is_never_the_linkers_fault(tmp_path):
    """A limit on the size of files stands in for a full disk, which takes privileges to make."""
    tools = f"--linker {pinned('lld-22')} --assembler {pinned('gnu-as-2.46.1')} --only {RETAIN_CASE}"
    line = f"ulimit -f 2; exec {shlex.quote(sys.executable)} -B -m conformance run {tools}"
    done = subprocess.run(["sh", "-c", line], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "the temporary folder" in done.stderr


def tar_of(*paths):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path in paths:
            archive.add(path, path.name)
    return packed.getvalue()


def deb_of(*members):
    headers = [f"{name:48}{len(body):<10}`\n".encode() + body + b"\n" * (len(body) % 2) for name, body in members]
    return b"!<arch>\n" + b"".join(headers)


def spoilt(data, at):
    return data[:at] + b"\xff" * 8 + data[at + 8 :]


def wheel_of(path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, "a.so")
    return packed.getvalue()


DAMAGED = {
    "payload.deb": lambda good: deb_of(
        ("debian-binary", b"2.0\n"), ("data.tar.xz", spoilt(lzma.compress(tar_of(good)), 40))
    ),
    "cut.deb": lambda good: deb_of(("debian-binary", b"2.0\n")),
    "magic.rpm": lambda good: b"<html>Not found</html>",
    "empty.deb": lambda good: b"",
    "cut.tar.bz2": lambda good: bz2.compress(tar_of(good))[:-60],
    "cut.tar.zst": lambda good: zstandard.compress(tar_of(good))[:-20],
    "cut.ko.zst": lambda good: zstandard.compress(good.read_bytes())[:-20],
    "header.tar": lambda good: spoilt(tar_of(good, good), len(tar_of(good).rstrip(b"\0")) // 512 * 512 + 512),
    "member.whl": lambda good: spoilt(wheel_of(good), 36),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_package_in_a_folder(pool, name):
    (pool / "folder").mkdir()
    (pool / "folder" / name).write_bytes(DAMAGED[name](pool / "good"))
    done = elfconform("check", "good", "folder", cwd=pool)
    assert (done.returncode, name in done.stderr) == (2, True)


def test_broken_test_data_in_a_sound_package_is_passed_over(pool):
    (pool / "data.tar.bz2").write_bytes(DAMAGED["cut.tar.bz2"](pool / "good"))
    (pool / "p.tar.zst").write_bytes(
        zstandard.compress(b"") + zstandard.compress(tar_of(pool / "good", pool / "data.tar.bz2"))
    )
    assert elfconform("check", "p.tar.zst", cwd=pool).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["good", "--require", "sframe", "--ignore", "sframe"], 2),
        (["main.o", "--require", "sframe"], 2),
        (["good", "--jump-table", "absent"], 2),
        (["good", "--jump-table", ".text", "--only", "elf"], 2),
        (["good", "--for", "perf", "--only", "elf,stapsdt"], 0),
    ],
)
def test_an_option_with_nothing_to_act_on(pool, arguments, status):
    done = elfconform("check", *arguments, cwd=pool)
    assert (done.returncode, "nothing to act on" in done.stderr) == (status, bool(status))


@pytest.mark.parametrize(
    ("body", "status", "outcome"),
    [(BROKEN, 1, "not-checked"), ("kill -SEGV $$", -11, "crash"), (": > out", 0, "not-checked")],
)
def test_link_always_leaves_a_record(pool, body, status, outcome):
    arguments = ("--fail-on", "error", "-o", "r", "--", script(pool, body), "main.o", "-o", "out")
    done = elfconform("link", *arguments, cwd=pool)
    [subject] = json_lines((pool / "r").read_text(), "subject")
    assert (done.returncode, [result["outcome"] for result in subject["results"]]) == (status, [outcome])
    assert done.stderr.startswith("cannot go on\n") == (body == BROKEN)


def test_link_gives_the_linkers_words_to_the_rules(workshop):
    program("as")
    source = ".globl _start\n_start: .cfi_startproc\nret\n.cfi_endproc"
    workshop.assemble(source, "--gsframe", assembler="gnu-as-2.45.1")

    def outcomes(redirection):
        linker = script(workshop.folder, f'"$LD" "$@" {redirection}')
        arguments = ("--format", "json", "--only", "sframe.link-keeps-functions", "--", linker, "main.o", "-o", "out")
        [subject] = json_lines(elfconform("link", *arguments, cwd=workshop.folder).stdout, "subject")
        return {result["outcome"] for result in subject["results"]}

    assert (outcomes(""), "fail" in outcomes("2>/dev/null")) == ({"unsupported"}, True)


def test_a_case_that_the_settings_ignore_stops_no_other_command(pool):
    (pool / "elfconform.toml").write_text(f'ignore = ["{RETAIN_CASE}", "buildid"]')
    done = elfconform("check", "good", "--format", "json", cwd=pool)
    assert (done.returncode, json_lines(done.stdout, "run")[0]["settings"]["ignore"]) == (0, ["buildid"])
    (pool / "elfconform.toml").write_text('ignore = ["no-such-case"]')
    assert elfconform("check", "good", cwd=pool).returncode == 2
