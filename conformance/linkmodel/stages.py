"""Builds the stages that need no output, once for each link."""

import inspect
from dataclasses import replace

from conformance.formats.cursor import Malformed
from conformance.formats.memo import memoised
from conformance.linkmodel.command.request import request_of
from conformance.linkmodel.doubts.causes import doubts_of
from conformance.linkmodel.inputs.archives import ArchiveSearch
from conformance.linkmodel.inputs.lookups import Lookups
from conformance.linkmodel.inputs.sections import Inputs
from conformance.linkmodel.liveness.liveness import Liveness
from conformance.linkmodel.symbols.table import SymbolTable
from conformance.model.subjects import Link, Unread


@memoised
def inputs_of(link: Link) -> Inputs:
    request = request_of(link)
    lookups = Lookups(request)
    return Inputs(request, lookups, ArchiveSearch(request, lookups))


@memoised
def liveness_of(link: Link) -> Liveness:
    request, inputs = request_of(link), inputs_of(link)
    symbols = SymbolTable(request, inputs)
    return Liveness(request, inputs, symbols, doubts_of(request, inputs, symbols))


def without_output(link: Link) -> Link:
    """A copy that keeps these stages, to be given another output."""
    kept = list(map(inspect.unwrap, (request_of, inputs_of, liveness_of)))
    return replace(link, output=None, memo={key: value for key, value in link.memo.items() if key in kept})


def with_members(link: Link) -> Link:
    """The link, with the objects and archive members that every linker must take as its `inputs`."""
    objects = [entry for entry in link.files.entries if entry.file.elf.relocatable]
    taken = {entry.file for entry in objects if not entry.lazy}
    if any(entry.lazy for entry in objects):
        try:
            inputs = inputs_of(link)
            taken.update(file for file, linked in zip(inputs.files, inputs.linked, strict=True) if linked)
        except Malformed as error:
            # A linker need not read a member that it does not take, so the damage may be harmless.
            unread = Unread(why=f"the archives cannot be searched: {error}", position=0)
            entries = tuple(entry for entry in link.files.entries if not entry.lazy)
            link = replace(
                link, files=replace(link.files, entries=entries, unread=(*link.files.unread, unread)), memo={}
            )
    link.inputs = list(dict.fromkeys(entry.file for entry in objects if entry.file in taken and not entry.file.ir))
    return link
