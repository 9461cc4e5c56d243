"""The ELF files in a running process. Reading them neither stops nor signals it."""

import contextlib
import ctypes
import fcntl
import os
import struct
from collections.abc import Iterator

from conformance.base.errors import UserError
from conformance.formats.buildid import build_id
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.memory_images import DELETED, Memory

_QUERY = struct.Struct("=9Q4I2Q")
"""`struct procmap_query`."""
_QUERY_ID_SIZE = 12
_PROCMAP_QUERY = 3 << 30 | _QUERY.size << 16 | ord("f") << 8 | 17


def kernels_view(pid: int, address: int) -> bytes | None:
    """The id that the kernel's own parser finds for a mapping. Raises OSError before Linux 6.11."""
    buffer = ctypes.create_string_buffer(64)
    query = bytearray(_QUERY.pack(_QUERY.size, 0, address, *[0] * 9, len(buffer), 0, ctypes.addressof(buffer)))
    with open(f"/proc/{pid}/maps", "rb") as maps:
        fcntl.ioctl(maps, _PROCMAP_QUERY, query)
    return buffer.raw[: _QUERY.unpack(query)[_QUERY_ID_SIZE]] or None


def _first_mappings(pid: int) -> dict[tuple[str, str], int]:
    """By path and inode, the lowest address at which each file's start is mapped."""
    bases: dict[tuple[str, str], int] = {}
    with open(f"/proc/{pid}/maps", "rb") as maps:
        for line in maps:
            span, _, offset, _, inode, *rest = os.fsdecode(line.rstrip(b"\n")).split(maxsplit=5)
            path = rest[0].replace("\\012", "\n") if rest else ""
            # Reading a device's memory may have effects.
            is_device = path.startswith("/dev/") and not path.startswith("/dev/shm/")
            if not int(offset, 16) and (path == "[vdso]" or path.startswith("/")) and not is_device:
                bases.setdefault((path, inode), int(span.partition("-")[0], 16))
    return bases


@contextlib.contextmanager
def process_memory(pid: int) -> Iterator[Memory]:
    try:
        bases = _first_mappings(pid)
        if not bases:
            raise UserError(f"process {pid} maps no file: it is a kernel thread, or has exited")
        main = os.readlink(f"/proc/{pid}/exe")
    except (FileNotFoundError, ProcessLookupError):
        raise UserError(f"there is no process {pid}") from None
    except OSError as error:
        raise UserError(f"process {pid}: {error.strerror}; run as its owner, or as root") from None
    with contextlib.ExitStack() as cleanup:
        descriptor = None
        with contextlib.suppress(OSError):
            descriptor = os.open(f"/proc/{pid}/mem", os.O_RDONLY | os.O_CLOEXEC)
            cleanup.callback(os.close, descriptor)

        def read(address: int, size: int) -> bytes:
            with contextlib.suppress(OSError, OverflowError):
                return b"" if descriptor is None else os.pread(descriptor, size, address)
            return b""

        memory = Memory(f"process {pid}", read, launched_as=_reassigned_launch_path(pid))
        for (path, _), base in bases.items():
            memory.add(path, base, is_main=path == main)
        if descriptor is None:
            _fill_in_from_files(pid, memory)
        yield memory


def _fill_in_from_files(pid: int, memory: Memory) -> None:
    """Where Yama keeps a process's memory from its owner, the kernel still tells which files it has mapped."""
    for image in memory.images:
        with contextlib.suppress(OSError):
            image.build_id = kernels_view(pid, image.base)
        if image.is_main:
            with contextlib.suppress(OSError, Malformed):
                image.header = Elf.open(f"/proc/{pid}/exe")
                image.build_id = build_id(image.header)


def _reassigned_launch_path(pid: int) -> str:
    """After `mv p p.old; cp new p`, or when a symbolic link is switched, no mapping says that it is deleted."""
    import psutil

    with contextlib.suppress(OSError, psutil.Error, IndexError):
        process = psutil.Process(pid)
        word = process.cmdline()[0]
        path = os.path.join(process.cwd().removesuffix(DELETED), word)
        # The start time is known only to the second.
        changed = max(os.lstat(path).st_ctime, os.stat(path).st_ctime) > process.create_time() - 1
        if "/" in word and changed and not os.path.samefile(path, f"/proc/{pid}/exe"):
            return os.path.realpath(path)
    return ""
