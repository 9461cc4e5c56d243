"""References in loaded code and data."""

import numpy as np

from conformance.arch.relocations import Access, Dynamic, Origin
from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, among, at, find_sorted, mask_of
from conformance.linkmodel.view import Aspect, Form, OutputModel, Topic, Verdict, with_output
from conformance.model.citations import extension, gabi, inferred_from
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted, each_name, refutations, verdicts_on
from conformance.rules.reloc.linking._sources import PSABI, SHOW_CODE, TLS

_FATAL = ("__stack_chk_fail", "__assert_fail", "abort")


@link_rule(
    "reloc.code-reaches-target",
    Level.ERROR,
    gabi("6"),
    breaks="the program, which calls or reads something other than it named",
    show=SHOW_CODE,
)
@with_output
def code_reaches_target(model: OutputModel) -> Findings:
    """An instruction's relocated operand leads to its target, through any GOT slot, thunk or veneer.

    The value must be whole, and right wherever the file may be loaded. A section that is folded into another is held
    to its own relocations at the shared address. Not flagged: a branch that skips a jump and goes where that one goes.
    """
    return verdicts_on(model, Topic.CODE)


@link_rule(
    "reloc.rewrites-keep-meaning",
    Level.ERROR,
    PSABI,
    breaks="the program, which runs an instruction that does something else than the compiler's",
    show=SHOW_CODE,
)
@with_output
def rewrites_keep_meaning(model: OutputModel) -> Findings:
    """An instruction that the linker relaxed or moved has the effect of the one that it replaces.

    It is decoded, and must work on the same register, at the same width, and give the same address. A linker may
    relax any site or none. An instruction of a kind that cannot give an address is wrong, and any other form that is
    not known is undecided.
    """
    return verdicts_on(model, Topic.REWRITTEN)


@link_rule(
    "reloc.imports-bind",
    Level.ERROR,
    inferred_from(gabi("8.2")),
    breaks="the loader, which binds the reference to another symbol or version, or is given no chance to",
    show="readelf -rW --dyn-syms {}",
)
@with_output
def imports_bind(model: OutputModel) -> Findings:
    """A reference to an imported or interposable symbol reaches a dynamic relocation of that name, version and addend.

    The first call through a lazy slot must bind that slot, by a way that changes only what the ABI allows. In an
    executable a copy may stand in, if it is whole and exported, and a PLT entry may be a function's address, if
    `.dynsym` says so. A shared object may bind its own symbols only where they are hidden or protected, or where the
    command asks for it: each of `-Bsymbolic` and its like covers its own kind of symbol, and a dynamic list those that
    it leaves out.
    """
    return verdicts_on(model, Topic.IMPORT)


@link_rule(
    "reloc.tls-reaches-variable",
    Level.ERROR,
    TLS,
    breaks="every thread, which reads and writes other memory than its variable",
    show=SHOW_CODE,
)
@with_output
def tls_reaches_variable(model: OutputModel) -> Findings:
    """An access to a thread-local variable gives that variable's address, in whatever model it ends up.

    The offsets follow from PT_TLS as the loader computes them. A local-dynamic access is right if its base and its
    offset add up, so a linker may count from the thread pointer or from the block, but from one of them throughout.
    """
    return verdicts_on(model, Topic.THREAD_LOCAL)


@link_rule(
    "reloc.ifuncs-resolved",
    Level.ERROR,
    extension("GNU indirect functions", "https://sourceware.org/glibc/wiki/GNU_IFUNC"),
    breaks="the caller, which runs the resolver or nothing in place of the function",
    show="readelf -rW {}",
)
@with_output
def ifuncs_resolved(model: OutputModel) -> Findings:
    """A reference to an ifunc reaches a slot that is filled with what its resolver returns.

    In a program with no dynamic section, the start-up code must find that relocation between `__rela_iplt_start`
    and `__rela_iplt_end`, if it uses those names. That a shared object binds its own exported ifunc is a warning,
    because no text says how ifuncs are interposed; GNU ld, gold and LLD leave that to the loader. A resolver
    that calls through a lazy slot must be run from DT_JMPREL, since glibc makes those slots ready last.
    """
    yield from verdicts_on(model, Topic.IFUNC)
    if not model.image.moves and (model.image.kind == Dynamic.IRELATIVE).any():
        yield from _found_at_start_up(model)
    if model.request.shared:
        yield from _bound_early(model)
    if model.image.moves and (model.image.lazy_index >= 0).any():
        yield from _called_too_early(model)


def _called_too_early(model: OutputModel) -> Findings:
    """glibc applies DT_RELA, with its resolvers, before it adds the load address to the lazy slots."""
    inputs, image, placement = model.inputs, model.image, model.placement
    early = image.addend[(image.kind == Dynamic.IRELATIVE) & ~image.in_plt_table]
    ifuncs = np.flatnonzero((inputs.symbols.type == c.STT_GNU_IFUNC) & at(placement.certain, inputs.symbol_section))
    for symbol in ifuncs[np.isin(placement.addresses(ifuncs), early)].tolist():
        section, start = inputs[inputs.symbol_section[symbol]], int(inputs.symbols.value[symbol])
        rows = inputs.relocations_of(section)
        offsets = inputs.relocations.offset[rows] - start
        rows = rows[(offsets >= 0) & (offsets < inputs.symbols.size[symbol]) & (inputs.access[rows] == Access.CALL)]
        is_lazy = at(image.lazy_index, image.load(model.references.slots_called(rows)).entry, NONE) >= 0
        # Those are called only when all is lost.
        for row in [one for one in rows[is_lazy] if inputs.symbol_name(inputs.operand[one]) not in _FATAL][:1]:
            called = f"the resolver of {inputs.symbol_name(symbol)} in {section.file.name} calls"
            message = (
                f"{called} {inputs.symbol_name(inputs.operand[row])}, whose slot is not ready when the resolver runs"
            )
            yield fail(message, cause="too-early")


