"""The places of all dynamic relocations at once."""

import numpy as np

from conformance.formats.dynamic import RelocationTable
from conformance.formats.elf import Elf


def count_if_writable(elf: Elf, tables: list[RelocationTable], packed: list[int], forbidden: range) -> int | None:
    """None unless each place is in one segment, which is writable."""
    if max(packed, default=0) >> 63 or forbidden.stop >> 63:
        return None
    columns = [np.array(packed, np.uint64)]
    for table in tables:
        width = 3 if table.explicit else 2
        count = len(table.entries) // (width * elf.word_size)
        words = np.frombuffer(table.entries, f"{elf.struct_prefix}u{elf.word_size}", count * width)
        infos = words[1::width]
        columns.append(words[::width][infos != 0])
    places = np.concatenate(columns)
    holders = np.zeros(len(places), np.int32)
    for load in elf.loads:
        within = (places >= load.address) & (places < load.address + load.memory_size)
        if not load.writable and within.any():
            return None
        holders += within
    if (holders != 1).any() or ((places >= forbidden.start) & (places < forbidden.stop)).any():
        return None
    return len(places)
