"""What a GNU-style linker command line asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from conformance.formats.link_options import ALIASES, DOUBTED, MODELLED, NO_EFFECT, WITH_VALUE, is_listed

_SPELLINGS = {name for name in (*MODELLED, *NO_EFFECT, *DOUBTED, *ALIASES) if len(name) > 1 and ":" not in name}
_LONG_OPTIONS = _SPELLINGS | {f"no-{name}" for name in _SPELLINGS}
INPUT = ""


@dataclass
class LinkCommand:
    items: list[tuple[str, str | None]] = field(default_factory=list)
    """(long name, value) in command order. An input file has the name `INPUT`."""
    spellings: list[list[str]] = field(default_factory=list)
    """The words of each item."""
    unknown: list[str] = field(default_factory=list)
    """The options that no linker which we know has."""

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self._named(names) if value is not None]

    def last(self, name: str) -> str | None:
        values = self.values(name)
        return values[-1] if values else None

    def last_of(self, *names: str) -> str | None:
        """Which of some options that undo one another counts."""
        return next((name for name, _ in reversed(self._named(names))), None)

    def _named(self, names: Sequence[str]) -> list[tuple[str, str | None]]:
        places = sorted({place for name in names for place in self._places.get(name, ())})
        return [self.items[place] for place in places]

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        """A command may have thousands of inputs, and is asked about each."""
        places: dict[str, list[int]] = {}
        for place, (name, _) in enumerate(self.items):
            places.setdefault(name, []).append(place)
        return places

    def last_keyword(self, *keywords: str) -> str | None:
        """The same for `-z`."""
        return next((word for word in reversed(self.keywords) if word in keywords), None)

    def has(self, name: str) -> bool:
        """Whether a switch is on: given, and not undone by a later `--no-` form."""
        return self.last_of(name, f"no-{name}") == name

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
        return self.last_of("shared", "pie") == "shared"

    @property
    def icf(self) -> str | None:
        """`all` or `safe`, if folding is on."""
        mode = self.last("icf")
        return mode if self.has("icf") and mode != "none" else None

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
    position = 0
    while position < len(words):
        word = words[position]
        following = words[position + 1] if position + 1 < len(words) else None
        name, value = _option(word, following) if word.startswith("-") and word != "-" else (INPUT, word)
        takes_following = value is None and following is not None and _takes(name, following)
        if takes_following:
            value = following
        spelling = list(words[position : position + 1 + takes_following])
        command.items.append((name, value))
        command.spellings.append(spelling)
        if name != INPUT and not is_listed(listed_name(name, value)):
            command.unknown.append(" ".join(spelling))
        position += len(spelling)
    return command


def listed_name(name: str, value: str | None) -> str:
    """How `link_options` lists an item."""
    return f"z:{(value or '').partition('=')[0]}" if name == "z" else name


def _option(word: str, following: str | None) -> tuple[str, str | None]:
    """Its long name, and the value that is part of the word."""
    if word == "-G" and not (following or "")[:1].isdigit():
        return "shared", None
    written, equals, attached = word.lstrip("-").partition("=")
    if name := _long_name(word, written):
        return ALIASES.get(name, name), attached if equals else None
    if _is_short_with_value(word[1]):
        return ALIASES.get(word[1], word[1]), word[2:] or None
    return ALIASES.get(written, written), attached if equals else None


def _takes(name: str, following: str) -> bool:
    return name in WITH_VALUE or name == "z" or (name == "threads" and following.isdigit())


def _is_short_with_value(letter: str) -> bool:
    return ALIASES.get(letter, letter) in WITH_VALUE or letter == "z"


def _long_name(word: str, written: str) -> str | None:
    """As GNU ld has it: after one dash or two, and shortened to any beginning that only one option has."""
    if len(written) < 2 or word[1] in "lo":
        return None
    if written in _LONG_OPTIONS:
        return written
    if _is_short_with_value(word[1]):
        return None
    meant = [name for name in _LONG_OPTIONS if name.startswith(written)]
    return meant[0] if len(meant) == 1 else None


def linker_words(driver_words: Sequence[str]) -> list[str]:
    """The linker arguments that a compiler driver's command line spells out."""
    return [part for word in driver_words for part in (word[4:].split(",") if word[:4] == "-Wl," else [word])]
