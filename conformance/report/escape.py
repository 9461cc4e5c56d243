"""Text from a binary or a tool must stay text."""

import re

_FOLDERS = re.compile(r"""(?<![\w:/.$+<-])~?/(?:[^\s/:'"`]+/)+""")
_MARKDOWN = re.compile(r"([\\`*_\[\]|~$#!])")


def printable(text: str, *, lines: bool = False) -> str:
    """Control characters, and bytes that are not UTF-8, as backslash escapes. `lines` spares newline and tab."""
    if (text.replace("\n", "").replace("\t", "") if lines else text).isprintable():
        return text
    return "".join(c if c.isprintable() or (lines and c in "\n\t") else _escaped(ord(c)) for c in text)


def without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)


def _escaped(code: int) -> str:
    if 0xDC80 <= code <= 0xDCFF:
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def markdown(text: object) -> str:
    """Safe in a paragraph or a table cell."""
    plain = _MARKDOWN.sub(r"\\\1", printable(str(text)))
    return plain.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
