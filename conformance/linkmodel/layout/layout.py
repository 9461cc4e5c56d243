"""The stage that the rules for scripts, addresses and the linker's own symbols read."""

import numpy as np

from conformance.formats.scripts import tree
from conformance.linkmodel.arrays import NONE, Mask, at, ints
from conformance.linkmodel.doubts.doubts import Aspect
from conformance.linkmodel.layout.ledger import Check, Ledger
from conformance.linkmodel.layout.observed import Observed
from conformance.linkmodel.layout.runs import Runs
from conformance.linkmodel.layout.segments import check_segments
from conformance.linkmodel.layout.unscripted import check_address_options, check_own_symbols
from conformance.linkmodel.layout.walk import Walk
from conformance.linkmodel.liveness.fates import Fates
from conformance.linkmodel.proof.proof import Proof
from conformance.linkmodel.stage import Stage


class Layout(Stage):
    def __init__(self, proof: Proof, fates: Fates) -> None:
        context = self._context = proof.context
        script, names = context.request.script, context.inputs.names
        self.observed = observed = Observed(proof)
        self.ledger = Ledger(is_lenient=context.request.given("noinhibit-exec"))
        self.regions: dict[str, tuple[int, int]] = {}
        """The origin and the greatest length of those that are known."""
        verified: set[str] = set()
        if not any(one.aspects == Aspect.EVERYTHING for one in context.doubts.listed):
            if script.flow or script.inserted:
                verified = self._follow_script(fates)
            verified |= check_own_symbols(context, observed, self.ledger)
            check_address_options(context, observed, self.ledger)
        self.verified: Mask = names.mask(verified)
        """By name: a wrong value would have been refuted."""
        self.unverified: Mask = context.symbols.assigned & ~self.verified & ~names.mask(context.inputs.aliases)
        self.unverified &= ~names.mask(
            one for one in context.request.definitions if context.request.constant_of(one) is not None
        )
        self.used = np.zeros(len(names), bool)
        """Their value was taken from the references to them."""
        self.used[list(observed.used)] = True
        self.freeze()

    @property
    def doubts(self) -> dict[str, list[str]]:
        """What was not decided, with the statements."""
        return {
            f"{check.value} (what the output shows does not decide {places[0].partition(': ')[0]})": places
            for check, places in self.ledger.undecided.items()
        }

    def _follow_script(self, fates: Fates) -> set[str]:
        context, observed = self._context, self.observed
        runs = Runs(context, fates, observed, self.ledger)
        walk = Walk(context, observed, runs)
        if walk.scope.looked_ahead:
            walk = Walk(context, observed, runs, walk)
        self.ledger.add(walk.ledger)
        check_segments(context.request.script, observed, walk.scope, self.ledger)
        self._check_insertions()
        self._check_orphans_loads()
        self._check_cross_references(fates)
        for name, (origin, length) in walk.scope.regions.items():
            # An origin may hang on whether a symbol counts as defined yet. The sections show which it is.
            used = {address for one in observed.elf.loads for address in (one.address, one.physical_address)}
            origins = origin.addresses & used or origin.addresses
            if len(origins) == 1 and not length.is_free:
                self.regions[name] = min(origins), length.ends[1]
        return walk.verified

    def _check_orphans_loads(self) -> None:
        """Where a script gives no load address at all, everything is loaded where it runs."""
        observed, script = self.observed, self._context.request.script
        is_plain = script.has_sections and not script.makes_an_image and not script.is_second_to_the_default
        for section in observed.orphans if is_plain and not self.ledger.breaches[Check.LOADS] else ():
            if (load := observed.load_address(section)) is not None:
                problem = f"gives no load address, but {section.name} at {section.address:#x} is loaded at {load:#x}"
                self.ledger.note(Check.LOADS, load == section.address, script.files[-1].name, "address", problem)

    def _check_insertions(self) -> None:
        observed, inserted = self.observed, self._context.request.script.inserted
        # A later INSERT may move the section again, or its anchor.
        later: set[str] = set()
        for commands, insert in reversed(inserted):
            statements = [one for one in commands if isinstance(one, tree.OutputSection)]
            if (
                insert
                and insert.names[1] not in later
                and len(anchors := observed.by_name.get(insert.names[1], [])) == 1
            ):
                for statement in statements:
                    section = observed.section_of.get(statement)
                    if section and section.allocated and anchors[0].allocated and not statement.address:
                        holds = (section.index > anchors[0].index) == (insert.names[0] == "AFTER")
                        problem = f"takes {section.name}, which is on the other side"
                        self.ledger.note(Check.OUTPUTS, holds, insert, "inserted", problem)
            later.update(one.name for one in statements)

    def _check_cross_references(self, fates: Fates) -> None:
        """The link must fail if one of some output sections refers to another."""
        context, script = self._context, self._context.request.script
        lists: list[tuple[tree.Command, tuple[str, ...], bool]] = [
            (one, one.names, one.keyword.endswith("_TO"))
            for keyword in ("NOCROSSREFS", "NOCROSSREFS_TO")
            for one in script.directives.get(keyword, ())
        ]
        overlays = (one for one in script.flow if isinstance(one, tree.Overlay) and one.forbids_references)
        lists += ((one, tuple(section.name for section in one.sections), False) for one in overlays)
        if not lists or not self.observed.elf.linked:
            return
        inputs, placement = context.inputs, context.placement
        homes = np.where(placement.certain & ~context.liveness.foldable, placement.output_section, NONE)
        sources, targets = homes[inputs.source], at(homes, fates.target, NONE)
        for command, names, only_to_first in lists:
            listed = [ints(one.index for one in self.observed.by_name.get(name, [])) for name in names]
            everything = np.concatenate([ints([]), *listed])
            crosses = np.isin(sources, everything) & np.isin(
                targets, listed[0] if only_to_first and listed else everything
            )
            uses = np.flatnonzero(crosses & (sources != targets))
            problem = f"forbids the reference at {inputs.describe(uses[0])}, but the link succeeds" if len(uses) else ""
            self.ledger.note(Check.CONDITIONS, not problem, command, "cross-reference", problem)
