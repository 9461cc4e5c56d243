"""What a link does with section groups."""

from collections import Counter

import numpy as np

from conformance.base import constants as c
from conformance.formats.groups import group_by_member
from conformance.linkmodel.arrays import NONE, at, mask_of
from conformance.linkmodel.view import Aspect, Drop, InputSection, LinkModel, Need, Place, modelled
from conformance.model.citations import gabi, inferred_from, practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.gabi._kinds import PER_OBJECT_TABLES, SHOW_MARKERS
from conformance.rules.gabi.linking._survival import needs_every_definition, survival

_COMPILED_CONTENTS = (".text", ".rodata", ".data", ".bss", ".tdata", ".tbss", ".gcc_except_table")


@link_rule(
    "gabi.comdat-deduplicated",
    Level.ERROR,
    gabi("3.9"),
    breaks="C++ programs: every inline function and its static data is there many times",
    show=SHOW_MARKERS,
)
@modelled
def comdat_deduplicated(model: LinkModel) -> Findings:
    """Of the COMDAT groups with one signature, one at most stays, and every member of the others goes.

    That includes members that the winning copy does not have. A mergeable member that stays costs only its bytes,
    which is a warning. Not judged: groups with a nameless signature symbol or with unknown bits in their flag word,
    which linkers read in different ways.
    """
    inputs, markers = model.inputs, model.placement.markers
    losers = model.fates.dropped == Drop.COMDAT
    yield ok(int((losers & model.placement.absent).sum()))
    # A copy at the place of the one that prevails is that one.
    kept_at = at(model.placement.address, model.placement.placed_copy[model.copies.original], NONE)
    is_other = model.placement.placed_copy[model.copies.original] != np.arange(len(inputs))
    for loser, place in model.places(losers & ~(is_other & (kept_at == model.placement.address))):
        kept = inputs.group_name(model.fates.choices.prevailing[inputs.group[loser]])
        level = Level.WARNING if loser.mergeable else None
        yield fail(f"{model.label(loser)} is at {place}, although {kept} was kept", cause="both-kept", level=level)
    # Copies may also be identical, down to their markers.
    unplaced = np.flatnonzero(losers & model.placement.marked & ~model.placed)
    shared = Counter((model.marker(row), inputs.signature[inputs.group[row]]) for row in unplaced)
    for (text, signature), count in shared.items():
        if markers.occurrences(text) > markers.written[text] - count:
            message = f"{text.decode()} of group {inputs.names.texts[signature]} is in the output"
            yield fail(f"{message} {markers.occurrences(text)} times", cause="both-kept")
        elif markers.occurrences(text):
            yield ok(count)


@link_rule(
    "gabi.first-comdat-copy-wins",
    Level.WARNING,
    practice("GNU ld, gold, LLD and mold keep the first copy in input order"),
    breaks="builds that choose between copies by link order, such as one built for a baseline CPU",
    show=SHOW_MARKERS,
)
@modelled
def first_comdat_copy_wins(model: LinkModel) -> Findings:
    """The COMDAT copy that stays is the first in input order.

    The gABI lets the linker keep any one. Only copies that markers tell apart are judged.
    """
    inputs = model.inputs
    rivalled = model.copies.has_copies & ~at(model.copies.disputed, inputs.group)
    told_apart = inputs.groups_with(
        rivalled & model.placement.marked & model.placed & (model.fates.dropped != Drop.COMDAT)
    )
    for group in np.flatnonzero(told_apart):
        first = model.copies.first_group[group]
        if group == first:
            yield ok()
        elif model.placement.absent[inputs.members[first]].all():
            message = f"{inputs.group_name(group)} was kept, not the earlier {inputs.group_name(first)}"
            yield fail(message, cause="later-copy")


@link_rule(
    "gabi.plain-groups-all-kept",
    Level.WARNING,
    inferred_from(gabi("3.9")),
    breaks="objects that use a group only to tie sections together lose all but one such group",
    show=SHOW_MARKERS,
)
@modelled
def plain_groups_all_kept(model: LinkModel) -> Findings:
    """Groups without GRP_COMDAT are never taken for duplicates, whatever their signatures.

    The gABI defines duplication only for COMDAT groups. Garbage collection may still remove one.
    """
    return survival(model, Need.PLAIN_GROUP)


