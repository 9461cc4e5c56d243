"""The benchmark and the notebook."""

from tests.support import elfconform, json_lines, pinned


def test_notebook_shows_the_readers_and_the_link_times(tmp_path):
    pinned("mold-2.40.4")
    tools = ("--linker", "mold-2.40.4", "-o")
    assert elfconform("run", "--only", "eight-aligned-note", *tools, tmp_path / "run.jsonl").returncode == 0
    assert elfconform("bench", "buildid-link-time", "--quick", *tools, tmp_path / "bench.jsonl").returncode == 0
    labels = [line["labels"] for line in json_lines((tmp_path / "bench.jsonl").read_text(), "measurement")]
    assert {(label["style"], label["recipe"]) for label in labels} >= {("none", "none"), ("sha1", "mold-blake3")}
    done = elfconform("report", *tmp_path.glob("*.jsonl"), "-o", tmp_path / "site", "--notebook", "buildid")
    assert done.returncode == 0, done.stderr
    page = next((tmp_path / "site").rglob("buildid.html")).read_text()
    for words in ("✗ lost", "Link time by build-id style", "hold none"):
        assert words in page
    assert "reference measurement" not in page
