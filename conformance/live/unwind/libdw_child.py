"""Gives made-up samples to libdw, and prints the registers of each first frame. Run as a script, since libdw may crash.

The one argument is JSON: `library`, `machine`, `warm_up`, `asked` (DWARF numbers) and `blocks` of
`[mask, abi, values, count]`. All blocks share one session. It prints a line of JSON for each.
"""

import ctypes
import json
import struct
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from typing import Any

NO_SAMPLE_API = 3
_EM_386 = 3
_DWARF_CB_ABORT = 1
_FRAME_CALLBACK = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)
# dwfl, elf, pid, tid, stack, its size, registers, their count
_SAMPLE = (c_void_p, c_void_p, c_int, c_int, c_char_p, c_size_t, POINTER(c_uint64), c_uint32)
_STACK = bytes(64)


def _elf_header(machine: int) -> bytes:
    """libdw takes the architecture from an ELF file, and needs no more of it than this."""
    word, elf_class, size = ("I", 1, 52) if machine == _EM_386 else ("Q", 2, 64)
    fields = struct.pack(f"<HHI3{word}I6H", 2, machine, 1, 0, 0, 0, 0, size, 0, 0, 0, 0, 0)
    return (b"\x7fELF" + bytes((elf_class, 1, 1))).ljust(16, b"\0") + fields


def _declare(libdw: ctypes.CDLL) -> None:
    libdw.elf_memory.argtypes, libdw.elf_memory.restype = (c_char_p, c_size_t), c_void_p
    libdw.dwfl_begin.argtypes, libdw.dwfl_begin.restype = (c_void_p,), c_void_p
    libdw.dwfl_frame_reg.argtypes = (c_void_p, c_uint, POINTER(c_uint64))
    libdw.dwflst_perf_sample_preferred_regs_mask.restype = c_uint64
    libdw.dwflst_sample_getframes.argtypes = (*_SAMPLE, POINTER(c_int), c_size_t, _FRAME_CALLBACK, c_void_p)
    libdw.dwflst_perf_sample_getframes.argtypes = (*_SAMPLE, c_uint64, c_uint32, _FRAME_CALLBACK, c_void_p)


def main(job: dict[str, Any]) -> int:
    libdw = ctypes.CDLL(job["library"])
    if not hasattr(libdw, "dwflst_sample_getframes"):
        return NO_SAMPLE_API
    _declare(libdw)
    if not libdw.dwflst_perf_sample_preferred_regs_mask(job["machine"]):
        return NO_SAMPLE_API
    libdw.elf_version(1)
    header = ctypes.create_string_buffer(_elf_header(job["machine"]))
    finders = (libdw.dwfl_build_id_find_elf, libdw.dwfl_standard_find_debuginfo)
    callbacks = (c_void_p * 4)(*(ctypes.cast(finder, c_void_p) for finder in finders))
    session = (libdw.dwfl_begin(callbacks), libdw.elf_memory(header, len(header)), 1, 1, _STACK, len(_STACK))
    frames: list[dict[int, int | None]] = []

    def read_frame(frame: int, _: int) -> int:
        value = c_uint64()
        frames.append({n: None if libdw.dwfl_frame_reg(frame, n, byref(value)) else value.value for n in job["asked"]})
        return _DWARF_CB_ABORT

    callback = _FRAME_CALLBACK(read_frame)
    if job["warm_up"]:
        # The entry point that takes a ready mapping attaches the session, which the one for perf may not do.
        numbers = (c_int * 2)(*job["warm_up"])
        libdw.dwflst_sample_getframes(*session, (c_uint64 * 2)(8, 8), 2, numbers, 2, callback, None)
    for mask, abi, values, count in job["blocks"]:
        frames.clear()
        libdw.dwflst_perf_sample_getframes(*session, (c_uint64 * 64)(*values), count, mask, abi, callback, None)
        print(json.dumps(frames[0] if frames else None), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1])))
