"""A script: asks libbpf, bcc or pyelftools about probes, in a process of its own in case the library crashes.

Reads a request in JSON from the file named, and prints a line for each program: `@@` and the arguments
that the library can read for each probe that it can use. With `--values PROGRAM PROBE...` it runs the program
under libbpf, and prints the values. It imports nothing from the suite.
"""

import ctypes
import functools
import json
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

Ask = Callable[[str, dict[str, int]], dict[str, int]]
_POINTER, _TEXT = ctypes.c_void_p, ctypes.c_char_p


def _function(library: ctypes.CDLL, name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *parameters, use_errno=True)((name, library))


def _loaded(name: bytes) -> tuple[ctypes.CDLL, int, Any]:
    """libbpf, an object that it has loaded, and a function that attaches that to a probe."""
    library = ctypes.CDLL("libbpf.so.1")
    _function(library, "libbpf_set_print", _POINTER, _POINTER)(None)
    handler = _function(library, "bpf_object__open", _POINTER, _TEXT)(name)
    if status := _function(library, "bpf_object__load", ctypes.c_int, _POINTER)(handler) if handler else -2:
        raise OSError(f"libbpf cannot load a BPF program ({os.strerror(-status)})")
    program = _function(library, "bpf_object__find_program_by_name", _POINTER, _POINTER, _TEXT)(handler, b"hit")
    attach = _function(library, "bpf_program__attach_usdt", _POINTER, _POINTER, ctypes.c_int, *[_TEXT] * 3, _POINTER)
    return library, handler, functools.partial(attach, program)


def _libbpf_values(path: str, probes: list[str]) -> dict[str, list[int]]:
    library, handler, attach = _loaded(b"values.bpf.o")
    # The child waits until its input is closed, so that the probes are its own from its first instruction.
    with subprocess.Popen(["/bin/sh", "-c", 'read -r _; exec "$0"', path], stdin=subprocess.PIPE) as child:
        for cookie, name in enumerate(probes):
            attach(child.pid, os.fsencode(path), b"t", name.encode(), (ctypes.c_uint64 * 2)(16, cookie))
    table = _function(library, "bpf_object__find_map_fd_by_name", ctypes.c_int, _POINTER, _TEXT)(handler, b"readings")
    look_up = _function(library, "bpf_map_lookup_elem", ctypes.c_int, ctypes.c_int, _POINTER, _POINTER)
    values = {}
    for cookie, name in enumerate(probes):
        look_up(table, ctypes.byref(ctypes.c_int(cookie)), reading := (ctypes.c_uint64 * 13)())
        values[name] = list(reading[1 : 1 + reading[0]])
    return values


def _libbpf() -> tuple[str, Ask]:
    library, _, attach = _loaded(b"handler.bpf.o")

    def ask(path: str, probes: dict[str, int]) -> dict[str, int]:
        # The uprobes belong to this process, and go with it.
        return {
            name: count
            for name, count in probes.items()
            if attach(os.getpid(), os.fsencode(path), b"t", name.encode(), None)
        }

    return _function(library, "libbpf_version_string", _TEXT)().decode(), ask


class _BccProbe(ctypes.Structure):
    _fields_ = (
        *((name, _TEXT) for name in ("provider", "name", "path")),
        ("semaphore", ctypes.c_uint64),
        *((name, ctypes.c_int) for name in ("locations", "arguments")),
    )


def _bcc() -> tuple[str, Ask]:
    library = ctypes.CDLL("libbcc.so.0")
    visitor = ctypes.CFUNCTYPE(None, ctypes.POINTER(_BccProbe))

    def ask(path: str, probes: dict[str, int]) -> dict[str, int]:
        found: dict[str, int] = {}
        if context := _function(library, "bcc_usdt_new_frompath", _POINTER, _TEXT)(os.fsencode(path)):
            visit = visitor(lambda probe: found.update({probe.contents.name.decode(): probe.contents.arguments}))
            _function(library, "bcc_usdt_foreach", None, _POINTER, visitor)(context, visit)
        return found

    with open("/proc/self/maps") as maps:
        return next((line.rpartition(".so.")[2].strip() for line in maps if "libbcc.so" in line), ""), ask


def _from_descriptors(descriptors: list[bytes], probes: dict[str, int]) -> dict[str, int]:
    """pyelftools decodes no probe, but its caller can if it is handed whole descriptors."""
    strings = (descriptor[24:].split(b"\0") for descriptor in descriptors)
    names = {parts[1].decode(errors="replace") for parts in strings if len(parts) > 3 and parts[0] == b"t"}
    return {name: count for name, count in probes.items() if name in names}


def _pyelftools() -> tuple[str, Ask]:
    import elftools
    from elftools.elf.elffile import ELFFile

    def ask(path: str, probes: dict[str, int]) -> dict[str, int]:
        with open(path, "rb") as stream:
            section: Any = ELFFile(stream).get_section_by_name(".note.stapsdt")
            return _from_descriptors([note["n_descdata"] for note in section.iter_notes()], probes)

    return elftools.__version__, ask


def main() -> None:
    if sys.argv[1] == "--values":
        print(f"@@{json.dumps(_libbpf_values(sys.argv[2], sys.argv[3:]))}")
        return
    with open(sys.argv[1]) as stream:
        request = json.load(stream)
    try:
        version, ask = {"libbpf": _libbpf, "bcc": _bcc, "pyelftools": _pyelftools}[request["library"]]()
    except OSError as error:
        sys.exit(str(error))
    print(f"{version}\n@@null", flush=True)
    for path, probes in request["programs"].items():
        try:
            found = ask(path, probes)
        except Exception as error:  # noqa: BLE001  # whatever the library raises is its answer
            print(type(error).__name__)
            found = {}
        print(f"\n@@{json.dumps(found)}", flush=True)


if __name__ == "__main__":
    main()
