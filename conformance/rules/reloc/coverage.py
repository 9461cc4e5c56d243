"""`link --min-coverage`."""

from typing import Any, NamedTuple

from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import RuleDecorator
from conformance.model.vocabulary import Blame, Level
from conformance.rules.citations import practice


class CoverageGate(NamedTuple):
    coverage: dict[str, Any]
    percent: float


@RuleDecorator(CoverageGate)(
    "reloc.coverage-reached",
    Level.ERROR,
    practice("the user's own --min-coverage"),
    breaks="nothing, but less of the link was proved than was asked for",
    blame=Blame.UNKNOWN,
)
def coverage_reached(gate: CoverageGate) -> Findings:
    """At least the share of a link's relocations that `--min-coverage` asks for was proved.

    The share is of all that must be in the output, found or not. A link that cannot be followed at all, as with
    link-time optimisation, has none proved.
    """
    verified, total = (gate.coverage["relocations"][key] for key in ("verified", "total"))
    unfollowed = gate.percent > 0 and "unfollowed" in gate.coverage
    if 100 * verified >= gate.percent * total and not unfollowed:
        yield ok()
    else:
        yield fail(
            f"{verified:,} of {total:,} relocations were proved, which is less than {gate.percent:g}%", cause="low"
        )
