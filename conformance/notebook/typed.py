"""Turns what people type into a `%%case` cell into a case: a first line with commands, and code in any language."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

import tomli_w

from conformance.base.errors import UserError

_OPTIONS = ("--linker", "--assembler", "--target", "--name")
_USAGE = (
    "%%case [--linker NAME]... [--assembler NAME] [--target NAME] [--name VARIABLE] ld|gcc|clang ARGUMENT... [; ...]"
)
_DRIVERS = {"gcc": "c", "clang": "c", "cc": "c", "g++": "c++", "clang++": "c++", "c++": "c++"}
_COMPILED_BY = {".c": "cc", ".S": "cc", ".cc": "c++", ".cpp": "c++"}
_COMPILE_FLAG = re.compile(r"-(O|g|f|m|D|U|I|std=|W(?!l,)|w$|pthread$)")

_MARKER = re.compile(r"^#--- ", re.MULTILINE)
_SCRIPT = re.compile(r"^\s*(?:(?:SECTIONS|MEMORY|PHDRS)\s*\{|(?:ENTRY|OUTPUT_FORMAT|OUTPUT_ARCH)\s*\()", re.MULTILINE)
_NOT_CODE = re.compile(r'"(?:\\.|[^"\\\n])*"|/\*.*?\*/|//[^\n]*', re.DOTALL)
_C = re.compile(
    r"^\s*#\s*include\s*<|^[^#\n]*\)\s*(?:const\s*|noexcept\s*)*\{|^\s*(?:[A-Za-z_]\w*[\s*]+)+[A-Za-z_]\w*(?:\[\w*\])*\s*=.*[;{]",
    re.MULTILINE,
)
_CXX = re.compile(
    r"::[~\w]|\b(?:class\s+\w|namespace\b|template\s*<|virtual\s|throw\s|constexpr\s)|#\s*include\s*<\w+>|\bextern\s*\"\""
)


def parsed_line(line: str) -> tuple[dict[str, list[str]], list[list[str]]]:
    """The magic's own options, and the words of each command."""
    words = shlex.shlex(line, posix=True, punctuation_chars=";")
    words.whitespace_split = True
    try:
        rest = list(words)
    except ValueError as error:
        raise UserError(f"the first line: {str(error).lower()}") from None
    options: dict[str, list[str]] = {option: [] for option in _OPTIONS}
    while rest and rest[0].startswith("-"):
        option, equals, value = rest.pop(0).partition("=")
        if option not in options or not (equals or rest):
            raise UserError(f"{option}: {_USAGE}")
        options[option].append(value if equals else rest.pop(0))
    if wrong := [name for name in options["--name"] if not name.isidentifier()]:
        raise UserError(f"--name: {wrong[0]!r} is no name for a variable")
    commands: list[list[str]] = [[]]
    for word in rest:
        commands += [[]] if word == ";" else [[*commands.pop(), word]]
    return options, list(filter(None, commands))


def compilers(commands: Sequence[Sequence[str]]) -> list[str]:
    """As `--tool` takes them. A case says only `cc`, so which one that is goes beside it."""
    families = {"clang" if words[0].startswith("clang") else "gcc" for words in commands if words[0] in _DRIVERS}
    if len(families) > 1:
        raise UserError("the first line: one cell can use gcc or clang, but not both")
    return ["cc=clang", "c++=clang++"] if "clang" in families else []


def case_text(commands: Sequence[Sequence[str]], body: str) -> str:
    """A whole case stays as it is."""
    if re.search(r"(?m)^# /// case", body):
        if commands:
            raise UserError("the cell has a header with its steps, so its first line may name only tools")
        return body
    if not commands:
        raise UserError(f"the first line needs a link command: {_USAGE}")
    steps = [shlex.join(step) for words in commands for step in _steps(words)]
    title = f"What linkers do with {shlex.join(commands[-1])}"
    header = tomli_w.dumps({"title": title, "steps": steps, "refusal": "observed"})
    sources = _sources(body, [word for words in commands for word in words])
    return "".join(f"# {text}\n" for text in ("/// case", *header.splitlines(), "///")) + sources


def _steps(words: Sequence[str]) -> Iterator[list[str]]:
    """A compiler that is given sources first compiles each, so that there are objects to follow."""
    program, *arguments = words
    if program not in _DRIVERS:
        yield list(words)
        return
    # Every linker gets its turn.
    arguments = [word for word in arguments if not word.startswith("-fuse-ld=")]
    is_cxx = _DRIVERS[program] == "c++"
    if "-c" in arguments:
        named = [word for word in arguments if _suffix(word) in (*_COMPILED_BY, ".s")]
        output = [] if "-o" in arguments or not named else ["-o", _object(named[0])]
        yield ["c++" if is_cxx else "cc", *arguments, *output]
        return
    flags = [word for word in arguments if _COMPILE_FLAG.match(word)]
    for source in (word for word in arguments if _suffix(word) in _COMPILED_BY):
        yield ["c++" if is_cxx else _COMPILED_BY[_suffix(source)], *flags, "-c", source, "-o", _object(source)]
    linked = [_object(word) if _suffix(word) in (*_COMPILED_BY, ".s") else word for word in arguments]
    yield ["cc-ld", *linked, *["-lstdc++", "-lm"] * is_cxx, *["-o", "a.out"] * ("-o" not in arguments)]


def _suffix(word: str) -> str:
    return "" if word.startswith("-") else os.path.splitext(word)[1]


def _object(source: str) -> str:
    return f"{os.path.splitext(source)[0]}.o"


def _sources(body: str, words: Sequence[str]) -> str:
    """Names what stands before the first `#---`: code, and then perhaps a linker script."""
    marker = _MARKER.search(body)
    unnamed, named = (body[: marker.start()], body[marker.start() :]) if marker else (body, "")
    wanted = [word for word in words if f"#--- {os.path.splitext(word)[0]}." not in named]
    if script := _SCRIPT.search(unnamed):
        given = re.search(r"(?:^| |,)(?:-T|--script)[ ,=]?([\w.-]+)(?: |,|$)", " ".join(words))
        if not given:
            raise UserError("the cell has a linker script, but the first line has no -T FILE")
        unnamed, named = unnamed[: script.start()], f"#--- {given[1]}\n{unnamed[script.start() :].strip()}\n{named}"
    if not unnamed.strip():
        return named
    first = next((word for word in wanted if _suffix(word) in (*_COMPILED_BY, ".s", ".o")), "main.o")
    name = first.removesuffix(".o") + _language_of(unnamed) if first.endswith(".o") else first
    return f"#--- {name}\n{unnamed.strip(chr(10))}\n{named}"


def _language_of(code: str) -> str:
    """As a suffix."""
    bare = _NOT_CODE.sub(lambda found: '""' * found[0].startswith('"'), code)
    if not _C.search(bare):
        return ".s"
    return ".cc" if _CXX.search(bare) else ".c"
