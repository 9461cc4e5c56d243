"""Files of one `check` that carry the same id."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from conformance.formats import build_id as ids
from conformance.model.finding import Findings, fail, not_checked, ok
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


def _groups(files: FileSet, wanted: Callable[[Identity], bool]) -> Iterator[list[Identity]]:
    groups: dict[str, list[Identity]] = defaultdict(list)
    for file in identities(files):
        if file.id and "bad_id" not in file.fact and wanted(file):
            groups[file.id].append(file)
    return (_without_hard_links(group) for group in groups.values() if len(group) > 1)


def _without_hard_links(group: list[Identity]) -> list[Identity]:
    """In an order that does not depend on the scan's, with a file that has sections first."""
    distinct: dict[object, Identity] = {}
    for file in sorted(group, key=lambda file: ("layout" not in file.fact, file.name)):
        try:
            status = os.stat(file.name) if "on_disk" in file.fact else None
        except OSError:
            status = None
        distinct.setdefault((status.st_dev, status.st_ino) if status else file.name, file)
    return list(distinct.values())


def _compared(group: list[Identity], compare: Callable[[Identity, Identity], Difference | None]) -> Findings:
    first, *others = group
    for file in others:
        difference = compare(file, first)
        if difference is None:
            yield ok()
            continue
        message = f"has the same id as {first.name}, {file.id}, but {difference.text}"
        if difference.level is Level.NOTE:
            yield not_checked(message, cause=difference.cause, subject=file.name)
        else:
            yield fail(message, cause=difference.cause, level=difference.level, subject=file.name, other=first.name)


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
    for group in _groups(files, lambda file: not file.debug_only):
        yield from _compared(group, content_difference)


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
    for group in _groups(files, lambda file: "dwarf" in file.fact):
        yield from _compared([file for file in group if _same_code(file, group[0])], dwarf_difference)


def _same_code(a: Identity, b: Identity) -> bool:
    difference = None if a is b or a.debug_only or b.debug_only else content_difference(a, b)
    return difference is None or difference.level is not Level.ERROR
