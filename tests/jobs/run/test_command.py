"""`run` on linkers that the suite has never seen."""

import os
import shutil
import subprocess
import sys

import psutil
import pytest

from tests.support import elfconform, json_lines, output_of, pinned, program
from tests.support.wrappers import DROPS_RETAINED, FAITHFUL, RETAIN_CASE, SWALLOWS_GC, on_partial_input, script


def run(linker, *arguments, **keywords):
    pinned("gnu-as-2.46.1")
    common = ("--assembler", "gnu-as-2.46.1", "--only", RETAIN_CASE, "--format", "json")
    done = elfconform("run", "--linker", linker, *common, *arguments, **keywords)
    return done.returncode, [line for line in json_lines(done.stdout, "subject") if "case" in line]


def test_named_command_with_a_relative_path_and_arguments(tmp_path):
    script(tmp_path, FAITHFUL)
    status, [cell] = run("dev=sh wrapper --no-warn-execstack", cwd=tmp_path)
    assert (status, cell["linker"], cell["target"], cell["outcome"]) == (0, "dev", "x86_64", "pass")


def test_damage_is_blamed_on_the_linker(tmp_path):
    status, [cell] = run(script(tmp_path, DROPS_RETAINED))
    assert status == 1
    assert [(r["outcome"], r["blame"]) for r in cell["results"]] == [("fail", "linker")]


def test_ignored_option_is_unsupported(tmp_path):
    status, [cell] = run(script(tmp_path, SWALLOWS_GC))
    assert (status, cell["outcome"], cell["results"][0]["cause"]) == (2, "unsupported", "gc-sections")
    assert run(script(tmp_path, SWALLOWS_GC), "--bisect")[0] == 125


def test_probe_follows_a_changed_program(tmp_path):
    outcomes = [run(script(tmp_path, body))[1][0]["outcome"] for body in (SWALLOWS_GC, FAITHFUL)]
    assert outcomes == ["unsupported", "pass"]


@pytest.mark.parametrize(
    ("action", "options", "outcome", "sign"),
    [
        ("kill -SEGV $$", [], "crash", "SIGSEGV"),
        ("exit 134", [], "crash", "SIGABRT"),
        ("sleep 600", ["--timeout", "2"], "timeout", "did not finish"),
        (
            f"{sys.executable} -c 'import time; x = b\"x\" * 300_000_000; time.sleep(99)'",
            ["--memory-limit", "100M"],
            "crash",
            "memory limit",
        ),
        ("exit 0", [], "fail", "did not write out"),
        ("echo junk > out; exit 0", [], "fail", "not valid ELF"),
        ("echo no way >&2; exit 1", [], "fail", "no way"),
    ],
)
def test_misbehaviour_is_that_cells_outcome(tmp_path, action, options, outcome, sign):
    status, [bad, good] = run(script(tmp_path, on_partial_input(action)), "--linker", "gnu-ld-2.46.1", *options)
    assert (status, bad["outcome"], good["outcome"]) == (1, outcome, "pass")
    [result] = [result for result in bad["results"] if result["outcome"] == outcome]
    assert result["blame"] == "linker"
    assert sign in str(result)


def test_timeout_leaves_no_child_or_temporary_file(tmp_path):
    (tmp_path / "tmp").mkdir()
    linker = script(tmp_path, on_partial_input(f"sleep 600 & echo $! > {tmp_path}/pid; wait"))
    run(linker, "--timeout", "2", env={"TMPDIR": str(tmp_path / "tmp")})
    child = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE
    assert list((tmp_path / "tmp").iterdir()) == []


def test_linker_that_always_crashes(tmp_path):
    status, [cell] = run(script(tmp_path, "kill -SEGV $$"))
    assert (status, cell["outcome"]) == (1, "crash")


def test_environment_is_clean_but_for_env(tmp_path):
    linker = script(tmp_path, f'[ -z "$LEAK" ] && [ "$GIVEN$PASSED" = ab ] && {FAITHFUL}')
    environment = {"LEAK": "1", "PASSED": "b"}
    assert run(linker, "--env", "GIVEN=a", "--env", "PASSED", env=environment)[0] == 0
    assert run(linker, env=environment)[0] == 2


