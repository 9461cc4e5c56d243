"""The first stage: what a link was asked to do, whether by an option or by a script."""

import re
from collections.abc import Iterator, Sequence

from conformance.formats.link_command import LinkCommand
from conformance.formats.memo import memoised
from conformance.formats.version_script import Pattern, Unreadable, parse_version_script
from conformance.linkmodel.command.script import Script
from conformance.linkmodel.stage import Stage
from conformance.model.subjects import Link

_SYMBOL = re.compile(r'"([^"]+)"|([A-Za-z_.$][\w.$]*)')
_NUMBER = re.compile(r"0[xX][0-9a-fA-F]+|[1-9]\d*|0")
_TOLERANT = ("unresolved-symbols", "warn-unresolved-symbols", "weak-unresolved-symbols", "ignore-unresolved-symbol")


class Request(Stage):
    def __init__(self, link: Link) -> None:
        command = self.command = link.command
        self.files = link.files
        self.partial_commands = [one.command for one in _partial_links(link)]
        """Those of the `-r` links that made its inputs."""
        self.script = Script(link.files.scripts)
        self.relocatable, self.shared = command.relocatable, command.shared
        self.scripted = self.script.lays_out or bool(command.values("script", "default-script"))
        """A script takes the place of the linker's own rules of layout."""
        self.folds = any(one.icf for one in (command, *self.partial_commands))
        self.wrapped = command.values("wrap")
        self.definitions = dict(map(_definition, command.values("defsym")))
        """The expression of each name that `--defsym` defines."""
        self.assigned = self.definitions.keys() | self.script.assigned
        self.required = [*command.values("undefined", "require-defined"), *self.script.required]
        # GNU ld takes `_start` only from its default script.
        self.entry = command.last("entry") or self.script.entry or ("" if self.scripted else command.entry)
        """Empty if it is not known."""
        self.unreadable_lists: list[str] = []
        self.version_patterns = self._patterns("version-script", more=self.script.version_nodes)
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
        found = _SYMBOL.fullmatch(self.definitions.get(name, ""))
        return (found[1] or found[2]) if found and name not in self.script.assigned else None

    def constant_of(self, name: str) -> int | None:
        """The number that `--defsym` gives it."""
        found = _NUMBER.fullmatch(self.definitions.get(name, ""))
        return int(found[0], 0) if found and name not in self.script.assigned else None

    @property
    def mentioned(self) -> set[str]:
        """The names that some linker counts as referred to, although no input may refer to them."""
        named = self.command.values("init", "fini", "thumb-entry", "export-dynamic-symbol")
        in_expressions = (quoted or bare for one in self.definitions.values() for quoted, bare in _SYMBOL.findall(one))
        defaults = (self.command.entry, "_init", "_fini")
        return {*defaults, *self.required, *named, *in_expressions, *self.script.mentioned}

    def _patterns(self, option: str, more: Sequence[str] = ()) -> list[Pattern]:
        texts = [(name, self.files.lists.get(name)) for name in self.command.values(option)]
        texts += [(self.script.commands["VERSION"], text) for text in more]
        patterns = []
        for name, text in texts:
            try:
                if text is None:
                    raise Unreadable("it is not in the folders on the command line")
                patterns += parse_version_script(text)
            except Unreadable as problem:
                self.unreadable_lists.append(f"{name} cannot be read: {problem}")
        return patterns


@memoised
def request_of(link: Link) -> Request:
    return Request(link)


def chosen_tombstones(command: LinkCommand) -> list[int]:
    """The values that `-z dead-reloc-in-nonalloc` asks for."""
    values = (word.rpartition("=")[2] for word in command.keywords if word.startswith("dead-reloc-in-nonalloc="))
    return [int(value, 0) for value in values if _NUMBER.fullmatch(value)]


def _definition(text: str) -> tuple[str, str]:
    quoted = re.match(r'\s*"([^"]*)"\s*=(.*)', text, re.DOTALL)
    name, expression = quoted.groups() if quoted else text.partition("=")[::2]
    return name.strip(), expression.strip()


def _partial_links(link: Link) -> Iterator[Link]:
    for entry in link.files.entries:
        if maker := entry.file.partial_link:
            yield maker
            yield from _partial_links(maker)
