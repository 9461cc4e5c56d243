"""The relocations that tie FDEs to their functions."""

from collections import defaultdict

from conformance.formats.groups import group_by_member
from conformance.formats.relocations import Relocation, relocations_of
from conformance.model.citations import gabi, practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.sframe._access import containers_of
from conformance.rules.sframe._sources import MERGES

_SHOW = "readelf -rW --sframe {}"


def _by_offset(relocations: list[Relocation], base: int) -> dict[int, list[Relocation]]:
    found = defaultdict(list)
    for relocation in relocations:
        # Linkers blank the relocation for a discarded section by its type or by its symbol.
        if relocation.symbol and not (relocation.form and relocation.form.kind == "none"):
            found[relocation.offset - base].append(relocation)
    return found


@file_rule(
    "sframe.starts-relocated",
    Level.ERROR,
    practice("every assembler relocates each FDE's start field, and nothing else in the section"),
    breaks="the next link, which writes addresses into the wrong bytes or leaves an FDE without one",
    origin=Blame.ASSEMBLER,
    feature=MERGES,
    despite_feature=("astray",),
    show=_SHOW,
)
def starts_relocated(file: File) -> Findings:
    """In an object, each FDE has one PC-relative relocation, on its start field and of that field's width.

    GNU ld before 2.45 merges tables under `-r` but leaves the relocations where they were, so that only
    the same linker can finish the link. Other linkers keep the FDE of a discarded COMDAT copy and drop
    its relocation.
    """
    for container in containers_of(file) if file.elf.relocatable else ():
        if not container.section or container.damage or not container.tables:
            continue
        relocations = _by_offset(relocations_of(file.elf, container.section), 0)
        fields = {function.position: function for table in container.tables for function in table.functions}
        if astray := sorted(relocations.keys() - fields.keys()):
            bare = len(fields.keys() - relocations.keys())
            message = f"the relocation at {container}+{astray[0]:#x} is on no FDE's start field; {bare} FDEs have none"
            yield fail(message, cause="astray", count=len(astray))
            continue
        for position, function in fields.items():
            found, width = relocations.get(position, []), function.table.header.start_size
            place = f"FDE {function.number}, at {container}+{position:#x},"
            if len(found) != 1:
                yield fail(f"{place} has {len(found)} relocations, not one", cause="several" if found else "missing")
            elif not (form := found[0].form) or (form.kind, form.width) != ("pc-relative", width):
                name = form.name if form else f"type {found[0].type}"
                yield fail(f"{place} is relocated by {name}, not by a {width}-byte PC-relative type", cause="type")
            else:
                yield ok()


@file_rule(
    "sframe.emitted-relocations-match",
    Level.WARNING,
    practice("--emit-relocs describes the output, for tools that rewrite it"),
    breaks="post-link optimisers that move functions and apply these relocations again",
    feature=MERGES,
    show=_SHOW,
)
def emitted_relocations_match(file: File) -> Findings:
    """Each relocation that `--emit-relocs` keeps for the table is on an FDE's start, and names that function.

    GNU ld sorts the FDEs but not their relocations. The table itself is right, and stack tracers do not
    look at relocations. FDEs that the linker made for its stubs have none.
    """
    for container in containers_of(file) if file.elf.linked else ():
        if not container.section or container.damage:
            continue
        relocations = _by_offset(relocations_of(file.elf, container.section), container.address)
        fields = {f.position: f for table in container.tables for f in table.functions} if relocations else {}
        for position, (relocation, *_) in relocations.items():
            target = ((relocation.symbol.value if relocation.symbol else 0) + relocation.addend) % (1 << 64)
            place = f"the relocation at {container}+{position:#x}"
            if (function := fields.get(position)) is None:
                yield fail(f"{place} is on no FDE's start field", cause="stale")
            elif function.start != target:
                message = f"{place} names {target:#x}, but FDE {function.number} there is for {function.start:#x}"
                yield fail(message, cause="stale")
            else:
                yield ok()


@file_rule(
    "sframe.no-reference-into-group",
    Level.WARNING,
    gabi("3.9"),
    breaks="links by gold and LLD, which refuse the object when its group is a duplicate",
    remedy="link with a linker that merges SFrame, or assemble without --gsframe",
    blame=Blame.FORMAT,
    show="readelf -grW {}",
)
def no_reference_into_group(file: File) -> Findings:
    """An object's SFrame section does not refer to a local symbol inside a section group.

    The gABI forbids such a reference from outside the group, because the group may be discarded. An
    object has one table for all its functions, so every assembler breaks the rule for any COMDAT
    function: the format is to blame, and each object gets one warning.
    """
    for container in containers_of(file) if file.elf.relocatable else ():
        if section := container.section:
            groups = group_by_member(file.elf)
            for relocation in relocations_of(file.elf, section):
                symbol = relocation.symbol
                group = groups.get(symbol.section.index) if symbol and symbol.local and symbol.section else None
                if group and group is not groups.get(section.index):
                    message = f"{section.name} refers to the local symbol {symbol} inside the group {group.signature}"
                    yield fail(message, cause="local-in-group")
                else:
                    yield ok()
