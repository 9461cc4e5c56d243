"""The notebook, with results and without."""

from tests.support import elfconform, prefix
from tests.support.unwind_scene import Scene


def page_for(tmp_path, *results):
    done = elfconform("report", *results, "-o", tmp_path / "site", "--notebook", "unwind")
    assert done.returncode == 0, done.stderr
    return (tmp_path / "site/unwind.html").read_text()


def test_it_shows_a_users_recording_and_borrows_what_is_absent(workshop, tmp_path):
    scene = Scene(workshop)
    scene.patch_row("pushed", 2, 24)
    scene.sample("pushed")
    assert elfconform("unwind", scene.saved(), "-o", tmp_path / "one.jsonl").returncode == 1
    page = page_for(tmp_path, tmp_path / "one.jsonl")
    for text in "Complete stacks by method", "Cost per frame by method", "CFA rsp+24", "bench unwind-pac<":
        assert text in page


def test_it_shows_the_address_sizes_and_the_register_cases(tmp_path):
    prefix("elfutils-0.194")
    elfconform("bench", "unwind-pac-sizes", "unwind-registers", "-o", tmp_path / "bench.jsonl")
    page = page_for(tmp_path, tmp_path / "bench.jsonl")
    for text in "0x007fff8000000000", "killed by SIGSEGV", "with frame pointers (reference)":
        assert text in page