def _bound_early(model: OutputModel) -> Findings:
    inputs, references = model.inputs, model.references
    rows = np.flatnonzero((references.topic == Topic.IFUNC) & (references.verdict == Verdict.PROVED))
    names = mask_of(inputs.key[inputs.operand[rows[references.could_be_looked_up(rows)]]], len(inputs.names))
    looked_up = mask_of(at(model.image.symbols.name, model.image.symbol, 0), len(names))[model.symbols.base]
    problem = "the exported ifunc {} is called by IRELATIVE, so nothing can interpose it"
    return each_name(model, names & model.exports.interposable & ~looked_up, problem, "not-interposable", Level.WARNING)


def _found_at_start_up(model: OutputModel) -> Findings:
    tables = [table for table in model.image.tables if not table.tag and table.entries]
    prefix = "__rela_iplt" if tables and tables[0].explicit else "__rel_iplt"
    start, end = (model.references.value_of(f"{prefix}_{edge}") for edge in ("start", "end"))
    if start is None or end is None:
        return
    for addresses in map(model.image.resolver_entries, tables):
        if missed := int(((addresses < start) | (addresses >= end)).sum()):
            bounds = f"{prefix}_start and {prefix}_end are {start:#x} and {end:#x}"
            yield fail(f"{bounds}, which leaves out {missed} IRELATIVE relocations", cause="not-applied", count=missed)


@link_rule(
    "reloc.undefined-weak-is-zero",
    Level.ERROR,
    gabi("5.2"),
    breaks="code that tests the symbol's address before it uses it",
    show=SHOW_CODE,
)
@with_output
def undefined_weak_is_zero(model: OutputModel) -> Findings:
    """The address of an undefined weak symbol is 0 wherever the file is loaded, or is left to the loader.

    A PC-relative reference cannot give 0 in a file that moves, so such a link should be refused; several linkers make
    it, so that is a warning. Not flagged: where a call to one goes.
    """
    yield from verdicts_on(model, Topic.UNDEFINED)
    inputs, references = model.inputs, model.references
    is_relative = among(inputs.howtos.origin[inputs.howto], Origin.PLACE, Origin.PAGE) & (
        inputs.access == Access.ADDRESS
    )
    asked = (references.topic == Topic.UNDEFINED) & (references.verdict == Verdict.PROVED) & is_relative
    read = references.readings(np.flatnonzero(asked & inputs.executable[inputs.source] & model.image.moves))
    rows = read.row[read.is_address & (read.form == Form.LINKED) & (read.whole == read.addend)]
    for row, count in counted(rows[inputs.symbols.binding[inputs.operand[rows]] == c.STB_WEAK].tolist()):
        where = (
            f"{inputs.describe(row)} takes the address of the undefined weak {inputs.symbol_name(inputs.operand[row])}"
        )
        yield fail(f"{where}, and gets the load address", cause="moves", count=count, level=Level.WARNING)


@link_rule(
    "reloc.no-stray-dynamic-relocation",
    Level.ERROR,
    inferred_from(gabi("6")),
    breaks="the program, whose bytes the loader overwrites",
    show="readelf -rW {}",
)
@with_output
def no_stray_dynamic_relocation(model: OutputModel) -> Findings:
    """A dynamic relocation falls on an input section only where that section has a relocation of its own.

    No word has two, if they add to what it holds.
    """
    inputs, image, placement, references = model.inputs, model.image, model.placement, model.references
    unmoved = placement.certain & ~references.shared & ~model.fixed.may_shrink
    unmoved &= ~model.doubts.sections(Aspect.REFERENCES)
    unmoved[inputs.source[inputs.howto == 0]] = False
    rows = placement.occupants(image.address, 1)
    entries = np.flatnonzero(at(unmoved, rows) & (image.kind != Dynamic.UNKNOWN))
    offsets = references.field_offsets(rows[entries], image.address[entries])
    fields = inputs.relocation_key[inputs.howtos.size[inputs.howto] > 0]
    stray = entries[find_sorted(fields, inputs.place_key(rows[entries], offsets)) < 0]
    yield ok(len(entries) - len(stray))
    for entry, count in counted(stray.tolist()):
        where = model.address_text(int(image.address[entry]))
        yield fail(f"a dynamic relocation writes to {where}, where the input has none", cause="stray", count=count)
    for entry, count in counted(np.flatnonzero((np.diff(image.address) == 0) & image.adds[1:]).tolist()):
        yield fail(
            f"two dynamic relocations add to {model.address_text(int(image.address[entry]))}",
            cause="twice",
            count=count,
        )


@link_rule(
    "reloc.written-relocations-agree",
    Level.ERROR,
    inferred_from(gabi("6")),
    breaks="the next link, or whatever rewrites or relocates the program by these entries",
    show="readelf -rW {}",
)
@with_output
def written_relocations_agree(model: OutputModel) -> Findings:
    """Each relocation that `-r` or `--emit-relocs` writes names the place and the target that the input's did.

    A global stays that global. A local may become its section's symbol, with an addend that leads to the same byte,
    also where the addend is in the field and the section is compressed. Not judged under `--emit-relocs`: rewritten
    instructions, and addends in fields, which the link has overwritten.
    """
    yield from verdicts_on(model, Topic.WRITTEN)
    if model.link.command.has("emit-relocs") and model.output.elf.linked:
        emitted = model.references.emitted()
        yield ok(int((emitted.verdicts == Verdict.PROVED).sum()))
        yield from refutations(emitted)
