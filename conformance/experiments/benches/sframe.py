"""The size of each SFrame generation, for real compiled code."""

import os
from collections.abc import Iterator
from pathlib import Path

from conformance.base import constants as c
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.inputs.cfi_replay import replay
from conformance.formats.cfi import frame_table
from conformance.formats.elf import Elf
from conformance.formats.sframe import read_sframe
from conformance.model.records import Measurement
from conformance.toolchains.process import run_tool

_FOLDERS = ("/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/bin")
_BINARIES = ("libc.so.6", "libstdc++.so.6", "libcrypto.so.3", "libsqlite3.so.0", "bash", "git")


@benchmark("sframe-size")
def size_by_generation(bench: Bench) -> Iterator[Measurement]:
    """The size of `.sframe` by generation against `.eh_frame` and `.eh_frame_hdr`, for the host's own binaries."""
    measured = False
    for name, elf in list(_host_binaries())[: 2 if bench.quick else None]:
        fdes = frame_table(elf).fdes
        code = sum(fde.size for fde in fdes)
        (bench.folder / "replay.s").write_text("".join(replay(fdes)))
        for table in (".eh_frame", ".eh_frame_hdr"):
            size = sum(section.size for section in elf.sections_named(table))
            yield Measurement("sframe.size", size, "bytes", {"binary": name, "table": table, "code_bytes": code})
        generations = set()
        for assembler in bench.assemblers:
            argv = [*assembler.argv, "--gsframe", "replay.s", "-o", "replay.o"]
            if run_tool(argv, bench.folder, bench.limits).status:
                continue
            for sframe in read_sframe(bench.folder / "replay.o").tables:
                if (generation := sframe.header.generation) not in generations:
                    generations.add(generation)
                    share = round(100 * sum(function.size for function in sframe.functions) / code, 2)
                    labels = {
                        "binary": name,
                        "table": generation,
                        "assembler": assembler.name,
                        "percent_covered": share,
                    }
                    yield Measurement("sframe.size", sframe.size, "bytes", labels)
                    measured = True
    if not measured:
        raise CannotMeasure("it takes an x86-64 C library on the host, and an assembler with --gsframe")


def _host_binaries() -> Iterator[tuple[str, Elf]]:
    for name in _BINARIES:
        for path in (Path(folder, name) for folder in _FOLDERS):
            if os.access(path, os.R_OK) and path.is_file():
                with path.open("rb") as stream:
                    elf = Elf.open(path) if stream.read(4) == c.ELF_MAGIC else None
                if elf and (elf.machine, elf.word_size) == (c.EM_X86_64, 8) and elf.section(".eh_frame"):
                    yield name, elf
                    break
