"""The commands of a linker script, by recursive descent.

It takes what either GNU ld or LLD takes, and a little more: a script that is judged has already been linked with.
"""

import re
from collections.abc import Callable
from typing import TypeVar

from conformance.base import constants as c
from conformance.formats.scripts import tree
from conformance.formats.scripts.descriptions import description
from conformance.formats.scripts.expressions import expression, in_parentheses, primary
from conformance.formats.scripts.scanner import FILE, Scanner, Unreadable
from conformance.formats.scripts.tree import Command
from conformance.formats.scripts.versions import version_nodes

C = TypeVar("C", bound=Command)
Include = Callable[[str], str | None]
"""The text of the file that INCLUDE names, if it is found."""

_MOST_NESTED = 16
_ASSIGNS = re.compile(
    r'(?:"([^"]*)"|([^\s=(){};,"#*?:<>]+?))(?:\s|/\*.{0,999}?\*/)*+(<<|>>|[-+*/&|^])?=(?!=)', re.DOTALL
)
_SECTION_TYPE = re.compile(r"\(\s*(?=\)|(NOLOAD|READONLY|INFO|COPY|DSECT|OVERLAY)\s*[()]|TYPE\s*=)")
_ATTRIBUTES = re.compile(r"\([^()]*\)")
_ESCAPE = re.compile(rb"\\([0-7]{1,3}|.)", re.DOTALL)
_ESCAPED = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_PROVIDING = ("PROVIDE", "PROVIDE_HIDDEN", "HIDDEN")
_TAKE_NAMES = (
    *("ENTRY", "EXTERN", "STARTUP", "SEARCH_DIR", "TARGET", "OUTPUT", "OUTPUT_FORMAT", "OUTPUT_ARCH", "REGION_ALIAS"),
    *("NOCROSSREFS", "NOCROSSREFS_TO", "LD_FEATURE", "MAP", "HLL", "SYSLIB"),
)
_SWITCHES = ("FORCE_COMMON_ALLOCATION", "INHIBIT_COMMON_ALLOCATION", "FORCE_GROUP_ALLOCATION", "FLOAT", "NOFLOAT")
_DATA_SIZES = {"BYTE": 1, "SHORT": 2, "LONG": 4, "QUAD": 8, "SQUAD": 8}
_SORTED_CONSTRUCTORS = re.compile(r"SORT(_BY_NAME)?\s*\(\s*CONSTRUCTORS\s*\)")
_OTHER_SEGMENTS = {
    "PT_SHLIB": 5,
    "PT_OPENBSD_MUTABLE": 0x65A3DBE5,
    "PT_OPENBSD_RANDOMIZE": 0x65A3DBE6,
    "PT_OPENBSD_WXNEEDED": 0x65A3DBE7,
    "PT_OPENBSD_SYSCALLS": 0x65A3DBE9,
    "PT_OPENBSD_BOOTDATA": 0x65A41BE6,
}


def parse_script(text: str, name: str, include: Include = lambda _: None) -> list[Command]:
    """Raises `Unreadable`. The commands of MEMORY and PHDRS stand at the top, and those of INCLUDE in its place."""
    parser = _Parser(Scanner(text, name), include)
    return parser.until("", parser.at_the_top)


def parse_definition(text: str) -> tree.Assignment:
    """The value of `--defsym`. Raises `Unreadable`."""
    quoted = re.match(r'\s*"([^"]*)"\s*=(.*)', text, re.DOTALL)
    name, value = quoted.groups() if quoted else map(str.strip, text.partition("=")[::2])
    scanner = Scanner(value, "--defsym")
    found = tree.Assignment(name=name, value=expression(scanner), where="--defsym", text=text)
    if not scanner.at_end:
        raise scanner.lacks("the end")
    return found


