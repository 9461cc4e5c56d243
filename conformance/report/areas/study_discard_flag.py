"""The account of the study of SHF_OS_NONCONFORMING_DISCARD."""

from collections.abc import Sequence

from conformance.model.records import Measurement
from conformance.report.study import FAILURES, Blocks, Heading, Table, Trial, by_linker, legend, listed, messages
from conformance.report.tally import counted

TITLE = "SHF_OS_NONCONFORMING_DISCARD on real linkers"
THREAD = "the proposal on the generic-abi list", "https://groups.google.com/g/generic-abi/c/3ZMVJDF79g8"

_OS_TYPES = range(0x60000000, 0x70000000)
_FATES = {
    "kept": "the table has exactly the entries of the code that was linked",
    "dropped": "the link succeeds, and the table is gone",
    "stale": "the table has an entry for code that is gone",
    "partial": "the table lacks an entry for code that was linked",
    "pins": "the unused function is still there",
    "merged": "one table",
    "unmerged": "one table for each object, end to end",
    "garbled": "a section that cannot be read as SFrame",
    **FAILURES,
}
_SITUATIONS = {
    "plain": "plain link",
    "COMDAT": "COMDAT duplicate",
    "GC": "--gc-sections",
    "/DISCARD/": "/DISCARD/ of code",
}


def answer(trial: Trial) -> str:
    before, flagged = trial.of("marking", marking="no flag"), trial.of("marking", marking="new flag")
    if not before:
        return ""
    changed = sum(old.value != new.value for old, new in zip(before, flagged, strict=True))
    failing = [at for at, cell in enumerate(before) if _failed(cell)]

    def after(marking: str) -> list[int]:
        return _fates([trial.of("marking", marking=marking)[at] for at in failing])

    linkers = listed(before[at].labels["linker"] for at in failing)
    cured, lost = after("new flag, model")[1], _right_tables_lost(trial)
    cost = f"{counted(len(lost), 'right SFrame table')} ({listed(c.labels['linker'] for c in lost)})" if lost else ""
    return (
        f"A flag that lets a linker discard a section which it does not recognise would cure {cured} of the "
        f"{counted(len(failing), 'link')} that fail here, each by losing the section. "
        + (
            f"It would also cost {cost}. "
            if cost
            else "It would cost no right SFrame table. " * bool(trial.of("sframe"))
        )
        + f"On today's linkers the flag changes {changed} of {sum(cell.value != 'n/a' for cell in before)} links. "
        f"Those that fail are by {linkers}. SHF_EXCLUDE cures {after('EXCLUDE')[1]} in the same way today. Groups with "
        f"SHF_LINK_ORDER cure {after('groups, LINK_ORDER')[0]} and keep the table."
    )


def deployed(trial: Trial) -> Blocks:
    cells = trial.of("marking")
    if not cells:
        return
    yield Heading("The flag beside the means that exist")
    yield (
        f"Each of two objects has a loaded table of the unknown type {trial.parameters.get('section-type')} that "
        f"points at its functions, as .sframe does. The new flag has no number, so "
        f"{trial.parameters.get('discard-bit')} stands for it. The model is a filter that removes the flagged "
        "sections before the real linker runs. Under `groups` the table has no flag, and is cut into one piece "
        "for each function, in that function's section group."
    )
    for situation, title in _SITUATIONS.items():
        if own := trial.of("marking", situation=situation):
            yield by_linker(title, own, "marking")
    yield legend(_FATES, cells)
    before, flagged, modelled = (trial.of("marking", marking=m) for m in ("no flag", "new flag", "new flag, model"))
    changed = [new for old, new in zip(before, flagged, strict=True) if old.value != new.value]
    made = sum(cell.value != "n/a" for cell in before)
    by = f", with {listed(cell.labels['linker'] for cell in changed)}" if changed else ""
    yield f"On the linkers as they are, the flag changes {len(changed)} of {made} outcomes{by}."
    others = {
        "new flag, model": modelled,
        "EXCLUDE": trial.of("marking", marking="EXCLUDE"),
        "groups": trial.of("marking", marking="groups"),
        "groups, LINK_ORDER": trial.of("marking", marking="groups, LINK_ORDER"),
    }
    failing = [at for at, cell in enumerate(before) if _failed(cell)]
    yield f"Without a flag, {len(failing)} of those {made} links fail. What becomes of them:"
    rows = [[name, *_fates([after[at] for at in failing])] for name, after in others.items()]
    yield Table(("with", "table kept", "dropped", "wrong", "still fail"), rows)
    yield by_linker("the flag's bit", trial.of("bit"))
    if cleared := [cell.labels["linker"] for cell in trial.of("bit", situation="-r") if cell.value == "cleared"]:
        yield f"After -r by {listed(cleared)}, a linker that knows the flag would no longer see it."
    yield messages(cells, "situation", "marking")


