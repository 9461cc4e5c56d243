"""`match FILE`: the search for a debug file, against elfutils and gdb, and against a server on loopback."""

import http.server
import threading

import pytest

from conformance.formats.elf import Elf
from conformance.jobs.match.search import search_disk
from conformance.rules.buildid.sides import side_of
from tests.support import elfconform, output_of, prefix, program
from tests.support.buildid import readelf_ids

NO_ID = "-Wl,--build-id=none"


@pytest.fixture(autouse=True)
def no_servers(monkeypatch):
    """Neither the product nor the tools that it is compared with may find a server in the environment."""
    monkeypatch.setenv("DEBUGINFOD_URLS", "")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("SYSTEMTAP_DEBUGINFO_PATH", raising=False)


def found_by(consumer, path, debuginfo_path=None):
    place = search_disk(side_of(str(path), Elf.open(path)), debuginfo_path).accepted_by(consumer)
    return place and place.path


def elfutils_finds(path, debuginfo_path):
    unstrip = prefix("elfutils-0.194") / "bin/eu-unstrip"
    found = output_of(unstrip, "-n", f"--debuginfo-path={debuginfo_path}", "-e", path).split()[3]
    return None if found in "-." else found


@pytest.mark.parametrize("state", ["good", "wrong crc", "stale", "no id", "no id, wrong crc", "no link"])
def test_search_agrees_with_elfutils_and_gdb(state, cc):
    path = cc.build("a/b/p", *[NO_ID] * state.startswith("no id"))
    debug = cc.split(path, "kept/p.debug")
    if "wrong crc" in state:
        cc.run("objcopy", "--compress-debug-sections", debug)
    if state in ("stale", "no link"):
        cc.run("objcopy", "-R", ".gnu_debuglink", path)
    if state == "stale":
        cc.run("objcopy", "--only-keep-debug", cc.build("other", value=2), debug)
        cc.run("objcopy", f"--add-gnu-debuglink={debug}", path)
    root, spelt = cc.folder / "root", "".join(readelf_ids(path)) or "0000"
    places = ["a/b", "a/b/.debug", "a/b/x/y", "a/b/y", "root", "root/b", f"root{path.parent}", "x/y"]
    names = [f"{place}/p.debug" for place in places] + ["root/p", f"root/.build-id/{spelt[:2]}/{spelt[2:]}.debug"]
    outcomes = set()
    for name in names:
        placed = cc.copy(debug, name)
        for search_path in (f"+:.debug:{root}", f"-:x/y:{root}", f"+x/y:-{root}", ".debug", ""):
            expected = elfutils_finds(path, search_path)
            assert found_by("SystemTap", path, search_path) == expected, (name, search_path)
            outcomes.add(bool(expected))
        if name in names[:3]:
            listing = output_of(program("gdb"), "-nx", "-q", path, "-ex", "quit", check=False)
            assert found_by("gdb", path) == (str(placed) if f"from {placed}" in listing else None), name
        placed.unlink()
    assert outcomes == ({False} if state == "stale" else {True, False})


def test_each_place_is_shown_and_the_variable_is_honoured(cc):
    path = cc.build()
    debug = cc.split(path, "store/p.debug")
    done = elfconform("match", path)
    assert done.returncode == 1
    assert f"{cc.folder}/.debug/p.debug: absent" in done.stdout
    done = elfconform("match", path, env={"SYSTEMTAP_DEBUGINFO_PATH": str(debug.parent)})
    assert (done.returncode, f"{debug}: accepted" in done.stdout) == (0, True)
    cc.run("objcopy", "--only-keep-debug", cc.build("other", value=2), "p.debug")
    done = elfconform("match", path)
    assert (done.returncode, "stale debug file" in done.stdout) == (1, True)


def test_nothing_to_search_by(cc):
    done = elfconform("match", cc.build("p", NO_ID, "-s"))
    assert (done.returncode, "no id to compare" in done.stderr) == (2, True)


@pytest.fixture
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            listening.requests.append(self.path)
            listening.headers = self.headers
            status, body = listening.reply
            self.send_response(status)
            self.send_header("Content-Length", str(len(body) + listening.missing_bytes))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            """Keeps the test's output quiet."""

    listening = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    listening.requests, listening.missing_bytes = [], 0
    threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
    yield listening
    listening.shutdown()
    listening.server_close()


def test_debuginfod_is_asked_only_when_told_and_its_reply_is_checked(cc, server):
    path = cc.build()
    right = cc.split(path, "kept/p.debug").read_bytes()
    wrong = cc.split(cc.build("other", value=2), "kept/other.debug").read_bytes()
    environment = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}/"}
    server.reply = 200, right
    assert (elfconform("match", path, env=environment).returncode, server.requests) == (1, [])

    def asked(status, body):
        server.reply = status, body
        done = elfconform("match", path, "--debuginfod", env=environment)
        return done.returncode, done.stdout.rpartition("cause: ")[2].strip() if done.returncode == 1 else ""

    assert asked(200, right) == (0, "")
    assert server.requests == [f"/buildid/{readelf_ids(path)[0]}/debuginfo"]
    assert asked(200, wrong) == asked(200, b"<html>") == asked(200, path.read_bytes()) == (1, "wrong-reply")
    assert asked(404, b"") == (1, "not-found")
    assert asked(503, b"") == (2, "")
    server.missing_bytes = 10
    assert asked(200, right) == (2, "")


def test_debuginfod_gets_credentials_and_no_message_has_them(cc, server):
    path, host = cc.build(), f"127.0.0.1:{server.server_port}"
    right = cc.split(path, "kept/p.debug").read_bytes()
    for reply, status in (((200, right), 0), ((401, b""), 2)):
        server.reply = reply
        done = elfconform("match", path, "--debuginfod-url", f"http://me:s3cret%21@{host}", "-o", cc.folder / "r.jsonl")
        assert (done.returncode, server.headers["Authorization"]) == (status, "Basic bWU6czNjcmV0IQ==")
        assert "s3cret" not in done.stdout + done.stderr + (cc.folder / "r.jsonl").read_text()
    (cc.folder / "headers").write_bytes(b"no header\r\nX-Token: 42\r\n")
    environment = {"DEBUGINFOD_HEADERS_FILE": str(cc.folder / "headers")}
    elfconform("match", path, "--debuginfod-url", f"http://{host}", env=environment)
    assert (server.headers["X-Token"], server.headers["Authorization"]) == ("42", None)
