"""The addresses that x86 instructions name."""

import re
from collections.abc import Iterable, Iterator

from conformance.arch.relocations import Decoded

_FROM_RIP = re.compile(r"\[rip ([-+]) (\w+)\]")


def from_rip(rows: Iterable[Decoded]) -> Iterator[tuple[int, int]]:
    """An immediate may be a number, so only what counts from the instruction is taken for an address."""
    for address, size, _, operands in rows:
        if "rip" in operands and (found := _FROM_RIP.search(operands)):
            yield address + size, address + size + int(found[1] + found[2], 0)
