"""The one reader of linker scripts: which files and sections they name, and which symbols they assign.

It knows which statement takes a section, but evaluates no expression. What that leaves open is for `doubts`.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from conformance.formats.globs import glob

_COMMENT = r"/\*.*?(?:\*/|\Z)|(?<![^\s;{}])#[^\n]*"
_TOKEN = re.compile(_COMMENT + r'|"([^"]*)"|([<>!=]=(?<!<<=)(?<!>>=)|[(){};,=]|(?:(?!/\*)[^\s(){};,="])+)', re.DOTALL)
_INCLUDE = re.compile(_COMMENT + r'|"[^"]*"|\bINCLUDE\s+(?:"([^"]*)"|([^\s;{}()]+))', re.DOTALL)
_IDENTIFIER = re.compile(r"[A-Za-z_.$][\w.$]*")
_KEYWORD = re.compile(r"[A-Z_]+")
_OPERATOR = re.compile(r"(?:[-+*/&|^]|<<|>>)$")
_DEEPEST = 32

_NAME_FILES = ("INPUT", "GROUP", "STARTUP", "SEARCH_DIR", "TARGET")
_NO_EFFECT = ("OUTPUT", "OUTPUT_FORMAT", "OUTPUT_ARCH", "ASSERT", "NOCROSSREFS", "NOCROSSREFS_TO", "LD_FEATURE")
_LAY_OUT = ("SECTIONS", "OVERWRITE_SECTIONS", "MEMORY", "PHDRS", "REGION_ALIAS", "INSERT")
_PROVIDE = ("PROVIDE", "PROVIDE_HIDDEN")
_OPTIONS = {
    "FORCE_COMMON_ALLOCATION": "define-common",
    "INHIBIT_COMMON_ALLOCATION": "no-define-common",
    "FORCE_GROUP_ALLOCATION": "force-group-allocation",
}
_COMMANDS = {*_NAME_FILES, *_NO_EFFECT, *_LAY_OUT, *_PROVIDE, *_OPTIONS, "HIDDEN", "ENTRY", "EXTERN", "VERSION"}
_SECTION_TYPES = ("NOLOAD", "INFO", "COPY", "DSECT", "OVERLAY")
_CONDITIONS = ("ONLY_IF_RO", "ONLY_IF_RW")


@dataclass
class _Term:
    word: str
    """Or the opening bracket."""
    quoted: bool = False
    inside: "list[_Term]" = field(default_factory=list)
    start: int = 0
    end: int = 0

    def is_word(self, *words: str) -> bool:
        return not self.quoted and self.word in words


_END = _Term(";")


@dataclass(frozen=True, kw_only=True)
class Description:
    """An input section description."""

    file: str
    patterns: tuple[str, ...]
    discards: bool = False
    keeps: bool = False
    plain: bool = False
    """It takes from every file, with no exception."""
    output_type: str = ""
    """The keyword, such as NOLOAD, that makes its output section an unusual one."""


class FileCommand(NamedTuple):
    keyword: str
    files: list[tuple[str, bool]]
    """Each name, and whether AS_NEEDED encloses it."""


def with_includes(text: str, read: Callable[[str], str]) -> str:
    return _INCLUDE.sub(lambda found: f" {read(name)}\n" if (name := found[1] or found[2]) else found[0], text)


class Script:
    """All the scripts of one link, each with its name."""

    def __init__(self, scripts: Sequence[tuple[str, str]]) -> None:
        self.file_commands: list[FileCommand] = []
        self.descriptions: list[Description] = []
        self.commands: dict[str, str] = {}
        """For each command that occurs, the first script that has it."""
        self.unknown: list[tuple[str, str]] = []
        """A script's name, and a word in it that is no command."""
        self.assigned: set[str] = set()
        self.provided: set[str] = set()
        self.mentioned: set[str] = set()
        """Whatever could be a symbol's name."""
        self.required: list[str] = []
        self.version_nodes: list[str] = []
        self.entry = ""
        for name, text in scripts:
            terms = _parse(text)
            self._read_symbols(terms, provides=False)
            self._read_commands(name, text, terms)
        self.options = {option for command, option in _OPTIONS.items() if command in self.commands}
        self._takers: dict[str, list[Description]] = {}

    @property
    def lays_out(self) -> bool:
        return any(command in self.commands for command in _LAY_OUT)

    @property
    def only_names_files(self) -> bool:
        """As the kind of script does that stands in for a library."""
        return not (self.unknown or self.assigned or self.commands.keys() - {*_NAME_FILES, *_NO_EFFECT})

    def takers(self, section: str) -> list[Description]:
        """The descriptions that may take a section of that name. The first that matches does."""
        if section not in self._takers:
            takers = self._takers[section] = []
            for description in self.descriptions:
                if any(glob(pattern).match(section) for pattern in description.patterns):
                    takers.append(description)
                    if description.plain:
                        break
        return self._takers[section]

    def discards(self, section: str) -> bool | None:
        """None if that depends on more than the name."""
        takers = self.takers(section)
        if not any(one.discards for one in takers):
            return False
        return True if takers[-1].plain and all(one.discards for one in takers) else None

    def keeps(self, section: str) -> bool:
        """Whether the section surely goes to a `KEEP`."""
        takers = self.takers(section)
        return bool(takers) and takers[-1].plain and all(one.keeps and not one.discards for one in takers)

    def _read_commands(self, name: str, text: str, terms: list[_Term]) -> None:
        in_statement = False
        for term, after in pairwise([*terms, _END]):
            if term.is_word(*_COMMANDS) and not after.is_word("="):
                self.commands.setdefault(term.word, name)
                self._read_command(term.word, after, text)
                in_statement = term.word == "INSERT"
            elif term.is_word(";"):
                in_statement = False
            elif after.is_word("=") or _OPERATOR.fullmatch(after.word):
                in_statement = True
            elif not in_statement and not term.is_word("(", "{"):
                self.unknown.append((name, term.word))

    def _read_command(self, keyword: str, body: _Term, text: str) -> None:
        if keyword in _NAME_FILES:
            self.file_commands.append(FileCommand(keyword, list(_files(body.inside, as_needed=False))))
        elif keyword == "EXTERN":
            self.required += _words(body.inside)
        elif keyword == "VERSION":
            self.version_nodes.append(text[body.start : body.end])
        elif keyword == "SECTIONS":
            self.descriptions += _output_sections(body.inside)
        elif keyword == "OVERWRITE_SECTIONS":
            # These take their turn where another script has the output section.
            overwriting = _output_sections(body.inside, conditional=True)
            self.descriptions[:0] = overwriting

    def _read_symbols(self, terms: list[_Term], *, provides: bool) -> None:
        previous = [_END, _END]
        for term in terms:
            last, before = previous[-1], previous[-2]
            if term.is_word("="):
                target = before if _OPERATOR.fullmatch(last.word) else last
                name = target.word if target.quoted else _OPERATOR.sub("", target.word)
                if name != "." and (target.quoted or not target.is_word("(", "{", ";")):
                    (self.provided if provides else self.assigned).add(name)
            elif term.is_word("(") and last.is_word("ENTRY"):
                self.entry = next(_words(term.inside), "")
            self.mentioned.update([term.word] if term.quoted else _IDENTIFIER.findall(term.word))
            self._read_symbols(term.inside, provides=last.is_word(*_PROVIDE))
            previous = [last, term]


