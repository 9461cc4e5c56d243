"""Shards, resuming and Dask must all give the results of one plain run."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from conformance.jobs.check import facts
from conformance.model.records import Subject
from tests.support import ROOT, elfconform, json_lines, output_of, pinned, program
from tests.support.processes import COMMAND, ENVIRONMENT


@pytest.fixture
def tree(workshop):
    """Files and an archive, among them two different programs with one build-id."""
    (workshop.folder / "tree").mkdir()
    for name, code in (("one", "ret"), ("two", "nop")):
        workshop.link(
            workshop.assemble(f".globl _start\n_start: {code}"), f"--build-id=0x{'ab' * 20}", name=f"tree/{name}"
        )
    for number in range(60):
        shutil.copy(workshop.folder / "main.o", workshop.folder / f"tree/{number}.o")
    output_of(program("ar"), "rc", "3.a", *(f"{number}.o" for number in range(9)), cwd=workshop.folder / "tree")
    (workshop.folder / "tree/text").write_text("not ELF")
    return workshop.folder


def verdicts(path):
    lines = [line | {"run": "", "seconds": 0} for line in json_lines(path.read_text()) if line["kind"] != "run"]
    return sorted(map(json.dumps, lines))


def plain(tree):
    status = elfconform("check", "tree", "-o", "plain", cwd=tree).returncode
    assert any(json.loads(line).get("across_files") for line in verdicts(tree / "plain"))
    return status, verdicts(tree / "plain")


def test_joined_shards(tree):
    for number in (1, 2, 3):
        elfconform("check", "tree", "--shard", f"{number}/3", "-o", f"s{number}", cwd=tree)
    (tree / "s12").write_text((tree / "s1").read_text() + (tree / "s2").read_text())
    done = elfconform("check", "--join", "s3", "s12", "-o", "joined", cwd=tree)
    assert (done.returncode, verdicts(tree / "joined")) == plain(tree)
    assert "shard 3/3 is missing" in elfconform("check", "--join", "s12", cwd=tree).stderr


@pytest.mark.parametrize("cut", ["absent", "in the first line", "in an archive", "in the last line", "nowhere"])
def test_resume(tree, cut):
    expected = plain(tree)
    whole = (tree / "plain").read_bytes()
    lengths = {
        "in the first line": 50,
        "in an archive": whole.index(b"3.a!5.o"),
        "in the last line": -9,
        "nowhere": None,
    }
    if cut in lengths:
        (tree / "r").write_bytes(whole[: lengths[cut]])
    done = elfconform("check", "tree", "-o", "r", "--resume", cwd=tree)
    assert (done.returncode, verdicts(tree / "r")) == expected
    assert len(json_lines((tree / "r").read_text(), "run")) == 1


def test_resume_refuses_another_job_or_file(tree):
    plain(tree)
    before = (tree / "plain").read_text()
    assert "other only" in elfconform("check", "tree", "--only", "elf", "-o", "plain", "--resume", cwd=tree).stderr
    assert "not a results file" in elfconform("check", "tree", "-o", "tree/text", "--resume", cwd=tree).stderr
    assert ((tree / "plain").read_text(), (tree / "tree/text").read_text()) == (before, "not ELF")


def test_resume_cells(tmp_path):
    pinned("mold-2.40.4")
    arguments = ("run", "--linker=mold-2.40.4", "--assembler=gnu-as-2.46.1", "--only=buildid")
    elfconform(*arguments, "-o", tmp_path / "plain")
    whole = (tmp_path / "plain").read_bytes()
    (tmp_path / "r").write_bytes(whole[: whole.rindex(b'"case": ')])
    elfconform(*arguments, "-o", tmp_path / "r", "--resume")
    assert verdicts(tmp_path / "r") == verdicts(tmp_path / "plain")


def test_facts_on_disk_equal_facts_in_memory(monkeypatch):
    def stored():
        store = facts.Facts()
        for name in ("b", "\udcff", "a", "é"):
            store.add(Subject(name, facts={"k": {"of": name}, "other": 1}))
        found = list(store.under("k"))
        store.close()
        return found

    in_memory = stored()
    monkeypatch.setattr(facts, "_KEPT_IN_MEMORY", 2)
    assert stored() == in_memory == [(name, {"of": name}) for name in ("a", "b", "é", "\udcff")]


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers, all on loopback."""
    common = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={tmp_path}/s"]

    def start(kind, *arguments):
        argv = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *common, *arguments]
        return subprocess.Popen(argv, env=os.environ | {"PYTHONPATH": str(ROOT)}, stderr=subprocess.DEVNULL, cwd="/")

    processes = [start("scheduler", "--port=0")]
    processes += [start("worker", "--nthreads=1", "--no-nanny", f"--local-directory={tmp_path}/w") for _ in range(2)]
    try:
        from distributed import Client

        with Client(scheduler_file=f"{tmp_path}/s", timeout=120) as client:
            client.wait_for_workers(2, 120)
            address = client.scheduler.address
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_dask_survives_a_killed_worker(tree, cluster):
    address, [_, *workers] = cluster
    for number in range(4000):
        os.link(tree / "main.o", tree / f"tree/link{number}")
    argv = [sys.executable, "-m", "conformance", "check", "tree", "--scheduler", address, "-o", "dask"]
    with subprocess.Popen(
        argv, cwd=tree, env=os.environ | {"PYTHONPATH": str(ROOT)}, stdout=subprocess.DEVNULL
    ) as scan:
        while scan.poll() is None and not (tree / "dask").exists():
            time.sleep(0.01)
        workers[0].kill()
        assert '"kind": "end"' not in (tree / "dask").read_text()
    assert (scan.returncode, verdicts(tree / "dask")) == plain(tree)


