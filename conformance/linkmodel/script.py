"""The one reader of linker scripts: which files and sections they name, and which symbols they assign."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

from conformance.formats.memo import memoised
from conformance.model.subjects import Link

_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_TOKEN = re.compile(r'"([^"]*)"|(==|[(){};,=]|[^\s(){};,="]+)')
_ASSIGNED = re.compile(r'([A-Za-z_.$][\w.$]*)"?\s*(?:[-+*/&|]|<<|>>)?=(?!=)')
_KEYWORD = re.compile(r"[A-Z_]+")
_BEYOND_US = {"INCLUDE", "NOLOAD", "OVERLAY", "REVERSE", "CLASS", "INHIBIT_COMMON_ALLOCATION"}
_BEYOND_US |= {"INFO", "COPY", "DSECT"}
_ONLY_NAMES_FILES = {"INPUT", "GROUP", "OUTPUT_FORMAT", "OUTPUT_ARCH", "SEARCH_DIR", ";"}
_DEEPEST = 32


class _Term(NamedTuple):
    word: str
    """Or the opening bracket."""
    inside: "list[_Term]"


class Description(NamedTuple):
    """An input section description."""

    patterns: list[str]
    discards: bool
    keeps: bool
    plain: bool
    """It takes from every file, with no exception."""


class Script:
    def __init__(self, texts: Sequence[str]) -> None:
        text = _COMMENT.sub(" ", "\n".join(texts))
        self.present = bool(texts)
        self.words = set(re.findall(r"[A-Za-z_.$][\w.$]*", text))
        self.assigned = set(_ASSIGNED.findall(text))
        self.understood = self.words.isdisjoint(_BEYOND_US)
        terms = _parse(text)
        self.lays_out = any(term.word not in (*_ONLY_NAMES_FILES, "(") for term in terms)
        """False for the kind of script that stands in for a library."""
        self.files = [word for word in _arguments(terms, "INPUT", "GROUP") if word != "AS_NEEDED"]
        self.entry = next(reversed(_arguments(terms, "ENTRY")), None)
        bodies = (after.inside for term, after in pairwise(terms) if term.word == "SECTIONS")
        self.descriptions = [description for body in bodies for description in _output_sections(body)]

    def discards(self, name: str) -> bool | None:
        """None where the script is too intricate to tell."""
        for position, description in enumerate(self._matching(name)):
            if description.discards:
                return True if description.plain and not position else None
        return False

    def keeps(self, name: str) -> bool:
        """Whether the section surely goes to a `KEEP`."""
        first = next(self._matching(name), None)
        return bool(first and first.keeps and first.plain and not first.discards)

    def mentions(self, name: str) -> bool:
        return any(self._matching(name))

    def _matching(self, name: str) -> Iterator[Description]:
        return (one for one in self.descriptions if any(fnmatchcase(name, pattern) for pattern in one.patterns))


@memoised
def script_of(link: Link) -> Script:
    script = Script(link.scripts)
    script.present |= link.command.has("script")
    script.understood &= len(link.scripts) >= len(link.command.values("script"))
    return script


def symbol_patterns(text: str) -> dict[str, list[str]]:
    """The `global` and `local` patterns of a version script or dynamic list. `extern` stands for a block of them."""
    text = re.sub(r"\b(global|local)\s*:(?!:)", r"\1: ", re.sub(r"#.*", "", _COMMENT.sub(" ", text)))
    patterns: dict[str, list[str]] = {"global": [], "local": []}
    for node in _parse(text):
        scope = "global"
        for before, term in pairwise([_Term(";", []), *node.inside]):
            if term.word in ("global:", "local:"):
                scope = term.word[:-1]
            elif term.word not in (";", "{") and before.word != "extern":
                patterns[scope].append(term.word)
    return patterns


def _parse(text: str) -> list[_Term]:
    nest: list[list[_Term]] = [[]]
    for quoted, word in _TOKEN.findall(text):
        if word in (")", "}"):
            del nest[max(len(nest) - 1, 1) :]
        elif word != ",":
            nest[-1].append(_Term(word or quoted, []))
            if word in ("(", "{") and len(nest) < _DEEPEST:
                nest.append(nest[-1][-1].inside)
    return nest[0]


def _words(terms: list[_Term]) -> Iterator[str]:
    for term in terms:
        yield from _words(term.inside) if term.word == "(" else [term.word]


def _arguments(terms: list[_Term], *commands: str) -> list[str]:
    return [word for term, after in pairwise(terms) if term.word in commands for word in _words(after.inside)]


def _output_sections(terms: list[_Term]) -> Iterator[Description]:
    discards = False
    for term in terms:
        discards |= term.word.startswith("/DISCARD/")
        if term.word == "{":
            yield from _descriptions(term.inside, discards, keeps=False)
            discards = False


def _descriptions(terms: list[_Term], discards: bool, *, keeps: bool) -> Iterator[Description]:
    in_assignment, plain = False, True
    for term, after in pairwise([*terms, _Term(";", [])]):
        in_assignment = term.word != ";" and (in_assignment or after.word == "=" or after.word in ("+", "-"))
        if in_assignment or term.word == ";" or (term.word == "(" and after.word != "("):
            continue
        if term.word == "KEEP":
            yield from _descriptions(after.inside, discards, keeps=True)
        elif _KEYWORD.fullmatch(term.word):
            plain &= term.word not in ("EXCLUDE_FILE", "INPUT_SECTION_FLAGS")
        else:
            # A bare file name stands for all of that file's sections.
            words = list(_words(after.inside)) if after.word == "(" else ["*"]
            patterns = [word for word in words if word == "COMMON" or not _KEYWORD.fullmatch(word)] or words
            yield Description(patterns, discards, keeps, plain and term.word == "*" and "EXCLUDE_FILE" not in words)
            plain = True
