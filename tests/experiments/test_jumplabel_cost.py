import platform

import pytest

from conformance.experiments.bench import Bench
from conformance.experiments.benches.jumplabel_cost import NAME, jump_label_cost
from tests.support import pinned


def test_every_combination_is_measured(tmp_path):
    """The benchmark itself refuses to report unless each tracepoint fired exactly when it should."""
    if platform.machine() != "x86_64":
        pytest.skip("the program is written for x86-64")
    tools = {"linker_commands": [pinned("gnu-ld-2.46.1")], "assembler_commands": [pinned("gnu-as-2.46.1")]}
    measurements = [m for m in jump_label_cost.measure(Bench(tmp_path, quick=True, **tools)) if m.name == NAME]
    assert len({tuple(m.labels.values()) for m in measurements}) == 2 * 2 * 2 * 4
    assert {m.labels["sites"] for m in measurements} >= {1, 100_000}
