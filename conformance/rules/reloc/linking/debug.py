"""References from debug sections."""

import numpy as np

from conformance.formats import debug_indexes
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, find_sorted, ints, mask_of
from conformance.linkmodel.view import Aspect, OutputModel, Topic, Verdict, chosen_tombstones, with_output
from conformance.model.citations import gabi, practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import Source, link_rule
from conformance.model.vocabulary import Blame, Level, SourceKind
from conformance.rules._references import counted, verdicts_on

_CHAINS = (".debug_info", ".debug_types", ".debug_line", ".debug_aranges")
_LISTS = (".debug_ranges", ".debug_loc")


@link_rule(
    "reloc.debug-references-exact",
    Level.ERROR,
    gabi("6"),
    breaks="debuggers and profilers, which show wrong names, lines or variables",
    show="readelf --debug-dump=info,line {}",
)
@with_output
def debug_references_exact(model: OutputModel) -> Findings:
    """A debug section's reference to kept code, data or a string is exact, and one to what is gone is a tombstone.

    No text fixes a tombstone, so each that linkers use is accepted: 0, 1, -1, -2, the bare offset, the value of
    `-z dead-reloc-in-nonalloc`, and the same place in the COMDAT copy or folded section that was kept.
    """
    return verdicts_on(model, Topic.DEBUG)


@link_rule(
    "reloc.tombstone-ends-no-list",
    Level.ERROR,
    Source(SourceKind.SPECIFICATION, "DWARF 4, sections 2.6.2 and 2.17.3", "https://dwarfstd.org/doc/DWARF4.pdf"),
    breaks="debuggers and profilers, which miss the live code in the rest of the list",
    show="readelf --debug-dump=Ranges {}",
)
@with_output
def tombstone_ends_no_list(model: OutputModel) -> Findings:
    """In `.debug_ranges` and `.debug_loc`, the entry of removed code does not hide the live entries after it.

    Two zeros end a list, and a first word of -1 sets the base of what follows. That is why linkers write 1 there.
    If the command asks for such a value, the producer is blamed.
    """
    inputs, placement = model.inputs, model.placement
    if not model.output.elf.linked:
        return
    word = model.output.elf.word_size
    lists = inputs.named(_LISTS.__contains__) & placement.located & ~model.doubts.sections(Aspect.REFERENCES)
    read = model.references.readings(np.flatnonzero(lists[inputs.source] & (inputs.howtos.size[inputs.howto] == word)))
    keys, values = inputs.relocation_key[read.row], read.value << 64 - 8 * word >> 64 - 8 * word
    ends = find_sorted(keys, keys + word)
    in_ranges = inputs.named(_LISTS[0].__eq__)[inputs.source[read.row]]
    starts_entry = ~in_ranges | (inputs.relocations.offset[read.row] % (2 * word) == 0)
    pairs = np.flatnonzero((ends >= 0) & starts_entry)
    targets = at(inputs.symbol_section, inputs.relocations.symbol[read.row[pairs]], NONE)
    live = at(placement.found, targets) & (values[pairs] > 1)
    sizes = 2 * word + _expression_sizes(model, read.row[pairs], in_ranges[pairs])
    following = find_sorted(keys[pairs], keys[pairs] + sizes)
    hides = at(live, following)
    while ((more := hides | at(hides, following)) != hides).any():
        hides = more
    stops = ((values[pairs] == 0) & (values[ends[pairs]] == 0)) | (values[pairs] == -1)
    yield ok(int((~(stops & hides)).sum()))
    blame = Blame.PRODUCER if chosen_tombstones(model.link.command) else None
    for one, count in counted(pairs[stops & hides].tolist()):
        where = inputs.describe(read.row[one])
        entry = f"the entry at {where} became {values[one]}, {values[ends[one]]}"
        yield fail(f"{entry}, although live code follows in its list", cause="ends-list", count=count, blame=blame)


