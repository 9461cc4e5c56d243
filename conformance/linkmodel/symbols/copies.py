"""COMDAT groups and `.gnu.linkonce` sections that are copies of one another."""

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import Index, Mask, at, counts_of, first_by, mask_of, numbered
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.stage import Stage


class Copies(Stage):
    """The gABI lets a linker keep any one copy, so the output chooses."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        groups = np.arange(len(inputs.signature))
        first = first_by(inputs.signature[inputs.comdat], groups[inputs.comdat], len(inputs.names))
        self.first_group = np.where(inputs.comdat, first[inputs.signature], groups)
        """For each group, the first COMDAT group with its signature; else itself."""
        self.group_count = counts_of(self.first_group, len(groups))[self.first_group]
        self.has_copies: Mask = at(self.group_count > 1, inputs.group)
        """By section: its group has."""
        self._match_sections()
        self.in_every_copy: Mask = self.count == at(self.group_count, inputs.group, 1)
        # A member is read when it is needed, so linkers meet members in different orders.
        is_first = self.original == np.arange(len(inputs))
        first_group = at(self.first_group == groups, inputs.group, True)
        self.expected: Mask = (self.count == 1) | (is_first & first_group & ~inputs.lazy[inputs.file])
        """Of its copies, it is the one that a linker keeps if it keeps the first that it reads."""
        self.disputed = self._disputed()
        """The COMDAT groups that linkers may read in different ways."""
        self.freeze()

    def in_any_copy(self, groups: Mask) -> Mask:
        found: Mask = mask_of(self.first_group[groups], len(groups))[self.first_group]
        return found

    def any_copy_of(self, sections: Mask) -> Mask:
        found: Mask = mask_of(self.original[sections], len(sections))[self.original]
        return found

    def _match_sections(self) -> None:
        inputs = self._inputs
        self.original = np.arange(len(inputs))
        """For each section, the first of its name in any copy of its group."""
        members = np.flatnonzero(self.has_copies)
        first, numbers = numbered(self.first_group[inputs.group[members]], inputs.name[members])
        self.original[members] = members[first][numbers]
        once = np.flatnonzero(inputs.prefixed(".gnu.linkonce.") & ~self.has_copies)
        self.original[once] = first_by(inputs.name[once], once, len(inputs.section_names))[inputs.name[once]]
        self.of_original = Index(self.original)
        self.count = counts_of(self.original, len(inputs))[self.original]

    def _disputed(self) -> Mask:
        inputs = self._inputs
        nameless = inputs.nameless & inputs.comdat
        several = len(np.unique(inputs.signature[nameless])) > 1
        ambiguous = self.in_any_copy(nameless) & (several | self.in_any_copy(~nameless))
        return ambiguous | self.in_any_copy(inputs.comdat & (inputs.group_flags != c.GRP_COMDAT))
