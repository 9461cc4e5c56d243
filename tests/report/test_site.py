"""The report in headless Chromium: clicks, links, hostile text, and no network."""

import html
import json
import os
import platform
import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import pytest
from filelock import FileLock
from playwright.sync_api import expect

from conformance.report.execution import report_notebooks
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
    """Made once, however many workers share this file's tests."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "report"
    with FileLock(f"{folder}.lock"):
        if not (folder / "site").exists():
            folder.mkdir(exist_ok=True)
            write_site(folder)
    return folder / "site"


def write_site(folder):
    pinned("lld-22")
    run_cases(folder, "old.jsonl", FAITHFUL)
    tools = run_cases(folder, "cases.jsonl", DROPS_RETAINED)
    (folder / "mine.s").write_text(CASE)
    elfconform("run", *tools, "--cases", "mine.s", "-o", "mine.jsonl", cwd=folder)
    (folder / HTML.replace("/", "")).write_bytes(b"\x7fELF")
    elfconform("check", HTML.replace("/", ""), "-o", "files.jsonl", cwd=folder)
    some = f"{RETAIN_CASE},gabi/group-keeps-unreferenced-member,gabi/unknown-flag-removed"
    elfconform(
        "run",
        "--linker=mold-2.40.4",
        "--linker=lld-19",
        "--linker=lld-22",
        "--only",
        some,
        "-o",
        "mold.jsonl",
        cwd=folder,
    )
    (folder / "main.c").write_text("int main(void) { return 0; }\n")
    elfconform("build", "-o", "build.jsonl", "--", program("gcc"), "main.c", "-o", "built", cwd=folder)
    elfconform("run", "--only", RETAIN_CASE, "-o", "host.jsonl", cwd=folder)
    results = ("cases.jsonl", "mine.jsonl", "files.jsonl", "build.jsonl", "host.jsonl", "mold.jsonl")
    done = elfconform("report", *results, "--baseline", "old.jsonl", "-o", "site", cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")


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
    page.set_viewport_size({"width": 390, "height": 700})
    pages = sorted(site.rglob("*.html"))
    assert {path.stem for path in pages} >= {path.stem for path in report_notebooks()} | {"index", "mine"}
    for path in (one for one in pages if one.parent.name != "faults" or "retain" in one.name):
        page.goto(path.as_uri())
        assert page.title() != "owned"
        assert page.locator('img[src="x"], a[href^="javascript"]').count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path.name
        assert "elfconform report" in page.locator("footer").inner_text()


def test_the_front_page_leads_to_a_linkers_faults_and_on_to_a_bug_report(site, page):
    page.goto((site / "index.html").as_uri())
    assert page.locator("#scores tr:has(a:text-is('mold 2.40.4')) td").all_inner_texts()[:3] == ["2", "0", "0"]
    assert "unused" in page.locator("#scores tr:has(a:text-is('no-gc')) td").last.inner_text()
    assert "LLD 19" not in page.inner_text("#scores")
    page.click("#older summary")
    assert "LLD 19" in page.inner_text("#older")
    assert not re.search("habit|hazard", page.inner_text("body"), re.IGNORECASE)
    page.click("#scores a:text-is('mold 2.40.4')")
    assert page.locator(".faults .level").all_inner_texts() == ["error", "error", "note"]
    page.click(".faults a:has-text('-r loses')")
    report = page.inner_text(".bug-report pre")
    assert "passes with: LLD 22.1.6" in " ".join(report.split())
    assert re.search(r"ld=\$\{LD:-\$\(find_tool .* mold\)", report)
    page.click(".bug-report .copy")
    expect(page.locator(".bug-report .copy")).not_to_have_text("Copy")
    expect(page.locator(".bug-report .copy")).to_have_text("Copy")


def test_every_link_leads_to_a_page_and_its_anchor(site):
    anchors = {path: set(re.findall(r' id="([^"]*)"', path.read_text())) for path in site.rglob("*.html")}
    for path in anchors:
        for address in re.findall(r'<(?:a|img) [^>]*?(?:href|src)="(?!https?:|data:)([^"]*)"', path.read_text()):
            target = urlsplit(html.unescape(address))
            file = (path.parent / target.path).resolve() if target.path else path
            assert file.exists(), (path.name, address)
            assert not target.fragment or target.fragment in anchors[file], (path.name, address)


def test_every_link_into_a_filtered_view_finds_rows(site, page):
    addresses = {
        (path.parent / html.unescape(file)).resolve().as_uri() + html.unescape(query)
        for path in site.rglob("*.html")
        for file, query in re.findall(r'<a [^>]*?href="(?!https?:)([^"?#]+)(\?[^"]*)"', path.read_text())
    }
    assert len(addresses) > 10
    for address in sorted(addresses):
        page.goto(address)
        assert page.locator("[data-search]:visible, .matrix tbody tr:visible, #file-findings tbody tr").count(), address


def test_nothing_that_is_sent_or_published_tells_of_this_machine(site):
    home = str(Path.home())
    for path in [*site.parent.glob("*.jsonl"), *filter(Path.is_file, site.rglob("*"))]:
        text = path.read_text(errors="replace")
        assert f"{home}/" not in text, path
        assert platform.node() not in re.findall(r'"([^"]+)"', text), path
        # What a probe costs, and what the BPF verifier takes, are about the kernel.
        assert platform.release() not in text or re.search("probe|stapsdt|sframe-layouts", path.name), path
    for path in site.glob("faults/*.html"):
        for report in re.findall(r'(?s)class="[^"]*bug-report.*?</pre>', path.read_text()):
            assert "host-" not in report, path


def test_a_builds_page_has_each_output(site, page):
    page.goto((site / "build.html").as_uri())
    assert "1 proved in full" in page.inner_text(".answer")
    assert "proved in full" in page.locator("tr", has_text="built").last.inner_text()


def test_filters_have_addresses_and_back_undoes_them(site, page):
    page.goto((site / "matrix.html").as_uri())
    every = visible_cases(page)
    assert len(every) == 4
    page.select_option("[name=view]", "failures")
    page.select_option("[name=linker]", "lld-22")
    assert visible_cases(page) == ["gabi/unknown-flag-removed"]
    page.select_option("[name=linker]", "dev")
    page.reload()
    assert visible_cases(page) == [RETAIN_CASE]
    page.go_back()
    expect(page.locator("[name=linker]")).to_have_value("lld-22")
    assert visible_cases(page) == ["gabi/unknown-flag-removed"]
    page.goto((site / "index.html").as_uri() + "?area=elf#matrix")
    page.wait_for_url("**/matrix.html?area=elf")
    assert visible_cases(page) == ["mine"]
    page.goto((site / "matrix.html").as_uri() + "?linker=lld-99")
    assert 'no linker "lld-99"' in page.inner_text("form + .absent")
    page.fill("[name=q]", "no such words")
    assert (page.locator(".matrix:visible").count(), page.inner_text("output")) == (0, "None of the 4 rows matches.")


def test_releases_of_one_linker_fail_alone_together(site, page):
    page.goto((site / "matrix.html").as_uri() + "?view=alone&linker=mold-2.40.4")
    assert visible_cases(page) == ["gabi/group-keeps-unreferenced-member"]


def test_lookup_by_clause(site, page):
    page.goto((site / "matrix.html").as_uri() + "?q=gABI+3.9")
    assert visible_cases(page) == ["gabi/group-keeps-unreferenced-member"]
    page.goto((site / "rules.html").as_uri() + "?q=gABI+3.9")
    assert "gabi.group-is-one-unit" in page.locator(".rule:visible b").all_inner_texts()
    page.goto((site / "clauses.html").as_uri() + "?q=gABI+3.1")
    assert set(page.locator("tr[data-search]:visible td:first-child").all_inner_texts()) <= {"3.1"}


def test_the_baseline_view_shows_what_changed(site, page):
    page.goto((site / "index.html").as_uri())
    page.click("a:text('what changed since the baseline')")
    assert visible_cases(page) == [RETAIN_CASE]
    assert page.locator("td[data-changed]").all_inner_texts() == ["✗ fail\nwas ✓"]


def test_the_findings_of_checked_files(site, page):
    page.goto((site / "index.html").as_uri())
    page.click("a:text('The findings')")
    page.wait_for_selector("#file-findings td")
    assert page.locator("#file-findings td").all_inner_texts()[:2] == ["error", HTML.replace("/", "")]
    page.select_option("[name=level]", "error")
    assert page.inner_text("output") == "1 shown of 1"


def test_a_phone_shows_a_case_beside_the_chosen_linker(site, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((site / "matrix.html").as_uri() + "?linker=mold-2.40.4&view=failures")
    row = page.locator(".matrix tbody tr:visible").first
    name, cell = row.locator("th").bounding_box(), row.locator("td:visible").bounding_box()
    assert 0 <= name["x"] < cell["x"] < cell["x"] + cell["width"] <= 390
    page.goto((site / "faults/mold-r-drops-retain.html").as_uri())
    button, text = (page.locator(f".bug-report {part}").bounding_box() for part in (".copy", "pre"))
    assert button["y"] + button["height"] <= text["y"]


def test_the_matrix_is_one_tab_stop_and_the_arrows_move_in_it(site, page):
    page.goto((site / "matrix.html").as_uri() + "?linker=mold-2.40.4")
    page.focus("[name=q]")
    for key in ("Tab", "ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/cases/gabi--retain-through-partial-link.html#mold*")


def test_cell_opens_to_its_evidence_and_a_working_reproducer(site, page, tmp_path):
    page.goto((site / "matrix.html").as_uri())
    page.click("td.fail[data-tool=dev] a")
    cell = page.locator("section:target")
    for part in ("SHF_GNU_RETAIN", "Source", "Blame", "lld-22: ✓"):
        assert part in cell.inner_text()
    reproducer = cell.locator(".reproducer pre").inner_text()
    tools = {"PATH": "/usr/bin:/bin", "LD": str(site.parent / "wrapper"), "AS": pinned("gnu-as-2.46.1")}
    assert subprocess.run("sh", input=reproducer, cwd=tmp_path, env=tools, text=True).returncode == 1
    cell.locator("dd a", has_text="gabi.retained-section-survives").first.click()
    expect(page.locator(".rule:target dl")).to_be_visible()


def test_notebooks_are_executed_and_say_what_is_absent(site):
    for source in report_notebooks():
        stored, executed = (nbformat.read(path, 4) for path in (source, site / source.name))
        assert not any(cell.get("outputs") for cell in stored.cells)
        outputs = [output for cell in executed.cells for output in cell.get("outputs", ())]
        assert outputs
        assert not [output for output in outputs if output.output_type in ("error", "stream")], source.name
        assert 'class="answer"' in outputs[0].data["text/html"], source.name
    assert "These results hold no" in (site / "buildid.html").read_text()
    assert "reference measurement of" in (site / "jumplabel.html").read_text()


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
