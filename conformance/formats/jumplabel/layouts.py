"""The record layouts."""

from typing import NamedTuple

from conformance.base.errors import UserError, unknown


class Layout(NamedTuple):
    name: str
    relative: bool
    """Each field counts from its own address."""
    narrow: bool = False
    """The site and target have 32 bits, whatever the word size."""
    flag_mask: int = 3
    """The low bits of the key field that are no part of the address."""
    trailer: int = 0
    of_linux: bool = True

    def widths(self, word_size: int) -> tuple[int, int, int]:
        code = 4 if self.narrow else word_size
        return code, code, word_size

    def offsets(self, word_size: int) -> tuple[int, int, int]:
        code = self.widths(word_size)[0]
        return 0, code, 2 * code

    def size(self, word_size: int) -> int:
        return sum(self.widths(word_size)) + self.trailer


RELATIVE = Layout("relative", relative=True, narrow=True)
ABSOLUTE = Layout("absolute", relative=False)
STATIC_KEYS = Layout("static-keys", relative=True, flag_mask=1, of_linux=False)
DYNAMIC_FLAG = Layout("dynamic-flag", relative=False, flag_mask=0, trailer=8, of_linux=False)
"""Its third field points at the flag's name, which serves as the key."""
LAYOUTS = {layout.name: layout for layout in (RELATIVE, ABSOLUTE, STATIC_KEYS, DYNAMIC_FLAG)}
FIELD_NAMES = ("site", "target", "key")


def parse_table_option(text: str) -> tuple[str, Layout | None]:
    """SECTION[:LAYOUT]."""
    section, colon, name = text.rpartition(":") if ":" in text else (text, "", "")
    if not section:
        raise UserError(f"--jump-table {text}: expected SECTION[:LAYOUT]")
    if colon and name not in LAYOUTS:
        raise UserError(f"--jump-table {text}: {unknown('layout', name, LAYOUTS)}")
    return section, LAYOUTS.get(name)
