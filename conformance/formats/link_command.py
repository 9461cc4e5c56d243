"""What a GNU-style linker command line asks for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

# Options whose value may be the next word, by their names without dashes.
_SHORT_WITH_VALUE = frozenset("AFGILOPRTYabcefhlmouyz")
_LONG_WITH_VALUE = frozenset(
    {
        *("Map", "Tbss", "Tdata", "Ttext", "Ttext-segment", "audit", "auxiliary", "compress-debug-sections"),
        *("default-script", "defsym", "depaudit", "dependency-file", "dynamic-linker", "dynamic-list"),
        *("entry", "exclude-libs", "export-dynamic-symbol", "filter", "fini", "format", "hash-style", "icf"),
        *("image-base", "init", "just-symbols", "library", "library-path", "mllvm", "oformat", "output"),
        *("plugin", "plugin-opt", "require-defined", "retain-symbols-file", "rpath", "rpath-link", "script"),
        *("section-start", "soname", "sort-section", "symbol-ordering-file", "sysroot", "thread-count"),
        *("trace-symbol", "undefined", "unresolved-symbols", "version-script", "wrap"),
    }
)
# Single-dash long options that would otherwise read as a short option with its value attached.
_LONG_WITHOUT_VALUE = frozenset(
    {
        *("allow-multiple-definition", "allow-shlib-undefined", "as-needed", "build-id", "call_shared"),
        *("eh-frame-hdr", "emit-relocs", "enable-new-dtags", "end-group", "export-dynamic"),
        *("fatal-warnings", "help", "Ur"),
    }
)
_LONG_NAMES = {
    "E": "export-dynamic",
    "L": "library-path",
    "S": "strip-debug",
    "T": "script",
    "Ur": "relocatable",
    "Bshareable": "shared",
    "e": "entry",
    "i": "relocatable",
    "l": "library",
    "o": "output",
    "pic-executable": "pie",
    "q": "emit-relocs",
    "r": "relocatable",
    "s": "strip-all",
    "u": "undefined",
}
INPUT = ""


@dataclass(slots=True)
class LinkCommand:
    items: list[tuple[str, str | None]] = field(default_factory=list)
    """(long name, value) in command order. An input file has the name `INPUT`."""

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.items if name in names and value is not None]

    def last(self, name: str) -> str | None:
        values = self.values(name)
        return values[-1] if values else None

    def has(self, name: str) -> bool:
        """Whether a switch is on: given, and not undone by a later `--no-` form."""
        given = [option for option, _ in self.items if option in (name, f"no-{name}")]
        return bool(given) and given[-1] == name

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
        return self.has("shared")

    @property
    def icf(self) -> str | None:
        """`all` or `safe`, if folding is on."""
        mode = self.last("icf")
        return None if mode == "none" else mode

    @property
    def keywords(self) -> list[str]:
        """The `-z` keywords."""
        return self.values("z")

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
    remaining = iter(words)
    for word in remaining:
        if not word.startswith("-") or word == "-":
            command.items.append((INPUT, word))
            continue
        name, equals, attached = word.lstrip("-").partition("=")
        value = attached if equals else None
        if name in _LONG_WITH_VALUE:
            value = value if equals else next(remaining, None)
        elif word[1] in _SHORT_WITH_VALUE and name not in _LONG_WITHOUT_VALUE:
            name, value = word[1], word[2:] or next(remaining, None)
        command.items.append((_LONG_NAMES.get(name, name), value))
    return command


def linker_words(driver_words: Sequence[str]) -> list[str]:
    """The linker arguments that a compiler driver's command line spells out."""
    return [part for word in driver_words for part in (word[4:].split(",") if word[:4] == "-Wl," else [word])]