def test_a_lost_scheduler_gives_a_message(tree, cluster):
    address, [scheduler, *_] = cluster
    for number in range(4000):
        os.link(tree / "main.o", tree / f"tree/link{number}")
    argv = [sys.executable, "-m", "conformance", "check", "tree", "--scheduler", address, "-o", "dask"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, cwd=tree, env=os.environ | {"PYTHONPATH": str(ROOT)}, **pipes) as scan:
        while scan.poll() is None and not (tree / "dask").exists():
            time.sleep(0.01)
        scheduler.kill()
        [line] = scan.communicate(timeout=120)[1].splitlines()
    assert (scan.returncode, line.startswith(f"elfconform: scheduler {address}: lost")) == (2, True)


def test_bad_scheduler_address(tree):
    done = elfconform("check", "tree", "--scheduler", "nonsense://127.0.0.1:1", "-o", "r", cwd=tree)
    assert done.returncode == 2
    assert done.stderr.startswith("elfconform: scheduler nonsense://")
    assert not (tree / "r").exists()


def test_two_jobs_on_one_worker_keep_to_their_folders(pool):
    from distributed import LocalCluster

    for name in ("good", "bad"):
        (pool / f"all-{name}").mkdir()
        for number in range(300):
            (pool / f"all-{name}/{number}").write_bytes((pool / name).read_bytes() + b" " * number)
    before = os.getcwd()
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(pool / "dask")}
    with LocalCluster(n_workers=1, threads_per_worker=4, processes=False, protocol="tcp", **settings) as shared:
        argv = [*COMMAND, "check", ".", "--scheduler", shared.scheduler_address]
        jobs = [
            subprocess.Popen(argv, cwd=pool / f"all-{name}", env=ENVIRONMENT, stdout=subprocess.PIPE, text=True)
            for name in ("good", "bad")
        ]
        good, bad = (job.communicate()[0] for job in jobs)
    assert ("300 files: 0 errors" in good, "300 files: 300 errors" in bad, os.getcwd()) == (True, True, before)