def sframe(trial: Trial) -> Blocks:
    cells, generation = trial.of("sframe"), trial.of("generation")
    yield from trial.gaps("discard-flag.sframe")
    if not cells or not generation:
        return
    yield Heading("Which SFrame links it would cure")
    made = generation[0]
    yield (
        f"The same programs with real tables from {made.labels['assembler']} --gsframe ({made.value}, type "
        f"{made.labels['type']:#x}). The model discards .sframe only if its type is OS-specific and the linker "
        "behind it does not recognise that type. That is probed with SHF_OS_NONCONFORMING; a linker that ignores "
        "that flag counts as knowing the type if it treats SFrame specially."
    )
    yield by_linker("link, .sframe has", cells)
    yield legend(_FATES, cells)
    if made.labels["type"] not in _OS_TYPES:
        yield "This assembler's tables have no OS-specific type, so by the proposal's words the flag cannot act."
        return
    pairs = list(zip(trial.of("sframe", marking="no flag"), trial.of("sframe", marking="model"), strict=True))
    failing = [new for old, new in pairs if _failed(old)]
    unusable = [new for old, new in pairs if not _failed(old) and old.value not in ("merged", "dropped", "n/a")]
    yield (
        f"The model cures {sum(not _failed(cell) for cell in failing)} of {counted(len(failing), 'failing link')}, "
        f"and removes the section from {sum(cell.value == 'dropped' for cell in unusable)} of the "
        f"{counted(len(unusable), 'output')} where it is not one right table. Those programs then have no SFrame."
    )
    if lost := _right_tables_lost(trial):
        yield (
            f"It takes {counted(len(lost), 'right table')} from {listed(c.labels['linker'] for c in lost)}, which "
            "merges SFrame but does not count its type as recognised. That linker would have to change both."
        )
    knowing = {cell.labels["linker"] for cell in trial.of("sframe", row="knows the type") if cell.value == "yes"}
    plain = trial.of("sframe", situation="plain", marking="model")
    if skewed := [c.labels["linker"] for c in plain if c.labels["linker"] in knowing and c.value != "merged"]:
        yield f"The flag does not act where a linker knows the type but does not merge this version: {listed(skewed)}."
    excluded = trial.of("sframe", situation="plain", marking="EXCLUDE")
    if spared := [old.labels["linker"] for old, new in zip(plain, excluded, strict=True) if _loses(old, new)]:
        yield f"SHF_EXCLUDE also takes the table from {listed(spared)}, where the new flag leaves it merged."
    yield messages(cells, "row")


def side_conditions(trial: Trial) -> Blocks:
    if not trial.of("condition"):
        return
    yield Heading("The side conditions")
    yield (
        "These were floated on the binutils list, with the question whether they need specifying. First, a section "
        "tied by sh_link goes too. We read that as a section whose sh_link names the flagged one. Read the other way, "
        "a flagged table with SHF_LINK_ORDER would take its code along. The fate of a SHF_LINK_ORDER companion:"
    )
    yield by_linker("table marked with", trial.of("condition", condition="sh_link"))
    yield (
        "Second, no relocation from outside may refer to the section. Here .data breaks that, through a local symbol "
        "in the same object or a global one from the other. The model leaves such a symbol undefined. The table's fate:"
    )
    yield by_linker("reference", trial.of("condition", condition="reference"))
    ties = {cell.labels["by"]: cell.value for cell in trial.of("ties")}
    if ties.get("sframe"):
        yield (
            f"The study's {ties['sframe']} real .sframe sections are named by {ties['relocation']} outside "
            f"relocations, {ties['sh_link']} sh_link fields and {ties['sh_info']} sh_info fields."
        )
    yield (
        "The wording misses sh_info. A relocation section names its target there, and its sh_link names the symbol "
        "table, so the clause does not reach it. A filter that follows the words leaves relocations whose target is "
        "an inactive header:"
    )
    yield by_linker("the filter follows", trial.of("condition", condition="sh_info"))
    yield (
        "That is a gap in the text, not a forecast: a real implementation would probably drop relocations with their "
        "section, as it does for SHF_EXCLUDE. Everywhere else the model follows sh_info too."
    )
    yield messages(trial.of("condition"), "condition", "row")


SECTIONS = (deployed, sframe, side_conditions)


def _failed(cell: Measurement) -> bool:
    return cell.value in FAILURES and cell.value != "n/a"


def _loses(without: Measurement, marked: Measurement) -> bool:
    return without.value == "merged" and marked.value == "dropped"


def _right_tables_lost(trial: Trial) -> list[Measurement]:
    pairs = zip(trial.of("sframe", marking="no flag"), trial.of("sframe", marking="model"), strict=True)
    return [new for old, new in pairs if _loses(old, new)]


def _fates(cells: Sequence[Measurement]) -> list[int]:
    right, gone = (sum(cell.value == fate for cell in cells) for fate in ("kept", "dropped"))
    failed = sum(map(_failed, cells))
    return [right, gone, len(cells) - right - gone - failed, failed]
