"""The build-id notebook: who can read each id, and what it costs."""

from collections.abc import Iterable

import pandas as pd

from conformance.model.records import Result
from conformance.report import frames
from conformance.report.areas.shared import faults_sentence, from_reference
from conformance.report.digest import Digest
from conformance.report.tally import counted

TIMES = "buildid-link-time"
_READERS = {
    "gdb": "gdb",
    "elfutils": "elfutils, file",
    "segments": "no sections",
    "core": "elfutils, core",
    "kernel": "kernel",
}


def answer(digest: Digest) -> str:
    sentences = [faults_sentence(digest, "buildid")]
    if len(lost := readers(digest)):
        sentences.append(f"In {counted(lost.case.nunique(), 'case')}, some reader loses the id or reads another one.")
    if len(added := added_time(frames.measured(digest, TIMES))):
        dearest = added.sort_values("added (ms)").iloc[-1]
        cost = f"the dearest id ({dearest['style']} on {dearest['linker']}) adds {dearest['added (ms)']:.0f} ms"
        cost = cost if not dearest["difference"] else "no id costs more than the noise"
        sentences.append(f"At {dearest['MiB']:g} MiB of output, {cost}{from_reference(digest, TIMES)}")
    return " ".join(sentences)


def _views(results: Iterable[Result]) -> tuple[str, ...] | None:
    """What each reader gets, with the ids lettered in order of appearance. None if all get the one id."""
    seen = next((r.evidence["readers"] for r in results if isinstance(r.evidence.get("readers"), dict)), None)
    if not seen:
        return None
    values = list(dict.fromkeys(str(seen[name]) for name in _READERS if seen.get(name)))
    if len(values) == 1 and all(seen.values()):
        return None

    def view(name: str) -> str:
        if name not in seen:
            return "n/a"
        if not seen[name]:
            return "✗ lost"
        return "✓" if len(values) == 1 else f"id {'ABCDE'[values.index(str(seen[name]))]}"

    return tuple(map(view, _READERS))


def readers(digest: Digest) -> pd.DataFrame:
    """A row for each cell in which some reader loses the id, with what each gets."""
    rows = (
        {"case": cell.case, "linker": cell.linker} | dict(zip(_READERS.values(), views, strict=True))
        for cell in digest.cells("buildid")
        if cell.linker and (views := _views(cell.results))
    )
    return frames.frame(rows, ("case", "linker", *_READERS.values()))


def readers_of_files(digest: Digest) -> pd.DataFrame:
    """The same for checked files, each under its gravest finding."""
    gravest_last = sorted(digest.findings, key=lambda finding: finding[1].level.rank)
    rows = {
        file: {"file": file, "rule": result.rule} | dict(zip(_READERS.values(), views, strict=True))
        for file, result in gravest_last
        if result.area == "buildid" and (views := _views([result]))
    }
    return frames.frame(rows.values(), ("file", "rule", *_READERS.values()))


def added_time(times: pd.DataFrame) -> pd.DataFrame:
    """What each style adds to a link with no id, at the largest size. The recipe is the hash that was really used."""
    largest = [] if times.empty else list(times[times.mebibytes == times.mebibytes.max()].itertuples())
    without = {one.linker: one for one in largest if one.style == "none"}
    rows = (
        {"linker": one.linker, "style": one.style, "recipe": one.recipe, "MiB": one.mebibytes}
        | frames.against(one, without[one.linker], "added (ms)", 1000)
        for one in largest
        if one.style != "none" and one.linker in without
    )
    return frames.frame(rows, ("linker", "style", "recipe", "MiB", "added (ms)", "difference"))
