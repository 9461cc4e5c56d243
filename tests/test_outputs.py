"""No output replaces what is not ours."""

import os

import pytest

from tests.support import elfconform, pinned
from tests.support.wrappers import DROPS_RETAINED, FAITHFUL, run_wrapper

REPORT = ("report", "r", "--notebook", "none", "-o", "site")


@pytest.mark.parametrize(
    "command",
    [
        "check good -o mine",
        "check good -o mine --resume",
        "run --linker lld-22 --only retain-is-a-root -o mine",
        "fuzz --linker lld-22 --inputs 1 -o mine",
        "bench speed-start --quick -o mine",
        "match good good -o mine",
        "match --save mine good",
        "unwind mine -o mine",
        "link --fail-on error -o mine -- true -o good main.o",
    ],
)
def test_somebody_elses_file_stays(pool, command):
    pinned("lld-22")
    (pool / "mine").write_text('{"schema": "mine"}')
    done = elfconform(*command.split(), cwd=pool)
    assert (done.returncode, "mine" in done.stderr) == (2, True)
    assert (pool / "mine").read_text() == '{"schema": "mine"}'


def test_an_input_stays_under_any_name(pool):
    elfconform("check", "good", "-o", "r", cwd=pool)
    before = (pool / "r").read_text()
    os.link(pool / "r", pool / "same")
    assert elfconform("check", "--join", "r", "-o", "./same", cwd=pool).returncode == 2
    assert (pool / "r").read_text() == before
    assert (
        elfconform("check", "bad", "--expectations=new", "--update-expectations", "-o", "new", cwd=pool).returncode == 2
    )


def test_link_keeps_the_linkers_status_and_program(pool):
    done = elfconform("link", "-o", "out", "--", pinned("lld-22"), "main.o", "-o", "out", cwd=pool)
    assert (done.returncode, "left alone" in done.stderr) == (0, True)
    assert b'"schema"' not in (pool / "out").read_bytes()


@pytest.mark.parametrize("target", ["empty", "/dev/null", "/dev/stdout", "earlier"])
def test_valid_targets(pool, target):
    (pool / "empty").touch()
    (pool / "earlier").write_text('{"schema": 1, "ru')
    assert elfconform("check", "good", "-o", target, cwd=pool).returncode == 0


def test_a_link_stays_a_link_and_its_target_keeps_its_mode(pool):
    (pool / "real").touch(0o640)
    (pool / "link").symlink_to("real")
    for command in (["check", "bad", "--expectations=link", "--update-expectations"], ["match", "--save=link", "good"]):
        (pool / "real").write_text("")
        assert elfconform(*command, cwd=pool).returncode == 0
        assert ((pool / "link").is_symlink(), (pool / "real").stat().st_mode & 0o777) == (True, 0o640)
        assert "format" in (pool / "real").read_text()


def test_report_writes_among_other_files_and_over_its_own(pool):
    elfconform("check", "good", "-o", "r", cwd=pool)
    (site := pool / "site").mkdir()
    (site / "CNAME").write_text("mine")
    assert elfconform(*REPORT, cwd=pool).returncode == 0
    assert elfconform(*REPORT, cwd=pool).returncode == 0
    (site / "rules.html").write_text("edited")
    front = (site / "index.html").stat().st_ino
    assert "rules.html: elfconform did not write" in elfconform(*REPORT, cwd=pool).stderr
    assert [(site / name).read_text() for name in ("CNAME", "rules.html")] == ["mine", "edited"]
    assert (site / "index.html").stat().st_ino == front


def test_keep_spares_notes_and_edits(tmp_path):
    run_wrapper(tmp_path, FAITHFUL, "--keep", "kept")
    [source] = tmp_path.glob("kept/**/main.s")
    source.with_name("notes").write_text("mine")
    assert run_wrapper(tmp_path, DROPS_RETAINED, "--keep", "kept").returncode == 1
    assert b"<KEEP-ME>" not in source.with_name("out").read_bytes()
    source.write_text("edited")
    done = run_wrapper(tmp_path, FAITHFUL, "--keep", "kept")
    assert (done.returncode, "1 cell" in done.stdout) == (2, True)
    assert (source.read_text(), source.with_name("notes").read_text()) == ("edited", "mine")


def test_export_spares_another_manifest(tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    assert elfconform("fuzz", "--export", tmp_path, "--only", "elf").returncode == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["{}"]
