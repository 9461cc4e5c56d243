"""Opening the one file that a command such as `show` is given."""

import contextlib
from collections.abc import Iterator

from conformance.errors import UserError
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.jobs.check.inputs import Found, Input, Unreadable, entries_of


@contextlib.contextmanager
def opened(path: str) -> Iterator[Elf]:
    """The ELF file at a path, or the only one in it. Damage met inside the block becomes a `UserError`."""
    found = []
    for entry in entries_of(Input(path, named=True)):
        if isinstance(entry, Unreadable):
            raise UserError(entry.message)
        if isinstance(entry, Found):
            found.append(entry)
            if len(found) > 1:
                raise UserError(f"{path}: holds several ELF files; extract the one to look at")
    try:
        yield Elf(found[0].contents)
    except Malformed as error:
        raise UserError(f"{path}: {error}") from None
