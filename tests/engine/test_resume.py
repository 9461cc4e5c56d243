"""`--resume` never replays a stale result."""

import os
import shutil
import tarfile

import pytest

from conformance.base.places import CORPUS
from tests.support import elfconform, json_lines
from tests.support.wrappers import DROPS_RETAINED, FAITHFUL, RETAIN_CASE, run_wrapper, script

RESUME = ("-o", "r", "--resume")


def interrupt(folder):
    lines = (folder / "r").read_text().splitlines(True)
    (folder / "r").write_text("".join(lines[:-1]))


def test_only_the_changed_package_is_read_again(pool):
    (pool / "p").mkdir()
    (pool / "text").write_text("no ELF")
    for name, members in (("a", ["text", "text"]), ("b", ["good", "text"]), ("c", ["good", "main.o"])):
        with tarfile.open(pool / f"p/{name}.tar", "w") as archive:
            for member in members:
                archive.add(pool / member, member)
    assert elfconform("check", "p", *RESUME, cwd=pool).returncode == 0
    before = (pool / "p/b.tar").stat()
    data = (pool / "p/b.tar").read_bytes()
    (pool / "p/b.tar").write_bytes(data.replace(b"\x7fELF\2", b"\x7fELF\7"))
    os.utime(pool / "p/b.tar", ns=(before.st_atime_ns, before.st_mtime_ns))
    done = elfconform("check", "p", *RESUME, cwd=pool)
    assert (done.returncode, done.stdout) == (1, elfconform("check", "p", cwd=pool).stdout)
    assert "2 unchanged results taken over" in done.stderr
    (pool / "p/b.tar").unlink()
    assert elfconform("check", "p", *RESUME, cwd=pool).returncode == 0


def test_saved_results_are_held_against_the_present_expectations(pool):
    known = ("--expectations", "known.toml")
    assert elfconform("check", "bad", *known, "--update-expectations", *RESUME, cwd=pool).returncode == 0
    (pool / "known.toml").write_text("")
    assert elfconform("check", "bad", *known, *RESUME, cwd=pool).returncode == 1
    assert elfconform("show", "results", "r", cwd=pool).returncode == 1


@pytest.mark.parametrize("finished", [False, True])
def test_a_linker_rebuilt_behind_its_wrapper_is_judged_again(tmp_path, finished):
    real = script(tmp_path, FAITHFUL, "real")
    assert run_wrapper(tmp_path, f'exec {real} "$@"', *RESUME).returncode == 0
    if not finished:
        interrupt(tmp_path)
        assert "1 unchanged result" in run_wrapper(tmp_path, None, *RESUME).stderr
        interrupt(tmp_path)
    script(tmp_path, DROPS_RETAINED, "real")
    assert run_wrapper(tmp_path, None, *RESUME).returncode == 1
    assert len(json_lines((tmp_path / "r").read_text(), "run")) == 1


def test_a_changed_case_is_judged_again(tmp_path):
    case = shutil.copy(CORPUS / f"cases/{RETAIN_CASE}.s", tmp_path / "mine.s")
    assert run_wrapper(tmp_path, FAITHFUL, "--cases", case, *RESUME, only="mine").returncode == 0
    interrupt(tmp_path)
    case.write_text(case.read_text() + "    .data\n    .long nowhere\n    .text\n    .long nowhere\n")
    assert "unchanged" not in run_wrapper(tmp_path, None, "--cases", case, *RESUME, only="mine").stderr
