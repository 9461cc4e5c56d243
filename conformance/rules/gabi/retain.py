"""SHF_GNU_RETAIN."""

from conformance.formats import constants as c
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.subjects import Link
from conformance.model.vocabulary import Level
from conformance.rules.citations import gnu_extension


@link_rule(
    "gabi.retained-section-survives",
    Level.ERROR,
    gnu_extension("GNU as manual, .section flag R (SHF_GNU_RETAIN)"),
    breaks="programs that mark data `__attribute__((retain))` lose it",
    show="grep -a -o '<[A-Z0-9-]*>' {}",
)
def retained_section_survives(link: Link) -> Findings:
    """A section with SHF_GNU_RETAIN survives garbage collection, also after a partial link.

    The flag makes its section a root. A `-r` link must therefore pass the flag on.
    """
    if link.output is None or not link.command.gc_sections or link.scripts:
        return
    output = link.output.elf.contents.whole()
    for source in link.sources:
        for section in source.elf.sections:
            if section.flags & c.SHF_GNU_RETAIN and (data := source.elf.data(section)).startswith(b"<"):
                if data[: data.find(b">") + 1] in output:
                    yield ok()
                else:
                    yield fail(f"{section.name} of {source.name} has SHF_GNU_RETAIN but is not in the output")
