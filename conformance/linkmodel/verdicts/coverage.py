"""How much of a link is proved, and what is not and why. docs/results.md describes the keys."""

from collections.abc import Callable
from typing import Any

import numpy as np

from conformance.linkmodel.arrays import Ints, distinct
from conformance.linkmodel.doubts.doubts import Aspect, Doubt
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.layout.layout import Layout
from conformance.linkmodel.liveness.fates import Fates, any_choice
from conformance.linkmodel.liveness.liveness import Liveness
from conformance.linkmodel.placement.placement import Placement
from conformance.linkmodel.proof.verdict import REASONS, REFUTED, Verdict
from conformance.linkmodel.verdicts.references import References

_PLACES_LISTED = 20
_NOT_READ = "they are in an input that is not read, and count as one"
_NOT_PLACED = "the sections that were not found"


def no_coverage(reason: str, sections: int = 0, relocations: int = 0) -> dict[str, Any]:
    totals = {"sections": {"placed": 0, "total": sections}, "relocations": {"verified": 0, "total": relocations}}
    return totals | {"unfollowed": reason}


def coverage_without_proof(liveness: Liveness, reason: str) -> dict[str, Any]:
    inputs, unread = liveness.inputs, len(liveness.request.files.unread)
    owed = Fates(liveness, any_choice(liveness, despite_doubts=True)).needed & inputs.whole
    return no_coverage(reason, int(owed.sum()) + unread, int(owed[inputs.source].sum()) + unread)


def coverage_of(liveness: Liveness, placement: Placement, references: References, layout: Layout) -> dict[str, Any]:
    inputs, doubts, unread = liveness.inputs, liveness.doubts, len(liveness.request.files.unread)
    rows = np.flatnonzero(references.counted)
    verdicts = references.verdict[rows]
    undecided = _by_reason(liveness, references, rows[(verdicts != Verdict.PROVED) & (verdicts < REFUTED)])
    counts = {reason: len(own) for reason, own in undecided.items()} | ({_NOT_READ: unread} if unread else {})
    places = {str(doubt): _places_of(inputs, doubt) for doubt in doubts.listed if not doubt.answered}
    places |= {doubt: _listed(np.arange(len(own)), own.__getitem__) for doubt, own in layout.doubts.items()}
    in_doubt = list(places)
    places |= {reason: _listed(own, inputs.describe) for reason, own in undecided.items()}
    places[_NOT_READ] = _listed(np.arange(unread), lambda nth: liveness.request.files.unread[nth].why)
    is_placed = placement.found & ~doubts.sections(Aspect.CONTENTS)
    places[_NOT_PLACED] = _listed(np.flatnonzero(references.sections & ~is_placed), lambda row: str(inputs[row]))
    placed = int((references.sections & is_placed).sum())
    coverage = {
        "sections": {"placed": placed, "total": int(references.sections.sum()) + unread},
        "relocations": {"verified": int((verdicts == Verdict.PROVED).sum()), "total": len(rows) + unread},
        "refuted": int((verdicts >= REFUTED).sum()),
        "undecided": dict(sorted(counts.items(), key=lambda item: -item[1])),
        "unread": unread,
        "doubts": in_doubt,
        "places": {reason: own for reason, own in places.items() if own},
    }
    if not (placement.located | placement.absent).any() and (doubt := doubts.about(Aspect.CONTENTS)):
        coverage["unfollowed"] = doubt.why
    return {key: value for key, value in coverage.items() if value or key in ("refuted", "undecided")}


def _by_reason(liveness: Liveness, references: References, rows: Ints) -> dict[str, Ints]:
    """A doubt that covers an undecided relocation is taken for its reason."""
    whys = [doubt.why for doubt in liveness.doubts.listed]
    doubts = references.doubts_over(rows)
    reasons = np.where(doubts < len(whys), doubts, len(whys) + references.verdict[rows].astype(np.int64))
    found: dict[str, Ints] = {}
    for reason in distinct(reasons).tolist():
        text = whys[reason] if reason < len(whys) else REASONS[Verdict(reason - len(whys))]
        found[text] = np.append(found.get(text, rows[:0]), rows[reasons == reason])
    return found


def _places_of(inputs: Inputs, doubt: Doubt) -> list[str]:
    """Nothing, if it covers all."""
    places = []
    if doubt.sections is not None and not doubt.sections.all():
        places += _listed(np.flatnonzero(doubt.sections), lambda row: str(inputs[row]))
    if doubt.names is not None and (doubt.sections is None or not doubt.sections.all()):
        places += _listed(np.flatnonzero(doubt.names), inputs.names.texts.__getitem__)
    return places


def _listed(items: Ints, name_of: Callable[[int], str]) -> list[str]:
    more = len(items) - _PLACES_LISTED
    return [*map(name_of, items[:_PLACES_LISTED].tolist()), *([f"and {more:,} more"] if more > 0 else [])]
