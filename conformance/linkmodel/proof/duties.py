"""The sections that must be in the output, as far as the witness has shown which objects were linked."""

import numpy as np

from conformance.linkmodel.arrays import NONE, Mask, at, mask_of
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.resolution import Drop

_KEPT_BY_NAME = (".init", ".fini")


def duties(context: Context, reached: Mask) -> Mask:
    """Of a section that has copies, one of them."""
    model, inputs, targets, witness = context.model, context.inputs, context.targets, context.witness
    evident = witness.sure & ~witness.provisional & inputs.allocated & ~inputs.is_note & ~model.placement.foldable
    gave_something = mask_of(
        inputs.file[evident | (reached & inputs.allocated & ~inputs.is_note & ~inputs.has_copies)], len(inputs.files)
    )
    linked = (inputs.sure_files | gave_something)[inputs.file]
    ordinary = ~model.exempt | (targets.is_constructor_list & (not model.script.present))
    ordinary &= linked & (inputs.describes < 0) & ((model.dropped == 0) | (model.dropped == Drop.COMDAT))
    copies = np.bincount(inputs.first_copy, minlength=len(inputs.first_copy))[inputs.first_copy]
    in_every_copy = (targets.copy_count == at(copies, inputs.group, 1)) & ~at(model.disputed, inputs.group)
    if model.collects:
        by_name = inputs.is_array | targets.is_constructor_list | inputs.named(_KEPT_BY_NAME.__contains__)
        by_name &= not (model.script.present or model.relocatable)
        ordinary &= (inputs.group < 0) & (by_name | (inputs.is_debug & gave_something[inputs.file]))
    holds: Mask = (reached | (ordinary & (witness.origin != NONE))) & in_every_copy & targets.followed
    return holds
