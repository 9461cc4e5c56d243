"""Version scripts and dynamic lists, after the VERSION command of GNU ld's manual."""

import re

from conformance.formats.scripts.scanner import Scanner
from conformance.formats.scripts.tree import Pattern

_WORD = re.compile(r'(?:::|(?!/\*)[^\s{};:"#])+')


def parse_version_script(text: str, name: str) -> list[Pattern]:
    """In the order of the text. A dynamic list is a script with anonymous nodes. Raises `Unreadable`."""
    scanner = Scanner(text, name)
    patterns = version_nodes(scanner)
    if not scanner.at_end:
        raise scanner.lacks("a version node")
    return patterns


def version_nodes(scanner: Scanner) -> list[Pattern]:
    patterns: list[Pattern] = []
    while not scanner.at_end and not scanner.sees("}"):
        version = "" if scanner.sees("{") else scanner.word(_WORD)
        scanner.expect("{")
        patterns += _node(scanner, version)
        # The nodes that it depends on mean nothing to a loader.
        while not (scanner.accept(";") or scanner.at_end or scanner.sees("}")):
            scanner.word(_WORD)
    return patterns


def _node(scanner: Scanner, version: str) -> list[Pattern]:
    patterns, local, languages = [], False, ["C"]
    while languages:
        if scanner.accept("}"):
            languages.pop()
        elif not scanner.accept(";"):
            quoted = scanner.sees('"')
            word = scanner.word(_WORD)
            if not quoted and word in ("global", "local") and scanner.accept(":"):
                local = word == "local"
            elif not quoted and word == "extern" and (language := scanner.quoted()) is not None:
                languages.append(language.upper())
                scanner.expect("{")
            elif scanner.sees(";") or scanner.sees("}"):
                patterns.append(Pattern(word, version, local, languages[-1], quoted))
            else:
                raise scanner.lacks("`;`")
    return patterns
