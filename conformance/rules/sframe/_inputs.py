"""What a linker was given, and whether it can be held to the result."""

from conformance.formats.memo import memoised
from conformance.formats.sframe_presence import has_sframe
from conformance.model.evaluation import failures
from conformance.model.finding import Finding, not_checked
from conformance.model.subjects import File, Link
from conformance.rules.sframe._access import analysis_of
from conformance.rules.sframe.relocations import starts_relocated


def objects_with_sframe(link: Link) -> list[File]:
    return [file for file in link.inputs if file.elf.relocatable and has_sframe(file.elf)]


def merges(link: Link, generation: str) -> bool:
    return bool(link.features(f"sframe-merge-{generation.lower()}"))


def _flaw_of(file: File) -> str:
    analysis = analysis_of(file)
    if not analysis:
        return ""
    if analysis.sframe.damage or analysis.undecodable or len(analysis.tables) < len(analysis.sframe.tables):
        return "a damaged table"
    if failures(starts_relocated, file):
        return "a table whose relocations do not match its FDEs"
    return "concatenated tables" if len(analysis.tables) > 1 else ""


@memoised
def first_flaw(link: Link) -> str:
    """Names an input whose table no linker has to make sense of. Empty if all are sound."""
    return next((f"{file.name} has {flaw}" for file in objects_with_sframe(link) if (flaw := _flaw_of(file))), "")


def excuse_for(file: File) -> Finding | None:
    """Stands in for the faults of a table that was linked from flawed input."""
    flaw = first_flaw(file.made_by) if isinstance(file.made_by, Link) else ""
    return not_checked(f"the table is wrong, but the input {flaw}", cause="flawed-input") if flaw else None


def relocations_astray(file: File) -> bool:
    return any(finding.cause == "astray" for finding in failures(starts_relocated, file))
