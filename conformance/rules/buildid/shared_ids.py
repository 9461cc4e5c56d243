"""Files of one `check` that carry the same id."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from conformance.formats import buildid as ids
from conformance.model.finding import Finding, Findings, fail, not_checked, ok
from conformance.model.rule import file_facts, set_rule
from conformance.model.subjects import File, FileSet
from conformance.model.vocabulary import Level
from conformance.rules.buildid._shared import DESIGN, SYSTEMTAP
from conformance.rules.buildid.identity import (
    IDENTITY,
    Difference,
    Identity,
    content_difference,
    dwarf_difference,
    identities,
    identity_fact,
    is_comparable,
)
from conformance.rules.buildid.note import placeholder


@file_facts(IDENTITY)
def identity(file: File) -> dict[str, Any] | None:
    if not is_comparable(file.elf) and ".build-id/" not in file.name:
        return None
    fact = identity_fact(file.elf, can_reopen=file.path is not None)
    values = {note.descriptor for note in ids.id_notes(file.elf) if note.descriptor}
    # The file's own rules have said why such an id names no build.
    return fact | {"bad_id": True} if len(values) > 1 or any(map(placeholder, values)) else fact


def _repeats(files: FileSet, wanted: Callable[[Identity], bool]) -> Iterator[tuple[Identity, Identity]]:
    """Each file whose id an earlier one has, with that one. Only the first file of a shared id is kept."""
    counts = Counter(fact.get("id") for _, fact in files.facts(IDENTITY))
    shared = {value for value, count in counts.items() if value and count > 1}
    firsts: dict[tuple[str, bool], Identity] = {}
    for file in identities(files) if shared else ():
        if file.id in shared and "bad_id" not in file.fact and wanted(file):
            # Files with section headers are best compared with each other, and so are those without.
            sectioned = "layout" in file.fact
            first = firsts.get((file.id, sectioned)) or firsts.get((file.id, not sectioned), file)
            firsts.setdefault((file.id, sectioned), file)
            if first is not file and not _are_one_file(file, first):
                yield file, first


def _are_one_file(a: Identity, b: Identity) -> bool:
    try:
        return "on_disk" in a.fact and "on_disk" in b.fact and os.path.samefile(a.name, b.name)
    except OSError:
        return False


def _verdict(file: Identity, first: Identity, difference: Difference | None) -> Finding:
    if difference is None:
        return ok()
    message = f"has the same id as {first.name}, {file.id}, but {difference.text}"
    if difference.level is Level.NOTE:
        return not_checked(message, cause=difference.cause, subject=file.name)
    return fail(message, cause=difference.cause, level=difference.level, subject=file.name, other=first.name)


@set_rule(
    "buildid.one-id-one-program",
    Level.ERROR,
    SYSTEMTAP,
    breaks="SystemTap accepts the wrong file and places probes at addresses computed for the other",
    remedy="link again, or give the edited file a new id",
    consumers=("systemtap",),
)
def one_id_one_program(files: FileSet) -> Findings:
    """Files that share an id have the same code.

    Every tool that checks an id takes equal ids for equal programs. Copies that were stripped, given
    another RPATH, or differ only outside their loaded sections are not flagged. Equal code with other
    data, as when a launcher has its program's name patched in, is a warning.
    """
    for file, first in _repeats(files, lambda file: not file.debug_only):
        yield _verdict(file, first, content_difference(file, first))


@set_rule(
    "buildid.one-id-one-debug-info",
    Level.WARNING,
    DESIGN,
    breaks="a debug tree or a debuginfod server can hold only one of them, and gdb accepts either",
    consumers=("gdb",),
)
def one_id_one_debug_info(files: FileSet) -> Findings:
    """Files that share an id and hold DWARF hold the same DWARF.

    Compression makes no difference. dwz and debugedit rewrite DWARF and rightly keep the id, so files
    that differ only as those tools could make them are `not-checked`. Files whose code differs too are
    left to `buildid.one-id-one-program`.
    """
    for file, first in _repeats(files, lambda file: "dwarf" in file.fact):
        if _same_code(file, first):
            yield _verdict(file, first, dwarf_difference(file, first))


def _same_code(a: Identity, b: Identity) -> bool:
    difference = None if a.debug_only or b.debug_only else content_difference(a, b)
    return difference is None or difference.level is not Level.ERROR
