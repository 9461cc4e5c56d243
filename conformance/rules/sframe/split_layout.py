"""The proposed layout in three sections."""

from itertools import pairwise

from conformance.formats.cursor import Malformed
from conformance.formats.sframe import layout, split
from conformance.formats.sframe_presence import has_split_index
from conformance.model.citations import proposal
from conformance.model.finding import Findings, fail, not_checked, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level


@file_rule(
    "sframe.split-index-sorted",
    Level.WARNING,
    proposal("Linker-friendly SFrame section layout, binutils list, October 2025"),
    breaks="a stack tracer that bisects the index misses functions",
    remedy="link with a linker that orders SHF_LINK_ORDER sections",
    show="readelf -SW -x .sframe_idx {}",
)
def split_index_sorted(file: File) -> Findings:
    """The index of a split SFrame table is in address order.

    The proposal moves the function index to a section with SHF_LINK_ORDER, so that a linker sorts it without
    knowing SFrame. It fixes no encoding. This rule takes `.sframe_idx` or `.sframe.fdes` for an array of version 3
    FDEs with PC-relative starts, as `elfconform study sframe-layouts` writes it. Objects are not judged.
    """
    elf = file.elf
    if not elf.linked or not has_split_index(elf):
        return
    abi = next((abi for abi in layout.ABIS.values() if (abi.machine, abi.order) == (elf.machine, elf.order)), None)
    index = elf.section(split.UNDERSCORED.idx) or elf.section(split.DOTTED.idx)
    if not abi or not index or not index.has_bytes:
        return
    try:
        functions = split.index_functions(elf, index, [], abi)
    except Malformed as error:
        yield not_checked(f"{error.problem}, so this is another encoding", cause="encoding")
        return
    for one, following in pairwise(functions):
        if one.start <= following.start:
            yield ok()
        else:
            place = f"entry {following.number} of {index.name} is for {following.start:#x}"
            yield fail(f"{place}, but follows one for {one.start:#x}", cause="unsorted")
