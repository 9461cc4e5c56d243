"""The `bytes` of a link's coverage. A structure is verified only if the rules that guard it ran and found nothing."""

from collections.abc import Collection, Sequence
from typing import Any

from conformance.linkmodel.view import UNVERIFIED, OutputModel, Owner
from conformance.model.records import Result
from conformance.model.vocabulary import Level, Outcome

_PLACES_LISTED = 20
_OF_LOADING = ("gabi.segments-loadable", "gabi.sections-lie-in-segments", "gabi.segments-as-needed")
GUARDS = {
    Owner.INPUTS: ("reloc.sections-mapped",),
    Owner.HEADERS: (
        *_OF_LOADING,
        *("gabi.header-accepted", "gabi.header-follows-inputs", "gabi.entry-is-the-entry-symbol"),
        *("gabi.tls-template-described", "gabi.relro-spares-writable-data", "gabi.script-load-addresses-right"),
    ),
    Owner.INTERPRETER: ("gabi.dynamic-section-as-asked",),
    Owner.DYNAMIC: (
        *("gabi.dynamic-tags-complete", "gabi.tags-name-their-tables", "gabi.array-tags-cover-arrays"),
        "gabi.dynamic-section-as-asked",
    ),
    Owner.SYMBOLS: (
        *("gabi.exports-as-declared", "gabi.imports-as-declared", "gabi.dynamic-symbols-explained"),
        "reloc.symbols-agree",
    ),
    Owner.HASHES: ("gabi.hash-finds-every-symbol",),
    Owner.VERSIONS: ("gabi.version-tables-consistent",),
    Owner.RELOCATIONS: (
        *("gabi.dynamic-relocations-writable", "gabi.loader-knows-relocations", "reloc.no-stray-dynamic-relocation"),
        "reloc.ifuncs-resolved",
    ),
    Owner.FRAMES: ("ehframe.function-keeps-fde",),
    Owner.SEARCH_TABLE: (
        "ehframe.search-table-right",
        "ehframe.no-fde-of-dead-code",
        "ehframe.index-follows-functions",
    ),
    Owner.SFRAME: ("sframe.header-valid", "sframe.function-addresses-right", "sframe.link-keeps-functions"),
    Owner.PROPERTIES: ("gabi.properties-merged",),
    Owner.PADDING: ("reloc.padding-that-runs-does-nothing",),
}


def with_bytes(
    coverage: dict[str, Any], model: OutputModel, results: Sequence[Result], asked: Collection[str]
) -> dict[str, Any]:
    """`asked` has the ids of the rules that ran."""
    account = model.account
    if not account.total:
        return coverage
    objecting = {one.rule for one in results if _objects(one)}
    unverified, places = {}, {}
    for owner, size in account.sizes.most_common():
        guards = GUARDS.get(owner, ())
        if size and owner in UNVERIFIED:
            unverified[owner.value] = size
            own = account.places.get(owner, [])[:_PLACES_LISTED]
            places[owner.value] = [f"{length:,} at {model.address_text(address)}" for address, length in own]
        elif size and (silent := [rule for rule in guards if rule in objecting or rule not in asked]):
            unverified[f"{owner.value}, which {silent[0]} did not pass"] = size
    counts = {"verified": account.total - sum(unverified.values()), "total": account.total}
    places = {**coverage.get("places", {}), **{reason: own for reason, own in places.items() if own}}
    added = {"bytes": counts, "unverified": unverified, "places": places}
    return coverage | {key: value for key, value in added.items() if value}


def _objects(result: Result) -> bool:
    if result.outcome is Outcome.FAIL:
        return result.level is not Level.NOTE
    return result.outcome in (Outcome.INTERNAL_ERROR, Outcome.NOT_CHECKED, Outcome.UNSUPPORTED)
