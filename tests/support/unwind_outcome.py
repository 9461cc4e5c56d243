"""What one `unwind` gave."""

from conformance.jobs.unwind.job import Request, unwind
from conformance.model.records import Measurement, Subject


class Unwound:
    def __init__(self, path, **settings):
        records = list(unwind(Request(str(path), stacks=True, **settings)))
        self.subjects = [record for record in records if isinstance(record, Subject)]
        self.results = [result for subject in self.subjects for result in subject.results]
        self.failures = [result for result in self.results if result.outcome == "fail"]
        self.measurements = [record for record in records if isinstance(record, Measurement)]
        self.samples = [found.labels for found in self.measurements if found.name == "unwind.stack"]
        self.errors = records[-1].errors

    def figure(self, name, **labels):
        return next(m.value for m in self.measurements if m.name == f"unwind.{name}" and m.labels == labels)

    def functions(self, method):
        return [[frame["function"] for frame in sample["walks"][method]["frames"]] for sample in self.samples]

    def stops(self, method):
        return {sample["walks"][method]["stop"] for sample in self.samples}

    def about(self, path):
        return next(subject.about for subject in self.subjects if subject.subject == str(path))
