"""From the names of tools and targets to a plan, installing what it needs."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from conformance.arch import Target, targets
from conformance.base.errors import UserError, unknown
from conformance.cases.case import Case
from conformance.jobs.run.plan import Plan, Settings, plan_matrix
from conformance.toolchains.find import choose_tools, host_target
from conformance.toolchains.others import install_emulators, install_utilities
from conformance.toolchains.process import require_room


def plan_run(
    cases: list[Case], named: Mapping[str, Sequence[str]], wanted: list[Target], settings: Settings, gated: bool = False
) -> Plan:
    """`named` has the commands for `linker` and `assembler`. With none, a role gets the default set."""
    require_room(Path(tempfile.gettempdir()))
    # Named tools first, so that a mistyped one is reported before any download starts.
    roles = sorted(named, key=lambda role: not named[role])
    # A gate must give the same answer on every machine, so it leaves out what happens to be on PATH.
    tools = {role: choose_tools(role, named[role], wanted, settings.limits, prefer_pinned=gated) for role in roles}
    plan = plan_matrix(cases, tools["linker"], tools["assembler"], wanted, settings)
    plan.missing += install_emulators(wanted)
    plan.missing += install_utilities({command.role for cell in plan.cells for command in cell.case.commands})
    if gated:
        plan.errors += [f"a gate cannot do without {missing}" for missing in plan.missing]
        plan.missing = []
    return plan


def targets_named(given: Sequence[str]) -> list[Target]:
    names = tuple(targets()) if "all" in given else tuple(given) or (host_target().name,)
    for name in set(names).difference(targets()):
        raise UserError(unknown("target", name, targets()))
    return [targets()[name] for name in dict.fromkeys(names)]
