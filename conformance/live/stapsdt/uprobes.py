"""Runs one of the suite's own programs under counting uprobes, and reads its memory as it exits.

The uprobes are perf events of that one child. They need no tracefs, and go when their descriptors close.
"""

import contextlib
import ctypes
import errno
import os
import signal
import struct
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from conformance.formats.elf import Elf

_PMU_TYPE = Path("/sys/bus/event_source/devices/uprobe/type")
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "riscv64": 241, "ppc64le": 319, "s390x": 331}
_PERF_FLAG_FD_CLOEXEC = 8
_ATTRIBUTES_SIZE = 112
_PTRACE_CONT, _PTRACE_SEIZE = 7, 0x4206
_PTRACE_EVENT_EXEC, _PTRACE_EVENT_EXIT = 4, 6
_STOP_AT_EXEC_AND_EXIT = 1 << _PTRACE_EVENT_EXEC | 1 << _PTRACE_EVENT_EXIT | 0x100000  # and PTRACE_O_EXITKILL
_AT_ENTRY = 9
_REFUSED_BY_HOST = (errno.EACCES, errno.EPERM, errno.ENOSYS)


class CannotTrace(Exception):
    """The kernel or the user's privileges do not allow it, or the program did not finish."""


class Uprobe(NamedTuple):
    offset: int
    semaphore_offset: int = 0
    """Both are file offsets."""


@dataclass(frozen=True)
class Traced:
    hits: list[int | OSError]
    """For each uprobe, its count, or why the kernel refused it."""
    memory: list[bytes]
    status: int
    """Negative for a signal."""


def pmu_type() -> int:
    """The number that perf_event_open knows uprobes by."""
    try:
        return int(_PMU_TYPE.read_text())
    except (OSError, ValueError):
        raise CannotTrace(f"the kernel offers no uprobe events ({_PMU_TYPE} is missing)") from None


def trace(program: Path, uprobes: Sequence[Uprobe], reads: Sequence[tuple[int, int]], timeout: float) -> Traced:
    """The uprobes are attached at exec, before the first instruction. `reads` are (link-time address, size)."""
    kind, program = pmu_type(), program.absolute()
    if os.uname().machine not in _PERF_EVENT_OPEN:
        raise CannotTrace(f"perf_event_open's number on {os.uname().machine} is not known")
    with _held(program) as child, contextlib.ExitStack() as closing:
        _ptrace(_PTRACE_SEIZE, child.pid, _STOP_AT_EXEC_AND_EXIT)
        assert child.stdin
        child.stdin.close()
        deadline = time.monotonic() + timeout
        events: list[int | OSError] = []
        memory = [b""] * len(reads)
        while os.WIFSTOPPED(status := _wait(child.pid, deadline)):
            if status >> 16 == _PTRACE_EVENT_EXEC and program.samefile(f"/proc/{child.pid}/exe"):
                events = [_attach(kind, program, uprobe, child.pid, closing) for uprobe in uprobes]
            elif status >> 16 == _PTRACE_EVENT_EXIT:
                memory = _read_memory(child.pid, Elf.open(program).entry, reads)
            _ptrace(_PTRACE_CONT, child.pid, 0 if status >> 16 else os.WSTOPSIG(status))
        child.returncode = os.waitstatus_to_exitcode(status)
        if len(events) < len(uprobes):
            raise CannotTrace(f"{program.name} does not start")
        hits = [e if isinstance(e, OSError) else struct.unpack("Q", os.read(e, 8))[0] for e in events]
        return Traced(hits, memory, child.returncode)


@contextlib.contextmanager
def _held(program: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """A child that becomes the program once its input is closed, and is gone when the block ends."""
    child = subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; exec "$0"', program],
        cwd=program.parent,
        env={},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        yield child
    finally:
        if child.returncode is None:
            os.kill(child.pid, signal.SIGKILL)
            # Even a killed tracee stops once more on its way out.
            stopped = True
            while stopped:
                with contextlib.suppress(CannotTrace):
                    _ptrace(_PTRACE_CONT, child.pid, 0)
                stopped = os.WIFSTOPPED(os.waitpid(child.pid, 0)[1])
            child.returncode = -signal.SIGKILL
        if child.stdin:
            child.stdin.close()


def _attach(kind: int, program: Path, uprobe: Uprobe, pid: int, closing: contextlib.ExitStack) -> int | OSError:
    path = ctypes.create_string_buffer(os.fsencode(program))
    attributes = ctypes.create_string_buffer(_ATTRIBUTES_SIZE)
    struct.pack_into("IIQ", attributes, 0, kind, _ATTRIBUTES_SIZE, uprobe.semaphore_offset << 32)
    struct.pack_into("QQ", attributes, 56, ctypes.addressof(path), uprobe.offset)
    words = (_PERF_EVENT_OPEN[os.uname().machine], ctypes.addressof(attributes), pid, -1, -1, _PERF_FLAG_FD_CLOEXEC)
    descriptor: int = ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, words))
    if descriptor >= 0:
        closing.callback(os.close, descriptor)
        return descriptor
    error = OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    if error.errno in _REFUSED_BY_HOST:
        raise CannotTrace(f"uprobes need CAP_SYS_ADMIN (perf_event_open: {error.strerror})")
    return error


def _ptrace(request: int, pid: int, data: int) -> None:
    if ctypes.CDLL(None, use_errno=True).ptrace(*map(ctypes.c_long, (request, pid, 0, data))) < 0:
        raise CannotTrace(f"the program cannot be watched (ptrace: {os.strerror(ctypes.get_errno())})")


def _wait(pid: int, deadline: float) -> int:
    while time.monotonic() < deadline:
        changed, status = os.waitpid(pid, os.WNOHANG)
        if changed:
            return status
        time.sleep(0.002)
    raise CannotTrace("the traced program did not finish in time")


def _read_memory(pid: int, entry: int, reads: Sequence[tuple[int, int]]) -> list[bytes]:
    """Empty where nothing can be read."""
    found = [b""] * len(reads)
    with contextlib.suppress(OSError), open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        vector = dict(struct.iter_unpack("PP", Path(f"/proc/{pid}/auxv").read_bytes()))
        for index, (address, size) in enumerate(reads):
            with contextlib.suppress(OSError, OverflowError):
                found[index] = os.pread(memory.fileno(), size, address + vector.get(_AT_ENTRY, entry) - entry)
    return found
