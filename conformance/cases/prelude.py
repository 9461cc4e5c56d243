"""`prelude.inc`: macros that let one assembly source serve every target."""

import functools
import re
from collections.abc import Iterable
from pathlib import Path

from conformance import arch
from conformance.arch import Target, architectures

NAME = "prelude.inc"
_MACRO = re.compile(r"^\.macro (\w+).*?^\.endm\n", re.MULTILINE | re.DOTALL)
_COMMENT = re.compile(r"^#.*\n", re.MULTILINE)
_WORD = re.compile(r"\w+")


def prelude_for(target: Target, sources: Iterable[str]) -> str:
    """Only the macros that the sources use, so that a reproducer stays short."""
    macros, rest = _parts(target)
    wanted = {word for text in sources for word in _WORD.findall(_COMMENT.sub("", text)) if word in macros}
    pending = list(wanted)
    while pending:
        more = {word for word in _WORD.findall(macros[pending.pop()]) if word in macros} - wanted
        wanted |= more
        pending += more
    return "".join(text for name, text in macros.items() if name in wanted) + rest


@functools.cache
def _parts(target: Target) -> tuple[dict[str, str], str]:
    """The macros by name, the target's own in the place of the common ones, and the lines outside them."""
    own = Path(arch.__file__).parent / architectures()[target.machine].name / NAME
    texts = [path.read_text() for path in (Path(__file__).with_name(NAME), own) if path.exists()]
    text = _COMMENT.sub("", "".join(texts))
    rest = [line for line in _MACRO.sub("", text).splitlines() if line]
    return {match[1]: match[0] for match in _MACRO.finditer(text)}, "\n".join([f"WORD = {target.word_size}", *rest, ""])
