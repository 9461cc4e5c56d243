"""`link --min-coverage`."""

from typing import Any, NamedTuple

from conformance.model.citations import practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import RuleDecorator
from conformance.model.vocabulary import Blame, Level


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

    The share is of all that must be in the output, found or not. Of a link with an input that cannot be
    read, as with link-time optimisation, no share is known, so none is reached. What a doubt covers is not proved;
    `link` records each doubt under this rule as not checked.
    """
    verified, total = (gate.coverage["relocations"][key] for key in ("verified", "total"))
    proved, wanted = f"{verified:,} of {total:,} relocations were proved", f"{gate.percent:g}%"
    if 100 * verified < gate.percent * total or (gate.percent and "unfollowed" in gate.coverage):
        yield fail(f"{proved}, which is less than {wanted}", cause="low")
    elif gate.percent and "unread" in gate.coverage:
        yield fail(f"{proved}, but an input was not read, so that may be less than {wanted}", cause="low")
    else:
        yield ok()
