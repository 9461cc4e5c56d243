"""The register-mapping cases, against our own reader and against libdw."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from conformance.arch import architectures
from conformance.arch.unwind import BadRegisterBlock, dwarf_registers, perf_register_tables
from conformance.engine.judge import judge, verdict
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.inputs.unwind_registers import REGISTER_CASES, RegisterCase
from conformance.live.unwind.libdw import NoSampleApi, libdw_registers
from conformance.model.options import Options
from conformance.model.records import Measurement, Result, Subject
from conformance.model.sampling import RegisterBlock, RegisterReading
from conformance.model.vocabulary import Outcome
from conformance.rules import find_rule
from conformance.toolchains.manifest import pinned_toolchains
from conformance.toolchains.process import ToolDied
from conformance.toolchains.provision import provision

ELFUTILS = "elfutils-0.194"
LIBRARY_VARIABLE = "ELFCONFORM_LIBDW"

Reader = Callable[[Sequence[RegisterBlock], bool], Mapping[int, int | None] | None]
"""Reads blocks in one session, which is fresh or not, and gives the registers of the last. None is a refusal."""


@benchmark("unwind-registers")
def register_mapping(bench: Bench) -> Iterator[Measurement | Subject]:
    """How elfconform and libdw map a perf sample's registers to DWARF numbers."""
    yield from _with_outcomes(judge_reader("elfconform", _our_registers))
    name, library = _libdw()

    def read(blocks: Sequence[RegisterBlock], fresh: bool) -> Mapping[int, int | None] | None:
        return libdw_registers(library, blocks, _general_registers(blocks[-1]), bench.folder, bench.limits, fresh=fresh)

    yield from _with_outcomes(judge_reader(name, read))


def judge_reader(name: str, read: Reader) -> Iterator[Subject]:
    for case in REGISTER_CASES:
        about = {"type": "register case", "implementation": name, "case": case.name}
        yield Subject(f"{name}: {case.name}", _results(name, read, case), about=about)


def _with_outcomes(subjects: Iterator[Subject]) -> Iterator[Measurement | Subject]:
    for subject in subjects:
        yield subject
        labels = {key: subject.about[key] for key in ("implementation", "case")}
        yield Measurement("unwind.register-case", subject.outcome, labels=labels)


def _results(name: str, read: Reader, case: RegisterCase) -> list[Result]:
    rule = find_rule(case.rule)
    try:
        registers = read((*case.earlier, case.block), case.fresh)
        alone = read((case.block,), case.fresh) if case.earlier else None
    except NoSampleApi as reason:
        return [verdict(rule, Outcome.UNSUPPORTED, f"{name}: {reason}", cause="no-sample-api")]
    except ToolDied as death:
        return [verdict(rule, death.outcome, f"{case.block}: the process that called {name} {death}")]
    return judge(rule, RegisterReading(name, case.block, registers, case.earlier, alone), Options())


def _libdw() -> tuple[str, Path]:
    if chosen := os.environ.get(LIBRARY_VARIABLE):
        if not os.path.isfile(chosen):
            raise CannotMeasure(f"{LIBRARY_VARIABLE}={chosen}: no such file")
        return f"libdw at {chosen}", Path(chosen).absolute()
    toolchain = pinned_toolchains()[ELFUTILS]
    for reason in provision([toolchain]).values():
        raise CannotMeasure(f"{ELFUTILS}: {reason}")
    return ELFUTILS.replace("elfutils-", "libdw "), toolchain.prefix / "lib/libdw.so.1"


def _general_registers(block: RegisterBlock) -> range:
    """Those up to the stack pointer and the return address. No unwinder keeps flags or segment registers."""
    task = perf_register_tables()[block.machine, block.abi]
    return range(max(architectures()[task.machine].frame_registers) + 1)


def _our_registers(blocks: Sequence[RegisterBlock], fresh: bool) -> Mapping[int, int | None] | None:
    try:
        readings = [dwarf_registers(b.machine, b.abi, b.mask, b.values[: len(b.values) - b.missing]) for b in blocks]
    except BadRegisterBlock:
        return None
    return {number: readings[-1].get(number) for number in _general_registers(blocks[-1])}
