"""What a link does with section groups."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from conformance import constants as c
from conformance.formats.groups import group_by_member
from conformance.formats.symbols import all_symbols
from conformance.linkmodel import Drop, Need, modelled
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules.citations import gabi, gnu_extension, practice
from conformance.rules.gabi._kinds import (
    PER_OBJECT_TABLES,
    SHOW_MARKERS,
)

if TYPE_CHECKING:
    from conformance.linkmodel.fates import LinkModel
    from conformance.linkmodel.inputs import Bundle, Piece


_COMPILED_CONTENTS = (".text", ".rodata", ".data", ".bss", ".tdata", ".tbss", ".gcc_except_table")


def _contests(model: LinkModel) -> list[list[Bundle]]:
    disputed = set(model.disputed)
    return [copies for copies in model.inputs.contests.values() if len(copies) > 1 and copies[0] not in disputed]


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

    That includes members that the winning copy does not have. Not judged: groups with a nameless
    signature symbol or with unknown bits in their flag word, which linkers read in different ways.
    """
    tracker = model.tracker
    for copies in _contests(model) if model.output else ():
        winner = model.winner(copies)
        losers = [member for bundle in copies if bundle is not winner for member in bundle.members]
        for piece in losers:
            if place := model.place(piece):
                yield fail(f"{model.label(piece)} is at {place}, although {winner} was kept", cause="both-kept")
            elif model.gone(piece):
                yield ok()
        # Copies may also be identical, down to their markers.
        shared = Counter(
            tracker.markers[piece][1] for piece in losers if model.marked(piece) and not model.place(piece)
        )
        for text, count in shared.items():
            if tracker.occurrences[text] > tracker.written[text] - count:
                message = f"{text.decode()} of group {winner.group.signature} is in the output"
                yield fail(f"{message} {tracker.occurrences[text]} times", cause="both-kept")
            elif tracker.occurrences[text]:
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
    for copies in _contests(model):
        winner = model.winner(copies)
        if not any(model.marked(member) and model.place(member) for member in winner.members):
            continue
        if winner is copies[0]:
            yield ok()
        elif all(map(model.gone, copies[0].members)):
            yield fail(f"{winner} was kept, not the earlier {copies[0]}", cause="later-copy")


@link_rule(
    "gabi.plain-groups-all-kept",
    Level.ERROR,
    gabi("3.9"),
    breaks="objects that use a group only to tie sections together lose all but one such group",
    show=SHOW_MARKERS,
)
@modelled
def plain_groups_all_kept(model: LinkModel) -> Findings:
    """Groups without GRP_COMDAT are never taken for duplicates, whatever their signatures.

    The gABI defines duplication only for COMDAT groups. Garbage collection may still remove one.
    """
    return model.survival(Need.PLAIN_GROUP)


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
    for piece, reason in model.needed.items():
        if model.owner(piece) is Need.GROUP and piece in model.tracker.seen:
            yield ok()
        elif model.owner(piece) is Need.GROUP and model.gone(piece):
            message = f"{model.label(piece)} {reason}, but is not in the output"
            yield fail(message, cause="member-lost", level=_gravity([piece]))
    for bundle in model.inputs.bundles if model.collects and model.understood else ():
        if any(member in model.needed for member in bundle.members):
            continue
        free = [m for m in bundle.members if m not in model.dropped and m not in model.optional and not m.describes]
        gone = [member for member in free if model.gone(member) and not member.mergeable and not member.is_debug]
        kept = [member for member in free if model.place(member)]
        if gone and kept:
            message = f"{model.label(kept[0])} is in the output without {gone[0].section}, of the same group"
            yield fail(f"{message} {bundle.group.signature}", cause="member-left", level=_gravity(gone))
        elif len(gone) > 1 or len(kept) > 1:
            yield ok()


