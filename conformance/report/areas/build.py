"""The notebook on a judged build: for each output, what was proved, what was in doubt, and its faults."""

import os

import pandas as pd

from conformance.model.vocabulary import Level
from conformance.report import frames
from conformance.report.areas.shared import lacking
from conformance.report.digest import Digest
from conformance.report.faults import Faults, faults_in
from conformance.report.link_account import LinkAccount
from conformance.report.tally import counted
from conformance.report.text import share_of

_CHARTED = 25


def answer(digest: Digest) -> str:
    if not digest.links:
        return lacking("real link", "elfconform build -o build.jsonl -- make")
    made = _made(digest)
    verdicts = outputs(digest).verdict
    proved, total = (sum(one.counts("relocations")[side] for one in made) for side in (0, 1))
    share = "" if any("unread" in one.link.coverage for one in made) else share_of(proved, total)
    listed = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.value_counts().items())
    found = counted(len(faults(digest)), "fault")
    relocations = f"{proved:,} of {total:,} relocations{share} are proved"
    return f"Of {counted(len(verdicts), 'link')}: {listed}. {relocations}. They have {found}."


def _made(digest: Digest) -> list[LinkAccount]:
    return [one for one in map(LinkAccount, digest.links) if not one.was_refused]


def faults(digest: Digest) -> Faults:
    linked = {link.subject for link in digest.links}
    found = Faults(one for one in faults_in(digest) if any(seen.subject.subject in linked for seen in one.sightings))
    found.unjudged = "" if digest.links else "Nothing was judged: these results hold no real link."
    return found


def _shared_folder(digest: Digest) -> str:
    """It says nothing of any one output, and may be somebody's home."""
    folders = [os.path.dirname(link.subject) for link in digest.links if os.path.isabs(link.subject)]
    return f"{os.path.commonpath(folders)}/" if folders else ""


def _findings(account: LinkAccount) -> str:
    """Notes stand only in the list of faults."""
    grave = (one for one in account.link.results if one.outcome.is_finding and one.level is not Level.NOTE)
    return "; ".join(dict.fromkeys(f"{one.level}: {one.rule}" for one in grave))


def _verdict(account: LinkAccount) -> str:
    if account.was_refused:
        return "refused"
    if any(one.outcome.is_finding and one.level is Level.ERROR for one in account.link.results):
        return "with an error"
    return "proved in full" if account.is_whole else "in doubt"


def outputs(digest: Digest) -> pd.DataFrame:
    """A row for each link, those that need a look first."""
    folder = _shared_folder(digest)
    rows = [
        {
            "output": one.link.subject.removeprefix(folder),
            "linker": one.link.about.get("linker", ""),
            "verdict": _verdict(one),
            "relocations proved": "{:,} of {:,}".format(*one.counts("relocations")),
            "bytes verified": "{:,} of {:,}".format(*one.counts("bytes")) if "bytes" in one.link.coverage else "",
            "in doubt": "" if one.was_refused else "; ".join(one.doubts.values()),
            "findings": _findings(one),
        }
        for one in map(LinkAccount, digest.links)
    ]
    order = ("with an error", "in doubt", "refused", "proved in full")
    rows.sort(key=lambda row: (order.index(row["verdict"]), not row["findings"]))
    return frames.frame(rows, list(rows[0]) if rows else ["output", "verdict"])


def shares(digest: Digest) -> pd.DataFrame:
    """Of the outputs with the least proved, the percentage of relocations that is refuted, and that is undecided."""
    rows, folder = [], _shared_folder(digest)
    made = [one for one in _made(digest) if one.counts("relocations")[0] < one.counts("relocations")[1]]
    for one in sorted(made, key=lambda one: one.counts("relocations")[0] / one.counts("relocations")[1])[:_CHARTED]:
        (proved, total), refuted = one.counts("relocations"), one.link.coverage.get("refuted", 0)
        states = {"refuted": refuted, "undecided": max(total - proved - refuted, 0)}
        rows += [
            {"output": one.link.subject.removeprefix(folder), "state": state, "value": 100 * n / total}
            for state, n in states.items()
        ]
    return frames.frame(rows, ("output", "state", "value"))


def doubts(digest: Digest) -> pd.DataFrame:
    """Each kind of doubt once, with an example."""
    kinds: dict[str, list[tuple[str, str]]] = {}
    folder = _shared_folder(digest)
    for one in _made(digest):
        for kind, doubt in one.doubts.items():
            kinds.setdefault(kind, []).append((one.link.subject.removeprefix(folder), doubt))
    rows = (
        {"links": len(links), "such as": links[0][0], "doubt": links[0][1]}
        for links in sorted(kinds.values(), key=len, reverse=True)
    )
    return frames.frame(rows, ("links", "such as", "doubt"))
