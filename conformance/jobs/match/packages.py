"""Finds the counterpart of a file among the members of a package."""

import os

from conformance.base.errors import UserError
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.jobs.check.inputs import Found, Input, Unreadable, entries_of
from conformance.rules.buildid.sides import Side, side_of


def members_of(path: str) -> list[Side]:
    """Empty for a plain file, a compressed one or a kernel image, which are no packages."""
    sides = []
    for entry in entries_of(Input(path, named=True)):
        if isinstance(entry, Unreadable):
            raise UserError(entry.message)
        if isinstance(entry, Found) and entry.name != path:
            try:
                sides.append(side_of(entry.name, Elf(entry.contents), path))
            except Malformed as error:
                raise UserError(f"{entry.name}: {error}") from None
    return sides


def counterpart(file: Side, members: list[Side]) -> Side | None:
    """By id, then by name, so that another build of the same program is told from its absence."""
    names = {_last_part(file.path), file.file.fact.get("link", [""])[0] if file.file else ""}
    named = [member for member in members if _last_part(member.path) in names]
    same_id = [member for member in (*named, *members) if file.id and member.id == file.id]
    return next(iter(same_id + named + (members if len(members) == 1 else [])), None)


def _last_part(path: str) -> str:
    return os.path.basename(path.rpartition("!")[2])
