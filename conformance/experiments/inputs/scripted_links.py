"""Links under real linker scripts. Each function may raise `debian.Unavailable`."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from conformance.base.places import cache_folder
from conformance.experiments.inputs.real_links import SOURCES, Program, Workshop
from conformance.experiments.packages import kernels
from conformance.experiments.timing import OURS
from conformance.formats.link_command import parse_link_command
from conformance.toolchains import debian
from conformance.toolchains.process import Limits, run_tool

_PATIENT = Limits(timeout=1800, environment=dict(os.environ))
_RECORDER = """#!/bin/sh
printf '%s\\0' "$PWD" "$@" > "$(dirname "$0")/$(date +%s%N).words"
exec {linker} "$@"
"""
_KERNEL_OPTIONS = (
    "-e 64BIT -e MODULES -e JUMP_LABEL -e PRINTK -e RELOCATABLE -e UNWINDER_ORC -d UNWINDER_GUESS -e FTRACE "
    "-e FUNCTION_TRACER -m CRC16 -e SAMPLES -m SAMPLE_TRACE_EVENTS -e KERNEL_GZIP -d KERNEL_XZ"
)


class ScriptedLink(NamedTuple):
    project: str
    folder: Path
    words: list[str]
    """The linker's arguments."""
    gnu_ld: str
    """The one that the project's own build uses."""

    @property
    def words_for_lld(self) -> list[str]:
        """Without what the build found GNU ld to have."""
        words = (word for word in self.words if word not in ("--no-warn-rwx-segments", "--no-ld-generated-unwind-info"))
        return [word.removesuffix("_lp64") for word in words]


class _Project(NamedTuple):
    package: str
    gnu_ld: str
    build: str
    prepare: str = "true"


PROJECTS = {
    "Linux": _Project(
        "linux",
        "ld.bfd",
        "make -j2 bzImage modules",
        f"make tinyconfig && scripts/config {_KERNEL_OPTIONS} && make olddefconfig",
    ),
    "OpenSBI": _Project(
        "opensbi", "riscv64-linux-gnu-ld.bfd", "make -j2 PLATFORM=generic CROSS_COMPILE=riscv64-linux-gnu-"
    ),
    "SeaBIOS": _Project("seabios", "ld.bfd", "make -j2 PYTHON=python3"),
}


def project_links(name: str) -> list[ScriptedLink]:
    """Those with a script. Debian's source package is built once, in the cache."""
    project = PROJECTS[name]
    tree = kernels.kernel_source() if project.package == "linux" else debian.source_tree(project.package, newest=True)
    records = cache_folder() / "real" / "links" / tree.name
    if not (records / "done").exists():
        _run(tree, "sh", "-c", project.prepare)
        _record(records, project.gnu_ld, tree, shlex.split(project.build))
        (records / "done").touch()
    return _recorded(name, records, project.gnu_ld)


class Board(NamedTuple):
    triple: str
    flags: str
    flash: int
    ram: int
    machine: str
    """QEMU's command."""

    def emulation(self, firmware: Path) -> list[str]:
        return [*self.machine.split(), "-nographic", "-nic", "none", "-semihosting", "-kernel", str(firmware)]


_RISCV, _ARM = "riscv64-unknown-elf", "arm-none-eabi"
BOARDS = {
    "RV64": Board(
        _RISCV,
        "-march=rv64imac -mabi=lp64 -mcmodel=medany",
        1 << 31,
        0x80200000,
        "qemu-system-riscv64 -M virt -bios none",
    ),
    "RV32": Board(_RISCV, "-march=rv32imac -mabi=ilp32", 1 << 31, 0x80200000, "qemu-system-riscv32 -M virt -bios none"),
    "Cortex-M0": Board(_ARM, "-mcpu=cortex-m0", 0, 0x20000000, "qemu-system-arm -M microbit"),
    "Cortex-M3": Board(_ARM, "-mcpu=cortex-m3", 0, 0x20000000, "qemu-system-arm -M mps2-an385"),
}
FIRMWARE_PRINTS = "4 0.841471"


def firmware_link(folder: Path, board: Board) -> ScriptedLink:
    """Under picolibc's script, for a board with semihosting. The link's output is `firmware.elf`."""
    triple, flags, flash, ram, _ = board
    folder.mkdir(parents=True)
    compiler = [f"{triple}-gcc", "--specs=picolibc.specs", "--oslib=semihost", "-Os", "-g", *flags.split()]
    _run(folder, *compiler, "-c", str(SOURCES / "firmware.c"))
    memory = {"flash": flash, "flash_size": 0x40000, "ram": ram, "ram_size": 0x4000}
    definitions = [f"-Wl,--defsym=__{name}={value:#x}" for name, value in memory.items()]
    _record(folder, f"{triple}-ld", folder, [*compiler, *definitions, "firmware.o", "-lm", "-o", "firmware.elf"])
    [link] = _recorded("picolibc", folder, f"{triple}-ld")
    return link


def default_script_links(folder: Path) -> list[ScriptedLink]:
    """A C++ program of each kind, under the script that the host's GNU ld would take for it."""
    workshop, links = Workshop(folder), []
    for kind in ("static", "PIE", "non-PIE", "shared"):
        if words := workshop.link_words(Program("x86_64", "C++", kind, "plain")):
            printed = _run(folder, "ld.bfd", *words, "--verbose", "-o", kind)
            (folder / f"{kind}.ld").write_text(re.split(r"={20,}", printed)[1])
            links.append(ScriptedLink("default scripts", folder, [*words, "-T", f"{kind}.ld", "-o", kind], "ld.bfd"))
    return links


def _record(records: Path, linker: str, folder: Path, command: Sequence[str]) -> None:
    if not (path := shutil.which(linker)):
        raise debian.Unavailable(f"{linker} is not installed")
    records.mkdir(parents=True, exist_ok=True)
    recorder = records / "ld"
    recorder.write_text(_RECORDER.format(linker=shlex.quote(path)))
    recorder.chmod(0o755)
    _run(folder, *OURS, "build", "--only", "elf", "--linker", str(recorder), "--", *command)


def _recorded(project: str, records: Path, gnu_ld: str) -> list[ScriptedLink]:
    """The last link of each output that is still there."""
    links = {}
    for path in sorted(records.glob("*.words")):
        folder, *words = path.read_text().split("\0")[:-1]
        command = parse_link_command(words)
        output = Path(folder, command.output)
        if command.values("script") and output.is_file() and "tmp" not in output.name:
            links[output] = ScriptedLink(project, Path(folder), words, gnu_ld)
    return list(links.values())


def _run(folder: Path, *argv: str) -> str:
    if not shutil.which(argv[0]):
        raise debian.Unavailable(f"{argv[0]} is not installed")
    done = run_tool(argv, folder, _PATIENT)
    if done.status:
        raise debian.Unavailable(f"{argv[0]} failed: {done.output[-300:]}")
    return done.output
