"""Sources that several areas cite."""

from conformance.model.rule import Source
from conformance.model.vocabulary import SourceKind

_GABI_CHAPTERS = {
    "2": "02-eheader",
    "3": "03-sheader",
    "4": "04-strtab",
    "5": "05-symtab",
    "6": "06-reloc",
    "7": "07-pheader",
    "8": "08-dynamic",
}


def gabi(clause: str) -> Source:
    """A clause of the gABI, edition 4.2, such as `3.9`."""
    url = f"https://gabi.xinuos.com/elf/{_GABI_CHAPTERS[clause[0]]}.html"
    return Source(SourceKind.SPECIFICATION, f"gABI {clause}", url)


def gnu_extension(citation: str, url: str = "https://sourceware.org/binutils/docs/") -> Source:
    return Source(SourceKind.EXTENSION, citation, url)


def consumer(citation: str, url: str = "") -> Source:
    return Source(SourceKind.CONSUMER, citation, url)


def practice(citation: str, url: str = "") -> Source:
    return Source(SourceKind.PRACTICE, citation, url)


def proposal(citation: str, url: str = "") -> Source:
    return Source(SourceKind.PROPOSAL, citation, url)


DWARF_FRAMES = Source(SourceKind.SPECIFICATION, "DWARF 5, section 6.4", "https://dwarfstd.org/doc/DWARF5.pdf")