@link_rule(
    "gabi.group-is-one-unit",
    Level.ERROR,
    gabi("3.9"),
    breaks="data that only its group ties to a function is lost, or stays behind and points at nothing",
    show=SHOW_MARKERS,
)
@modelled
def group_is_one_unit(model: LinkModel) -> Findings:
    """A group is included or omitted whole, under garbage collection too.

    Not flagged: missing debug sections, mergeable, excluded and scripted-away members, and members
    whose fate SHF_LINK_ORDER decides. It is only a warning when a compiler's ordinary code or data
    goes and the rest stays, because a compiler refers to such members wherever it needs them.
    """
    inputs, owned = model.inputs, model.fates.owner == Need.GROUP
    yield ok(int((owned & model.placement.found).sum()))
    for lost in inputs.select(owned & model.placement.absent):
        message = f"{model.label(lost)} {model.fates.reason(lost)}, but is not in the output"
        yield fail(message, cause="member-lost", level=_gravity([lost]))
    if not model.fates.collects:
        return
    free = model.fates.free & (inputs.describes < 0) & at(~inputs.groups_with(model.fates.needed), inputs.group)
    gone, kept = free & model.placement.absent & ~inputs.mergeable & ~inputs.is_debug, free & model.placed
    gone_count, kept_count = (np.bincount(inputs.group[some], minlength=len(inputs.signature)) for some in (gone, kept))
    split = (gone_count > 0) & (kept_count > 0)
    yield ok(int((~split & (gone_count + kept_count > 1)).sum()))
    for group in np.flatnonzero(split):
        members = inputs.members[group]
        missing, left = inputs.select(members[gone[members]]), inputs[members[kept[members]][0]]
        message = f"{model.label(left)} is in the output without {missing[0].section}, of the same group"
        signature = inputs.names.texts[inputs.signature[group]]
        yield fail(f"{message} {signature}", cause="member-left", level=_gravity(missing))


def _gravity(lost: list[InputSection]) -> Level | None:
    compiled = all(member.name.startswith(_COMPILED_CONTENTS) and member.elf.section(".comment") for member in lost)
    return Level.WARNING if compiled else None


@link_rule(
    "gabi.discarded-global-is-undefined",
    Level.ERROR,
    gabi("3.9"),
    breaks="the program follows a pointer to nothing",
    show=SHOW_MARKERS,
)
@modelled
def discarded_global_is_undefined(model: LinkModel) -> Findings:
    """A global symbol that only a discarded COMDAT copy defines is undefined, so a live use of it fails the link.

    Not judged: weak references, shared objects, `-r`, links that tolerate undefined symbols, and a name
    that a library defines.
    """
    for use in model.references_in(model.uses_of_dropped(Drop.COMDAT)):
        if use.binding == c.STB_GLOBAL and needs_every_definition(model):
            message = f"{use.source} refers to {use.symbol}, which only a discarded copy defines, but the link succeeds"
            yield ok() if model.link.refused else fail(message, cause="accepted")


@link_rule(
    "gabi.discarded-local-reference-refused",
    Level.WARNING,
    practice("GNU ld, gold and LLD refuse a loaded section's reference into a discarded group"),
    breaks="the program gets a wild pointer, and nobody is told",
    remedy="the object is invalid too: see gabi.group-locals-stay-inside",
    show=SHOW_MARKERS,
)
@modelled
def discarded_local_reference_refused(model: LinkModel) -> Findings:
    """A link fails if live loaded data refers to a local symbol of a discarded COMDAT copy.

    The input breaks the gABI, which does not say what a linker then does. So this is a warning about
    a missing diagnostic. Not flagged: a linker that points the word into the kept copy, and the per-object
    tables that `gabi.group-locals-stay-inside` tolerates.
    """
    for use in model.references_in(model.uses_of_dropped(Drop.COMDAT)):
        tolerated = use.source.name.startswith(PER_OBJECT_TABLES) or model.request.given("noinhibit-exec")
        if use.binding != c.STB_LOCAL or tolerated:
            continue
        if model.link.refused:
            yield ok()
        elif (value := use.stored()) is not None and model.output and not model.output.place_at(value):
            message = f"{model.label(use.source)} refers to {use.symbol} in a discarded copy"
            yield fail(f"{message}; the link succeeds and stores {value:#x}", cause="wild-pointer")


@link_rule(
    "gabi.discarded-group-symbols-removed",
    Level.ERROR,
    gabi("3.9"),
    breaks="debuggers and later links, which find a definition that has no bytes",
    show="readelf -sW {}",
)
@modelled
def discarded_group_symbols_removed(model: LinkModel) -> Findings:
    """The local symbols of a discarded COMDAT copy vanish, and its global symbols are no longer defined by it.

    Only names that no other input defines are judged, and only when all the inputs are known.
    """
    inputs, symbols = model.inputs, model.inputs.symbols
    if not model.output or not model.link.files.only_objects or not model.output.symbols.defined.any():
        return
    removed = (model.fates.dropped == Drop.COMDAT) & model.placement.absent & ~inputs.excluded
    unique = np.bincount(symbols.name[symbols.defined], minlength=len(inputs.names)) == 1
    unique &= ~model.symbols.redirected
    doomed = np.flatnonzero(inputs.is_label & at(removed, inputs.symbol_section) & unique[symbols.name])
    left = doomed[np.isin(symbols.name[doomed], model.output.symbols.name[model.output.symbols.defined])]
    yield ok(len(doomed) - len(left))
    for symbol in left:
        kind, home = "local" if symbols.local[symbol] else "global", inputs[inputs.symbol_section[symbol]]
        yield fail(f"the output defines the {kind} {inputs.symbol_name(symbol)}, from the discarded {home}", cause=kind)


