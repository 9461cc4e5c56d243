"""Input section descriptions, such as `KEEP(*crt*.o(SORT(.ctors.*)))`."""

import re

from conformance.base import constants as c
from conformance.formats.scripts.scanner import WILDCARD, Scanner, Unreadable
from conformance.formats.scripts.tree import Description, SectionPattern

_SORTS = {
    "SORT": "name",
    "SORT_BY_NAME": "name",
    "SORT_BY_ALIGNMENT": "alignment",
    "SORT_BY_INIT_PRIORITY": "priority",
    "SORT_NONE": "none",
    "REVERSE": "reverse",
}
_MOST_SORTS = 4
_FLAG = re.compile(r"(!?)\s*(\w+)")
_OTHER_FLAGS = {"SHF_ARM_PURECODE": 0x20000000, "SHF_AARCH64_PURECODE": 0x20000000}


def description(scanner: Scanner) -> Description:
    keeps = bool(scanner.keyword("KEEP", before="("))
    if keeps:
        scanner.expect("(")
    with_flags, without_flags = _flags(scanner)
    found = Description(file="*", patterns=(), keeps=keeps, with_flags=with_flags, without_flags=without_flags)
    if scanner.keyword("CLASS", before="("):
        _names(scanner)
    else:
        found.file_sorts = _sorts(scanner)
        found.excluded = _excluded(scanner)
        found.file = scanner.word(WILDCARD)
        for _ in found.file_sorts:
            scanner.expect(")")
        # A bare file name stands for all of that file's sections.
        found.patterns = tuple(_patterns(scanner, ())) if scanner.accept("(") else (SectionPattern("*"),)
    if keeps:
        scanner.expect(")")
    return found


def _flags(scanner: Scanner) -> tuple[int, int]:
    flags = {"": 0, "!": 0}
    if scanner.keyword("INPUT_SECTION_FLAGS", before="("):
        scanner.expect("(")
        while not scanner.accept(")"):
            found = scanner.peek(_FLAG)
            if not found or not (value := _flag(found[2])):
                raise scanner.lacks("a section flag")
            scanner.take(_FLAG)
            flags[found[1]] |= value
            scanner.accept("&")
    return flags[""], flags["!"]


def _flag(word: str) -> int:
    if re.fullmatch(r"0x[0-9a-fA-F]{1,15}|[1-9][0-9]{0,15}", word):
        return int(word, 0)
    return _OTHER_FLAGS.get(word) or (getattr(c, word, 0) if word.startswith("SHF_") else 0)


def _sorts(scanner: Scanner) -> tuple[str, ...]:
    """Takes their opening parentheses too."""
    sorts: list[str] = []
    while len(sorts) < _MOST_SORTS and (keyword := scanner.keyword(*_SORTS, before="(")):
        scanner.expect("(")
        sorts.append(_SORTS[keyword])
    return tuple(sorts)


def _excluded(scanner: Scanner) -> tuple[str, ...]:
    return _names(scanner) if scanner.keyword("EXCLUDE_FILE", before="(") else ()


def _names(scanner: Scanner) -> tuple[str, ...]:
    scanner.expect("(")
    names = []
    while not scanner.accept(")"):
        names.append(scanner.word(WILDCARD))
        scanner.accept(",")
    return tuple(names)


def _patterns(scanner: Scanner, sorts: tuple[str, ...]) -> list[SectionPattern]:
    """Up to and with the closing parenthesis."""
    patterns: list[SectionPattern] = []
    carried: tuple[str, ...] = ()
    while not scanner.accept(")"):
        if inner := _sorts(scanner):
            if len(sorts) + len(inner) > _MOST_SORTS:
                raise Unreadable(f"{scanner.where}: sorts are nested more than {_MOST_SORTS} deep")
            patterns += _patterns(scanner, sorts + inner)
            for _ in inner[1:]:
                scanner.expect(")")
            carried = ()
        else:
            excluded = _excluded(scanner)
            carried = excluded or carried
            patterns.append(SectionPattern(scanner.word(WILDCARD), sorts, excluded, carried))
        scanner.accept(",")
    return patterns
