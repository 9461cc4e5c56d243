"""Boots a kernel under QEMU's software emulation, with no network and no disk, and runs one script in it.

    guest = Guest("amd64", debian_kernel("amd64").image, busybox("amd64"), "uname -r > /out/release")
    run_guest(guest).files["release"]

The script runs as root in busybox's shell, with /proc, /sys, /dev and /sys/kernel/tracing mounted.
Files that it leaves in /out come back. `stage NAME` makes it wait for the host:

    with boot(guest) as machine:
        for name in machine.stages():
            machine.read_virtual(address, size)
        machine.finish()
"""

import base64
import contextlib
import io
import json
import os
import select
import shutil
import socket
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from conformance.live.initramfs import initramfs
from conformance.toolchains.reaper import reaped


class _Board(NamedTuple):
    program: str
    machine: str
    cpu: str
    console: str


_BOARDS = {
    "amd64": _Board("qemu-system-x86_64", "pc", "qemu64", "ttyS0"),
    # The architected pointer-authentication cipher is many times slower to emulate.
    "arm64": _Board("qemu-system-aarch64", "virt", "max,pauth-impdef=on", "ttyAMA0"),
}
_MARK = "@@guest "
_MAX_CONSOLE = 512 << 20
_INIT = f"""#!/bin/busybox sh
/bin/busybox mkdir -p /proc /sys /tmp /out
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /bin
export PATH=/bin
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tracefs tracefs /sys/kernel/tracing
stty -echo
stage() {{ printf '\\n{_MARK}stage %s\\n' "$*" > /dev/console; read -r reply < /dev/console; }}
(. /script)
status=$?
dmesg -n 1
printf '\\n{_MARK}files\\n'
tar -cf - -C /out . | gzip -1 | base64
echo "{_MARK}exit $status"
read -r reply
poweroff -f
"""


class GuestFailed(Exception):
    """QEMU is missing, or the guest died or ran out of time. `console` has all that it printed."""

    def __init__(self, problem: str, console: str = "") -> None:
        last = " | ".join(console.strip().splitlines()[-3:])[-300:]
        super().__init__(f"{problem}: {last}" if last else problem)
        self.console = console


@dataclass(frozen=True)
class Guest:
    architecture: str
    """`amd64` or `arm64`."""
    kernel: Path
    busybox: Path
    script: str
    files: Mapping[str, Path | bytes] = field(default_factory=dict)
    """By their path in the guest. All are executable."""
    cpu: str | None = None
    cpus: int = 1
    memory: int = 512
    """MiB."""
    qemu_arguments: Sequence[str] = ()
    kernel_arguments: Sequence[str] = ()
    timeout: float = 300.0
    """Seconds from start to shutdown."""


@dataclass(frozen=True)
class Finished:
    status: int
    """The script's."""
    console: str
    files: dict[str, bytes]
    """By their path below /out."""


def run_guest(guest: Guest) -> Finished:
    with boot(guest) as machine:
        return machine.finish()


def emulator(architecture: str) -> str | None:
    """The path of the QEMU for an architecture, if the host has it."""
    return shutil.which(_BOARDS[architecture].program)


@contextlib.contextmanager
def boot(guest: Guest) -> Iterator["Machine"]:
    """QEMU is gone when the block ends, however it ends."""
    if emulator(guest.architecture) is None:
        raise GuestFailed(f"{_BOARDS[guest.architecture].program} is not installed")
    ours, theirs = socket.socketpair()
    with tempfile.TemporaryDirectory(prefix="elfconform-") as name, ours, theirs:
        folder = Path(name)
        files = {path: data.read_bytes() if isinstance(data, Path) else data for path, data in guest.files.items()}
        files |= {"/bin/busybox": guest.busybox.read_bytes(), "/init": _INIT.encode(), "/script": guest.script.encode()}
        (folder / "initrd").write_bytes(initramfs(files))
        with (
            subprocess.Popen(
                _command(guest, theirs.fileno()),
                cwd=folder,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                process_group=0,
            ) as process,
            reaped(process.pid),
        ):
            theirs.close()
            try:
                yield Machine(process, ours, folder, guest.timeout)
            finally:
                process.kill()


def _command(guest: Guest, monitor: int) -> list[str]:
    board = _BOARDS[guest.architecture]
    kernel_arguments = [f"console={board.console}", "nokaslr", "quiet", "oops=panic", "panic=-1"]
    return [
        *(board.program, "-accel", "tcg", "-machine", board.machine, "-cpu", guest.cpu or board.cpu),
        *("-smp", str(guest.cpus), "-m", str(guest.memory)),
        *("-nodefaults", "-no-user-config", "-display", "none", "-nic", "none", "-no-reboot", "-serial", "stdio"),
        *("-chardev", f"socket,id=monitor,fd={monitor}", "-mon", "monitor,mode=control"),
        *("-kernel", str(guest.kernel.absolute()), "-initrd", "initrd"),
        *("-append", " ".join([*kernel_arguments, *guest.kernel_arguments])),
        *guest.qemu_arguments,
    ]


