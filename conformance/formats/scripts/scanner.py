"""The text of one script. What makes a word depends on where it stands, so the parser says which kind it wants."""

import re

_BLANK = re.compile(r"(?:\s+|/\*.*?\*/|#[^\n]*)*+", re.DOTALL)
_QUOTED = re.compile(r'"([^"]*)"')
_KEYWORD = re.compile(r"\w+(?![\w.$/\\*?\[-])")
_ANYTHING = re.compile(r"\S{0,30}")
_SHOWN = 70

NAME = re.compile(r'(?:(?!/\*)[^\s(){};,:="#>])+')
"""Of an output section, a region or a segment."""
FILE = re.compile(r'(?:(?!/\*)[^\s(){};,"#])+')
WILDCARD = re.compile(r'[^\s(){};,"#]+')


class Unreadable(Exception):
    """The text is not of the grammar. The message names the file and line."""


class Scanner:
    def __init__(self, text: str, name: str) -> None:
        self._text, self._name = text, name
        self.position = self._counted = self._lines = 0
        self._skip(0)

    @property
    def at_end(self) -> bool:
        return self.position == len(self._text)

    @property
    def where(self) -> str:
        self._lines += self._text.count("\n", self._counted, self.position)
        self._counted = self.position
        return f"{self._name}:{self._lines + 1}"

    def since(self, start: int) -> str:
        """What was read from there on, as one short line."""
        text = " ".join(self._text[start : min(self._read_to, start + 4 * _SHOWN)].split()).removesuffix(";")
        return text if len(text) <= _SHOWN else f"{text[: _SHOWN - 3]}..."

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self._text, self.position)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := self.peek(pattern):
            self._skip(found.end())
        return found

    def sees(self, text: str) -> bool:
        return self._text.startswith(text, self.position)

    def accept(self, text: str) -> bool:
        if found := self.sees(text):
            self._skip(self.position + len(text))
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.lacks(f"`{text}`")

    def keyword(self, *keywords: str, before: str = "") -> str:
        """Takes one of them, if it is next and is followed by `before`. Otherwise empty."""
        found = self.peek(_KEYWORD)
        if not found or found[0] not in keywords or not self._text.startswith(before, self._after_blank(found.end())):
            return ""
        self._skip(found.end())
        return found[0]

    def quoted(self) -> str | None:
        found = self.take(_QUOTED)
        return found[1] if found else None

    def word(self, kind: re.Pattern[str] = NAME) -> str:
        if (quoted := self.quoted()) is not None:
            return quoted
        if found := self.take(kind):
            return found[0]
        raise self.lacks("a name")

    def lacks(self, wanted: str) -> Unreadable:
        found = self.peek(_ANYTHING)
        there = f"`{found[0]}`" if found and found[0] else "the end"
        return Unreadable(f"{self.where}: {there} stands where {wanted} should")

    def _after_blank(self, position: int) -> int:
        blank = _BLANK.match(self._text, position)
        return blank.end() if blank else position

    def _skip(self, position: int) -> None:
        self._read_to, self.position = position, self._after_blank(position)
        if self.sees("/*"):
            raise Unreadable(f"{self.where}: a comment has no end")
