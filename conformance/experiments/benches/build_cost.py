"""What `build` adds to a build in which it costs most: one of many small programs."""

from collections.abc import Iterator

from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.timing import OURS, ratio
from conformance.model.completeness import saved_records
from conformance.model.records import Measurement, Subject

_SOURCE = '#include <stdio.h>\nint main(void) { printf("hello, %d\\n", NUMBER); }\n'
_MAKEFILE = """
all: {programs}
{programs}: hello%: hello.c ; $(CC) -O2 -DNUMBER=$* $< -o $@
"""


@benchmark("build-cost")
def build_cost(bench: Bench) -> Iterator[Measurement]:
    """The time of `build` on 60 hello-world programs, against `make -j2` alone."""
    count = 6 if bench.quick else 60
    (bench.folder / "hello.c").write_text(_SOURCE)
    (bench.folder / "Makefile").write_text(_MAKEFILE.format(programs=" ".join(f"hello{n}" for n in range(count))))
    make = ("make", "-j2", "--always-make")
    ours, work = (*OURS, "build", "-o", "links.jsonl", "--", *make), f"building {count} hello-world programs"
    timed = ratio(bench, "build", work, ours, "make -j2 alone", make, 3, 1 if bench.quick else 7)
    links = [record for record in saved_records([bench.folder / "links.jsonl"]) if isinstance(record, Subject)]
    counts = [link.coverage["relocations"] for link in links]
    proved = sum(one["verified"] == one["total"] > 0 for one in counts)
    if proved != count:
        raise CannotMeasure(f"only {proved} of {count} links were proved")
    yield timed
    yield Measurement("build.links-proved", proved, "links", {"of": count})
