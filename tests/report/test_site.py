"""The report in headless Chromium: clicks, links, hostile text, and no network."""

import json
import subprocess

import nbformat
import pytest
from playwright.sync_api import sync_playwright

from conformance.places import NOTEBOOKS
from tests.support import elfconform, pinned, program
from tests.support.wrappers import DROPS_RETAINED, FAITHFUL, RETAIN_CASE, SWALLOWS_GC, on_partial_input, script

HTML = '<img src=x onerror="document.title=`owned`"><script>document.title="owned"</script>$x^{$'
CASE = f"""# /// case
# title = '{HTML}'
# rules = ["elf.contents-readable"]
# steps = ["ld main.o -o out"]
# upstream = ["javascript:alert(1)"]
# ///
# {HTML}
#--- main.s
    .globl _start
_start: .long 0
"""


def run_cases(folder, name, dev):
    rude = script(folder, on_partial_input(f"echo '{HTML}'; exit 1"), HTML.replace("/", ""))
    linkers = [f"dev={script(folder, dev)}", f"no-gc={script(folder, SWALLOWS_GC, 'no-gc')}", rude, "lld-22"]
    tools = [f"--linker={linker}" for linker in linkers] + ["--assembler=gnu-as-2.46.1"]
    assert elfconform("run", *tools, "--only", RETAIN_CASE, "-o", name, cwd=folder).returncode == 1
    return tools


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    pinned("lld-22")
    run_cases(folder, "old.jsonl", FAITHFUL)
    tools = run_cases(folder, "cases.jsonl", DROPS_RETAINED)
    (folder / "mine.s").write_text(CASE)
    elfconform("run", *tools, "--cases", "mine.s", "-o", "mine.jsonl", cwd=folder)
    (folder / HTML.replace("/", "")).write_bytes(b"\x7fELF")
    elfconform("check", HTML.replace("/", ""), "-o", "files.jsonl", cwd=folder)
    results = ("cases.jsonl", "mine.jsonl", "files.jsonl")
    done = elfconform("report", *results, "--baseline", "old.jsonl", "-o", "site", cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")
    return folder / "site"


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """Fails its test if a page asks for anything but a local file, or raises an error."""
    page = browser.new_page(offline=True)
    trouble = []
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or trouble.append(request.url))
    page.on("requestfailed", lambda request: trouble.append(request.url))
    page.on("pageerror", trouble.append)
    yield page
    page.close()
    assert trouble == []


def visible_cases(page):
    return page.locator(".matrix tbody tr:visible th small").all_inner_texts()


def test_every_page_keeps_text_as_text_and_fits_a_narrow_screen(site, page):
    page.set_viewport_size({"width": 380, "height": 700})
    pages = sorted(site.rglob("*.html"))
    assert {path.stem for path in pages} >= {path.stem for path in NOTEBOOKS.glob("*.ipynb")} | {"index", "mine"}
    for path in pages:
        page.goto(path.as_uri())
        assert page.title() != "owned"
        assert page.locator('img[src="x"], a[href^="javascript"]').count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path.name
        assert "elfconform report" in page.locator("footer").inner_text()


def test_scores_keep_failed_and_unsupported_apart(site, page):
    page.goto((site / "index.html").as_uri())
    gabi = {
        name: page.locator(f"#scores tr:has(th:text-is('{name}'), th a:text-is('{name}')) td.score").first.locator(
            "span"
        )
        for name in ("dev", "no-gc", "lld-22")
    }
    assert {name: spans.all_inner_texts() for name, spans in gabi.items()} == {
        "dev": ["0", "1", "0"],
        "no-gc": ["0", "0", "1"],
        "lld-22": ["1", "0", "0"],
    }
    # SHF_GNU_RETAIN is an extension, so failing it does not touch the headline.
    assert page.locator("#scores tr:has(a:text-is('dev')) td.headline").all_inner_texts() == ["1", "0", "0"]


