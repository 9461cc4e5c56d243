"""The verdict on sections that had to stay."""

from conformance.linkmodel.view import LinkModel, Need
from conformance.model.finding import Findings, fail, not_checked, ok

_ASSUME_NO_COLLECTION = (Need.REACHED, Need.UNKNOWN, Need.PLAIN_GROUP)


def survival(model: LinkModel, need: Need) -> Findings:
    """For each section that one rule answers for."""
    if model.liveness.collects_unasked and model.placement.marked.any() and need in _ASSUME_NO_COLLECTION:
        advice = "the linker collects garbage without being asked; add --no-gc-sections to its command"
        yield not_checked(advice, cause="collects-by-default")
    owned = model.fates.owner == need
    yield ok(int((owned & model.placement.found).sum()))
    for lost in model.inputs.select(owned & model.placement.absent):
        yield fail(f"{model.label(lost)} {model.fates.reason(lost)}, but is not in the output", cause="lost")


def needs_every_definition(model: LinkModel) -> bool:
    return not (model.link.command.has("shared") or model.request.tolerates_undefined)
