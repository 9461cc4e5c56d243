"""Declaring a bug, and what it can do to a link."""

import contextlib
import functools
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from conformance.base import constants as c
from conformance.base.discovery import declared_in
from conformance.formats.elf import Section
from conformance.formats.link_command import parse_link_command
from conformance.formats.relocations import Relocation, relocations_in
from conformance.formats.symbols import Symbol, symbols_in
from conformance.fuzz.mutation import Edit

OFFSET, TYPE, SYMBOL, ADDEND = 0, 8, 12, 16
"""Within a relocation."""
INFO, OTHER, SHNDX, VALUE = 4, 5, 6, 8
"""Within a symbol."""
_ENTRY = 24


class FaultyLink:
    def __init__(self, linker: str, words: list[str]) -> None:
        self.words = words
        self.command = parse_link_command(words)
        self._linker = linker
        self._status: int | None = None

    def perform(self, one: "Bug") -> int:
        # A link that lacks what the bug spoils comes out right.
        with contextlib.suppress(LookupError, StopIteration):
            one.plant(self)
        return self._run()

    def objects(self) -> Iterator[Edit]:
        """The build's own, one by one. The linker gets each as it is left."""
        for position, word in enumerate(self.words):
            if word.endswith(".o") and "/" not in word and word in self.command.inputs:
                edit = Edit(Path(word).read_bytes(), min)
                yield edit
                self.substitute(position, bytes(edit.data))

    def substitute(self, position: int, contents: bytes) -> None:
        """Gives the linker other contents for the file that a word names."""
        option, equals, name = self.words[position].rpartition("=")
        if contents != Path(name).read_bytes():
            Path(f"faulty-{name}").write_bytes(contents)
            self.words[position] = f"{option}{equals}faulty-{name}"

    @contextlib.contextmanager
    def output(self) -> Iterator[Edit]:
        if self._run() or not self.command.inputs:
            raise LookupError
        path = Path(self.command.output)
        edit = Edit(path.read_bytes(), min)
        yield edit
        path.write_bytes(edit.data)

    def _run(self) -> int:
        if self._status is None:
            self._status = subprocess.call([self._linker, *self.words])
        return self._status


def relocations(edit: Edit, *tables: str) -> Iterator[tuple[int, Relocation, Section]]:
    """Each with its offset in the file and the section that it applies to. `tables` are the starts of their names."""
    for table in edit.elf.sections_of_type(c.SHT_RELA):
        if table.name.startswith(tables or ""):
            for position, entry in enumerate(relocations_in(edit.elf, table)):
                yield table.offset + _ENTRY * position, entry, edit.elf.sections[table.info]


def symbols(edit: Edit, table_name: str = ".symtab") -> Iterator[tuple[int, Symbol]]:
    """Each with its offset in the file."""
    table = edit.section(table_name)
    return ((table.offset + _ENTRY * symbol.index, symbol) for symbol in symbols_in(edit.elf, table)[1:])


def home(entry: Relocation) -> str:
    """The name of the section that a relocation's symbol is in."""
    return entry.symbol.section.name if entry.symbol and entry.symbol.section else ""


@dataclass(frozen=True, eq=False)
class Bug:
    plant: Callable[[FaultyLink], None]
    specimen: str
    """A stock case whose link it spoils."""
    source: str
    """The fix or report that it imitates."""
    linker: str

    @property
    def name(self) -> str:
        return self.plant.__name__.replace("_", "-")

    @property
    def fault(self) -> str:
        return self.plant.__doc__ or ""


def bug(
    specimen: str, source: str = "", linker: str = "gnu-ld-2.46.1"
) -> Callable[[Callable[[FaultyLink], None]], Bug]:
    return lambda plant: Bug(plant, specimen, source, linker)


@functools.cache
def bugs() -> dict[str, Bug]:
    return {found.name: found for found in declared_in("conformance.experiments.bugs", Bug, ["__main__"])}
