"""A partial link must not change what the final link does."""

from dataclasses import replace

from conformance.linkmodel.view import model_of
from conformance.model.citations import practice
from conformance.model.evaluation import failures
from conformance.model.finding import Finding, Findings, fail, not_checked, observed, ok
from conformance.model.rule import build_rule
from conformance.model.subjects import Build, Link
from conformance.model.vocabulary import Level
from conformance.rules.gabi import AREA
from conformance.rules.gabi._kinds import ACCESS_FLAGS, SHOW_LAYOUT


@build_rule(
    "gabi.partial-link-equals-direct",
    Level.ERROR,
    practice(
        "GNU ld manual, -r: the output can in turn serve as input",
        "https://sourceware.org/binutils/docs-2.46/ld/Options.html",
    ),
    breaks="kernel modules and any build that joins objects with `-r` first",
    show=SHOW_LAYOUT,
)
def partial_link_equals_direct(build: Build) -> Findings:
    """Linking the output of `-r` gives what linking its objects directly gives.

    Both links are judged by all the gabi link rules. A failure that only the second has is a failure
    here, at that rule's level; so is a section that ends up with other access rights. Addresses may differ.
    Where no rule decides a section's fate and the two links differ, that is observed.
    """
    links = build.links
    if len(links) < 3:
        if links and links[0].refused:
            yield not_checked("the direct link is refused, so there is nothing to compare", cause="direct-refused")
        return
    direct = {tuple(link.inputs): link for link in links if link.output and not link.command.relocatable}
    for link in links:
        twin = direct.get(tuple(link.sources))
        if twin and twin is not link and link.output and not link.command.relocatable:
            yield from _compare(twin, link)


def _failures(link: Link) -> dict[tuple[str, str], Finding]:
    found: dict[tuple[str, str], Finding] = {}
    for rule in AREA.rules():
        if rule.scope is not Link or rule.level is Level.NOTE or rule.is_proposal:
            continue
        for finding in failures(rule, link):
            if not rule.feature or link.features(rule.feature):
                found.setdefault((rule.id, finding.cause), replace(finding, level=finding.level or rule.level))
    return found


def _compare(direct: Link, indirect: Link) -> Findings:
    found = _failures(indirect)
    known = _failures(direct) if found else {}
    new = {key: finding for key, finding in found.items() if key not in known}
    for (rule_id, _), finding in new.items():
        yield fail(f"only after -r: {finding.message}", cause=rule_id.partition(".")[2], level=finding.level)
    if new:
        return
    first, second = model_of(direct), model_of(indirect)
    for row in range(len(first.inputs)):
        section = first.inputs[row]
        before, after, label = first.place(section), second.place(second.inputs[row]), first.label(section)
        lost = section.section.flags & before.section.flags & ~after.section.flags if before and after else 0
        if before and second.placement.absent[row]:
            yield observed("drops-more", f"{label} is in the direct link, and may be left out, as it is after -r")
        elif after and first.placement.absent[row]:
            yield observed("keeps-more", f"{label} is left out of the direct link, but kept after -r")
        elif after and (lost := lost & ACCESS_FLAGS):
            yield fail(f"only after -r: {label} is in {after.section}, which lacks its flag {lost:#x}", cause="access")
        elif first.placement.found[row] or first.placement.absent[row]:
            yield ok()