class Machine:
    """A running guest. Any method may raise `GuestFailed`."""

    def __init__(self, process: "subprocess.Popen[bytes]", monitor: socket.socket, folder: Path, timeout: float):
        assert process.stdin
        assert process.stdout
        self._process = process
        self._input, self._output = process.stdin, process.stdout.fileno()
        self._folder = folder
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._monitor = monitor
        self._replies: io.BufferedReader | None = None
        self._unread = bytearray()
        self._received = 0
        self._lines: list[str] = []
        self._script_ended = False

    @property
    def console(self) -> str:
        """What the guest has printed so far."""
        return "\n".join(self._lines)

    def stages(self) -> Iterator[str]:
        """Each `stage` of the script, which waits there until the next one is asked for."""
        while not self._script_ended:
            line = self.read_line()
            if line.startswith(f"{_MARK}stage "):
                yield line.removeprefix(f"{_MARK}stage ")
                self.send_line()

    def finish(self) -> Finished:
        """Lets the script run to its end, collects /out and powers the guest off."""
        for _ in self.stages():
            pass
        encoded = []
        while not (line := self._next_line()).startswith(f"{_MARK}exit "):
            encoded.append(line)
        self.send_line()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)
        try:
            with tarfile.open(fileobj=io.BytesIO(base64.b64decode("".join(encoded)))) as archive:
                members = ((m.name.removeprefix("./"), archive.extractfile(m)) for m in archive if m.isreg())
                files = {name: stream.read() for name, stream in members if stream}
        except (ValueError, EOFError, OSError, tarfile.TarError) as error:
            raise GuestFailed(f"the guest's files arrived damaged ({error})", self.console) from None
        return Finished(int(line.split()[-1]), self.console, files)

    def read_line(self) -> str:
        line = self._next_line()
        self._script_ended |= line == f"{_MARK}files"
        if line and not line.startswith(_MARK):
            self._lines.append(line)
        return line

    def send_line(self, text: str = "") -> None:
        try:
            self._input.write(text.encode() + b"\n")
        except OSError:
            raise GuestFailed("the guest stopped", self.console) from None

    def read_physical(self, address: int, size: int) -> bytes:
        return self._dump("pmemsave", address, size)

    def read_virtual(self, address: int, size: int) -> bytes:
        """Through the first CPU's page tables, in which the whole range must be mapped."""
        return self._dump("memsave", address - (1 << 64) if address >> 63 else address, size)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Stops the CPUs, so that several reads see one moment."""
        self.qmp("stop")
        yield
        self.qmp("cont")

    def qmp(self, command: str, **arguments: Any) -> Any:
        """Runs a command of QEMU's machine protocol."""
        try:
            self._monitor.settimeout(max(self._deadline - time.monotonic(), 0.001))
            if self._replies is None:
                self._replies = self._monitor.makefile("rb")
                self.qmp("qmp_capabilities")
            self._monitor.sendall(json.dumps({"execute": command, "arguments": arguments}).encode() + b"\n")
            while not {"return", "error"} & (reply := json.loads(self._replies.readline())).keys():
                pass
        except (OSError, ValueError) as error:
            raise GuestFailed(f"QEMU does not answer {command} ({error})", self.console) from None
        if "error" in reply:
            raise GuestFailed(f"QEMU refuses {command}: {reply['error'].get('desc')}")
        return reply["return"]

    def _dump(self, command: str, address: int, size: int) -> bytes:
        self.qmp(command, val=address, size=size, filename="memory")
        return (self._folder / "memory").read_bytes()

    def _next_line(self) -> str:
        while (end := self._unread.find(b"\n")) < 0:
            left = self._deadline - time.monotonic()
            if left <= 0 or not select.select([self._output], [], [], left)[0]:
                raise GuestFailed(f"the guest did not finish in {self._timeout:g} s", self.console)
            if not (more := os.read(self._output, 1 << 16)):
                raise GuestFailed("the guest stopped before its script ended", self.console)
            self._unread += more
            self._received += len(more)
            if self._received > _MAX_CONSOLE:
                raise GuestFailed(f"the guest printed over {_MAX_CONSOLE >> 20} MiB")
        line = self._unread[:end].decode("utf-8", "backslashreplace").strip("\r")
        del self._unread[: end + 1]
        return line
