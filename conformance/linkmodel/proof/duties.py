"""The sections that must be in the output, as far as the placement has shown which objects were linked."""

from conformance.linkmodel.arrays import NONE, Mask, at
from conformance.linkmodel.liveness.fates import Fates
from conformance.linkmodel.proof.context import Context

KEPT_BY_NAME = (".init", ".fini")


def duties(context: Context, fates: Fates) -> Mask:
    """Of a section that has copies, any one will do, so all are named."""
    request, inputs, copies, liveness = context.request, context.inputs, context.copies, context.liveness
    telling = inputs.allocated & ~inputs.is_note
    evident = context.placement.certain & ~liveness.foldable & ~copies.has_copies
    gave_something = inputs.of_files(telling & (evident | (fates.needed & ~copies.has_copies)))
    ordinary = ~liveness.exempt | (inputs.is_constructor_list & (not request.scripted))
    ordinary &= inputs.linked[inputs.file] | gave_something
    ordinary &= (inputs.describes < 0) & ~context.removed & (context.placement.origin != NONE)
    if liveness.collects:
        by_name = inputs.is_array | inputs.is_constructor_list | inputs.named(KEPT_BY_NAME.__contains__)
        by_name &= not (request.scripted or request.relocatable)
        ordinary &= (inputs.group < 0) & (by_name | (inputs.is_debug & gave_something))
    in_every_copy = copies.in_every_copy & ~at(copies.disputed, inputs.group)
    return copies.any_copy_of((fates.needed | ordinary) & in_every_copy & inputs.whole) & inputs.whole
