"""Which input sections had to reach the output.

A section that is neither needed nor dropped may go either way: no linker is bound to collect anything.
"""

from collections import deque
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from conformance import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, ints, nones
from conformance.linkmodel.resolution import Resolution

_EXPORT_LIMITS = ("version-script", "exclude-libs", "dynamic-list", "retain-symbols-file")


class Need(IntEnum):
    """Why a section must be in the output. Each has one rule, so that one loss gives one finding."""

    REACHED = auto()
    RETAINED = auto()
    GROUP = auto()
    PLAIN_GROUP = auto()
    LINK_ORDER = auto()
    NOTE = auto()
    START_STOP = auto()
    UNKNOWN = auto()
    COMPRESSED = auto()
    EXCLUDED = auto()


class Reason(NamedTuple):
    need: Need
    why: str
    """A phrase that follows the section's name, with `{}` for the section that needs it."""


_REFERRED = Reason(Need.REACHED, "is referred to by the live {}")
_NOTED = Reason(Need.NOTE, "is referred to by the live {}")
_ENCLOSED = Reason(Need.START_STOP, "is enclosed by bounds that {} uses")
_RECORD = Reason(Need.LINK_ORDER, "describes the live {}")
_DESCRIBED = Reason(Need.LINK_ORDER, "is described by the live {}")
_GROUPED = Reason(Need.GROUP, "is in one group with the live {}")


class Fates:
    """The search stops at a lost section, so that what only it needed is no second finding."""

    def __init__(self, model: Resolution) -> None:
        self._model = model
        inputs = self._inputs = model.inputs
        self.reasons: dict[int, Reason] = {}
        self.needed_by = nones(len(inputs))
        self.may_be_a_copy: Mask = inputs.has_copies & ~model.placed & bool(model.output)
        """Another COMDAT copy, with references of its own, may be the one in the output."""
        if model.understood:
            for rows, reason in self._roots():
                for row in rows[model.free[rows]].tolist():
                    self.reasons.setdefault(row, reason)
        if model.collects:
            self._spread()
        self.need = np.zeros(len(inputs), np.int64)
        self.need[list(self.reasons)] = ints(reason.need for reason in self.reasons.values())

    def _roots(self) -> Iterator[tuple[Ints, Reason]]:
        model, inputs, rows = self._model, self._inputs, np.arange(len(self._inputs))
        # A retained record of a dead section is a contradiction: GNU ld drops it, and LLD refuses the link.
        contradictory = (inputs.describes >= 0) & model.collects
        yield rows[inputs.retained & ~contradictory], Reason(Need.RETAINED, "has SHF_GNU_RETAIN")
        unattached = (inputs.group < 0) & ~inputs.has(c.SHF_LINK_ORDER)
        notes = inputs.is_note & (not model.script.present)
        yield rows[notes & unattached], Reason(Need.NOTE, "is a note outside any group")
        if not model.collects:
            yield rows[notes], Reason(Need.NOTE, "is a note")
            yield rows[inputs.excluded], Reason(Need.EXCLUDED, "has SHF_EXCLUDE, which is meant for the final link")
            yield rows[at(~inputs.comdat, inputs.group)], Reason(Need.PLAIN_GROUP, "is in a group without GRP_COMDAT")
            yield rows, Reason(Need.REACHED, "is an input of a link without --gc-sections")
            return
        if not model.script.present and not model.relocatable:
            yield rows[inputs.is_array & unattached], Reason(Need.REACHED, "lists constructors or destructors")
        for name, role in self._root_symbols():
            homes = at(inputs.symbol_home, model.definition[inputs.names.numbers([name])], NONE)
            yield homes[homes >= 0], Reason(Need.REACHED, f"defines {role} {name}")

    def _root_symbols(self) -> Iterator[tuple[str, str]]:
        model, inputs, command = self._model, self._inputs, self._model.link.command
        if command.last("entry") or not (model.relocatable or command.shared):
            yield command.last("entry") or model.script.entry or command.entry, "the entry point"
        yield from ((name, "the required symbol") for name in command.values("undefined", "require-defined"))
        # Any mention of a symbol can hide it, and we cannot see those in libraries.
        if command.shared and inputs.complete and not model.script.present and not inputs.option(*_EXPORT_LIMITS):
            names = inputs.symbols.name[inputs.definitions]
            texts = (inputs.names.texts[name] for name in names[~inputs.hidden_names[names]])
            yield from ((name, "the exported symbol") for name in texts if "@" not in name)

    def _spread(self) -> None:
        inputs, model = self._inputs, self._model
        edges = [*self._references(), *self._ties()]
        sources, targets = (np.concatenate([edge[side] for edge in edges]) for side in (0, 1))
        kinds = np.repeat(np.arange(len(edges)), [len(edge[0]) for edge in edges])
        live = np.flatnonzero(model.free[targets] & ~model.gone[sources])
        live = live[np.argsort(sources[live], kind="stable")]
        first = sources[live].searchsorted(np.arange(len(inputs) + 1)).tolist()
        reached, kind = targets[live].tolist(), kinds[live].tolist()
        bound = model.free & ~inputs.mergeable & ~inputs.is_debug & (inputs.describes < 0)
        groups = np.where(model.gone | model.may_have_been_folded, NONE, inputs.group).tolist()
        # Most groups are one function.
        unexpanded = set(np.flatnonzero(np.bincount(inputs.group[inputs.group >= 0]) > 1).tolist())
        waiting = deque(self.reasons)

        def need(target: int, reason: Reason) -> None:
            if target not in self.reasons:
                self.reasons[target], self.needed_by[target] = reason, source
                waiting.append(target)

        while waiting:
            source = waiting.popleft()
            for edge in range(first[source], first[source + 1]):
                need(reached[edge], edges[kind[edge]][2])
            if groups[source] in unexpanded:
                unexpanded.remove(groups[source])
                members = inputs.members[groups[source]]
                for member in members[bound[members]].tolist():
                    need(member, _GROUPED)

    def _references(self) -> Iterator[tuple[Ints, Ints, Reason]]:
        inputs, model = self._inputs, self._model
        source, target = inputs.source, model.target
        leads = (inputs.allocated & ~self.may_be_a_copy)[source]
        follows = leads & at(inputs.allocated & ~inputs.mergeable, target) & (target != inputs.describes[source])
        for rows, reason in (
            (follows & ~inputs.is_note[source], _REFERRED),
            (follows & inputs.is_note[source], _NOTED),
        ):
            yield source[rows], target[rows], reason
        keywords = model.link.command.keywords
        if "nostart-stop-gc" in keywords and "start-stop-gc" not in keywords:
            loose = (
                inputs.has_c_name & inputs.allocated & (inputs.group < 0) & ~inputs.has(c.SHF_LINK_ORDER | c.SHF_MERGE)
            )
            for use in model.uses_of_bounds[leads[model.uses_of_bounds]]:
                members = inputs.called(model.enclosed_name(inputs.symbol_name(inputs.relocations.symbol[use])))
                members = members[loose[members]]
                yield np.full(len(members), source[use]), members, _ENCLOSED

    def _ties(self) -> Iterator[tuple[Ints, Ints, Reason]]:
        inputs, whole = self._inputs, ~self._model.may_have_been_folded
        records = np.flatnonzero(at(whole, inputs.describes) & ~inputs.mergeable)
        yield inputs.describes[records], records, _RECORD
        records = np.flatnonzero(whole & (inputs.describes >= 0))
        yield records, inputs.describes[records], _DESCRIBED