def test_filters(site, page):
    page.goto((site / "index.html").as_uri())
    assert visible_cases(page) == [RETAIN_CASE, "mine"]
    for view, expected in {"disagreements": [RETAIN_CASE], "changed": [RETAIN_CASE], "alone": []}.items():
        page.select_option("[name=view]", view)
        assert visible_cases(page) == expected
    page.select_option("[name=view]", "failures")
    page.select_option("[name=linker]", "lld-22")
    assert visible_cases(page) == []
    page.select_option("[name=linker]", "dev")
    page.reload()
    assert visible_cases(page) == [RETAIN_CASE]
    page.goto((site / "index.html").as_uri() + "?area=elf")
    assert visible_cases(page) == ["mine"]
    page.select_option("[name=area]", "")
    page.fill("[name=q]", "stamp.o retain")
    assert visible_cases(page) == [RETAIN_CASE]


def test_cell_opens_to_its_evidence_and_a_working_reproducer(site, page, tmp_path):
    page.goto((site / "index.html").as_uri())
    page.click("td.fail[data-tool=dev] a")
    cell = page.locator("section:target")
    for part in ("SHF_GNU_RETAIN", "Clause", "Blame", "lld-22: ✓"):
        assert part in cell.inner_text()
    reproducer = cell.locator(".reproducer pre").inner_text()
    shown = subprocess.run("sh", input=reproducer, cwd=tmp_path, capture_output=True, text=True).stdout
    assert ("<ENTRY>" in shown, "<KEEP-ME>" in shown) == (True, False)
    cell.locator(".bug-report summary").click()
    assert "The same case passes with: lld-22" in cell.locator(".bug-report pre").inner_text()
    cell.locator("dd a", has_text="gabi.retained-section-survives").click()
    assert page.locator("section:target h2").inner_text().startswith("gabi.retained-section-survives")


def test_notebooks_are_executed_and_say_what_is_absent(site):
    for source in NOTEBOOKS.glob("*.ipynb"):
        stored, executed = (nbformat.read(path, 4) for path in (source, site / source.name))
        assert not any(cell.get("outputs") for cell in stored.cells)
        outputs = [output for cell in executed.cells for output in cell.get("outputs", ())]
        assert outputs
        assert not [output for output in outputs if output.output_type in ("error", "stream")], source.name
    assert "These results hold no" in (site / "buildid.html").read_text()


def test_a_hundred_thousand_findings_stay_usable(tmp_path, page):
    with (tmp_path / "many.jsonl").open("w") as stream:
        for number in range(100_000):
            result = {"rule": "gabi.x", "outcome": "fail", "level": "warning", "message": f"message {number}"}
            line = {"schema": 1, "run": "a", "kind": "subject", "subject": f"file-{number}.so", "results": [result]}
            stream.write(json.dumps(line) + "\n")
    done = elfconform("report", "many.jsonl", "--notebook", "none", "-o", "site", cwd=tmp_path)
    assert (done.returncode, "has no end" in done.stderr) == (2, True)
    page.goto((tmp_path / "site/files.html").as_uri())
    assert page.locator("output").inner_text() == "200 shown of 100,000"
    page.click("#more")
    assert page.locator("#file-findings tbody tr").count() == 400
    page.fill("[name=q]", "file-99999.so")
    assert page.locator("#file-findings tbody td").nth(2).inner_text() == "message 99999"


def test_report_on_a_file_that_is_no_results_file(tmp_path):
    (tmp_path / "text").write_text("hello\n")
    done = elfconform("report", "text", "-o", "site", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (
        2,
        "elfconform: text: not an elfconform results file (it has no record)\n",
    )


def test_the_summary_leaves_out_the_repository_that_lld_names(site):
    row = next(line for line in (site / "summary.md").read_text().splitlines() if line.startswith("| lld-22 |"))
    assert "| LLD 22.1.6 (compatible with GNU linkers) |" in row