def _parse(text: str) -> list[_Term]:
    nest = [_Term("{")]
    for token in _TOKEN.finditer(text):
        quoted, word = token.groups()
        if word in (")", "}"):
            nest[-1].end = token.start()
            del nest[max(len(nest) - 1, 1) :]
        elif quoted is not None or word not in (None, ","):
            term = _Term(word or quoted, quoted=word is None, start=token.end())
            nest[-1].inside.append(term)
            if word in ("(", "{") and len(nest) < _DEEPEST:
                nest.append(term)
    return nest[0].inside


def _words(terms: list[_Term]) -> Iterator[str]:
    for term in terms:
        yield from _words(term.inside) if term.is_word("(") else [term.word]


def _files(terms: list[_Term], *, as_needed: bool) -> Iterator[tuple[str, bool]]:
    for before, term in pairwise([_END, *terms]):
        if term.is_word("("):
            yield from _files(term.inside, as_needed=as_needed or before.is_word("AS_NEEDED"))
        elif not term.is_word("AS_NEEDED", ";"):
            yield term.word, as_needed


def _output_sections(terms: list[_Term], *, conditional: bool = False, overlaid: bool = False) -> Iterator[Description]:
    header: list[_Term] = []
    for term in terms:
        if not term.is_word("{"):
            header = [] if term.is_word(";") else [*header, term]
            continue
        words = [one.word.rstrip(":") for one in header if not one.is_word("(")]
        types = [word for one in header if len(one.inside) == 1 for word in _words([one]) if word in _SECTION_TYPES]
        if "OVERLAY" in words:
            yield from _output_sections(term.inside, conditional=conditional, overlaid=True)
        else:
            output_type = "OVERLAY" if overlaid else "CLASS" if "CLASS" in words else "".join(types[:1])
            unconditional = not conditional and not any(word in _CONDITIONS for word in words)
            for file, patterns, keeps, plain in _descriptions(term.inside, keeps=False):
                yield Description(
                    file=file,
                    patterns=patterns,
                    discards="/DISCARD/" in words,
                    keeps=keeps,
                    plain=plain and unconditional,
                    output_type=output_type,
                )
            if output_type:
                # An orphan joins the output section of its own name.
                yield Description(file="*", patterns=tuple(words), output_type=output_type)
        header = []


def _descriptions(terms: list[_Term], *, keeps: bool) -> Iterator[tuple[str, tuple[str, ...], bool, bool]]:
    in_assignment, plain = False, True
    for term, after in pairwise([*terms, _END]):
        assigns = after.is_word("=", "+", "-")
        in_assignment = not term.is_word(";") and (in_assignment or assigns)
        if in_assignment or term.is_word(";") or (term.is_word("(") and not after.is_word("(")):
            continue
        if term.is_word("KEEP"):
            yield from _descriptions(after.inside, keeps=True)
        elif _KEYWORD.fullmatch(term.word):
            plain &= not term.is_word("EXCLUDE_FILE", "INPUT_SECTION_FLAGS")
        else:
            # A bare file name stands for all of that file's sections.
            words = list(_words(after.inside)) if after.is_word("(") else ["*"]
            patterns = [word for word in words if word == "COMMON" or not _KEYWORD.fullmatch(word)] or words
            yield term.word, tuple(patterns), keeps, plain and term.word == "*" and "EXCLUDE_FILE" not in words
            plain = True
