"""The workbench in JupyterLab, started as a user starts it."""

import os
import secrets
import shutil
import socket
import subprocess
import time
import urllib.request

import psutil
import pytest
from playwright.sync_api import expect

from tests.support import ROOT, pinned

PATIENCE = 180


@pytest.fixture
def lab(tmp_path):
    """Its address. It serves a copy of the notebooks, and has no report's results."""
    pinned("mold-2.40.4")
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex()
    options = ["--no-browser", f"--port={port}", "--ServerApp.port_retries=0", f"--IdentityProvider.token={token}"]
    options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")
    environment = os.environ | dict.fromkeys(homes, str(tmp_path / "home"))
    environment["ELFCONFORM_NOTEBOOKS"] = str(tmp_path / "notebooks")
    with (tmp_path / "log").open("w") as log:
        server = psutil.Popen(
            [ROOT / "nox", "-s", "lab", "--", *options], env=environment, stdout=log, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while not answers(f"http://127.0.0.1:{port}/api"):
            assert server.poll() is None, (tmp_path / "log").read_text()
            assert time.monotonic() < deadline, (tmp_path / "log").read_text()
            time.sleep(0.3)
        yield f"http://127.0.0.1:{port}/?token={token}"
    finally:
        for process in [*server.children(recursive=True), server] if server.poll() is None else []:
            process.kill()
        server.wait()


def answers(url):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).status == 200
    except OSError:
        return False


def edit_and_rerun(page, old, new, expected):
    cells = page.locator(".jp-CodeCell")
    cell = cells.nth(next(at for at, text in enumerate(cells.all_inner_texts()) if old in text))
    cell.locator(".cm-content").fill(new)
    page.keyboard.press("Control+Enter")
    expect(cell.locator(".jp-OutputArea")).to_contain_text(expected, timeout=PATIENCE * 1000)


def test_the_workbench_opens_first_and_runs(lab, browser, tmp_path):
    # JupyterLab draws only the cells in view.
    page = browser.new_page(viewport={"width": 1300, "height": 6000})
    page.set_default_timeout(PATIENCE * 1000)
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu-itemLabel").get_by_text("Run All Cells", exact=True).click()
    outputs = page.locator(".jp-Notebook .jp-OutputArea-output")
    table = outputs.locator("table", has_text=".text.unused").first
    expect(table).to_contain_text("collected", timeout=PATIENCE * 1000)
    expect(table).not_to_contain_text("unknown")
    expect(table).to_contain_text("is in one group with the live")
    for linker in ("gnu-ld-2.46.1", "gold-2.43", "lld-22", "mold-2.40.4"):
        expect(table).to_contain_text(linker)
    expect(page.locator(".jp-CodeCell").last.locator(".jp-OutputPrompt").last).to_contain_text(
        "[", timeout=PATIENCE * 1000
    )
    page.screenshot(path=tmp_path / "workbench.png")
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts() == []
    assert (tmp_path / "notebooks/my-cases/group-under-gc.s").exists()
    expect(outputs.locator("tr", has_text=".rodata.farewell").first).to_contain_text("collected")
    edit_and_rerun(page, 'tried.outputs["lld"]', 'tried.outputs["gold"]', "gold-2.43: ")
    edit_and_rerun(page, "int spare[100];", "%%case gcc main.c\nint main(void) { return 0; }", "main.o(.text)")
    assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts() == []
    page.close()
