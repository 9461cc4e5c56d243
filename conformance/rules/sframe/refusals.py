"""Links that fail because their inputs have SFrame."""

from conformance.formats.groups import group_by_member, groups
from conformance.model.citations import practice
from conformance.model.finding import Findings, fail, observed, ok, unsupported
from conformance.model.rule import build_rule, link_rule
from conformance.model.subjects import Build, Link
from conformance.model.vocabulary import Level
from conformance.rules.sframe._access import tables_of
from conformance.rules.sframe._inputs import first_flaw, merges, objects_with_sframe


@link_rule(
    "sframe.comdat-duplicates-link",
    Level.ERROR,
    practice("SFrame and COMDAT groups", "https://sourceware.org/bugzilla/show_bug.cgi?id=33370"),
    breaks="nearly every C++ link, once the assembler writes SFrame by default",
)
def comdat_duplicates_link(link: Link) -> Findings:
    """A linker that merges SFrame accepts objects that each describe a copy of one COMDAT function.

    The table of the second object refers to a group that is discarded. The gABI lets a linker refuse
    that, and gold and LLD do: it is `observed` as `blocks-adoption`, since a distribution that uses
    them cannot turn SFrame on. A refusal counts only if the linker also refuses a minimal pair of objects.
    """
    if not (duplicate := _described_duplicate(link)):
        return
    signature, generation = duplicate
    if not link.refused:
        yield ok()
    elif not link.features("sframe-comdat"):
        message = f"the link is refused, because .sframe refers to a discarded copy of the group {signature}"
        if merges(link, generation):
            yield fail(f"{message}: {link.complaint}", cause="refused")
        else:
            message = f"blocks adoption of SFrame: {message}"
            yield observed("blocks-adoption", message, diagnostics=link.complaint)


def _described_duplicate(link: Link) -> tuple[str, str] | None:
    """The signature and the SFrame generation of a group that has an FDE and loses to an earlier copy."""
    if not objects_with_sframe(link):
        return None
    seen: set[str] = set()
    for file in link.inputs:
        for table in tables_of(file):
            for function in table.functions:
                group = group_by_member(file.elf).get(function.section.index) if function.section else None
                if group and group.comdat and group.signature in seen:
                    return group.signature, table.header.generation
        seen |= {group.signature for group in groups(file.elf) if group.comdat}
    return None


@build_rule(
    "sframe.tables-accepted",
    Level.ERROR,
    practice("a linker takes the SFrame generation that it merges"),
    breaks="the build",
)
def tables_accepted(build: Build) -> Findings:
    """A case's link is not refused over tables that the linker can merge.

    Nothing says what a linker must do with a generation that it does not know, or with a mixture, so
    refusing those is `unsupported`. Refusing an object that another linker's `-r` left concatenated or
    wrongly relocated is `observed`: the input is at fault.
    """
    for link in build.links:
        objects = objects_with_sframe(link)
        if not objects or not link.refused or (_described_duplicate(link) and not link.features("sframe-comdat")):
            continue
        generations = sorted({table.header.generation for file in objects for table in tables_of(file)})
        if flaw := first_flaw(link):
            yield observed("refuses-flawed-input", f"{flaw}, and {link.tool} refuses it: {link.complaint}")
        elif foreign := [generation for generation in generations if not merges(link, generation)]:
            message = f"{link.tool} does not merge {' or '.join(foreign)}, and refuses the link: {link.complaint}"
            yield unsupported(message, cause="refused")
        elif not link.has_script:
            yield fail(f"{link.tool} refuses a valid link: {link.complaint}", cause="refused")
    if build.links and not build.links[-1].refused:
        yield ok(sum(bool(objects_with_sframe(link)) for link in build.links))