class _Parser:
    def __init__(self, scanner: Scanner, include: Include) -> None:
        self._scanner, self._include, self._depth = scanner, include, 0

    def until(self, closer: str, read: Callable[[], list[C]]) -> list[C]:
        """A list of commands, up to and with `closer`, or to the end of the file."""
        scanner, commands = self._scanner, list[C]()
        while not (scanner.accept(closer) if closer else scanner.at_end):
            where, start = scanner.where, scanner.position
            if scanner.accept(";") or scanner.accept(","):
                continue
            if scanner.at_end:
                raise scanner.lacks(f"`{closer}`")
            if not scanner.peek(_ASSIGNS) and scanner.keyword("INCLUDE"):
                commands += self._included(where, scanner.word(FILE), read)
                continue
            for command in read():
                command.where, command.text = command.where or where, command.text or scanner.since(start)
                commands.append(command)
        return commands

    def _included(self, where: str, name: str, read: Callable[[], list[C]]) -> list[C]:
        if self._depth == _MOST_NESTED:
            raise Unreadable(f"{where}: INCLUDE is nested more than {_MOST_NESTED} deep")
        if (text := self._include(name)) is None:
            raise Unreadable(f"{where}: {name} is not in the folders that the command and its scripts name")
        outer, self._scanner = self._scanner, Scanner(text, name)
        self._depth += 1
        commands = self.until("", read)
        self._scanner = outer
        self._depth -= 1
        return commands

    def _block(self, read: Callable[[], list[C]]) -> list[C]:
        self._scanner.expect("{")
        return self.until("}", read)

    def at_the_top(self) -> list[Command]:
        scanner = self._scanner
        if found := self._anywhere() or self._directive(*_TAKE_NAMES):
            return [found]
        if keyword := scanner.keyword("SECTIONS", "OVERWRITE_SECTIONS"):
            return [tree.Sections(commands=self._block(self._in_sections), overwrites=keyword != "SECTIONS")]
        if scanner.keyword("MEMORY"):
            return list(self._block(self._region))
        if scanner.keyword("PHDRS"):
            return [tree.Directive(keyword="PHDRS"), *self._block(self._segment)]
        if scanner.keyword("VERSION"):
            scanner.expect("{")
            versions = tree.Versions(patterns=version_nodes(scanner))
            scanner.expect("}")
            return [versions]
        if keyword := scanner.keyword("INPUT", "GROUP", "LIB"):
            return [tree.Files(keyword=keyword, files=self._files())]
        if scanner.keyword("INSERT"):
            if not (side := scanner.keyword("AFTER", "BEFORE")):
                raise scanner.lacks("AFTER or BEFORE")
            return [tree.Directive(keyword="INSERT", names=(side, scanner.word()))]
        if keyword := scanner.keyword(*_SWITCHES):
            return [tree.Directive(keyword=keyword)]
        raise scanner.lacks("a command")

    def _anywhere(self) -> tree.Assignment | tree.Assertion | None:
        scanner = self._scanner
        if scanner.peek(_ASSIGNS):
            return self._assignment()
        if keyword := scanner.keyword(*_PROVIDING, before="("):
            scanner.expect("(")
            found = self._assignment()
            found.provides, found.hidden = keyword.startswith("PROVIDE"), keyword.endswith("HIDDEN")
            scanner.expect(")")
            return found
        if not scanner.keyword("ASSERT", before="("):
            return None
        scanner.expect("(")
        condition = expression(scanner)
        scanner.expect(",")
        assertion = tree.Assertion(condition=condition, message=scanner.word(FILE))
        scanner.expect(")")
        return assertion

    def _assignment(self) -> tree.Assignment:
        if not (found := self._scanner.take(_ASSIGNS)):
            raise self._scanner.lacks("an assignment")
        name, value = found[1] or found[2] or "", expression(self._scanner)
        return tree.Assignment(
            name=name, value=tree.Operation(found[3], (tree.Name(name), value)) if found[3] else value
        )

    def _directive(self, *keywords: str) -> tree.Directive | None:
        keyword = self._scanner.keyword(*keywords, before="(")
        return tree.Directive(keyword=keyword, names=tuple(name for name, _ in self._files())) if keyword else None

    def _files(self) -> list[tuple[str, bool]]:
        scanner, files, depth = self._scanner, [], 1
        scanner.expect("(")
        while depth:
            if scanner.keyword("AS_NEEDED", before="("):
                depth += scanner.accept("(")
            elif scanner.accept(")"):
                depth -= 1
            elif not scanner.accept(","):
                files.append((scanner.word(FILE), depth > 1))
        return files

    def _region(self) -> list[tree.Region]:
        scanner = self._scanner
        name = scanner.word()
        scanner.take(_ATTRIBUTES)
        scanner.expect(":")
        values = []
        for spellings in (("ORIGIN", "org", "o"), ("LENGTH", "len", "l")):
            scanner.accept(",")
            if not scanner.keyword(*spellings):
                raise scanner.lacks(spellings[0])
            scanner.expect("=")
            values.append(expression(scanner))
        return [tree.Region(name=name, origin=values[0], length=values[1])]

    def _segment(self) -> list[tree.Segment]:
        scanner = self._scanner
        name, where = scanner.word(), scanner.where
        match primary(scanner):
            case tree.Number(value=number):
                found = tree.Segment(name=name, type=number)
            case tree.Name(text=text) if text in _OTHER_SEGMENTS or (text.startswith("PT_") and hasattr(c, text)):
                found = tree.Segment(name=name, type=_OTHER_SEGMENTS.get(text, getattr(c, text, 0)))
            case _:
                raise Unreadable(f"{where}: the type of segment {name} is not known")
        while keyword := scanner.keyword("FILEHDR", "PHDRS", "AT", "FLAGS"):
            found.has_file_header |= keyword == "FILEHDR"
            found.has_program_headers |= keyword == "PHDRS"
            found.load_address = in_parentheses(scanner) if keyword == "AT" else found.load_address
            found.flags = in_parentheses(scanner) if keyword == "FLAGS" else found.flags
        scanner.expect(";")
        return [found]

    def _in_sections(self) -> list[Command]:
        scanner, start = self._scanner, self._scanner.position
        if found := self._anywhere() or self._directive("ENTRY"):
            return [found]
        if scanner.keyword("OVERLAY"):
            return [self._overlay()]
        if scanner.keyword("CLASS", before="("):
            self._files()
            return [tree.OutputSection(name="", contents=self._block(self._content))]
        section = tree.OutputSection(name=scanner.word())
        if not scanner.sees(":") and not scanner.peek(_SECTION_TYPE):
            section.address = expression(scanner)
        self._section_type(section)
        scanner.expect(":")
        self._before_contents(section)
        section.text = scanner.since(start)
        section.contents = self._block(self._content)
        self._after_contents(section)
        return [section]

    def _section_type(self, section: tree.OutputSection) -> None:
        scanner = self._scanner
        if not scanner.peek(_SECTION_TYPE):
            return
        scanner.expect("(")
        section.kind = scanner.keyword("NOLOAD", "READONLY", "INFO", "COPY", "DSECT", "OVERLAY")
        is_nested = scanner.accept("(")
        if scanner.keyword("TYPE"):
            scanner.expect("=")
            section.type = expression(scanner)
        for _ in range(1 + is_nested):
            scanner.expect(")")

    def _before_contents(self, section: tree.OutputSection) -> None:
        scanner = self._scanner
        while not scanner.sees("{"):
            match scanner.keyword("AT", "ALIGN", "SUBALIGN", "ALIGN_WITH_INPUT", "ONLY_IF_RO", "ONLY_IF_RW", "SPECIAL"):
                case "AT":
                    section.load_address = in_parentheses(scanner)
                case "ALIGN":
                    section.alignment = in_parentheses(scanner)
                case "SUBALIGN":
                    section.subalignment = in_parentheses(scanner)
                case "ALIGN_WITH_INPUT":
                    section.aligns_with_input = True
                case "":
                    raise scanner.lacks("`{`")
                case constraint:
                    section.constraint = constraint

    def _after_contents(self, placing: tree.Placing) -> None:
        scanner = self._scanner
        if scanner.accept(">"):
            placing.region = scanner.word()
        if scanner.keyword("AT", before=">"):
            scanner.expect(">")
            placing.load_region = scanner.word()
        while scanner.accept(":"):
            placing.segments += (scanner.word(),)
        if scanner.accept("="):
            placing.fill = expression(scanner)

    def _overlay(self) -> tree.Overlay:
        scanner, overlay = self._scanner, tree.Overlay(text="OVERLAY")
        if not scanner.sees(":"):
            overlay.address = expression(scanner)
        scanner.expect(":")
        while keyword := scanner.keyword("NOCROSSREFS", "AT", "SUBALIGN"):
            overlay.forbids_references |= keyword == "NOCROSSREFS"
            overlay.load_address = in_parentheses(scanner) if keyword == "AT" else overlay.load_address
            overlay.subalignment = in_parentheses(scanner) if keyword == "SUBALIGN" else overlay.subalignment
        overlay.sections = self._block(self._overlaid_section)
        self._after_contents(overlay)
        for section in overlay.sections:
            section.segments, section.fill = section.segments or overlay.segments, section.fill or overlay.fill
            section.subalignment = overlay.subalignment
        return overlay

    def _overlaid_section(self) -> list[tree.OutputSection]:
        name = self._scanner.word()
        section = tree.OutputSection(name=name, text=name, contents=self._block(self._content))
        self._after_contents(section)
        return [section]

    def _content(self) -> list[tree.Content]:
        scanner = self._scanner
        if found := self._anywhere():
            return [found]
        if keyword := scanner.keyword(*_DATA_SIZES, before="("):
            return [tree.Data(size=_DATA_SIZES[keyword], value=in_parentheses(scanner))]
        if scanner.keyword("FILL", before="("):
            return [tree.Fill(value=in_parentheses(scanner))]
        if scanner.keyword("ASCIZ"):
            text = _ESCAPE.sub(_unescaped, scanner.word(FILE).encode(errors="surrogateescape")) + b"\0"
            return [tree.Data(size=len(text), value=text)]
        if scanner.keyword("LINKER_VERSION"):
            return [tree.Data(size=None, value=b"")]
        # These mean nothing for ELF.
        if scanner.keyword("CONSTRUCTORS", "CREATE_OBJECT_SYMBOLS") or scanner.take(_SORTED_CONSTRUCTORS):
            return []
        return [description(scanner)]


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 8) & 0xFF]) if escape[1][0] in b"01234567" else _ESCAPED.get(escape[1], escape[1])
