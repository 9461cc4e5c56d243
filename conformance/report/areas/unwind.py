"""The unwind notebook: complete stacks, stops and cost by method, pointer authentication, and register cases."""

import pandas as pd

from conformance.model.records import Measurement
from conformance.report import frames
from conformance.report.areas.shared import lacking
from conformance.report.digest import Digest
from conformance.report.tally import counted

_METHODS = {"sframe": "SFrame", "eh_frame": ".eh_frame", "frame-pointers": "frame pointers"}
_DEFAULT_MASK = "inferred mask"


def answer(digest: Digest) -> str:
    complete = of_recordings(digest, "complete-stacks")
    if complete.empty:
        return lacking("unwound recording", "elfconform bench unwind")
    spans = complete.groupby("method", sort=False).percent.agg(["min", "max"])
    listed = ", ".join(f"{method} for {_span(low, high)}" for method, low, high in spans.itertuples())
    wrong = len(disagreements(digest))
    agreement = f"disagree in {counted(wrong, 'way')}" if wrong else "disagree at no sampled frame"
    recordings = counted(complete.recording.nunique(), "recording")
    return f"Over {recordings}, whole stacks come from {listed} of the samples. SFrame and `.eh_frame` {agreement}."


def _span(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys((f"{low:.0f}%", f"{high:.0f}%")))


def of_recordings(digest: Digest, name: str, *, every_mask: bool = False) -> pd.DataFrame:
    """One kind of figure of each recording, with `percent` of its samples. Of several runs on one, the last."""
    commands = {run.run: " ".join(run.command[1:3]) for run in digest.runs}

    def recording(one: Measurement) -> tuple[str, str]:
        return str(one.labels.get("recording") or commands.get(one.run, one.run)), str(one.labels.get("mask", ""))

    samples = {recording(one): one for one in digest.measured("unwind.samples") if one.value}
    rows = []
    for one in digest.measured(f"unwind.{name}"):
        source, mask = recording(one)
        total = samples.get((source, mask))
        if total and total.run == one.run and (bool(mask) if every_mask else mask in ("", _DEFAULT_MASK)):
            marked = f"{source} (reference)" if one.run in digest.references else source
            own = {"recording": marked, "mask": mask, "method": _METHODS.get(one.labels.get("method", ""))}
            rows.append(
                one.labels
                | own
                | {"value": one.value, "percent": 100 * float(one.value or 0) / float(total.value or 1)}
            )
    return frames.frame(
        rows,
        list(dict.fromkeys(["recording", "mask", "method", "value", "percent", *(key for row in rows for key in row)])),
    )


def disagreements(digest: Digest) -> pd.DataFrame:
    rows = (
        {"file": subject, "level": result.level, "first place": result.message}
        for subject, result in digest.findings + digest.other_findings
        if result.rule == "unwind.sframe-agrees-with-eh-frame" and result.outcome.is_finding
    )
    return frames.frame(rows, ("file", "level", "first place"))


def register_problems(digest: Digest) -> pd.DataFrame:
    """The first difference in each register case that an implementation fails."""
    rows = (
        {"case": subject, "first difference": result.message}
        for subject, result in digest.other_findings
        if result.outcome.is_finding and "register" in result.rule
    )
    return frames.frame(rows, ("case", "first difference"))
