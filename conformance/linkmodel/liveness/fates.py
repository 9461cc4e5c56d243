"""Which input sections had to reach the output.

A section that is neither needed nor dropped may go either way: no linker is bound to collect anything.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from conformance.arch.relocations import Access
from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, ints, mask_of, nones
from conformance.linkmodel.doubts.doubts import Aspect
from conformance.linkmodel.inputs.sections import InputSection
from conformance.linkmodel.liveness.liveness import Drop, Liveness
from conformance.linkmodel.stage import Stage, derived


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


class _Edges(NamedTuple):
    sources: Ints
    targets: Ints
    reason: Reason


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What a linker chose where it is free to, as far as that is known. The masks are by section."""

    linked: Mask
    """By file."""
    prevailing: Ints
    """For each group, the copy that stays."""
    undecided: Mask
    """Another copy of their group may be the one that stays, or a doubt covers them."""
    leading: Mask
    """If they stay, it is with their own references and not those of another copy."""
    absent: Mask
    folded: Mask
    """They may be."""
    definition: Ints
    """By name."""
    libraries: Mask
    """By file, those that the output needs."""
    dynamic: bool


def any_choice(liveness: Liveness, *, despite_doubts: bool = False) -> Choices:
    """Before the output is known. What is needed then is needed whatever the linker chooses."""
    request, inputs, symbols, copies = liveness.request, liveness.inputs, liveness.symbols, liveness.symbols.copies
    has_loader = request.command.has("pie") and request.command.has("dynamic-linker")
    choices = Choices(
        linked=inputs.linked,
        prevailing=copies.first_group,
        undecided=~copies.expected | (copies.has_copies & inputs.lazy[inputs.file]),
        leading=~copies.has_copies,
        absent=mask_of([], len(inputs)),
        folded=liveness.foldable,
        definition=symbols.definition,
        libraries=symbols.shared.certain,
        dynamic=request.shared or has_loader or bool(symbols.shared.certain.any()),
    )
    return choices if despite_doubts else with_doubts(liveness, choices)


def with_doubts(liveness: Liveness, choices: Choices) -> Choices:
    doubts = liveness.doubts
    return replace(
        choices,
        undecided=choices.undecided | doubts.sections(Aspect.SURVIVAL),
        definition=np.where(doubts.names(Aspect.DEFINITION), NONE, choices.definition),
    )


