"""The first stage: what a link was asked to do, whether by an option or by a script."""

import re
from collections.abc import Iterator

from conformance.formats.link_command import LinkCommand
from conformance.formats.memo import memoised
from conformance.formats.scripts import tree
from conformance.formats.scripts.parser import parse_definition
from conformance.formats.scripts.scanner import Unreadable
from conformance.formats.scripts.tree import Pattern
from conformance.formats.scripts.versions import parse_version_script
from conformance.linkmodel.command.script import Script
from conformance.linkmodel.stage import Stage
from conformance.model.subjects import Link, ScriptFile

_NUMBER = re.compile(r"0[xX][0-9a-fA-F]+|[1-9]\d*|0")
_TOLERANT = ("unresolved-symbols", "warn-unresolved-symbols", "weak-unresolved-symbols", "ignore-unresolved-symbol")


class Request(Stage):
    def __init__(self, link: Link) -> None:
        command = self.command = link.command
        self.files = link.files
        self.partial_commands = [one.command for one in _partial_links(link)]
        """Those of the `-r` links that made its inputs."""
        definitions = list(_definitions(command))
        self.script = Script(sorted([*definitions, *link.files.scripts], key=lambda one: one.item))
        self.relocatable, self.shared = command.relocatable, command.shared
        self.scripted = self.script.lays_out or bool(command.values("script", "default-script"))
        """A script takes the place of the linker's own rules of layout."""
        self.folds = any(one.icf for one in (command, *self.partial_commands))
        self.wrapped = command.values("wrap")
        assignments = (one for file in definitions for one in file.commands if isinstance(one, tree.Assignment))
        self.definitions = {one.name: one.value for one in assignments if self.script.assignment_counts[one.name] == 1}
        """The expression of each name that only `--defsym` defines."""
        self.assigned = self.script.assigned
        self.required = [*command.values("undefined", "require-defined"), *self.script.names_of("EXTERN")]
        # GNU ld takes `_start` only from its default script.
        self.entry = (
            command.last("entry")
            or "".join(self.script.names_of("ENTRY")[-1:])
            or ("" if self.scripted else command.entry)
        )
        """Empty if it is not known."""
        self.unreadable_lists: list[str] = []
        self.version_patterns = self._patterns("version-script") + self.script.version_patterns
        self.dynamic_list = self._patterns("dynamic-list")
        self.export_patterns = self._patterns("export-dynamic-symbol-list")
        self.export_patterns += map(Pattern, command.values("export-dynamic-symbol"))
        self.freeze()

    def given(self, *options: str) -> bool:
        """Whether any is in force, in this link or in a partial link before it."""
        commands = (self.command, *self.partial_commands)
        return any(name in self.script.options or any(one.has(name) for one in commands) for name in options)

    @property
    def allows_duplicates(self) -> bool:
        return self.given("allow-multiple-definition", "noinhibit-exec") or "muldefs" in self.command.keywords

    @property
    def tolerates_undefined(self) -> bool:
        return self.given("noinhibit-exec", *_TOLERANT) or bool(self.command.last_keyword("undefs", "nodefs"))

    def alias_of(self, name: str) -> str | None:
        """The symbol that `--defsym` makes this name another name for."""
        value = self.definitions.get(name)
        return value.text if isinstance(value, tree.Name) and value != tree.DOT else None

    def constant_of(self, name: str) -> int | None:
        """The number that `--defsym` gives it."""
        value = self.definitions.get(name)
        return value.value % (1 << 64) if isinstance(value, tree.Number) and value.value == value.decimal else None

    @property
    def mentioned(self) -> set[str]:
        """The names that some linker counts as referred to, although no input may refer to them."""
        named = self.command.values("init", "fini", "thumb-entry", "export-dynamic-symbol")
        in_scripts = (*self.script.used, *self.script.assignment_counts, *self.script.names_of("ENTRY"))
        return {self.command.entry, "_init", "_fini", *self.required, *named, *in_scripts}

    def _patterns(self, option: str) -> list[Pattern]:
        patterns = []
        for name in self.command.values(option):
            try:
                if name not in self.files.lists:
                    raise Unreadable(f"{name} is not in the folders on the command line")
                patterns += parse_version_script(self.files.lists[name], name)
            except Unreadable as problem:
                self.unreadable_lists.append(str(problem))
        return patterns


@memoised
def request_of(link: Link) -> Request:
    return Request(link)


def chosen_tombstones(command: LinkCommand) -> list[int]:
    """The values that `-z dead-reloc-in-nonalloc` asks for."""
    values = (word.rpartition("=")[2] for word in command.keywords if word.startswith("dead-reloc-in-nonalloc="))
    return [int(value, 0) for value in values if _NUMBER.fullmatch(value)]


def _definitions(command: LinkCommand) -> Iterator[ScriptFile]:
    for item, (name, value) in enumerate(command.items):
        try:
            yield from [ScriptFile(name, [parse_definition(value or "")], item=item)] if name == "defsym" else ()
        except Unreadable as problem:
            yield ScriptFile(name, (), problem=str(problem), item=item)


def _partial_links(link: Link) -> Iterator[Link]:
    for entry in link.files.entries:
        if maker := entry.file.partial_link:
            yield maker
            yield from _partial_links(maker)
