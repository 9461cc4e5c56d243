"""Version scripts and dynamic lists, after the VERSION command of GNU ld's manual."""

import re
from collections import deque
from typing import NamedTuple

_TOKEN = re.compile(r'/\*.*?(?:\*/|\Z)|#[^\n]*|("[^"]*"|[{};]|(?:::|(?!/\*)[^\s{};:"#])+|[:"])', re.DOTALL)
_WILDCARD = re.compile(r"[*?[\\]")


class Unreadable(Exception):
    """The text is not of this grammar."""


class Pattern(NamedTuple):
    text: str
    version: str = ""
    """The name of its node; empty in an anonymous one."""
    local: bool = False
    language: str = "C"
    quoted: bool = False

    @property
    def has_wildcard(self) -> bool:
        return bool(_WILDCARD.search(self.text))


def parse_version_script(text: str) -> list[Pattern]:
    """In the order of the text. A dynamic list is a script with anonymous nodes."""
    tokens = deque(filter(None, _TOKEN.findall(text)))
    patterns: list[Pattern] = []
    while tokens:
        version = "" if tokens[0] == "{" else tokens.popleft().strip('"')
        _expect(tokens, "{")
        patterns += _node(tokens, version)
        # The nodes that it depends on mean nothing to a loader.
        while tokens and _next(tokens) != ";":
            continue
    return patterns


def _node(tokens: deque[str], version: str) -> list[Pattern]:
    patterns, local, languages = [], False, ["C"]
    while languages:
        token, following = _next(tokens), tokens[0] if tokens else ""
        if token == "}":
            languages.pop()
        elif token in ("global", "local") and following == ":":
            local = token == "local"
            tokens.popleft()
        elif token == "extern" and following.startswith('"'):
            languages.append(tokens.popleft().strip('"').upper())
            _expect(tokens, "{")
        elif token != ";":
            if token in '{:"' or following not in (";", "}"):
                raise Unreadable(f"`{token} {following}` is no pattern")
            quoted = token.startswith('"')
            patterns.append(
                Pattern(text=token.strip('"'), version=version, local=local, language=languages[-1], quoted=quoted)
            )
    return patterns


def _next(tokens: deque[str]) -> str:
    if not tokens:
        raise Unreadable("it ends inside a node")
    return tokens.popleft()


def _expect(tokens: deque[str], wanted: str) -> None:
    if (found := _next(tokens)) != wanted:
        raise Unreadable(f"`{found}` stands where `{wanted}` should")
