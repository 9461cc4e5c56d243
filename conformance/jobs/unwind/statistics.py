"""What the walks of a recording add up to, as measurements."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from conformance.jobs.unwind.stepping import Stop
from conformance.jobs.unwind.walks import EH_FRAME, METHODS, Rows, Walk
from conformance.model.records import Measurement

MAX_COUNTED_ADDRESSES = 200_000


@dataclass
class _Method:
    complete: int = 0
    frames: int = 0
    walking_ns: int = 0
    stops: Counter[Stop] = field(default_factory=Counter)


class Statistics:
    def __init__(self) -> None:
        self.samples = 0
        self.methods = {method: _Method() for method in METHODS}
        self._addresses: set[object] = set()

    def add(self, walks: Mapping[str, Walk]) -> None:
        self.samples += 1
        stacks = {method: [frame.pc for frame in walk.frames] for method, walk in walks.items()}
        # Frame pointers and older SFrame tables cannot mark the outermost frame, so another walk may vouch for them.
        whole = [stacks[method] for method, walk in walks.items() if walk.stop is Stop.OUTERMOST]
        for method, walk in walks.items():
            totals = self.methods[method]
            totals.complete += stacks[method] in whole
            totals.frames += len(walk.frames)
            totals.stops[Stop.OUTERMOST if stacks[method] in whole else walk.stop] += 1
        if walks[EH_FRAME].frames and len(self._addresses) < MAX_COUNTED_ADDRESSES:
            first = walks[EH_FRAME].frames[0]
            self._addresses.add((first.binary, first.offset))

    def measurements(self, tables: Mapping[str, Rows]) -> Iterator[Measurement]:
        yield Measurement("unwind.samples", self.samples, "samples")
        capped = "or more" if len(self._addresses) >= MAX_COUNTED_ADDRESSES else ""
        yield Measurement("unwind.sampled-addresses", len(self._addresses), "addresses", note=capped)
        for method, totals in self.methods.items():
            yield Measurement("unwind.complete-stacks", totals.complete, "samples", {"method": method})
            yield Measurement("unwind.frames", totals.frames, "frames", {"method": method})
            for reason, count in totals.stops.most_common():
                yield Measurement("unwind.stops", count, "walks", {"method": method, "reason": reason.value})
            if totals.frames:
                cost = round(totals.walking_ns / totals.frames / 1000, 2)
                yield Measurement("unwind.cost-per-frame", cost, "CPU µs", {"method": method})
            if (rows := tables.get(method)) and rows.decoded:
                cost = round(rows.decoding_ns / 1e6, 2)
                labels = {"method": method, "addresses": rows.decoded}
                yield Measurement("unwind.decoding-cost", cost, "CPU ms", labels)
