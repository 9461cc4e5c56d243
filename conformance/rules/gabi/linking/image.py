"""What the inputs and the command ask of the output as a whole."""

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, at
from conformance.linkmodel.view import Aspect, LinkModel, OutputModel, modelled, with_output
from conformance.model.citations import ld_manual, practice
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level

_STACK_NOTE = ".note.GNU-stack"


@link_rule(
    "gabi.entry-is-the-entry-symbol",
    Level.ERROR,
    ld_manual("Entry Point", "Entry-Point"),
    breaks="the program's start",
    show="readelf -hs {}",
)
@with_output
def entry_is_the_entry_symbol(model: OutputModel) -> Findings:
    """A program's e_entry is the address of its entry symbol.

    That is the one of `-e`, of the script's ENTRY, or `_start`. Not judged: an entry symbol that no input defines.
    """
    inputs, placement, entry = model.inputs, model.placement, model.request.entry
    number = inputs.names.number(inputs.aliases.get(entry, entry))
    if model.request.relocatable or model.request.shared or model.doubts.about(Aspect.HEADERS) or number <= 0:
        return
    definition = placement.chosen[number : number + 1]
    sections = at(inputs.symbol_section, definition, NONE)
    may_be_another = model.doubts.names(Aspect.DEFINITION)[number] or model.symbols.redirected[number]
    if at(placement.located, sections).all() and not may_be_another:
        # A section that is not loaded has its addresses from 0.
        address, found = int((placement.addresses(definition) - placement.origin[sections])[0]), model.output.elf.entry
        address %= 1 << 64
        yield ok() if address == found else fail(f"e_entry is {found:#x}, but {entry} is at {address:#x}")


@link_rule(
    "gabi.stack-stays-unexecutable",
    Level.WARNING,
    ld_manual("--warn-execstack"),
    breaks="the program's hardening, and loaders that refuse an executable stack",
    show="readelf -lSW {}",
)
@modelled
def stack_stays_unexecutable(model: LinkModel) -> Findings:
    """If every object says that it needs no executable stack, so does the output.

    An object says so by a `.note.GNU-stack` without SHF_EXECINSTR, which `-r` must keep, and a linked file by a
    PT_GNU_STACK without PF_X. Not judged: a linked file with no such segment, and links with a script.
    """
    inputs, output = model.inputs, model.output
    if (
        not output
        or not inputs.all_read
        or model.doubts.about(Aspect.ADDRESS)
        or "execstack" in model.link.command.keywords
    ):
        return
    notes = inputs.called(_STACK_NOTE)
    if len(set(inputs.file[notes].tolist())) < len(inputs.files) or inputs.executable[notes].any() or not len(notes):
        return
    if model.request.relocatable:
        note = output.elf.section(_STACK_NOTE)
        kept = note and not note.flags & c.SHF_EXECINSTR
        yield ok() if kept else fail(f"each input has a plain {_STACK_NOTE}, but the output has none", cause="note")
    for stack in output.elf.segments_of_type(c.PT_GNU_STACK):
        yield fail("no input asks for it, but the stack is executable", cause="segment") if stack.executable else ok()


@link_rule(
    "gabi.relro-covers-its-data",
    Level.WARNING,
    practice("compilers name data that is constant after relocation .data.rel.ro, for linkers to protect"),
    breaks="the program's hardening: tables of function pointers stay writable",
    show="readelf -lSW {}",
)
@with_output
def relro_covers_its_data(model: OutputModel) -> Findings:
    """Where there is a PT_GNU_RELRO, each writable `.data.rel.ro` and `.data.rel.ro.*` of the inputs lies within it.

    Not judged: links with a script.
    """
    inputs, segments = model.inputs, model.output.elf.segments_of_type(c.PT_GNU_RELRO)
    if not segments or not model.free_layout:
        return
    placement = model.placement
    named = inputs.named(lambda name: f"{name}.".startswith(".data.rel.ro."))
    has_own_room = placement.located & (placement.size > 0) & ~model.references.shared
    rows = np.flatnonzero(named & inputs.has(c.SHF_WRITE) & has_own_room)
    starts, inside = placement.address[rows], np.zeros(len(rows), bool)
    for segment in segments:
        inside |= (starts >= segment.address) & (starts + inputs.size[rows] <= segment.address + segment.memory_size)
    yield ok(int(inside.sum()))
    for row in rows[~inside][:1].tolist():
        yield fail(f"{inputs[row]} is at {placement.address[row]:#x}, outside PT_GNU_RELRO", count=int((~inside).sum()))


@link_rule(
    "gabi.symbol-table-kept",
    Level.WARNING,
    ld_manual("--strip-all and --strip-debug"),
    breaks="debuggers and profilers, which have no names",
    show="readelf -SW {}",
)
@modelled
def symbol_table_kept(model: LinkModel) -> Findings:
    """`--strip-debug` leaves the symbol table.

    Only `--strip-all` asks for that to go. Not judged: other links, since a linker may strip by default.
    """
    command, output = model.link.command, model.output
    stripping = [name for name, _ in command.items if name in ("strip-all", "strip-debug", "retain-symbols-file")]
    if (
        output
        and not model.doubts.about(Aspect.HEADERS)
        and set(stripping) == {"strip-debug"}
        and len(model.inputs.definitions)
    ):
        has_table = output.elf.sections_of_type(c.SHT_SYMTAB)
        yield ok() if has_table else fail("only --strip-debug was given, but the output has no symbol table")
