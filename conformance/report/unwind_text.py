"""The terminal output of `unwind`: stacks if asked for, findings, then a summary by method and by file."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from conformance.model.records import Measurement, Record, Subject
from conformance.report.escape import printable
from conformance.report.tables import text_table
from conformance.report.tally import Tally, counted
from conformance.report.text import TextStream

_FILES_SHOWN = 12


class UnwindText(TextStream):
    def __init__(self, tally: Tally, *, verbose: bool = False) -> None:
        super().__init__(tally, verbose=verbose)
        self._figures: list[Measurement] = []
        self._binaries: list[Subject] = []

    def add(self, record: Record) -> Iterator[str]:
        if not isinstance(record, Measurement):
            if isinstance(record, Subject) and "identity" in record.about:
                self._binaries.append(record)
            yield from super().add(record)
        elif record.name == "unwind.stack":
            yield _stack(record.labels)
        else:
            self._figures.append(record)

    def finish(self) -> Iterator[str]:
        if samples := self._value("samples"):
            yield f"{counted(samples, 'sample')} at {self._value('sampled-addresses'):,} distinct addresses\n"
            for figure in self._figures:
                if figure.note:
                    title = figure.name.removeprefix("unwind.").replace("-", " ").replace("pac", "PAC")
                    yield f"{title}: {figure.value} ({figure.note})\n"
            header = ("method", "complete", "frames", "µs/frame", "walks end at")
            methods = dict.fromkeys(figure.labels["method"] for figure in self._figures if "method" in figure.labels)
            yield "\n" + text_table(header, (self._method_row(method, samples) for method in methods)) + "\n\n"
        if self._binaries:
            yield from self._files()
        # The figures were this command's summary, so the last line does not count them.
        self.tally = replace(self.tally, measurements=0)
        yield from super().finish()

    def _value(self, name: str, **labels: str) -> Any:
        return next((f.value for f in self._figures if f.name == f"unwind.{name}" and f.labels == labels), 0)

    def _method_row(self, method: str, samples: int) -> tuple[str, ...]:
        stops = [f for f in self._figures if f.name == "unwind.stops" and f.labels["method"] == method]
        return (
            method,
            # Rounded down, so that 100% means all.
            f"{1000 * self._value('complete-stacks', method=method) // samples / 10}%",
            f"{self._value('frames', method=method):,}",
            f"{self._value('cost-per-frame', method=method):.1f}",
            "; ".join(f"{stop.labels['reason']} {stop.value:,}" for stop in stops),
        )

    def _files(self) -> Iterator[str]:
        shown = self._binaries if self._verbose else self._binaries[:_FILES_SHOWN]
        yield text_table(("file", "frames", "compared", "differ", "identity"), map(_file_row, shown)) + "\n"
        if hidden := len(self._binaries) - len(shown):
            yield f"and {hidden:,} more (-v shows all)\n"
        if not any(binary.about["compared"] for binary in self._binaries):
            yield "nothing was compared: no sampled frame has both an SFrame row and an .eh_frame row\n"
        yield "\n"


def _file_row(binary: Subject) -> tuple[str, ...]:
    about = binary.about
    identity = about["identity"]
    if identity in ("unverified", "unavailable"):
        identity += f": {about['explanation']}"
    identity += "".join(f"; its {table} data is damaged" for table in about["unreadable"])
    counts = (about["frames"], about["compared"], about["compared"] - about["agreeing"])
    return (binary.subject, *(f"{count:,}" for count in counts), identity)


def _stack(sample: Mapping[str, Any]) -> str:
    """Methods that give the same frames share one listing."""
    seconds, nanoseconds = divmod(sample["time"], 10**9)
    lines = [f"sample {sample['sample']}: pid {sample['pid']}, tid {sample['tid']}, at {seconds}.{nanoseconds:09}"]
    listings: dict[tuple[str, ...], list[str]] = {}
    for method, walk in sample["walks"].items():
        listings.setdefault(tuple(map(_frame, walk["frames"])), []).append(f"{method} ({walk['stop']})")
    for frames, methods in listings.items():
        lines += [f"  {', '.join(methods)}", *frames]
    return "\n".join(lines) + "\n\n"


def _frame(frame: Mapping[str, Any]) -> str:
    place = frame["file"] or "no file"
    if frame["address"] is not None:
        place += f" at {frame['address']:#x}"
    return printable(f"    {frame['pc']:>18}  {frame['function'] or '?'}  ({place})")