def _gravity(lost: list[Piece]) -> Level | None:
    compiled = all(piece.name.startswith(_COMPILED_CONTENTS) and piece.elf.section(".comment") for piece in lost)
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

    Not judged: weak references, shared objects, `-r`, and links that tolerate undefined symbols or
    read libraries, which may define it.
    """
    for piece, symbol, _ in model.uses_of_dropped(Drop.COMDAT):
        if symbol.binding == c.STB_GLOBAL and model.needs_every_definition:
            message = f"{piece} refers to {symbol}, which only a discarded copy defines, but the link succeeds"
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
    from conformance.linkmodel.words import stored

    for piece, symbol, relocation in model.uses_of_dropped(Drop.COMDAT):
        if not symbol.local or piece.name.startswith(PER_OBJECT_TABLES) or model.inputs.option("noinhibit-exec"):
            continue
        value = stored(model, piece, relocation)
        if model.link.refused:
            yield ok()
        elif value is not None and model.output and not model.output.section_at(value):
            message = f"{model.label(piece)} refers to {symbol} in a discarded copy; the link succeeds and stores"
            yield fail(f"{message} {value:#x}", cause="wild-pointer")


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
    if not model.output or not model.inputs.complete:
        return
    doomed = [
        s for piece, place in model.removal(Drop.COMDAT) if not place and not piece.excluded for s in piece.symbols
    ]
    defined = {symbol.name for symbol in all_symbols(model.output) if symbol.defined} if doomed else set()
    others = {s.name for file in model.inputs.files for s in all_symbols(file.elf) if s.defined and not s.section}
    for symbol in doomed if defined else ():
        if model.tracker.name_counts[symbol.name] > 1 or symbol.name in others or model.is_redirected(symbol.name):
            continue
        if symbol.name in defined:
            kind = "local" if symbol.local else "global"
            yield fail(
                f"the output defines the {kind} {symbol}, from the discarded {model.inputs.home(symbol)}", cause=kind
            )
        else:
            yield ok()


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
    if not model.output or not model.relocatable or model.collects or model.inputs.option("strip-all"):
        return
    losers = [piece for piece, place in model.removal(Drop.COMDAT) if not place]
    wanted = {r.symbol.name: p for p in losers for r in p.relocations if r.symbol and not r.symbol.defined}
    listed = {symbol.name for symbol in all_symbols(model.output)} if wanted else set()
    for name, piece in wanted.items():
        if name not in model.inputs.definitions and not model.is_redirected(name) and "@" not in name:
            message = f"the undefined {name}, used by the discarded {piece}, is not in the symbol table"
            yield ok() if name in listed else fail(message, cause="removed")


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
    output = model.output
    if not output or not model.relocatable or not model.free_layout or model.inputs.option("force-group-allocation"):
        return
    homes, disputed = group_by_member(output), set(model.disputed)
    for bundle in model.inputs.bundles:
        placed = [(m, place) for m in bundle.members if (place := model.place(m)) and not m.mergeable]
        if not placed or bundle in disputed or model.lost_contest(placed[0][0]):
            continue
        found = [homes.get(place.section.index) for _, place in placed]
        if None in found:
            member, place = placed[found.index(None)]
            yield fail(f"{model.label(member)} was in {bundle}, but {place.section} is in no group", cause="lost")
        elif changed := [
            g for g in found if g and (g.signature, g.flags) != (bundle.group.signature, bundle.group.flags)
        ]:
            message = f"{bundle} has flag word {bundle.group.flags:#x}, but became group {changed[0].signature}"
            yield fail(f"{message} with {changed[0].flags:#x}", cause="changed")
        elif len(set(found)) > 1:
            yield fail(f"the members of {bundle} are now in {len(set(found))} groups", cause="split")
        else:
            yield ok()


@link_rule(
    "gabi.linkonce-deduplicated",
    Level.WARNING,
    gnu_extension("GNU as manual, .linkonce; sections named .gnu.linkonce.*"),
    breaks="objects from before section groups, such as old i386 start files, define their symbols twice",
    feature="linkonce",
    show=SHOW_MARKERS,
)
@modelled
def linkonce_deduplicated(model: LinkModel) -> Findings:
    """Of the `.gnu.linkonce.*` sections with one name in different objects, one stays.

    This is the forerunner of COMDAT groups. A linker that does not implement it is `unsupported`.
    """
    for name, pieces in model.inputs.by_name.items() if not model.relocatable else ():
        loose = [piece for piece in pieces if not piece.bundle] if name.startswith(".gnu.linkonce.") else []
        kept = list({piece.file: piece for piece in loose if model.place(piece)}.values())
        if len(kept) > 1:
            yield fail(f"{model.label(kept[0])} and {model.label(kept[1])} are both in the output", cause="both-kept")
        elif kept and any(map(model.gone, loose)):
            yield ok()
