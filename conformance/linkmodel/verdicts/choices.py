"""What the output shows that the linker chose, where sound linkers differ."""

import numpy as np

from conformance.base import constants as c
from conformance.formats.dynamic import needed_libraries
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, first_by
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.liveness.fates import Choices, with_doubts
from conformance.linkmodel.liveness.liveness import Liveness
from conformance.linkmodel.placement.placement import Placement
from conformance.linkmodel.stage import Certainty


def observed_choices(liveness: Liveness, placement: Placement, output: Output) -> Choices:
    inputs, symbols, copies = liveness.inputs, liveness.symbols, liveness.symbols.copies
    linked = _linked_files(liveness, placement)
    prevailing = _prevailing_groups(liveness, placement, linked)
    loses = at((prevailing != np.arange(len(prevailing))) & ~copies.disputed, inputs.group)
    definition = symbols.definition_among(~loses, linked)
    is_located = at(placement.located, at(inputs.symbol_section, placement.chosen, NONE))
    choices = Choices(
        linked=linked,
        prevailing=prevailing,
        undecided=_may_be_another_copys(liveness, placement, loses),
        leading=~copies.has_copies | placement.certain,
        absent=placement.absent,
        folded=liveness.foldable & ~(placement.marked & placement.located) & ~placement.absent,
        definition=np.where(is_located & ~symbols.linker_defines, placement.chosen, definition),
        libraries=symbols.shared.named_by(needed_libraries(output.elf)),
        dynamic=liveness.request.shared
        or bool(output.elf.segments_of_type(c.PT_INTERP) and output.dynamic_symbols.symbols.name.size),
    )
    return with_doubts(liveness, choices)


def _linked_files(liveness: Liveness, placement: Placement) -> Mask:
    """A member was taken if code that only it has is in the output."""
    inputs = liveness.inputs
    own_code = inputs.executable & (inputs.group < 0) & ~liveness.foldable
    linked = inputs.linked.copy()
    linked[inputs.file[own_code & placement.certain & (placement.first_change < 0)]] = True
    return linked


def _prevailing_groups(liveness: Liveness, placement: Placement, linked: Mask) -> Ints:
    """For each group, the copy with the best evidence; else the first that is surely linked."""
    inputs, first_group = liveness.inputs, liveness.symbols.copies.first_group
    groups, prevailing = np.arange(len(first_group)), first_group
    levels = [placement.certainty >= level for level in (Certainty.POSSIBLE, Certainty.ONE_COPY, Certainty.CERTAIN)]
    evidence = [linked[inputs.group_file], *map(inputs.groups_with, (*levels, placement.marked & placement.certain))]
    for has_it in evidence:
        first = first_by(first_group[has_it], groups[has_it], len(groups))[first_group]
        prevailing = np.where(first >= 0, first, prevailing)
    return prevailing


def _may_be_another_copys(liveness: Liveness, placement: Placement, loses: Mask) -> Mask:
    """The members that are not owed if the linker kept another copy than it seems to have."""
    inputs, copies = liveness.inputs, liveness.symbols.copies
    is_marked = inputs.groups_with(placement.marked & placement.certain & ~loses)
    has_rival = copies.in_any_copy(inputs.groups_with(loses & ~placement.absent))
    identified = at(is_marked | ~has_rival, inputs.group, True)
    replaced = placement.absent & copies.any_copy_of(~placement.absent)
    undecided: Mask = copies.has_copies & ~identified & (~copies.in_every_copy | replaced)
    return undecided
