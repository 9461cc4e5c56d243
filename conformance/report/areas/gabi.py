"""The notebook on discarding and combining sections."""

from itertools import pairwise

import pandas as pd

from conformance.model.expectations import release_number
from conformance.model.products import release_of
from conformance.model.vocabulary import Outcome
from conformance.report import frames
from conformance.report.areas.shared import faults_sentence
from conformance.report.digest import Digest
from conformance.report.matrix import Entry, Matrix, matrix_of
from conformance.report.tally import counted

COMPARISON = "gabi.partial-link-equals-direct"
_TOPICS = {
    "gABI 3.3": "section types",
    "gABI 3.4": "section flags",
    "gABI 3.7": "compressed sections",
    "gABI 3.8": "unrecognized sections",
    "gABI 3.9": "section groups",
    "gABI 4.3 draft, 3.4": "SHF_LINK_ORDER under garbage collection",
    "gABI 6": "relocation",
}
_OTHER_SOURCES = {
    "extension": "GNU extensions",
    "practice": "Established practice",
    "open": "Left open",
    "proposal": "The proposed discard flag",
}


def answer(digest: Digest) -> str:
    rows = direct_links(digest).rows
    split = [row for row in rows if row.disagrees]
    left_open = sum(clause_of(digest, row.rules[0]) == _OTHER_SOURCES["open"] for row in split)
    differences = f" They differ in {len(split)} of {counted(len(rows), 'case')}; no rule decides {left_open} of those."
    return faults_sentence(digest, "gabi") + (differences if rows else "")


def direct_links(digest: Digest) -> Matrix:
    return matrix_of(digest, digest.cells("gabi")).where(lambda row: COMPARISON not in row.rules)


def partial_links(digest: Digest) -> Matrix:
    """The cases that link the same objects directly and through `-r`, where that changes the result."""
    compared = matrix_of(digest, digest.cells("gabi")).where(lambda row: COMPARISON in row.rules)
    return compared.where(lambda row: any(one.column in ("fail", "crash", "observed") for one in row.entries.values()))


def clause_of(digest: Digest, rule_id: str) -> str:
    rule = digest.rule(rule_id)
    if rule_id.endswith("-choice"):
        return _OTHER_SOURCES["open"]
    source = str(rule["source"])
    topic = f"{source}: {_TOPICS[source]}" if source in _TOPICS else source or "Unknown source"
    return _OTHER_SOURCES.get(rule["source_kind"], topic)


def verdicts(digest: Digest) -> pd.DataFrame:
    """A row for each cell that passes or fails, under the clause of its case's first rule."""
    rows = (
        {"clause": clause_of(digest, row.rules[0]), "case": row.case, "linker": linker, "failed": linker in row.failing}
        for row in direct_links(digest).rows
        for linker, entry in row.entries.items()
        if entry.column in ("pass", "fail", "crash") and clause_of(digest, row.rules[0]) != _OTHER_SOURCES["open"]
    )
    return frames.frame(rows, ("clause", "case", "linker", "failed"))


def version_steps(digest: Digest) -> list[tuple[str, str]]:
    """Each linker with the next release of its product."""
    products: dict[str, dict[tuple[int, ...], str]] = {}
    for linker in digest.linkers:
        if release := release_of(digest.version_of(linker)):
            products.setdefault(digest.product_of(linker), {}).setdefault(release_number(release), linker)
    return [step for releases in products.values() for step in pairwise(releases[key] for key in sorted(releases))]


def version_changes(digest: Digest) -> pd.DataFrame:
    rows = (
        {
            "from": old,
            "to": new,
            "case": row.case,
            "before": _described(row.entries[old]),
            "after": _described(row.entries[new]),
        }
        for old, new in version_steps(digest)
        for row in matrix_of(digest, digest.cells("gabi")).rows
        if old in row.entries and new in row.entries
    )
    return frames.frame(rows, ("from", "to", "case", "before", "after")).query("before != after")


def _described(entry: Entry) -> str:
    return entry.position if entry.worst.outcome is not Outcome.FAIL else f"{entry.column}: {entry.worst.cause}"
