"""What a GNU-style linker command line asks for."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from conformance.formats.link_options import FOR_THE_COMPILER, SHORT_SWITCHES, SHORT_WITH_VALUE, SWITCHES, WITH_VALUE

_LONG_OPTIONS = WITH_VALUE | SWITCHES | {f"no-{name}" for name in WITH_VALUE | SWITCHES}
_LONG_NAMES = {
    "(": "start-group",
    ")": "end-group",
    "E": "export-dynamic",
    "L": "library-path",
    "S": "strip-debug",
    "T": "script",
    "Ur": "relocatable",
    "Bshareable": "shared",
    "e": "entry",
    "i": "relocatable",
    "l": "library",
    "o": "output",
    "pic-executable": "pie",
    "q": "emit-relocs",
    "r": "relocatable",
    "s": "strip-all",
    "u": "undefined",
}
INPUT = ""


@dataclass(slots=True)
class LinkCommand:
    items: list[tuple[str, str | None]] = field(default_factory=list)
    """(long name, value) in command order. An input file has the name `INPUT`."""
    unknown: list[str] = field(default_factory=list)
    """The options that no linker which we know has."""

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.items if name in names and value is not None]

    def last(self, name: str) -> str | None:
        values = self.values(name)
        return values[-1] if values else None

    def has(self, name: str) -> bool:
        """Whether a switch is on: given, and not undone by a later `--no-` form."""
        given = [option for option, _ in self.items if option in (name, f"no-{name}")]
        return bool(given) and given[-1] == name

    @property
    def inputs(self) -> list[str]:
        return self.values(INPUT)

    @property
    def output(self) -> str:
        return self.last("output") or "a.out"

    @property
    def entry(self) -> str:
        return self.last("entry") or "_start"

    @property
    def relocatable(self) -> bool:
        return self.has("relocatable")

    @property
    def gc_sections(self) -> bool:
        return self.has("gc-sections")

    @property
    def shared(self) -> bool:
        return self.has("shared")

    @property
    def icf(self) -> str | None:
        """`all` or `safe`, if folding is on."""
        mode = self.last("icf")
        return None if mode == "none" else mode

    @property
    def keywords(self) -> list[str]:
        """The `-z` keywords."""
        return self.values("z")

    @property
    def drops_unloaded(self) -> str | None:
        """The option, if any, that asks for sections which nothing else names to be left out."""
        if "nosectionheader" in self.keywords:
            return "-z nosectionheader"
        return "--orphan-handling=discard" if self.last("orphan-handling") == "discard" else None

    @property
    def build_id(self) -> str | None:
        """The last style asked for; "" for a bare `--build-id`, and None if there is no such option."""
        styles = [
            (value or "") if name == "build-id" else "none"
            for name, value in self.items
            if name in ("build-id", "no-build-id")
        ]
        return styles[-1] if styles else None


def parse_link_command(words: Sequence[str]) -> LinkCommand:
    """Reads the arguments after the program's name. An unknown option is taken to have no separate value."""
    command = LinkCommand()
    remaining = deque(words)
    while remaining:
        word = remaining.popleft()
        if not word.startswith("-") or word == "-":
            command.items.append((INPUT, word))
            continue
        written, equals, attached = word.lstrip("-").partition("=")
        name, value = _long_name(word, written), attached if equals else None
        takes_next = name in WITH_VALUE or (name == "threads" and bool(remaining) and remaining[0].isdigit())
        if name is None and word[1] in SHORT_WITH_VALUE:
            name, value, takes_next = word[1], word[2:] or None, True
        elif name is None:
            name = written
            if name not in SHORT_SWITCHES and not name.startswith(FOR_THE_COMPILER):
                command.unknown.append(word)
        if takes_next and value is None and remaining:
            value = remaining.popleft()
        command.items.append((_LONG_NAMES.get(name, name), value))
    return command


def _long_name(word: str, written: str) -> str | None:
    """As GNU ld has it: after one dash or two, and shortened to any beginning that only one option has."""
    if len(written) < 2 or word[1] in "lo":
        return None
    if written in _LONG_OPTIONS:
        return written
    meant = [name for name in _LONG_OPTIONS if name.startswith(written)]
    return meant[0] if len(meant) == 1 and word[1] not in SHORT_WITH_VALUE else None


def linker_words(driver_words: Sequence[str]) -> list[str]:
    """The linker arguments that a compiler driver's command line spells out."""
    return [part for word in driver_words for part in (word[4:].split(",") if word[:4] == "-Wl," else [word])]
