"""The FDEs that the search table of `.eh_frame_hdr` lists, as columns."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from conformance.formats.cfi.entries import Cie
from conformance.formats.cfi.header import frame_header
from conformance.formats.cfi.pointers import OMITTED, PC_RELATIVE, PC_RELATIVE_SDATA4
from conformance.formats.cfi.table import reader_of
from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.formats.memo import memoised

Integers = NDArray[np.int64]
_LAYOUT = (("length", "u4"), ("back", "u4"), ("start", "i4"), ("size", "u4"), ("augmentation_size", "u1"))
FIELDS_SIZE = 17
"""The bytes of an FDE up to its augmentation data."""


class FdeColumns(NamedTuple):
    """In the search table's order. Positions count from the start of `.eh_frame`."""

    start: Integers
    size: Integers
    position: Integers
    augmentation_size: Integers
    end_position: Integers
    cie_position: Integers
    cies: dict[int, Cie]

    def any_nested(self) -> bool:
        """Whether an FDE ends before the one before it does."""
        ends = self.start + self.size
        return bool((ends[1:] < ends[:-1]).any())


@memoised
def listed_fdes(elf: Elf) -> FdeColumns | None:
    """None unless the table is sorted and lists each FDE once, with its start, and all have the usual encoding."""
    header, sections = frame_header(elf), elf.sections_named(".eh_frame")
    if not header or not header.count or len(sections) != 1 or not (reader := reader_of(elf)):
        return None
    data, address = reader.data, reader.address
    # Far from both ends of the address space, no sum wraps around.
    if len(data) < FIELDS_SIZE or max(address, header.address) >> 8 * elf.word_size - 2:
        return None
    listed, position = np.frombuffer(header.entries, elf.struct_prefix + "i4").reshape(-1, 2).T.astype(np.int64)
    position = position + (header.address - address)
    if position.min() < 0 or position.max() > len(data) - FIELDS_SIZE or (listed[1:] < listed[:-1]).any():
        return None
    record = np.dtype([(name, elf.struct_prefix + kind) for name, kind in _LAYOUT])
    fields = np.ndarray(len(data) - FIELDS_SIZE + 1, f"V{FIELDS_SIZE}", data, strides=(1,))[position].view(record)
    length, back, stored, size, augmentation_size = (fields[name].astype(np.int64) for name, _ in _LAYOUT)
    start, end, cie_position = address + position + 8 + stored, position + 4 + length, position + 4 - back
    sound = (start == header.address + listed) & (start > 0) & (stored != 0) & (back > 4) & (augmentation_size < 128)
    if not (sound & (position + FIELDS_SIZE + augmentation_size <= end)).all():
        return None
    gap_starts, gap_ends = np.append(0, np.sort(end)), np.append(np.sort(position), len(data))
    if (gap_starts > gap_ends).any():
        return None
    gaps = gap_starts < gap_ends
    try:
        cies = reader.cies_in(zip(gap_starts[gaps].tolist(), gap_ends[gaps].tolist(), strict=True))
    except Malformed:
        return None
    least = {at: room for at, cie in cies.items() if (room := _least_augmentation(cie)) is not None}
    if not least:
        return None
    known, sizes = np.array(list(least)), np.array(list(least.values()))
    rows = np.minimum(np.searchsorted(known, cie_position), len(known) - 1)
    if not ((known[rows] == cie_position) & ((augmentation_size == 0) | (augmentation_size >= sizes[rows]))).all():
        return None
    return FdeColumns(start, size, position, augmentation_size, end, cie_position, cies)


def _least_augmentation(cie: Cie) -> int | None:
    """The room that an FDE's pointer to its exception table needs. None for a CIE whose FDEs are laid out otherwise."""
    if cie.pointer_encoding != PC_RELATIVE_SDATA4:
        return None
    if cie.lsda_encoding == OMITTED:
        return 0
    return {3: 4, 4: 8}.get(cie.lsda_encoding & 7) if cie.lsda_encoding & 0x70 in (0, PC_RELATIVE) else None