@link_rule(
    "gabi.discarded-group-leaves-undefined",
    Level.NOTE,
    gabi("3.9"),
    show="readelf -sW {}",
)
@modelled
def discarded_group_leaves_undefined(model: LinkModel) -> Findings:
    """An undefined symbol that only a discarded copy uses stays in the symbol table of a partial link.

    The gABI says so to spare linkers from tracing uses. Dropping the symbol can only change which archive
    members a later link takes, so this is advice. Final links are not judged.
    """
    inputs = model.inputs
    if (
        not model.output
        or not model.request.relocatable
        or model.fates.collects
        or model.doubts.about(Aspect.DEFINITION)
        or model.request.given("strip-all")
    ):
        return
    removed = (model.fates.dropped == Drop.COMDAT) & model.placement.absent
    uses = model.references_in(removed[inputs.source] & at(~inputs.symbols.defined, inputs.relocations.symbol))
    listed = mask_of(model.output.symbols.name, len(inputs.names))
    for name, user in {use.symbol: use.source for use in uses}.items():
        if not len(inputs.definitions_of(name)) and _is_plain(model, name):
            message = f"the undefined {name}, used by the discarded {user}, is not in the symbol table"
            yield ok() if listed[inputs.names.number(name)] else fail(message, cause="removed")


def _is_plain(model: LinkModel, name: str) -> bool:
    number = model.inputs.names.number(name)
    return not model.symbols.redirected[number] and model.symbols.base[number] == number


@link_rule(
    "gabi.partial-link-keeps-groups",
    Level.ERROR,
    gabi("3.9"),
    breaks="the final link, which can no longer keep, drop or deduplicate the sections as one",
    show="readelf -gSW {}",
)
@modelled
def partial_link_keeps_groups(model: LinkModel) -> Findings:
    """`-r` keeps each surviving group, with its signature, its flag word and its members.

    A group must stay one unit up to the linked file, which implies this. Not judged: links with a
    script or `--force-group-allocation`, and mergeable members.
    """
    inputs, output = model.inputs, model.output
    if (
        not output
        or not model.request.relocatable
        or not model.free_layout
        or model.request.given("force-group-allocation")
    ):
        return
    homes = group_by_member(output.elf)
    placed: dict[int, list[tuple[InputSection, Place]]] = {}
    for member, place in model.places(
        at(~model.copies.disputed, inputs.group) & ~inputs.mergeable & (model.fates.dropped != Drop.COMDAT)
    ):
        placed.setdefault(inputs.group[member], []).append((member, place))
    for group, members in placed.items():
        name, flags = inputs.group_name(group), inputs.group_flags[group]
        found = [homes.get(place.section.index) for _, place in members]
        if None in found:
            member, place = members[found.index(None)]
            yield fail(f"{model.label(member)} was in {name}, but {place.section} is in no group", cause="lost")
            continue
        wanted = inputs.names.texts[inputs.signature[group]], flags
        if changed := [one for one in found if one and (one.signature, one.flags) != wanted]:
            message = f"{name} has flag word {flags:#x}, but became group {changed[0].signature}"
            yield fail(f"{message} with {changed[0].flags:#x}", cause="changed")
        elif len(set(found)) > 1:
            yield fail(f"the members of {name} are now in {len(set(found))} groups", cause="split")
        else:
            yield ok()


@link_rule(
    "gabi.linkonce-deduplicated",
    Level.WARNING,
    practice("GNU ld and gold keep one of the sections named .gnu.linkonce.*, which came before groups"),
    breaks="objects from before section groups, such as old i386 start files, define their symbols twice",
    feature="linkonce",
    show=SHOW_MARKERS,
)
@modelled
def linkonce_deduplicated(model: LinkModel) -> Findings:
    """Of the `.gnu.linkonce.*` sections with one name in different objects, one stays.

    This is the forerunner of COMDAT groups. A linker that does not implement it is `unsupported`.
    """
    inputs = model.inputs
    loose = (
        inputs.named(lambda name: name.startswith(".gnu.linkonce."))
        & (inputs.group < 0)
        & (not model.request.relocatable)
    )
    for name in np.unique(inputs.name[loose]):
        copies = loose & (inputs.name == name)
        kept = list({copy.file: copy for copy, _ in model.places(copies)}.values())
        if len(kept) > 1:
            yield fail(f"{model.label(kept[0])} and {model.label(kept[1])} are both in the output", cause="both-kept")
        elif kept and model.placement.absent[copies].any():
            yield ok()
