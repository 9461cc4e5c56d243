"""The QEMU driver, against Debian's kernels."""

import hashlib
import subprocess

import pytest

from conformance.experiments.packages.kernels import busybox, debian_kernel
from conformance.live.initramfs import initramfs
from conformance.live.qemu import Guest, GuestFailed, boot, emulator, run_guest
from conformance.toolchains.debian import Unavailable
from tests.support import missing, program


def guest(architecture, script, **settings):
    if not emulator(architecture):
        missing(f"QEMU for {architecture}")
    try:
        return Guest(architecture, debian_kernel(architecture).image, busybox(architecture), script, **settings)
    except Unavailable as reason:
        missing(f"a Debian kernel ({reason})")


def test_busybox_reads_the_initramfs(tmp_path):
    archive = initramfs({"/a/b/odd": b"12345", "/init": b""})
    subprocess.run([program("busybox"), "cpio", "-id", "a/b/odd"], input=archive, cwd=tmp_path, check=True)
    assert (tmp_path / "a/b/odd").read_bytes() == b"12345"


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["amd64", "arm64"])
def test_files_go_in_and_come_out(architecture):
    data = hashlib.shake_128().digest(300_000)
    script = "echo hello; stage one; cp /in/data /out/copy; stage two; exit 3"
    with boot(guest(architecture, script, files={"/in/data": data})) as machine:
        seen = [(name, machine.qmp("query-status")["running"]) for name in machine.stages()]
        finished = machine.finish()
    assert seen == [("one", True), ("two", True)]
    assert (finished.status, finished.files) == (3, {"copy": data})
    assert "hello" in finished.console


@pytest.mark.slow
def test_a_hung_guest_is_stopped():
    with pytest.raises(GuestFailed, match="did not finish in 1 s"):
        run_guest(guest("amd64", "sleep 1000", timeout=1))


@pytest.mark.slow
def test_a_file_that_is_no_kernel_is_a_clear_failure(tmp_path):
    (tmp_path / "image").write_bytes(bytes(100))
    with pytest.raises(GuestFailed, match="stopped before its script ended"):
        run_guest(Guest("amd64", tmp_path / "image", guest("amd64", "").busybox, ""))
