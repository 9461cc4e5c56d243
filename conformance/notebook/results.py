"""What `check`, `run`, `link` and `read_results` return. pandas is imported only when a frame is asked for."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from conformance.base.errors import UserError, unknown
from conformance.model.records import End, Measurement, Record, Run, Subject
from conformance.report.digest import Digest
from conformance.report.faults import TOOLS, Faults, faults_in
from conformance.report.tally import Tally, counted

if TYPE_CHECKING:
    from pandas import DataFrame


class Measurements(list[Measurement]):
    def __repr__(self) -> str:
        return f"<{counted(len(self), 'measurement')}>"

    def to_frame(self) -> "DataFrame":
        """A row for each, with a column for each label."""
        from conformance.report.frames import measurements_frame

        return measurements_frame(self)


class Subjects(list[Subject]):
    def __repr__(self) -> str:
        return f"<{counted(len(self), 'subject')}>"


class Results:
    """The records of one or more runs."""

    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.runs: list[Run] = []
        self.subjects = Subjects()
        self.measurements = Measurements()
        self.ends: list[End] = []
        self.warnings: list[str] = []
        """Torn lines, and runs with no end."""
        for record in records:
            self.add(record)

    def add(self, record: Record) -> None:
        if isinstance(record, Subject):
            self.subjects.append(record)
        elif isinstance(record, Measurement):
            self.measurements.append(record)
        elif isinstance(record, Run):
            self.runs.append(record)
        else:
            self.ends.append(record)

    @property
    def records(self) -> list[Record]:
        return [*self.runs, *self.subjects, *self.measurements, *self.ends]

    @property
    def errors(self) -> list[str]:
        """The inputs that could not be judged."""
        return [error for end in self.ends for error in end.errors]

    @property
    def cells(self) -> Subjects:
        return Subjects(subject for subject in self.subjects if subject.case is not None)

    @property
    def faults(self) -> Faults:
        """Those of linkers and assemblers, gravest first."""
        return Faults(fault for fault in faults_in(Digest.of(self.records)) if fault.blame in TOOLS)

    def to_frame(self, of: Literal["results", "measurements", "faults"] = "results") -> "DataFrame":
        """A tidy frame: one row for each result, measurement or fault."""
        from conformance.report.frames import results_frame

        if of not in (kinds := ("results", "measurements", "faults")):
            raise UserError(unknown("kind of frame", of, kinds))
        if of == "results":
            return results_frame(self.subjects)
        return self.faults.to_frame() if of == "faults" else self.measurements.to_frame()

    @property
    def summary(self) -> str:
        tally = Tally()
        for record in self.records:
            tally.add(record)
        return tally.summary()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Results) and (self.records, self.warnings) == (other.records, other.warnings)

    def __repr__(self) -> str:
        return f"<Results of {self.summary}>"

    def _repr_html_(self) -> str:
        from conformance.report.html import render

        outcomes: dict[str, Counter[str]] = {}
        for cell in self.cells:
            outcomes.setdefault(cell.linker or cell.assembler or "", Counter())[str(cell.outcome)] += 1
        faults = faults_in(Digest.of(self.records))
        faults.sort(key=lambda fault: fault.blame not in TOOLS)
        return render("inline/results.html", results=self, outcomes=outcomes, faults=faults)
