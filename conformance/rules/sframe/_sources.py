"""What the SFrame rules cite, and the words that they share."""

from conformance.model.rule import Source
from conformance.model.vocabulary import SourceKind
from conformance.rules.citations import consumer

GLIBC = consumer("glibc 2.42 backtrace(), built with --enable-sframe")
LINUX = consumer("Linux, the SFrame user-space unwinder patch series of 2026")
BOTH = ("glibc", "linux")

MERGES = "sframe-merge"
"""The feature without which a linker is not held to the rules for a merged table."""
DUMP = "readelf --sframe {}"
DUMP_BYTES = "readelf -lSW -x .sframe {}"
DUMP_BOTH = "readelf --sframe --debug-dump=frames-interp {}"
RELINK = "link with a linker that merges this SFrame generation, such as the GNU ld of the assembler's own release"


def specification(clause: str) -> Source:
    url = "https://sourceware.org/binutils/docs-2.46/sframe-spec.html"
    return Source(SourceKind.SPECIFICATION, f"SFrame specification {clause}", url)
