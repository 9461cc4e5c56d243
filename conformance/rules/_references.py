"""Reports the link proof's verdicts, so that each relocation is one rule's."""

from typing import TypeVar

import numpy as np

from conformance.linkmodel.arrays import Mask, distinct
from conformance.linkmodel.view import REFUTED, Judged, LinkModel, OutputModel, Topic, Verdict
from conformance.model.finding import Findings, fail, not_checked, ok
from conformance.model.vocabulary import Level

T = TypeVar("T")
DESCRIBED = 6
"""So many places of one cause get words of their own. The rest are counted."""


def verdicts_on(model: OutputModel, topic: Topic) -> Findings:
    references = model.references
    rows = np.flatnonzero((references.topic == topic) & (references.verdict != Verdict.FDE_LOST))
    verdicts = references.verdict[rows]
    yield ok(int((verdicts == Verdict.PROVED).sum()))
    if len(excused := rows[references.excused[rows]]):
        doubt = model.doubts.listed[references.doubts_over(excused[:1])[0]]
        reason = f"{len(excused):,} references do not lead where they seem to be meant to, but {doubt.why}"
        yield not_checked(reason, cause="not-understood", count=len(excused))
    if len(refuted := rows[verdicts >= REFUTED]):
        yield from refutations(references.judged(refuted))


def refutations(judged: Judged) -> Findings:
    for verdict in map(Verdict, distinct(judged.verdicts[judged.verdicts >= REFUTED]).tolist()):
        for position, count in counted(np.flatnonzero(judged.verdicts == verdict).tolist()):
            refutation = judged.refutation(position)
            yield fail(refutation.message, cause=verdict.slug, count=count, **refutation.evidence)


def each_name(model: LinkModel, names: Mask, problem: str, cause: str, level: Level | None = None) -> Findings:
    """`problem` has `{}` for the name."""
    for name, count in counted(np.flatnonzero(names).tolist()):
        yield fail(problem.replace("{}", model.inputs.names.texts[name]), cause=cause, count=count, level=level)


def counted(places: list[T]) -> list[tuple[T, int]]:
    """The first few, each with the number of places that it stands for."""
    shown = places[:DESCRIBED]
    return [(place, 1) for place in shown[:-1]] + [(place, len(places) - len(shown) + 1) for place in shown[-1:]]
