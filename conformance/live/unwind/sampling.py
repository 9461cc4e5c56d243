"""Builds the program with a known call chain, and samples it: with perf on the host, or in an AArch64 guest."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from conformance.base.places import CORPUS
from conformance.live.qemu import Guest, run_guest
from conformance.toolchains.process import Limits, run_tool

WORKLOADS = CORPUS / "workloads"
CHAIN = ("leaf", "two_exits", "saves_registers", "large_frame", "variable_frame", "small_frame", "main", "_start")
"""Each is called only by the next, so every stack is a tail of this."""

_FREESTANDING = ("-O2", "-ffreestanding", "-fasynchronous-unwind-tables", "-fno-stack-protector", "-fno-pie")
_SAMPLE_PERIOD_NS = 200_000
_ALL_AARCH64_REGISTERS = (1 << 33) - 1
_SCRIPT_FRAME = re.compile(r"\s+([0-9a-f]+) \((.*)\)")


class CannotSample(Exception):
    """The host lacks a program, or the privilege to sample its own processes."""


def is_known_chain(functions: Sequence[str]) -> bool:
    return bool(functions) and tuple(functions) == CHAIN[-len(functions) :]


def build_chain(
    output: Path, milliseconds: int, compiler: Sequence[str], assembler: Sequence[str], linker: Sequence[str]
) -> Path:
    """Each tool is a command with its flags. SFrame comes only if the assembler's ask for it."""
    source, name = WORKLOADS / "chain.c", output.name
    _run([*compiler, *_FREESTANDING, f"-DMILLISECONDS={milliseconds}", "-S", str(source), "-o", f"{name}.s"], output)
    _run([*assembler, f"{name}.s", "-o", f"{name}.o"], output)
    _run([*linker, "--build-id", "--eh-frame-hdr", f"{name}.o", "-o", name], output)
    return output


def build_hosted_chain(output: Path, milliseconds: int) -> Path:
    """With the host's toolchain and C library, whose start-up code then ends the chain."""
    source = str(WORKLOADS / "chain.c")
    _run(["cc", "-O2", "-Wa,--gsframe", f"-DMILLISECONDS={milliseconds}", source, "-o", output.name], output)
    return output


def record(output: Path, command: Sequence[str | Path], *options: str) -> Path:
    """Samples a command that is started here, and its children. Nothing else is sampled."""
    sampling = ("-e", "cpu-clock:u", "-c", str(_SAMPLE_PERIOD_NS), "--call-graph", "dwarf,2048")
    _run(["perf", "record", "-N", *sampling, *options, "-o", output.name, "--", *map(str, command)], output)
    return output


def perf_stacks(recording: Path) -> list[list[tuple[str, int]]]:
    """How `perf script` unwinds each sample, in time order: the path and file offset of each frame.

    Like our own frames, a caller's offset is that of the byte before the return address.
    """
    script = ["perf", "script", "-i", recording.name, "-F", "time,ip,dso", "--no-inline"]
    stacks: list[list[tuple[str, int]]] = []
    for line in _run(script, recording).splitlines():
        if stacks and (frame := _SCRIPT_FRAME.fullmatch(line)):
            stacks[-1].append((frame[2], int(frame[1], 16)))
        elif re.fullmatch(r"\s*\d+\.\d+:\s*", line):
            stacks.append([])
    return stacks


def record_in_guest(output: Path, program: Path, compiler: str, kernel: Path, busybox: Path) -> Path:
    """Samples a static AArch64 program on an emulated CPU that signs pointers. Its recorded path is `/NAME`."""
    mask = f"-DREGISTER_MASK={_ALL_AARCH64_REGISTERS:#x}"
    _run([compiler, "-O2", "-static", mask, str(WORKLOADS / "record.c"), "-o", "record"], output)
    files = {f"/{program.name}": program, "/record": output.parent / "record"}
    script = f"/record /{program.name} > /out/perf.data"
    # The guest's clock counts instructions. Interrupts then fall on any of them, not only between translated
    # blocks, and a busy host cannot starve the program with timer ticks.
    clock = ("-icount", "shift=4,sleep=off")
    finished = run_guest(Guest("arm64", kernel, busybox, script, files, qemu_arguments=clock, timeout=900))
    if finished.status:
        raise CannotSample(f"the guest could not sample: {finished.console[-200:]}")
    output.write_bytes(finished.files["perf.data"])
    return output


def _run(argv: Sequence[str], beside: Path) -> str:
    if not shutil.which(argv[0]):
        raise CannotSample(f"{argv[0]} is not installed")
    done = run_tool(argv, beside.parent, Limits(timeout=300), keep=64 << 20)
    if done.status:
        raise CannotSample(f"{Path(argv[0]).name} failed: {' '.join(done.output.split())[:200]}")
    return done.output
