"""Follows the functions of a link's inputs into its output."""

from collections import defaultdict
from typing import NamedTuple

from conformance.formats.elf import Section
from conformance.formats.sframe import Function
from conformance.linkmodel.model import Placed, Unknown, model_of
from conformance.model.subjects import File, Link
from conformance.rules.sframe._access import whole_analysis_of


class InputFunction(NamedTuple):
    file: File
    function: Function
    name: str
    certain: bool
    """The code at the place can have come from nowhere that lacks an FDE."""


def follow(link: Link) -> tuple[dict[tuple[Section | None, int], list[InputFunction]], int]:
    """The input functions at each place of the output, and how many more may be at an unknown place."""
    model = model_of(link)
    placed = defaultdict(list)
    unfollowed = 0
    all_described = link.complete and all(map(whole_analysis_of, model.inputs.files))
    for file in link.inputs:
        # The table to go by is the one that this link was given, even if `-r` made it.
        analysis = whole_analysis_of(file) if file.elf.relocatable else None
        for function in analysis.functions if analysis else ():
            if not function.size or function.section is None:
                continue
            found = model.locate(file, function.section, function.start)
            unfollowed += isinstance(found, Unknown)
            if isinstance(found, Placed) and analysis:
                # Folding may keep a twin from an object that has no table.
                certain = all_described or (found.certain and not link.command.icf)
                placed[found.position].append(InputFunction(file, function, analysis.where(function), certain))
    return placed, unfollowed
