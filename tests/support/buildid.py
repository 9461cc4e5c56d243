"""Real programs, debug files and cores for the build-id tests."""

import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from conformance.formats.elf import Elf
from tests.support import binutil, output_of, pinned, program

FAMILIES = ("gnu-ld-2.46.1", "gold-2.43", "lld-22", "mold-2.40.4")
DEFAULT_LINKERS = ("gnu-ld-2.40", "gnu-ld-2.44", "gnu-ld-2.45.1", "lld-19", *FAMILIES)

SOURCE = """
#include <stdio.h>
#include <stdlib.h>
struct point { int horizontal, vertical; } origin;
const char greeting[] = "<GREETING>";
int main(int argc, char **argv)
{
    volatile int NAME = VALUE;
    if (argc > 1) abort();
    putchar('!');
    fflush(stdout);
    return getchar() + NAME;
}
"""

EIGHT_ALIGNED_NOTE = """
    .section .note.aaa,"a",@note
    .balign 8
    .long 4, 4, 1
    .asciz "Own"
    .long 7
    .balign 8
    .section .note.GNU-stack,"",@progbits
"""


def readelf_ids(path):
    return re.findall(r"Build ID: (\w+)", output_of(binutil("readelf"), "-nW", "-wN", path, check=False))


def edited(path, section, name=None):
    """The file, or a copy, with the last byte of a section changed."""
    found = Elf.open(path).section(section)
    data = bytearray(path.read_bytes())
    data[found.offset + found.size - 1] ^= 1
    target = path.with_name(name or path.name)
    target.write_bytes(data)
    return target


class Compiler:
    def __init__(self, folder):
        self.folder = folder

    def build(self, name="p", *flags, value=1, variable="width", linker="gnu-ld-2.46.1", assembly=None):
        """Another `value` gives other code in the same layout; another `variable`, only other DWARF."""
        (self.folder / "p.c").write_text(SOURCE)
        if assembly:
            (self.folder / "extra.s").write_text(assembly)
        shim = self.folder / f".{linker}"
        if not shim.exists():
            shim.mkdir()
            (shim / "ld").symlink_to(pinned(linker))
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        options = ["-g", "-fno-lto", f"-B{shim}", f"-DVALUE={value}", f"-DNAME={variable}", "-Wl,--build-id=sha1"]
        self.run("cc", *options, "p.c", *["extra.s"] * bool(assembly), *flags, "-o", path)
        return path

    def run(self, name, *arguments):
        path = binutil(name) if name in ("objcopy", "strip") else program(name)
        return output_of(path, *arguments, cwd=self.folder)

    def split(self, path, debug=None):
        """Strips a program, and returns its debug file."""
        debug = self.folder / (debug or f"{path}.debug")
        debug.parent.mkdir(parents=True, exist_ok=True)
        self.run("objcopy", "--only-keep-debug", path, debug)
        self.run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", path)
        return debug

    def copy(self, path, name):
        target = self.folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(path, target))

    def core_of(self, path):
        """The kernel's dump of the program's abort."""
        pattern = Path("/proc/sys/kernel/core_pattern").read_text()
        limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
        if not pattern.startswith("core") or not limit:
            pytest.skip("this kernel does not write cores to the working folder")
        folder = self.folder / f"cores-of-{path.name}"
        folder.mkdir()
        script = 'ulimit -c "$(ulimit -Hc)"; exec "$0" abort'
        subprocess.run(["sh", "-c", script, path], cwd=folder, check=False)
        return next(folder.iterdir())
