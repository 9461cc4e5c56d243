"""Terminal output of `fuzz`: each saved case as it is found, then what was tried."""

from collections.abc import Iterator

from conformance.model.records import Measurement, Record, Subject
from conformance.report.escape import printable
from conformance.report.tables import text_table
from conformance.report.tally import Tally, counted
from conformance.report.text import TextStream, tools_of


class FuzzStream(TextStream):
    def __init__(self, tally: Tally, *, verbose: bool = False) -> None:
        super().__init__(tally, verbose=verbose)
        self._saved: set[str] = set()

    def add(self, record: Record) -> Iterator[str]:
        if isinstance(record, Measurement):
            self._measurements.append(record)
        elif isinstance(record, Subject) and record.worst:
            path, tools = record.about["saved"], tools_of(record)
            leads = (result for result in record.not_passed if result.evidence.get("harmful"))
            shown = record.worst if record.worst.outcome.is_finding else next(leads, record.worst)
            if path in self._saved:
                yield f"    also with: {printable(tools)}\n"
            else:
                yield self._paragraph(path, shown, f"with: {tools}")
            self._saved.add(path)

    def finish(self) -> Iterator[str]:
        batches = [one for one in self._measurements if one.name == "fuzz-inputs"]
        symptoms = [one for one in self._measurements if one.name == "fuzz-symptom"]
        rows = [(one.labels["generator"], one.labels["generated"], one.value or 0, one.note) for one in batches]
        yield "\n" + text_table(("generator", "inputs", "judged", ""), rows) + "\n\n"
        if self._verbose and symptoms:
            keys = ("tool", "rule", "outcome", "cause")
            hits = [(*map(one.labels.get, keys), one.value, "yes" * ("expected" in one.labels)) for one in symptoms]
            yield text_table((*keys, "inputs", "expected"), hits) + "\n\n"
        inputs, seed = sum(one.labels["generated"] for one in batches), self.tally.run.settings["seed"]
        expected = sum("expected" in one.labels for one in symptoms)
        summary = f"{counted(inputs, 'input')}: {counted(len(self._saved), 'case')} saved"
        summary += f", {counted(expected, 'expected symptom')} passed over" if expected else ""
        yield f"{summary}. --seed {seed} --inputs {inputs} repeats this run.\n"
