"""Defects in the proposed split SFrame layout."""

from conformance.formats.sframe.layout import FDE_SIZE
from conformance.fuzz.mutation import Edit, Seed, mutator
from conformance.model.options import Options


@mutator("sframe.split-index-sorted", Seed("sframe/split-index"), Options(proposals=True))
def swap_split_entries(edit: Edit) -> None:
    """Two neighbours in the index have changed places."""
    index, size = edit.section(".sframe_idx"), FDE_SIZE[3]
    first = index.offset + size * edit.integer(0, index.size // size - 2)
    for source, destination in ((first, first + size), (first + size, first)):
        edit.write(destination, edit.elf.read(source, size))
        # The start and the row offset count from their own fields.
        edit.add_to_number(destination, 8, source - destination)
        edit.add_to_number(destination + 12, 4, source - destination)
