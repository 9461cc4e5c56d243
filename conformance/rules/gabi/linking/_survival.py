"""The verdict on sections that had to stay."""

from conformance.linkmodel.fates import Need
from conformance.linkmodel.model import LinkModel
from conformance.model.finding import Findings, fail, not_checked, ok

_ASSUME_NO_COLLECTION = (Need.REACHED, Need.UNKNOWN, Need.PLAIN_GROUP)


def survival(model: LinkModel, need: Need) -> Findings:
    """For each section that one rule answers for."""
    if model.collects_unasked and model.marked.any() and need in _ASSUME_NO_COLLECTION:
        advice = "the linker collects garbage without being asked; add --no-gc-sections to its command"
        yield not_checked(advice, cause="collects-by-default")
    owned = model.owner == need
    found = model.seen | (model.proof.witness.sure if model.proof else False)
    yield ok(int((owned & found).sum()))
    for lost in model.inputs.select(owned & model.gone & ~found):
        yield fail(f"{model.label(lost)} {model.reason(lost)}, but is not in the output", cause="lost")
