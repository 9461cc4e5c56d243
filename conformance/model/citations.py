"""Sources that several areas cite. A link leads to the edition and the clause that was read."""

from conformance.model.rule import Source
from conformance.model.vocabulary import SourceKind

# The site's /elf/ is the draft of the next edition.
_GABI = "https://gabi.xinuos.com/v42/elf"
_GABI_DRAFT = "https://gabi.xinuos.com/elf"
_BINUTILS = "https://sourceware.org/binutils/docs-2.46"
# Each chapter's page, its own anchor, and those of its sections in order.
_GABI_CHAPTERS = {
    "2": "02-eheader elf-header contents-of-the-elf-header elf-identification data-encoding",
    "3": "03-sheader sections special-section-indexes section-header-table-entry section-type section-flags "
    "the-sh-link-and-sh-info-fields first-section-header-table-entry compressed-sections "
    "rules-for-linking-unrecognized-sections section-groups special-sections",
    "4": "04-strtab string-table",
    "5": "05-symtab symbol-table symbol-table-entry symbol-binding symbol-type symbol-visibility section-index "
    "first-symbol-table-entry symbol-value",
    "6": "06-reloc relocation",
    "7": "07-pheader program-loading program-header-entry segment-types base-address segment-permissions "
    "segment-contents note-sections thread-local-storage",
    "8": "08-dynamic dynamic-linking program-interpreter dynamic-linker dynamic-section shared-object-dependencies "
    "hash-table initialization-and-termination-functions",
}


def _gabi_place(clause: str) -> str:
    chapter, _, section = clause.partition(".")
    page, *anchors = _GABI_CHAPTERS[chapter].split()
    return f"{page}.html#{anchors[int(section or 0)]}"


def gabi(clause: str) -> Source:
    """A clause of the gABI, edition 4.2, such as `3.9`."""
    return Source(SourceKind.SPECIFICATION, f"gABI {clause}", f"{_GABI}/{_gabi_place(clause)}")


def gabi_draft(clause: str) -> Source:
    return Source(SourceKind.DRAFT, f"gABI 4.3 draft, {clause}", f"{_GABI_DRAFT}/{_gabi_place(clause)}")


def extension(citation: str, url: str) -> Source:
    return Source(SourceKind.EXTENSION, citation, url)


def ld_manual(entry: str, node: str = "Options") -> Source:
    return extension(f"GNU ld manual, {entry}", f"{_BINUTILS}/ld/{node}.html")


def as_manual(entry: str, node: str = "Section") -> Source:
    return extension(f"GNU as manual, {entry}", f"{_BINUTILS}/as/{node}.html")


def consumer(citation: str, url: str = "") -> Source:
    return Source(SourceKind.CONSUMER, citation, url)


def practice(citation: str, url: str = "") -> Source:
    return Source(SourceKind.PRACTICE, citation, url)


def inferred_from(source: Source) -> Source:
    """For a rule that follows from a text which does not state it."""
    return practice(f"an inference from {source.citation}", source.url)


def proposal(citation: str, url: str = "") -> Source:
    return Source(SourceKind.PROPOSAL, citation, url)


def linux_file(path: str) -> str:
    return f"https://github.com/torvalds/linux/blob/v6.12/{path}"


def sourceware_file(project: str, path: str) -> str:
    return f"https://sourceware.org/git/?p={project}.git;a=blob;f={path}"


DWARF_FRAMES = Source(SourceKind.SPECIFICATION, "DWARF 5, section 6.4", "https://dwarfstd.org/doc/DWARF5.pdf")
