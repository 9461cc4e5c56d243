"""What markers, symbols and contents show of a section when no reference leads to it: above all, that it is absent."""

import numpy as np

from conformance.base import constants as c
from conformance.formats.section_kinds import is_debug
from conformance.linkmodel.arrays import Index, Ints, Mask, at, first_by, ints, joined, mask_of, numbered, starts_of
from conformance.linkmodel.image.listed import Listed
from conformance.linkmodel.image.output import Output
from conformance.linkmodel.inputs.fixed import FixedBytes
from conformance.linkmodel.liveness.liveness import Liveness
from conformance.linkmodel.placement.draft import Draft
from conformance.linkmodel.placement.fitting import Fitter
from conformance.linkmodel.search import MOST_HITS, find_all
from conformance.linkmodel.stage import Certainty

_CONVINCING = 16
"""So many equal bytes are no accident."""
_SUGGESTIVE = 8
_STRIPPING = ("strip-all", "discard-all", "retain-symbols-file")


class Evidence:
    def __init__(
        self, liveness: Liveness, fixed: FixedBytes, output: Output, listed: Listed, fitter: Fitter, draft: Draft
    ) -> None:
        self._liveness, self._fixed, self._output = liveness, fixed, output
        self._listed, self._fitter, self._draft = listed, fitter, draft
        inputs = self._inputs = liveness.inputs
        self.only_objects = liveness.request.files.only_objects
        if self.only_objects:
            draft.markers.read(inputs, fixed)
        draft.marked[list(draft.markers.of)] = True
        worthy = ~inputs.mergeable & (inputs.allocated | inputs.is_note | inputs.unrecognized)
        has_contents = inputs.copied & (inputs.size != 0)
        self._traceable: Mask = draft.marked | (has_contents & (worthy | inputs.has(c.SHF_GNU_RETAIN)))
        # Where linkers patch errata, even code that cannot shrink may lack a run of its bytes.
        unpatched = ~inputs.executable | (not inputs.howtos.relocator.patches_errata)
        self._exact: Mask = (fixed.verbatim & unpatched) | (draft.marked & fixed.only_plain_words)
        """Each of its fixed bytes must be in the output."""
        self._searched = output.may_hold_inputs.copy()
        if not (self._traceable & inputs.is_debug).any():
            self._searched &= [not is_debug(section) for section in output.sections]
        self._at_markers = ints([]), ints([]), ints([])

    @property
    def _open(self) -> Mask:
        undecided: Mask = self._traceable & (self._draft.certainty == Certainty.UNKNOWN)
        return undecided

    def by_markers(self) -> None:
        draft, markers = self._draft, self._draft.markers
        markers.search(self._output, self._searched)
        draft.rule_out(ints(row for row, (_, text) in markers.of.items() if text not in markers.found))
        unique = {
            row: one for row, one in markers.of.items() if one[1] in markers.found and markers.written[one[1]] == 1
        }
        rows = ints(unique)
        outputs, addresses = self._output.locate_bytes([markers.found[text][0] for _, text in unique.values()])
        addresses -= ints(offset for offset, _ in unique.values())
        self._at_markers = rows, outputs, addresses
        draft.tell_apart(np.append(rows, self._inputs.symbol_section[self._own_symbols()]))
        whole = self._inputs.whole[rows]
        fits, starts = self._fitter.fit(rows[whole], np.zeros_like(rows[whole]), addresses[whole])
        draft.place(rows[whole][fits], starts[fits], Certainty.CERTAIN)

    def _own_symbols(self) -> Ints:
        """Those whose name no other input has, and the output has once."""
        listed, names = self._listed, self._inputs.symbols.name[self._listed.lasting]
        is_own = (listed.input_count[names] == 1) & (listed.output_count[names] == 1)
        found: Ints = listed.lasting[is_own & ~self._liveness.symbols.redirected[names] & self._inputs.all_read]
        return found

    def by_contents(self, asked: Mask, *, places: bool) -> None:
        """Rules out the sections whose bytes are nowhere. With `places`, places those whose bytes can be no other's."""
        inputs, output, draft = self._inputs, self._output, self._draft
        if not (rows := np.flatnonzero(self._open & asked).tolist()):
            return
        anchors = {row: self._fixed.anchor(row) if self._exact[row] else (0, b"") for row in rows}
        hits = find_all(output.data, (text for _, text in anchors.values() if text))
        vanished, lacks_a_copy = self._symbols_vanished(), draft.lacks_a_copy
        absent, unique, seen = [], {}, {}
        for row, (offset, text) in anchors.items():
            outputs, addresses = output.locate_bytes(hits.get(text, []))
            starts = addresses - offset
            whole = self._searched[outputs] & self._fitter.match(np.full(len(outputs), row), outputs, starts)
            if (text and not whole.any() and len(outputs) < MOST_HITS) or vanished[row]:
                absent.append(row)
            if whole.any() and len(text) >= _CONVINCING and self._searched[outputs].sum() == 1:
                unique[row] = int(starts[whole][0])
            if whole.any() and (len(text) >= _SUGGESTIVE or draft.marked[row]) and lacks_a_copy[row]:
                seen[row] = outputs[whole][0], starts[whole][0]
        if places and unique:
            sources = np.flatnonzero(~inputs.is_debug | draft.marked)
            everything = joined(inputs.data, inputs.start[sources], np.diff(inputs.start)[sources])
            written = find_all(everything, (anchors[row][1] for row in unique))
            own = ints(row for row in unique if len(written[anchors[row][1]]) == 1 and inputs.whole[row])
            fits, starts = self._fitter.fit(own, np.zeros_like(own), ints(map(unique.__getitem__, own.tolist())))
            draft.tell_apart(own[fits])
            draft.place(own[fits], starts[fits], Certainty.CERTAIN)
        draft.rule_out(ints(absent))
        if not places:
            rest = ints(row for row in seen if draft.certainty[row] == Certainty.UNKNOWN)
            outputs, starts = np.array([seen[row] for row in rest.tolist()], np.int64).reshape(-1, 2).T
            draft.note(rest, outputs, starts, Certainty.POSSIBLE)

    def finish(self, needed: Mask) -> None:
        """Looks for what neither references nor the search have placed."""
        self._note_markers()
        self._note_symbols()
        self._surplus_copies()
        # In a link with libraries, most of the rest are copies and dead code of members, of which no rule asks.
        first_hand = needed | ~self._inputs.lazy[self._inputs.file]
        self.by_contents(self.only_objects | (first_hand & self._draft.lacks_a_copy), places=False)

    def _note_markers(self) -> None:
        """A marker shows where a section starts, even if it is mergeable or changed."""
        draft, fixed = self._draft, self._fixed
        rows, outputs, starts = (column[~draft.found[self._at_markers[0]]] for column in self._at_markers)
        draft.note(rows, outputs, starts, np.where(fixed.may_shrink[rows], Certainty.POSSIBLE, Certainty.CERTAIN))
        rows, outputs, starts = self._at_markers
        changed = self._exact[rows] & ~self._inputs.mergeable[rows] & ~self._fitter.match(rows, outputs, starts)
        draft.first_change[rows[changed]] = np.maximum(draft.first_change[rows[changed]], 0)

    def _note_symbols(self) -> None:
        inputs, output, listed, draft = self._inputs, self._output, self._listed, self._draft
        names, is_own = inputs.symbols.name, mask_of(self._own_symbols(), len(inputs.symbols.name))
        symbols = listed.lasting[self._open[inputs.symbol_section[listed.lasting]]]
        symbols = symbols[draft.lacks_a_copy[inputs.symbol_section[symbols]] | is_own[symbols]]
        symbols = symbols[listed.output_count[names[symbols]] <= MOST_HITS]
        there, owners = Index(np.where(output.symbols.header >= 0, output.symbols.name, 0)).join(names[symbols])
        symbols, outputs = symbols[owners], output.symbols.header[there]
        rows, starts = inputs.symbol_section[symbols], output.symbol_address[there] - inputs.symbols.value[symbols]
        offsets = starts - output.base[outputs]
        fits = (offsets >= 0) & (offsets <= output.size[outputs])
        # A global's name in the table says nothing of a member that may not be linked, or of a rival definition.
        fits &= inputs.linked[inputs.file[rows]] & (inputs.symbols.local[symbols] | is_own[symbols])
        compared = np.flatnonzero(fits & self._exact[rows])
        # The symbols of a section nearly always agree, so its bytes are compared once.
        first, which = numbered(rows[compared], offsets[compared])
        once = compared[first]
        fits[compared] = self._fitter.match(rows[once], outputs[once], starts[once])[which]
        certain = fits & is_own[symbols] & self._exact[rows] & ~inputs.mergeable[rows]
        for evidence, certainty in ((fits, Certainty.POSSIBLE), (certain, Certainty.CERTAIN)):
            best = first_by(rows[evidence], np.flatnonzero(evidence), len(inputs))
            best = best[best >= 0]
            draft.note(rows[best], outputs[best], starts[best], certainty)

    def _surplus_copies(self) -> None:
        """Code of which a copy is located is absent if it is in none of the room that other sections leave."""
        inputs, output, draft, copies = self._inputs, self._output, self._draft, self._liveness.symbols.copies
        is_code = inputs.executable & inputs.whole & inputs.allocated
        has_winner = at(draft.located, draft.placed_copy[copies.original])
        surplus = self._open & is_code & has_winner & self._exact & ~self._liveness.foldable
        if not surplus.any():
            return
        starts, ends = draft.gaps(
            np.flatnonzero((output.flags & c.SHF_EXECINSTR != 0) & ~self._fitter.slots), draft.located
        )
        has_room = inputs.size <= (ends - starts).max(initial=0)
        draft.rule_out(np.flatnonzero(surplus & ~has_room))
        anchors = {row: self._fixed.anchor(row) for row in np.flatnonzero(surplus & has_room).tolist()}
        room = joined(output.data, output.positions(output.sections_at(starts), starts, ends - starts), ends - starts)
        hits, joints = find_all(room, (text for _, text in anchors.values() if text)), starts_of(ends - starts)
        draft.rule_out(ints(row for row, (_, text) in anchors.items() if text and not hits[text]))
        # What is in that room can be a second copy only if no other code is still to be found.
        others = is_code & ~draft.located & ~draft.absent & ~has_winner
        largest_other = inputs.size[others].max(initial=0) if inputs.all_read else np.inf
        kept_too: dict[int, int] = {}
        for row, (offset, text) in anchors.items():
            if len(text) >= _CONVINCING and inputs.size[row] > largest_other and inputs.linked[inputs.file[row]]:
                gap = joints.searchsorted(hits[text], "right") - 1
                places = starts[gap] + ints(hits[text]) - joints[gap] - offset
                fits = (places >= starts[gap]) & (places + inputs.size[row] <= ends[gap])
                fits &= self._fitter.match(np.full(len(places), row), output.sections_at(places), places)
                for place in [one for one in places[fits].tolist() if one not in kept_too][:1]:
                    kept_too[place] = row
        rows, places = ints(kept_too.values()), ints(kept_too)
        draft.tell_apart(rows)
        draft.note(rows, output.sections_at(places), places, Certainty.CERTAIN)

    def _symbols_vanished(self) -> Mask:
        """The sections none of whose symbols is in a table that lists their like."""
        inputs, request, symbols = self._inputs, self._liveness.request, self._listed.lasting
        rows, local, names = inputs.symbol_section[symbols], inputs.symbols.local[symbols], inputs.symbols.name[symbols]
        listed = self._listed.output_count[names] > 0
        lists_locals, lists_globals = (listed & local).any(), (listed & ~local).any()
        # A version script can make any global local.
        may_hide_globals = not lists_locals and bool(request.version_patterns or request.given("exclude-libs"))
        if may_hide_globals or request.given(*_STRIPPING) or not self._output.lists_symbols:
            return mask_of([], len(inputs))
        telling = np.where(local | (inputs.symbols.visibility[symbols] != 0), lists_locals, lists_globals)
        telling &= ~self._liveness.symbols.redirected[names]
        vanished = mask_of(rows[telling], len(inputs)) & ~mask_of(rows[listed], len(inputs))
        # GNU ld lists no local symbols of an object from which it takes no bytes.
        sole = (inputs.symbols.binding[symbols] == c.STB_GLOBAL) & (self._listed.input_count[names] == 1)
        gave_bytes = inputs.of_files(
            inputs.has_bytes & (self._draft.certain | mask_of(rows[sole & listed], len(inputs)))
        )
        vanished &= inputs.has_bytes | gave_bytes | mask_of(rows[~local], len(inputs))
        return np.logical_and(vanished, inputs.allocated & ~self._liveness.foldable & ~inputs.mergeable)
