"""The addresses that AArch64 instructions put together."""

import re
from collections.abc import Iterable, Iterator

from conformance.arch.relocations import Decoded

_OPERANDS = re.compile(r"(\w+), \[?(x\d+)(?:, #(\w+))?\]?")


def formed_addresses(rows: Iterable[Decoded]) -> Iterator[tuple[int, int]]:
    """A page is believed only until its register is named as a result again, or the code branches away."""
    pages: dict[str, int] = {}
    for address, size, mnemonic, operands in rows:
        result, _, rest = operands.partition(", ")
        found = _OPERANDS.fullmatch(operands)
        if mnemonic == "adr":
            yield address + size, int(rest[1:], 0)
        elif found and found[2] in pages and mnemonic.startswith(("add", "ldr", "str")):
            yield address + size, pages[found[2]] + int(found[3] or "0", 0)
        if mnemonic in ("b", "br", "ret", "bl", "blr", "ldp"):
            pages.clear()
        elif not mnemonic.startswith("st"):
            pages.pop(f"x{result[1:]}", None)
        if mnemonic == "adrp":
            pages[result] = int(rest[1:], 0)
