"""Which input sections had to reach the output.

A section that is neither needed nor dropped may go either way: no linker is bound to collect anything.
"""

from collections import deque
from collections.abc import Iterator
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from conformance import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, ints, mask_of, nones
from conformance.linkmodel.exports import exports
from conformance.linkmodel.resolution import Resolution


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
        free = model.free.tolist()
        for rows, reason in self._roots():
            for row in rows if isinstance(rows, list) else rows.tolist():
                if free[row]:
                    self.reasons.setdefault(row, reason)
        if model.collects:
            self._spread()
        self.need = np.zeros(len(inputs), np.int64)
        self.reached = mask_of(list(self.reasons), len(inputs))
        """These would be needed, if nothing that the model does not know said otherwise."""
        if model.understood:
            self.need[list(self.reasons)] = ints(reason.need for reason in self.reasons.values())

    def _roots(self) -> Iterator[tuple[Ints | list[int], Reason]]:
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
        if model.script.present and not model.relocatable:
            yield (
                rows[inputs.named(model.script.keeps) & unattached],
                Reason(Need.REACHED, "is in a KEEP() of the script"),
            )
        for names, role in self._root_symbols():
            homes = at(inputs.symbol_home, model.definition[names], NONE)
            homes, first = np.unique(homes, return_index=True)
            for home, name in zip(homes.tolist(), names[first].tolist(), strict=True):
                if home >= 0:
                    yield [home], Reason(Need.REACHED, f"defines {role} {inputs.names.texts[name]}")

    def _root_symbols(self) -> Iterator[tuple[Ints, str]]:
        model, command = self._model, self._model.link.command

        def named(*texts: str) -> Ints:
            return self._inputs.names.numbers([model.aliases.get(text, text) for text in texts if text not in wrapped])

        wrapped = command.values("wrap")
        if command.last("entry") or not (model.relocatable or command.shared):
            yield named(model.entry), "the entry point"
        yield named(*command.values("undefined", "require-defined")), "the required symbol"
        if model.output and model.output.elf.segments_of_type(c.PT_DYNAMIC):
            for option in ("init", "fini"):
                yield named(*command.values(option)[-1:]), f"the -{option} function"
        yield from exports(model)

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
