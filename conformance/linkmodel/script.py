"""As much of a linker script as decides which sections it discards."""

import re
from fnmatch import fnmatchcase

_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_BLOCK = re.compile(r"(/DISCARD/[^{}]*)?\{([^{}]*)\}")
_PATTERNS = re.compile(r"\(([^()]*)\)")
_SIMPLE = re.compile(r"(\s*\*\s*\([^()]*\)\s*;?)*\s*")
_WORD = re.compile(r"[A-Za-z_.$][\w.$]*")
_BEYOND_US = re.compile(r"\b(INCLUDE|NOLOAD|OVERLAY|REVERSE|CLASS|INHIBIT_COMMON_ALLOCATION)\b")


class Script:
    def __init__(self, texts: list[str]) -> None:
        text = _COMMENT.sub(" ", "\n".join(texts)).replace('"', " ")
        self.present = bool(texts)
        self.understood = not _BEYOND_US.search(text)
        self.words = set(_WORD.findall(text))
        """Any of these may be a symbol that the script assigns."""
        self.entry: str | None = next(iter(re.findall(r"\bENTRY\s*\(\s*([^\s)]+)", text)[::-1]), None)
        self._statements: list[tuple[bool, bool, list[str]]] = []
        for block in _BLOCK.finditer(text):
            discards, body = bool(block[1]), block[2]
            simple = bool(_SIMPLE.fullmatch(body))
            patterns = [word for found in _PATTERNS.findall(body) for word in found.replace(",", " ").split()]
            if discards and not simple:
                # It may take anything: a bare file name stands for all of that file's sections.
                patterns = ["*"]
            self._statements.append((discards, simple, patterns))
        self._answers: dict[str, bool | None] = {}

    def discards(self, name: str) -> bool | None:
        """None where the script is too intricate to tell."""
        if name not in self._answers:
            self._answers[name] = self._decide(name)
        return self._answers[name]

    def _decide(self, name: str) -> bool | None:
        taken = False
        for discards, simple, patterns in self._statements:
            if any(fnmatchcase(name, pattern) for pattern in patterns):
                if discards:
                    return True if simple and not taken else None
                taken = True
        return False