def _expression_sizes(model: OutputModel, rows: Ints, in_ranges: Mask) -> Ints:
    """An entry of a location list goes on with a two-byte length and an expression."""
    inputs, elf = model.inputs, model.output.elf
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
@with_output
def debug_offset_reaches_kept_copy(model: OutputModel) -> Findings:
    """A reference to a discarded COMDAT copy of a debug section does not become the offset of other debug data.

    GCC's `-g3` imports macros that way. The gABI forbids a reference into a group from outside, so this is a warning.
    For an address 0 is a tombstone, but as an offset into `.debug_macro` it names a live unit.
    """
    inputs = model.inputs
    if not model.output.elf.linked:
        return
    placement, target = model.placement, at(inputs.symbol_section, inputs.relocations.symbol, NONE)
    asked = (inputs.is_debug & placement.located)[inputs.source] & at(inputs.is_debug & model.copies.has_copies, target)
    read = model.references.readings(np.flatnonzero(asked & (model.references.verdict <= Verdict.FREE)))
    target = target[read.row]
    kept = placement.placed_copy[model.copies.original[target]]
    right = at(placement.address, kept, 0) + inputs.symbols.value[inputs.relocations.symbol[read.row]] + read.addend
    found = read.whole + placement.origin[target]
    wrong = (kept >= 0) & (found != right) & (placement.occupants(found, 1) >= 0)
    yield ok(int(((kept >= 0) & ~wrong).sum()))
    for one, count in counted(np.flatnonzero(wrong).tolist()):
        where = inputs.describe(read.row[one])
        leads = f"leads to {model.address_text(int(found[one]))}, not to {model.address_text(int(right[one]))}"
        yield fail(f"{where} names the discarded {inputs[target[one]]}, and {leads}", cause="live-offset", count=count)


@link_rule(
    "reloc.debug-units-joined",
    Level.ERROR,
    Source(SourceKind.SPECIFICATION, "DWARF 5, sections 7.4 and 7.5", "https://dwarfstd.org/doc/DWARF5.pdf"),
    breaks="debuggers, which step from unit to unit by their lengths, or look one up in an index",
    show="readelf --debug-dump=info,gdb_index {}",
)
@with_output
def debug_units_joined(model: OutputModel) -> Findings:
    """Where a debug section is a chain of units, each input's begins where the one before it ends.

    Padding that an input's own alignment asks for is the producer's. The units that `.gdb_index` lists are just those
    of `.debug_info`, and its address ranges name one of them. Each unit that `.debug_names` names exists.
    """
    inputs, placement, output = model.inputs, model.placement, model.output
    for name in _CHAINS if inputs.all_read and not model.request.scripted else ():
        own = mask_of(inputs.called(name), len(inputs)) & (inputs.size > 0) & ~placement.absent
        rows, starts = placement.in_order(own & placement.located)
        if not len(rows) or (own & ~placement.located).any() or len(output.elf.sections_named(name)) != 1:
            continue
        gaps = starts - np.append(output.base[placement.output_section[rows[0]]], starts + placement.size[rows])[:-1]
        yield ok(int((gaps <= 0).sum()))
        for one, count in counted(np.flatnonzero(gaps > 0).tolist()):
            message = f"{gaps[one]} bytes that are no unit's stand before {inputs[rows[one]]}"
            blame = Blame.PRODUCER if gaps[one] < inputs.alignment[rows[one]] else None
            yield fail(message, cause="gap", count=count, blame=blame, level=Level.WARNING if blame else None)
    if output.elf.linked and not len(inputs.called(".gdb_index")) and (units := output.elf.section(".debug_info")):
        yield from _indexes(model, output.contents(units))


def _indexes(model: OutputModel, info: bytes) -> Findings:
    output = model.output
    index, names = output.elf.section(".gdb_index"), output.elf.section(".debug_names")
    units = debug_indexes.units_in(info, output.order) if index or names else {}
    if index and units and (listed := debug_indexes.gdb_index(output.contents(index))):
        if strange := sorted(listed.units.items() - units.items()):
            yield fail(f".gdb_index lists a unit at {strange[0][0]:#x} that .debug_info does not have", cause="index")
        elif lost := [
            one
            for one in units
            if one not in listed.units and debug_indexes.is_compilation_unit(info, one, output.order)
        ]:
            yield fail(f".gdb_index lacks the unit at {lost[0]:#x} of .debug_info", cause="index")
        elif listed.highest_unit >= len(listed.units):
            yield fail(
                f"an address range of .gdb_index names unit {listed.highest_unit}, which it lacks", cause="index"
            )
        else:
            yield ok(len(listed.units))
    if names and units and model.request.given("debug-names"):
        strangers = [one for one in debug_indexes.named_units(output.contents(names), output.order) if one not in units]
        yield (
            fail(f".debug_names names a unit at {strangers[0]:#x}, where none begins", cause="index")
            if strangers
            else ok()
        )