class Fates(Stage):
    """The search stops at a lost section, so that what only it needed is no second finding."""

    def __init__(self, liveness: Liveness, choices: Choices) -> None:
        self._liveness, self._request, self._symbols = liveness, liveness.request, liveness.symbols
        inputs = self._inputs = liveness.inputs
        self.choices, self.collects = choices, liveness.collects
        self._sort_out()
        self.free: Mask = (self.dropped == 0) & ~self.optional
        """Only garbage collection decides their fate."""
        self._reasons: list[Reason] = []
        self._reason = nones(len(inputs))
        self.needed_by = nones(len(inputs))
        for rows, reason in self._roots():
            new = rows[self.free[rows] & (self._reason[rows] < 0)]
            self._reason[new] = self._number(reason)
        if self.collects:
            self._spread()
        self.needed: Mask = self._reason >= 0
        self.need = at(ints(reason.need for reason in self._reasons), self._reason, 0)
        self.freeze()

    def reason(self, section: InputSection) -> str:
        """Why a needed section is so, as a phrase that follows its name."""
        why = self._reasons[int(self._reason[section])].why
        return why.replace("{}", str(self._inputs.get(self.needed_by[section])))

    @derived
    def owner(self) -> Ints:
        """The `Need` whose rule answers for each needed section."""
        inputs, owner = self._inputs, self.need.copy()
        reached = owner == Need.REACHED
        owner[reached & inputs.unknown_type] = Need.UNKNOWN
        # Whether a reached record revives its dead target is only a "should", and linkers differ.
        owner[reached & at(self.choices.absent, inputs.describes) & self.collects] = Need.LINK_ORDER
        owner[self.needed & inputs.has(c.SHF_COMPRESSED)] = Need.COMPRESSED
        return owner

    def definitions_of(self, relocations: Ints | slice) -> Ints:
        """The definition that the symbol of each stands for, if that is certain."""
        inputs = self._inputs
        found = at(self._definition_by_symbol, inputs.relocations.symbol[relocations], NONE)
        found[inputs.howtos.access[inputs.howto[relocations]] == Access.HINT] = NONE
        return found

    @derived
    def _definition_by_symbol(self) -> Ints:
        inputs = self._inputs
        resolved = np.where(inputs.wrapped_at_home, NONE, self.choices.definition[inputs.key])
        return np.where(inputs.symbols.local, np.arange(len(inputs.key)), resolved)

    @derived
    def target(self) -> Ints:
        """For each relocation, the section of that definition."""
        return at(self._inputs.symbol_section, self.definitions_of(slice(None)), NONE)

    def _number(self, reason: Reason) -> int:
        self._reasons.append(reason)
        return len(self._reasons) - 1

    def _sort_out(self) -> None:
        inputs, choices, copies = self._inputs, self.choices, self._symbols.copies
        loses = (choices.prevailing != np.arange(len(choices.prevailing))) & ~copies.disputed
        self.dropped = np.where(at(loses, inputs.group), np.int8(Drop.COMDAT), self._liveness.dropped)
        """A `Drop`, or 0."""
        without_a_rule = self._liveness.exempt | at(copies.disputed, inputs.group)
        self.optional: Mask = (self.dropped == 0) & (without_a_rule | choices.undecided | ~choices.linked[inputs.file])
        """No rule says whether they stay, however they are reached."""
        # The records of a function that is folded into another may go with it.
        waiting = np.flatnonzero((self.dropped != 0) | self.optional | choices.folded)
        while len(waiting):
            records = inputs.records.join(waiting)[0]
            waiting = records[(self.dropped[records] == 0) & ~self.optional[records]]
            scripted = self.dropped[inputs.describes[waiting]] == Drop.SCRIPT
            self.dropped[waiting[scripted]] = Drop.SCRIPT
            self.optional[waiting[~scripted]] = True

    def _roots(self) -> Iterator[tuple[Ints, Reason]]:
        request, inputs, rows = self._request, self._inputs, np.arange(len(self._inputs))
        # A retained record of a dead section is a contradiction: GNU ld drops it, and LLD refuses the link.
        contradictory = (inputs.describes >= 0) & self.collects
        yield rows[inputs.retained & ~contradictory], Reason(Need.RETAINED, "has SHF_GNU_RETAIN")
        unattached = (inputs.group < 0) & ~inputs.has(c.SHF_LINK_ORDER)
        notes = inputs.is_note & (not request.scripted)
        yield rows[notes & unattached], Reason(Need.NOTE, "is a note outside any group")
        if not self.collects:
            yield rows[notes], Reason(Need.NOTE, "is a note")
            yield rows[inputs.excluded], Reason(Need.EXCLUDED, "has SHF_EXCLUDE, which is meant for the final link")
            yield rows[at(~inputs.comdat, inputs.group)], Reason(Need.PLAIN_GROUP, "is in a group without GRP_COMDAT")
            yield rows, Reason(Need.REACHED, "is an input of a link without --gc-sections")
            return
        if request.scripted and not request.relocatable:
            kept = inputs.matching.kept & unattached
            yield rows[kept], Reason(Need.REACHED, "is in a KEEP() of the script")
        elif not request.relocatable:
            yield rows[inputs.is_array & unattached], Reason(Need.REACHED, "lists constructors or destructors")
        for names, role in self._root_symbols():
            sections = at(inputs.symbol_section, self.choices.definition[names], NONE)
            sections, first = np.unique(sections, return_index=True)
            for position, name in enumerate(names[first].tolist()):
                if sections[position] >= 0:
                    why = f"defines {role} {inputs.names.texts[name]}"
                    yield sections[position : position + 1], Reason(Need.REACHED, why)

    def _root_symbols(self) -> Iterator[tuple[Ints, str]]:
        request, inputs, command, choices = self._request, self._inputs, self._request.command, self.choices

        def named(*texts: str) -> Ints:
            return inputs.names.numbers(inputs.aliases.get(text, text) for text in texts if text not in request.wrapped)

        if command.last("entry") or not (request.relocatable or command.has("shared")):
            yield named(request.entry), "the entry point"
        yield named(*request.required), "the required symbol"
        if choices.dynamic:
            for option in ("init", "fini"):
                yield named(*command.values(option)[-1:]), f"the -{option} function"
        yield from self._liveness.exports.required(choices.libraries, dynamic=choices.dynamic)

    def _spread(self) -> None:
        """Breadth first, so that each reason is the shortest chain."""
        inputs, choices = self._inputs, self.choices
        edges = [*self._references(), *self._ties()]
        sources, targets = (
            np.concatenate([one.sources for one in edges]),
            np.concatenate([one.targets for one in edges]),
        )
        reasons = np.repeat([self._number(one.reason) for one in edges], [len(one.sources) for one in edges])
        live = np.flatnonzero(self.free[targets] & ~choices.absent[sources])
        live = live[np.argsort(sources[live], kind="stable")]
        first = sources[live].searchsorted(np.arange(len(inputs) + 1)).tolist()
        reached, why = targets[live].tolist(), reasons[live].tolist()
        bound = self.free & ~inputs.mergeable & ~inputs.is_debug & (inputs.describes < 0)
        groups = np.where(choices.absent | choices.folded, NONE, inputs.group).tolist()
        # Most groups are one function.
        unexpanded = set(np.flatnonzero(np.bincount(inputs.group[inputs.group >= 0]) > 1).tolist())
        grouped = self._number(_GROUPED)
        roots = np.flatnonzero(self._reason >= 0)
        waiting = deque(roots[np.argsort(self._reason[roots], kind="stable")].tolist())
        reason, needed_by = self._reason.tolist(), self.needed_by.tolist()
        while waiting:
            source = waiting.popleft()
            own = slice(first[source], first[source + 1])
            onward = list(zip(reached[own], why[own], strict=True))
            if groups[source] in unexpanded:
                unexpanded.remove(groups[source])
                members = inputs.members[groups[source]]
                onward += [(member, grouped) for member in members[bound[members]].tolist()]
            for target, number in onward:
                if reason[target] < 0:
                    reason[target], needed_by[target] = number, source
                    waiting.append(target)
        self._reason, self.needed_by = ints(reason), ints(needed_by)

    def _references(self) -> Iterator[_Edges]:
        inputs, symbols = self._inputs, self._symbols
        source, target = inputs.source, self.target
        leads = (inputs.allocated & self.choices.leading)[source]
        is_own_record = target == inputs.describes[source]
        follows = leads & at(inputs.allocated & ~inputs.mergeable, target) & ~is_own_record
        from_note = inputs.is_note[source]
        for rows, reason in ((follows & ~from_note, _REFERRED), (follows & from_note, _NOTED)):
            yield _Edges(source[rows], target[rows], reason)
        keywords = self._request.command.keywords
        if "nostart-stop-gc" in keywords and "start-stop-gc" not in keywords:
            unattached = (inputs.group < 0) & ~inputs.has(c.SHF_LINK_ORDER | c.SHF_MERGE)
            enclosable = inputs.has_c_name & inputs.allocated & unattached
            for use in symbols.uses_of_bounds[leads[symbols.uses_of_bounds]]:
                members = inputs.called(symbols.enclosed_name(inputs.symbol_name(inputs.relocations.symbol[use])))
                members = members[enclosable[members]]
                yield _Edges(np.full(len(members), source[use]), members, _ENCLOSED)

    def _ties(self) -> Iterator[_Edges]:
        inputs, unfolded = self._inputs, ~self.choices.folded
        records = np.flatnonzero(at(unfolded, inputs.describes) & ~inputs.mergeable)
        yield _Edges(inputs.describes[records], records, _RECORD)
        records = np.flatnonzero(unfolded & (inputs.describes >= 0))
        yield _Edges(records, inputs.describes[records], _DESCRIBED)