def test_sanitizer_build_works_and_its_report_is_a_crash(tmp_path):
    (tmp_path / "ld.c").write_text(
        f"""#include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        int main(int count, char **words) {{
            volatile char *block = malloc(1);
            if (getenv("OVERFLOW")) block[1] = 0;
            if (strstr(words[count - 1], "mid")) usleep(500000);  /* so that the memory watch looks */
            return execv("{pinned("gnu-ld-2.46.1")}", words);
        }}"""
    )
    output_of(program("gcc"), "-fsanitize=address", "ld.c", "-o", "ld", cwd=tmp_path)
    assert run(tmp_path / "ld")[1][0]["outcome"] == "pass"
    assert run(tmp_path / "ld", "--env", "OVERFLOW=1")[1][0]["outcome"] == "crash"


@pytest.mark.parametrize(
    ("content", "mode", "cause"),
    [
        (None, 0, "no such file"),
        ("x", 0o644, "not executable"),
        ("#!/absent\n", 0o755, "interpreter"),
        ("\0", 0o755, "format"),
    ],
)
def test_linker_that_does_not_start(tmp_path, content, mode, cause):
    if content:
        (tmp_path / "ld").write_text(content)
        (tmp_path / "ld").chmod(mode)
    done = elfconform("run", "--linker", tmp_path / "ld")
    assert (done.returncode, done.stdout) == (2, "")
    [line] = done.stderr.splitlines()
    assert str(tmp_path / "ld") in line
    assert cause in line


def test_reproducer_shows_the_fault_and_its_absence(tmp_path):
    pinned("mold-2.40.4")
    _, [cell] = run("mold-2.40.4")

    def pasted(environment):
        folder = tmp_path / str(len(environment))
        folder.mkdir()
        environment |= {"PATH": "/usr/bin:/bin", "HOME": os.path.expanduser("~")}
        done = subprocess.run(
            "sh", input=cell["reproducer"], cwd=folder, env=environment, capture_output=True, text=True
        )
        assert "<ENTRY>" in done.stdout
        return done.stdout

    assert "<KEEP-ME>" not in pasted({})
    assert "<KEEP-ME>" in pasted({"LD": pinned("lld-22")})


def test_two_reproducers_in_one_shell_run_their_own_linkers(tmp_path):
    pinned("mold-2.40.4")
    _, cells = run("mold-2.40.4", "--linker", script(tmp_path, "touch second-ran\n" + DROPS_RETAINED))
    subprocess.run("sh", input="".join(cell["reproducer"] for cell in cells), cwd=tmp_path, text=True, check=True)
    assert (tmp_path / "second-ran").exists()


def test_keep_leaves_the_files(tmp_path):
    run("gnu-ld-2.46.1", "--keep", tmp_path)
    assert {path.name for path in tmp_path.rglob("*.o")} >= {"main.o", "mid.o"}


def test_without_a_cache_it_goes_on_with_the_hosts_tools(tmp_path):
    program("ld"), program("as")
    (tmp_path / "file").touch()
    done = elfconform(
        "run", "--only", RETAIN_CASE, "--format", "json", env={"ELFCONFORM_CACHE": str(tmp_path / "file")}
    )
    assert "going on without lld-22: cannot write to the cache" in done.stderr
    assert "host-ld.bfd" in {line.get("linker") for line in json_lines(done.stdout, "subject")}


def test_offline_it_says_what_is_missing(tmp_path):
    import socket

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        environment = {"ELFCONFORM_CACHE": str(tmp_path), "HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": ""}
        done = elfconform("toolchains", "--install", "lld-22", "mold-2.40.4", env=environment)
    assert done.returncode == 2
    assert "mold-2.40.4: cannot reach conda-forge" in done.stderr


def test_concurrent_installs_and_a_half_filled_cache(tmp_path):
    from concurrent.futures import ThreadPoolExecutor

    pinned("gnu-ld-2.40")

    def install(_):
        done = elfconform(
            "toolchains", "--install", "gnu-ld-2.40", "--format=json", env={"ELFCONFORM_CACHE": str(tmp_path)}
        )
        assert "2.40" in output_of(json_lines(done.stdout)[0]["path"], "--version")
        return done.stderr.count("installing")

    with ThreadPoolExecutor() as pool:
        assert sum(pool.map(install, range(2))) == 1
    shutil.rmtree(next(tmp_path.glob("toolchains/binutils*/bin")))
    assert install(None) == 1
