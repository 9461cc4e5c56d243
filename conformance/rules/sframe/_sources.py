"""What the SFrame rules cite, and the words that they share."""

from conformance.model.citations import consumer
from conformance.model.rule import Source
from conformance.model.subjects import File, Link
from conformance.model.vocabulary import SourceKind

GLIBC = consumer("glibc 2.42 backtrace(), built with --enable-sframe")
LINUX = consumer("Linux, the SFrame user-space unwinder patch series of 2026")
BOTH = ("glibc", "linux")

MERGES = "sframe-merge"
"""The feature without which a linker is not held to the rules for a merged table."""
DUMP = "readelf --sframe {}"
DUMP_BYTES = "readelf -lSW -x .sframe {}"
DUMP_BOTH = "readelf --sframe --debug-dump=frames-interp {}"
RELINK = "link with a linker that merges this SFrame generation, such as the GNU ld of the assembler's own release"


_NODES = {
    "1.1": "Overview",
    "1.3": "Changes-from-Version-1-to-Version-2",
    "2": "SFrame-Section",
    "2.1": "SFrame-Preamble",
    "2.1.3": "SFrame-Flags",
    "2.2": "SFrame-Header",
    "2.3": "SFrame-Function-Descriptor-Entries",
    "2.3.1": "The-SFrame-FDE-Index",
    "2.4": "SFrame-Frame-Row-Entries",
    "3": "Interpretation-of-SFrame-FREs",
    "3.1.1": "AMD64",
}


def specification(clauses: str) -> Source:
    """The link leads to the first of the clauses."""
    url = f"https://sourceware.org/binutils/docs-2.46/sframe-spec.html#{_NODES[clauses.partition(',')[0]]}"
    return Source(SourceKind.SPECIFICATION, f"SFrame specification {clauses}", url)


def linker_warned(file: File) -> bool:
    """Whether the link that made a file was seen, and printed anything."""
    return isinstance(file.made_by, Link) and bool(file.made_by.diagnostics.strip())
