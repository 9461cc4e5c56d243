"""What the rules of the link proof cite, and how their faults are shown."""

from conformance.model.citations import extension, practice
from conformance.model.rule import Source
from conformance.model.vocabulary import SourceKind

SHOW_CODE = "objdump -dR {} 2>/dev/null || objdump -d {}"
ICF = practice(
    "Tallam and others, Safe ICF: Pointer Safe and Unwinding Aware Identical Code Folding in Gold",
    "https://research.google/pubs/safe-icf-pointer-safe-and-unwinding-aware-identical-code-folding-in-gold/",
)
TLS = extension(
    "Drepper, ELF Handling For Thread-Local Storage",
    "https://www.akkadia.org/drepper/tls.pdf",
)
PSABI = Source(
    SourceKind.SPECIFICATION,
    "Each psABI's linker optimisations, such as appendix B of the x86-64 psABI",
    "https://gitlab.com/x86-psABIs/x86-64-ABI",
)
