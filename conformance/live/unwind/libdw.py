"""libdw's reading of a sample's registers, through `dwflst_perf_sample_getframes` in a child process."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from conformance.arch import architectures
from conformance.arch.unwind import perf_register_tables
from conformance.live.unwind import libdw_child
from conformance.model.sampling import RegisterBlock
from conformance.toolchains.process import Limits, run_tool


class NoSampleApi(Exception):
    """The library does not load, or takes no perf samples from this machine."""


def libdw_registers(
    library: Path, blocks: Sequence[RegisterBlock], asked: Sequence[int], folder: Path, limits: Limits, *, fresh: bool
) -> dict[int, int | None] | None:
    """The registers of the last block, or None if it is refused. Raises `ToolDied` if libdw crashes.

    Unless `fresh`, the session is first attached another way, so that a crash on first use hides nothing else.
    """
    machine = blocks[0].machine
    own = next(table for table in perf_register_tables().values() if table.machine == machine)
    job = {
        "library": str(library),
        "machine": machine,
        "warm_up": None if fresh else (architectures()[machine].frame_registers.sp, own.pc),
        "asked": list(asked),
        "blocks": [(block.mask, block.abi, block.values, len(block.values) - block.missing) for block in blocks],
    }
    done = run_tool([sys.executable, "-I", "-S", libdw_child.__file__, json.dumps(job)], folder, limits)
    if done.status == libdw_child.NO_SAMPLE_API:
        raise NoSampleApi(f"it takes no {architectures()[machine].name} samples on this host")
    last_line = done.output.strip().rpartition("\n")[2]
    if done.status:
        raise NoSampleApi(last_line)
    registers = json.loads(last_line)
    return registers and {int(number): value for number, value in registers.items()}
