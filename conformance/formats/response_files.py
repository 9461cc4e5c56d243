"""`@FILE` on a linker's command line."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from conformance.base.errors import UserError
from conformance.formats.text import read_text

_DEEPEST = 16
# As GNU tools read it, a backslash escapes the next character within either kind of quotes too.
_WORD = re.compile(r"""(?:\\.|'(?:\\.|[^'])*'?|"(?:\\.|[^"])*"?|[^\s'"])+""", re.DOTALL)
_PIECE = re.compile(r"""\\(.)|'((?:\\.|[^'])*)'?|"((?:\\.|[^"])*)"?""", re.DOTALL)


def expand_response_files(words: Sequence[str], folder: Path = Path(), depth: int = 0) -> list[str]:
    """Replaces each `@FILE` by its words. One that cannot be read, or only once as a pipe, stays as it is."""
    expanded = []
    for word in words:
        try:
            if word.startswith("@") and depth < _DEEPEST and os.path.isfile(folder / word[1:]):
                text = read_text(folder / word[1:], "surrogateescape")
                expanded += expand_response_files(
                    [_PIECE.sub(_unquoted, one) for one in _WORD.findall(text)], folder, depth + 1
                )
                continue
        except (UserError, ValueError):
            pass
        expanded.append(word)
    return expanded


def _unquoted(piece: re.Match[str]) -> str:
    return piece[1] or re.sub(r"\\(.)", r"\1", piece[2] or piece[3] or "", flags=re.DOTALL)


def response_file_of(words: Sequence[str]) -> bytes:
    return b"".join(
        re.sub(rb"[\s'\"\\]", rb"\\\g<0>", os.fsencode(word)) + b"\n" if word else b"''\n" for word in words
    )
