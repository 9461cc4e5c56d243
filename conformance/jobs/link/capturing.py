"""Decides before a real link whether it is captured."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from conformance.jobs.link.invocation import Invocation
from conformance.linkmodel.inputs.finding import has_ir
from conformance.toolchains.capture import Plan, plan_capture


def plan_for(link: Invocation, parent: Callable[[], Path]) -> Plan | None:
    """None if it runs as given. `parent` gives a private folder."""
    # Whatever goes wrong here, the link must still run.
    with contextlib.suppress(Exception):
        if not link.is_question and has_ir(link.command, link.folder):
            return plan_capture(link.linker.argv, link.command, link.folder, link.environment, parent())
    return None
