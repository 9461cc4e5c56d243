"""What an unloaded section may hold in place of an address that no longer exists."""

import re

import numpy as np

from conformance.arch.relocations import Origin
from conformance.formats.link_command import LinkCommand
from conformance.linkmodel.arrays import NONE, Ints, Mask, among, at, signed
from conformance.linkmodel.proof.context import Context
from conformance.linkmodel.proof.readings import Readings


def is_tombstone(context: Context, read: Readings, definitions: Ints, implied: Ints) -> Mask:
    """A small constant, the bare offset, or the same place in the copy that was kept."""
    inputs, witness = context.inputs, context.witness
    kinds = inputs.kind[read.row]
    unused_bits = 64 - 8 * np.maximum(inputs.types.size[kinds], 1)
    offsets, addends = at(inputs.symbols.value, definitions, 0), inputs.relocations.addend[read.row]
    value, offset, addend = (one << unused_bits >> unused_bits for one in (read.value, offsets + addends, addends))
    buried = (
        among(value, 0, 1, -1, -2) | (value == offset) | (value == addend) | (inputs.types.origin[kinds] != Origin.ZERO)
    )
    if len(inputs.commands) > 1:
        # After `-r` the offset counts from the start of the joined section.
        buried |= (value >= offset) & (value - offset < (inputs.size + inputs.alignment)[inputs.allocated].sum())
    for chosen in chosen_tombstones(context.model.link.command):
        buried |= value == signed(chosen) << unused_bits >> unused_bits
    targets = at(inputs.symbol_home, definitions, NONE)
    kept = at(witness.placed_copy, at(context.targets.original, targets, NONE), NONE)
    buried |= (kept >= 0) & (at(witness.start, kept, 0) + offsets == implied)
    # Where a group has one section, some linkers take that for the copy, whatever its name.
    signature = at(inputs.first_copy, inputs.group, NONE)
    there = at(signature, witness.occupants(implied - offsets, 1), NONE)
    holds: Mask = buried | (
        at(inputs.has_copies, targets) & (there == at(signature, targets, NONE)) & (targets != kept)
    )
    return holds


def chosen_tombstones(command: LinkCommand) -> list[int]:
    """The values that `-z dead-reloc-in-nonalloc` asks for."""
    found = (re.fullmatch(r"dead-reloc-in-nonalloc=.*=(0x[0-9a-fA-F]+|[1-9]\d*|0)", word) for word in command.keywords)
    return [int(match[1], 0) for match in found if match]
