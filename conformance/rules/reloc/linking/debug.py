"""References from debug sections."""

import numpy as np

from conformance.linkmodel.arrays import NONE, Ints, Mask, at, find_sorted, ints
from conformance.linkmodel.model import LinkModel, modelled
from conformance.linkmodel.proof.describe import address_text
from conformance.linkmodel.proof.proof import Proof
from conformance.linkmodel.proof.tombstones import chosen_tombstones
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import Source, link_rule
from conformance.model.vocabulary import Blame, Level, SourceKind
from conformance.rules._references import Sort, counted, verdicts_on
from conformance.rules.citations import gabi, practice

_LISTS = (".debug_ranges", ".debug_loc")


@link_rule(
    "reloc.debug-references-exact",
    Level.ERROR,
    gabi("6"),
    breaks="debuggers and profilers, which show wrong names, lines or variables",
    show="readelf --debug-dump=info,line {}",
)
@modelled
def debug_references_exact(model: LinkModel) -> Findings:
    """A debug section's reference to kept code, data or a string is exact, and one to what is gone is a tombstone.

    No text fixes a tombstone, so each that linkers use is accepted: 0, 1, -1, -2, the bare offset, the value of
    `-z dead-reloc-in-nonalloc`, and the same place in the COMDAT copy or folded section that was kept.
    """
    return verdicts_on(model, Sort.DEBUG)


@link_rule(
    "reloc.tombstone-ends-no-list",
    Level.ERROR,
    Source(SourceKind.SPECIFICATION, "DWARF 4, sections 2.6.2 and 2.17.3", "https://dwarfstd.org/doc/DWARF4.pdf"),
    breaks="debuggers and profilers, which miss the live code in the rest of the list",
    show="readelf --debug-dump=Ranges {}",
)
@modelled
def tombstone_ends_no_list(model: LinkModel) -> Findings:
    """In `.debug_ranges` and `.debug_loc`, the entry of removed code does not hide the live entries after it.

    Two zeros end a list, and a first word of -1 sets the base of what follows. That is why linkers write 1 there.
    If the command asks for such a value, the producer is blamed.
    """
    proof, inputs = model.proof, model.inputs
    if not proof or not proof.output.elf.linked or not model.understood:
        return
    word = proof.output.elf.word_size
    lists = inputs.named(_LISTS.__contains__) & proof.witness.sure
    read = proof.readings(np.flatnonzero(lists[inputs.source] & (inputs.types.size[inputs.kind] == word)))
    keys, values = inputs.relocation_key[read.row], read.value << 64 - 8 * word >> 64 - 8 * word
    ends = find_sorted(keys, keys + word)
    in_ranges = inputs.named(_LISTS[0].__eq__)[inputs.source[read.row]]
    pairs = np.flatnonzero((ends >= 0) & (~in_ranges | (inputs.relocations.offset[read.row] % (2 * word) == 0)))
    live = at(proof.witness.placed, at(inputs.symbol_home, inputs.relocations.symbol[read.row[pairs]], NONE)) & (
        values[pairs] > 1
    )
    following = find_sorted(
        keys[pairs], keys[pairs] + 2 * word + _expression_sizes(proof, read.row[pairs], in_ranges[pairs])
    )
    hides = at(live, following)
    while ((more := hides | at(hides, following)) != hides).any():
        hides = more
    stops = ((values[pairs] == 0) & (values[ends[pairs]] == 0)) | (values[pairs] == -1)
    yield ok(int((~(stops & hides)).sum()))
    blame = Blame.PRODUCER if chosen_tombstones(model.link.command) else None
    for one, count in counted(pairs[stops & hides].tolist()):
        where = f"+{inputs.relocations.offset[read.row[one]]:#x} in {inputs[inputs.source[read.row[one]]]}"
        entry = f"the entry at {where} became {values[one]}, {values[ends[one]]}"
        yield fail(f"{entry}, although live code follows in its list", cause="ends-list", count=count, blame=blame)


def _expression_sizes(proof: Proof, rows: Ints, in_ranges: Mask) -> Ints:
    """An entry of a location list goes on with a two-byte length and an expression."""
    inputs, elf = proof.inputs, proof.output.elf
    starts = inputs.start[inputs.source[rows]] + inputs.relocations.offset[rows] + 2 * elf.word_size
    return np.where(
        in_ranges, 0, 2 + ints(int.from_bytes(inputs.data[at : at + 2], elf.order) for at in starts.tolist())
    )


@link_rule(
    "reloc.debug-offset-reaches-kept-copy",
    Level.WARNING,
    practice("GNU ld and gold point a debug reference to a discarded COMDAT copy at the copy that was kept"),
    breaks="a debugger, which reads the first unit of the section in place of the one that was meant",
    show="readelf --debug-dump=macro {}",
)
@modelled
def debug_offset_reaches_kept_copy(model: LinkModel) -> Findings:
    """A reference to a discarded COMDAT copy of a debug section does not become the offset of other debug data.

    GCC's `-g3` imports macros that way. The gABI forbids a reference into a group from outside, so this is a warning.
    For an address 0 is a tombstone, but as an offset into `.debug_macro` it names a live unit.
    """
    proof, inputs = model.proof, model.inputs
    if not proof or not proof.output.elf.linked or not model.understood:
        return
    witness, target = proof.witness, at(inputs.symbol_home, inputs.relocations.symbol, NONE)
    asked = (inputs.is_debug & witness.sure)[inputs.source] & at(inputs.is_debug & inputs.has_copies, target)
    read = proof.readings(np.flatnonzero(asked & (proof.verdict == 0)))
    target = target[read.row]
    kept = witness.placed_copy[proof.targets.original[target]]
    right = at(witness.start, kept, 0) + inputs.symbols.value[inputs.relocations.symbol[read.row]] + read.addend
    found = read.whole + witness.origin[target]
    wrong = (kept >= 0) & (found != right) & (witness.occupants(found, 1) >= 0)
    yield ok(int(((kept >= 0) & ~wrong).sum()))
    for one, count in counted(np.flatnonzero(wrong).tolist()):
        where = f"+{inputs.relocations.offset[read.row[one]]:#x} in {inputs[inputs.source[read.row[one]]]}"
        leads = f"leads to {address_text(proof, int(found[one]))}, not to {address_text(proof, int(right[one]))}"
        yield fail(f"{where} names the discarded {inputs[target[one]]}, and {leads}", cause="live-offset", count=count)
