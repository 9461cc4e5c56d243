"""What `--icf=safe` promises beyond any folding."""

import re

import numpy as np

from conformance.arch.relocations import Access
from conformance.base import constants as c
from conformance.formats.cursor import Cursor
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, ints, mask_of
from conformance.linkmodel.view import OutputModel, Verdict, with_output
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted
from conformance.rules.reloc.linking._sources import ICF

_VIRTUAL_TABLE = re.compile(r"\.(rodata|data\.rel\.ro(\.local)?)\._ZT[VC]")
_CONSTRUCTOR_OR_DESTRUCTOR = re.compile(r"_Z.*[CD][0-5]")


@link_rule(
    "reloc.safe-folding-keeps-addresses",
    Level.ERROR,
    ICF,
    breaks="a comparison of two pointers, which C and C++ say must differ",
    show="nm -n {}",
)
@with_output
def safe_folding_keeps_addresses(model: OutputModel) -> Findings:
    """Under `--icf=safe`, no two sections whose addresses are significant have one address.

    An object's `.llvm_addrsig` says which those are. In an object that has none, a function is significant if loaded
    code or data takes its address other than to call it. Not counted then: virtual tables and constructor arrays, and
    C++ constructors and destructors, whose addresses no program can compare.
    """
    inputs, command = model.inputs, model.link.command
    if command.icf != "safe" or command.has("ignore-function-address-equality"):
        return
    placement = model.placement
    promised = inputs.executable | (not command.has("ignore-data-address-equality"))
    judged = _significant(model) & placement.located & promised
    rows, starts = placement.in_order(judged & (placement.placed_copy[model.copies.original] == np.arange(len(inputs))))
    shared = np.flatnonzero(np.diff(starts) == 0)
    yield ok(len(rows) - len(shared))
    for one, count in counted(shared.tolist()):
        both = f"{inputs[rows[one]]} and {inputs[rows[one + 1]]}"
        yield fail(
            f"the addresses of {both} are significant, but both are at {starts[one]:#x}", cause="folded", count=count
        )


def _significant(model: OutputModel) -> Mask:
    inputs = model.inputs
    tables = np.flatnonzero((inputs.type == c.SHT_LLVM_ADDRSIG) & (inputs.link != 0))
    listed = [inputs.symbol_rows(inputs.file[row], _indices(inputs[row].data)) for row in tables.tolist()]
    compares_nothing = inputs.is_array | inputs.is_note | inputs.named(_VIRTUAL_TABLE.match)
    takes = inputs.allocated & inputs.copied & ~compares_nothing
    takes &= model.placement.located & ~inputs.of_files(inputs.type == c.SHT_LLVM_ADDRSIG)
    read = model.references.readings(
        np.flatnonzero(takes[inputs.source] & (model.references.verdict == Verdict.PROVED))
    )
    is_address = (read.access == Access.ADDRESS) & (inputs.access[read.row] != Access.CALL)
    # A call through the GOT takes no address, and reads the same as a load.
    is_address &= (inputs.access[read.row] == Access.ADDRESS) | read.rewritten
    read = read[is_address | inputs.loads_address(read.row)]
    taken = model.placement.definitions(model.inputs.operand[read.row])[1]
    sections = at(inputs.symbol_section, taken, NONE)
    comparable = ~inputs.names.where(_CONSTRUCTOR_OR_DESTRUCTOR.match)[at(inputs.symbols.name, taken, 0)]
    comparable &= ~at(inputs.named(_CONSTRUCTOR_OR_DESTRUCTOR.search), sections)
    # A table of jumps points into its function, and a pointer to the start of it.
    at_start = (at(inputs.symbols.type, taken, 0) == c.STT_FUNC) | (
        (at(inputs.symbols.value, taken, 1) == 0) & (read.addend <= 0)
    )
    functions = sections[
        at(inputs.executable, sections) & comparable & at_start & (sections != inputs.source[read.row])
    ]
    named = at(inputs.symbol_section, model.placement.definitions(np.concatenate([ints([]), *listed]))[1], NONE)
    return mask_of(np.append(functions, named[named >= 0]), len(inputs))


def _indices(table: bytes) -> Ints:
    cursor, indices = Cursor(table + b"\0", "little"), []
    while cursor.remaining > 1:
        indices.append(cursor.uleb() % (1 << 32))
    return ints(indices)
