"""The study of flags in stapsdt notes. The benchmarks do the measuring."""

from collections.abc import Iterator
from dataclasses import replace

from conformance.experiments.bench import CannotMeasure
from conformance.experiments.benches import stapsdt_combos, stapsdt_cost, stapsdt_flags
from conformance.experiments.study import Lab, kernels_parameter, study
from conformance.model.records import Measurement
from conformance.toolchains.process import ToolDied

_COST = {"host": stapsdt_cost.uprobe_cost, "debian": stapsdt_cost.uprobe_cost_emulated}


@study("probe-flags", kernels_parameter("Where a probe's hits are timed"))
def probe_flags_study(lab: Lab) -> Iterator[Measurement]:
    """Tries each way of flagging a nop combo on real consumers, and measures the combo's hazard and gain."""
    # The question is about consumers, so one toolchain builds their input.
    first = lab.subjects[0]
    lab.linkers, lab.assemblers = [first.tool], [lab.assembler]
    for tool in (first.tool, lab.assembler):
        yield Measurement("probe-flags.tool", tool.version, labels={"tool": tool.name})
    parts = [("encoding", stapsdt_flags.probe_flags), ("combos", stapsdt_combos.accidental_combos)]
    parts += [(f"cost-{kernel}", _COST[kernel]) for kernel in lab.parameters["kernels"]]
    for part, benchmark in parts:
        # Under names of the study's own, so that a report on both commands counts nothing twice.
        name = f"probe-flags.{part}"
        try:
            yield from (replace(found, name=name) for found in benchmark.measure(lab) if isinstance(found, Measurement))
        except (CannotMeasure, ToolDied) as reason:
            yield Measurement(name, None, labels={"benchmark": benchmark.name}, note=f"not measured: {reason}")
