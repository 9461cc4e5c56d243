"""Whether a linker takes an option at all, by trying it on a link that gives no other ground for refusal."""

import shlex
from collections.abc import Iterator, Sequence

from conformance.formats.link_command import INPUT, LinkCommand
from conformance.toolchains.probing import ENTRY_POINT, Prober, Workbench
from conformance.toolchains.tool import Toolchain

# What these name is an input, or has no meaning alone.
_NOT_TRIED = (
    INPUT,
    "output",
    "library",
    "library-path",
    "m",
    "plugin",
    "plugin-opt",
    "end-group",
    "end-lib",
    "pop-state",
)
_CLOSERS = {"start-group": "--end-group", "start-lib": "--end-lib", "push-state": "--pop-state"}
_FILES = {"list": "{ _start; };\n", "script": "SECTIONS { .text : { *(.text) } }\n"}


def options_of(command: LinkCommand) -> list[tuple[str, str | None, tuple[str, ...]]]:
    """The name, value and words of each that can be tried."""
    items = zip(command.items, command.spellings, strict=True)
    return list(dict.fromkeys((name, value, tuple(words)) for (name, value), words in items if name not in _NOT_TRIED))


def lacks_option(prober: Prober, toolchain: Toolchain, name: str, value: str | None, words: Sequence[str]) -> bool:
    return prober.tried(toolchain, shlex.join(words), lambda bench: _refuses_always(bench, name, value, words))


def _refuses_always(bench: Workbench, name: str, value: str | None, words: Sequence[str]) -> bool:
    main = bench.assemble(ENTRY_POINT)
    if not bench.link(main, output="plain"):
        return False
    for file, text in _FILES.items():
        bench.write(file, text)
    closer = [_CLOSERS[name]] if name in _CLOSERS else []
    for kind in ((), ("-shared",), ("-r",)):
        for spelling in _harmless(value, words):
            bench.link(main, *kind, *spelling, *closer)
            if bench.last and not bench.last.status:
                return False
    return True


def _harmless(value: str | None, words: Sequence[str]) -> Iterator[Sequence[str]]:
    """The option as given, then with each kind of value that it might want."""
    yield words
    for other in ("_start", "alias=_start", *_FILES, "plain") if value and words[0] != "-z" else ():
        yield [*words[:-1], words[-1].removesuffix(value or "") + other]
