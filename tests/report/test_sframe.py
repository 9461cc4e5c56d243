"""The size benchmark and the notebook."""

from tests.support import elfconform, json_lines, pinned


def test_the_notebook_shows_the_grid_and_the_sizes(tmp_path):
    pinned("gnu-as-2.44"), pinned("gnu-ld-2.46.1"), pinned("lld-22")
    assemblers = ("--assembler", "gnu-as-2.44", "--assembler", "gnu-as-2.46.1")
    done = elfconform("bench", "sframe-size", "--quick", *assemblers, "--format", "json", "-o", "b", cwd=tmp_path)
    sizes = {m["labels"]["table"]: m["value"] for m in json_lines(done.stdout, "measurement")}
    assert sizes[".eh_frame_hdr"] < sizes["V2"] < sizes["V3"]
    cases = ("--only", "sframe/plain-link,sframe/comdat-duplicate,sframe/plt-got,sframe/cfi-signal-frame-skipped")
    elfconform("run", *cases, *assemblers, "--linker", "gnu-ld-2.46.1", "--linker", "lld-22", "-o", "r", cwd=tmp_path)
    assert elfconform("report", "r", "b", "-o", "site", "--notebook", "sframe", cwd=tmp_path).returncode == 0
    page = next((tmp_path / "site").rglob("sframe.html")).read_text()
    for sentence in ("1 of 4 pairs", "Blocking adoption: lld-22", ".plt.got at", "V3 takes"):
        assert sentence in page
    # The assembler that crashes on the last case writes no row, right or wrong.
    assert "cfi-signal-frame-skipped" not in page.partition("Rows that are wrong")[2].partition("<h2")[0]
