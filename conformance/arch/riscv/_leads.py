"""The addresses that RISC-V instructions name. capstone prints distances."""

import re
from collections.abc import Iterable, Iterator

from conformance.arch.relocations import Decoded, sign_extended

_LOW_PART = re.compile(
    r"(?:\w+, )?(?:(?P<offset>-?\w+)\((?P<base>\w+)\)|(?P<source>[a-z]\w+)(?:, (?P<addend>-?\d\w*))?)"
)


def named_addresses(rows: Iterable[Decoded]) -> Iterator[tuple[int, int]]:
    """Of an `auipc`, only if the very next instruction completes it."""
    upper = "", 0
    for address, size, mnemonic, operands in rows:
        low = _LOW_PART.fullmatch(operands) if upper[0] else None
        if mnemonic in ("j", "jal", "c.j", "c.jal"):
            yield address + size, address + int(operands.rpartition(" ")[2], 0)
        elif low and upper[0] == (low["base"] or low["source"]):
            yield address + size, upper[1] + int(low["offset"] or low["addend"] or "0", 0)
        register, _, value = operands.partition(", ")
        upper = (register, address + sign_extended(int(value, 0) << 12, 32)) if mnemonic == "auipc" else ("", 0)
