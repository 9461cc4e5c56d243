"""The wrapped link is the same link, behind `link` and in `build`, whatever happens to the judge."""

import os
import signal
import stat
import subprocess

import psutil
import pytest

from tests.support import elfconform, pinned
from tests.support.processes import COMMAND, ENVIRONMENT, is_gone, wait_until
from tests.support.wrappers import CALLS, FAITHFUL, script

both = pytest.mark.parametrize("command", ["link", "build"])
LINK = ("./ld", "main.o", "-o", "out")


@pytest.fixture
def folder(workshop):
    workshop.assemble(CALLS)
    (workshop.folder / "tmp").mkdir()
    return workshop.folder


def wrapped(command, folder, *argv, options=(), **keywords):
    environment = keywords.pop("env", ENVIRONMENT) | {"TMPDIR": str(folder / "tmp")}
    prefix = [*COMMAND, command, *options, "--"] if command else []
    return subprocess.Popen([*prefix, *argv], cwd=folder, env=environment, **keywords)


@both
def test_environment_streams_and_signals(folder, command):
    record = 'exec 3>&1; { tr "\\0" "\\n" </proc/$$/environ; grep "^Sig[BI]" /proc/self/status; cat; } >seen\n'
    script(folder, f"[ -e seen ] || {{ {record} echo out; echo err >&2; echo out; }}\n{FAITHFUL}", "ld")
    bare = {key: value for key, value in ENVIRONMENT.items() if not key.startswith("L")} | {"LD_PRELOAD": ""}

    def seen(wrapper):
        (folder / "seen").unlink(missing_ok=True)
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        ignoring = {"preexec_fn": lambda: signal.signal(signal.SIGTERM, signal.SIG_IGN)}
        process = wrapped(wrapper, folder, *LINK, env=bare, **streams, **ignoring)
        said = process.communicate(b"input")[0]
        return process.returncode, said[:12], (folder / "seen").read_text(), (folder / "out").read_bytes()

    assert seen(command) == seen("")


@both
@pytest.mark.parametrize(("end", "status"), [("exit 7", 7), ("kill -SEGV $$", -11), ("echo the map", 1)])
def test_status(folder, command, end, status):
    script(folder, end, "ld")
    with open("/dev/full", "w") as full:
        assert wrapped(command, folder, *LINK, stdout=full, stderr=subprocess.DEVNULL).wait() == status


@both
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_lets_the_linker_clean_up(folder, command, number):
    script(folder, "trap 'rm part; kill $!; exit 3' INT TERM\nsleep 100 &\ntouch part\nwait", "ld")
    default = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL), "start_new_session": True}
    process = wrapped(command, folder, *LINK, **default)
    assert wait_until((folder / "part").exists)
    process.send_signal(number)
    assert (process.wait(), (folder / "part").exists(), os.listdir(folder / "tmp")) == (3, False, [])


@both
def test_a_response_file_that_is_a_pipe(folder, command):
    script(folder, 'exec "$LD" $(cat "${1#@}")', "ld")
    os.mkfifo(folder / "words")
    process = wrapped(command, folder, "./ld", "@words")
    (folder / "words").write_text("main.o -o out")
    assert (process.wait(60), (folder / "out").exists()) == (0 if command == "link" else 2, True)


@both
def test_too_little_memory_for_the_judge(folder, command):
    (folder / "ld").symlink_to(pinned("gnu-ld-2.46.1"))
    argv = ["sh", "-c", 'ulimit -v 80000; exec "$@"', "sh", *COMMAND, command, "-o", "r", "--", *LINK]
    done = subprocess.run(argv, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    assert (done.returncode, (folder / "out").exists()) == (0 if command == "link" else 2, True)
    assert ("memory" in done.stderr, "Traceback" in done.stderr) == (True, False)
    assert elfconform("show", "results", "r", cwd=folder).returncode == 2


def waiting_link(command, folder, options=()):
    script(folder, f"touch begun; until [ -e go ]; do sleep 0.02; done\n{FAITHFUL}", "ld")
    process = wrapped(command, folder, *LINK, options=options, stderr=subprocess.PIPE, text=True)
    assert wait_until((folder / "begun").exists)
    return process


@pytest.mark.parametrize(
    ("command", "options", "status"), [("link", (), 0), ("link", ("--fail-on=error",), 2), ("build", (), 2)]
)
def test_the_judge_is_killed(folder, command, options, status):
    process = waiting_link(command, folder, options)
    [judge] = [child for child in psutil.Process(process.pid).children() if "conformance" in child.cmdline()]
    judge.kill()
    (folder / "go").touch()
    assert "the judge was ended by SIGKILL" in process.communicate()[1]
    assert (process.returncode, (folder / "out").exists()) == (status, True)


def test_build_is_private_and_leaves_nothing_when_it_is_killed(folder):
    process = waiting_link("build", folder)
    [private] = (folder / "tmp").iterdir()
    assert (stat.S_IMODE(private.stat().st_mode), (private / "socket").is_socket()) == (0o700, True)
    children = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    process.kill()
    process.communicate()
    assert wait_until(lambda: all(map(is_gone, children)) and not private.exists())
