"""References in loaded code and data."""

import numpy as np

from conformance.arch.relocations import Dynamic
from conformance.linkmodel.arrays import Ints, at, find_sorted, mask_of
from conformance.linkmodel.model import LinkModel, modelled
from conformance.linkmodel.proof.describe import address_text
from conformance.linkmodel.proof.proof import Proof
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import Sort, counted, of_sort, refutations, verdicts_on
from conformance.rules.citations import extension, gabi, inferred_from
from conformance.rules.reloc.linking._sources import PSABI, SHOW_CODE, TLS


@link_rule(
    "reloc.code-reaches-target",
    Level.ERROR,
    gabi("6"),
    breaks="the program, which calls or reads something other than it named",
    show=SHOW_CODE,
)
@modelled
def code_reaches_target(model: LinkModel) -> Findings:
    """An instruction's relocated operand leads to its target, through any GOT slot, thunk or veneer.

    The value must be whole, and right wherever the file may be loaded. A section that is folded into another is held
    to its own relocations at the shared address. Not flagged: a branch that skips a jump and goes where that one goes.
    """
    return verdicts_on(model, Sort.CODE)


@link_rule(
    "reloc.rewrites-keep-meaning",
    Level.ERROR,
    PSABI,
    breaks="the program, which runs an instruction that does something else than the compiler's",
    show=SHOW_CODE,
)
@modelled
def rewrites_keep_meaning(model: LinkModel) -> Findings:
    """An instruction that the linker relaxed or moved has the effect of the one that it replaces.

    It is decoded, and must work on the same register, at the same width, and give the same address. A linker may
    relax any site or none. A form that is not known is undecided.
    """
    return verdicts_on(model, Sort.REWRITTEN)


@link_rule(
    "reloc.imports-bind",
    Level.ERROR,
    inferred_from(gabi("8.2")),
    breaks="the loader, which binds the reference to another symbol or version, or is given no chance to",
    show="readelf -rW --dyn-syms {}",
)
@modelled
def imports_bind(model: LinkModel) -> Findings:
    """A reference to an imported or interposable symbol reaches a dynamic relocation of that name, version and addend.

    The first call through a lazy slot must bind that slot. In an executable a copy may stand in, if it is whole and
    exported, and a PLT entry may be a function's address, if `.dynsym` says so. A shared object may bind its own
    symbols only where they are hidden or protected, or under `-Bsymbolic` and its like.
    """
    return verdicts_on(model, Sort.IMPORT)


@link_rule(
    "reloc.tls-reaches-variable",
    Level.ERROR,
    TLS,
    breaks="every thread, which reads and writes other memory than its variable",
    show=SHOW_CODE,
)
@modelled
def tls_reaches_variable(model: LinkModel) -> Findings:
    """An access to a thread-local variable gives that variable's address, in whatever model it ends up.

    The offsets follow from PT_TLS as the loader computes them. A local-dynamic access is right if its base and its
    offset add up, so a linker may count from the thread pointer or from the block, but from one of them throughout.
    """
    return verdicts_on(model, Sort.THREAD_LOCAL)


@link_rule(
    "reloc.ifuncs-resolved",
    Level.ERROR,
    extension("GNU indirect functions", "https://sourceware.org/glibc/wiki/GNU_IFUNC"),
    breaks="the caller, which runs the resolver or nothing in place of the function",
    show="readelf -rW {}",
)
@modelled
def ifuncs_resolved(model: LinkModel) -> Findings:
    """A reference to an ifunc reaches a slot that is filled with what its resolver returns.

    In a program with no dynamic section, the start-up code must find that relocation between `__rela_iplt_start`
    and `__rela_iplt_end`, if it uses those names. That a shared object binds its own exported ifunc is a warning,
    because no text says how ifuncs are interposed; GNU ld, gold and LLD leave that to the loader.
    """
    yield from verdicts_on(model, Sort.IFUNC)
    proof = model.proof
    if proof and model.understood and not proof.image.moves and (proof.image.kind == Dynamic.IRELATIVE).any():
        yield from _found_at_start_up(proof)
    if proof and model.understood and model.link.command.shared:
        yield from _bound_early(proof, np.flatnonzero(of_sort(model, Sort.IFUNC) & (proof.verdict == 0)))


def _bound_early(proof: Proof, rows: Ints) -> Findings:
    names = proof.targets.name[proof.targets.symbol[rows]]
    looked_up = at(proof.image.symbols.name, proof.image.symbol, 0)
    for name in np.setdiff1d(names[proof.checker.imports.must_be_interposable(rows, names)], looked_up).tolist():
        message = (
            f"the exported ifunc {proof.inputs.names.texts[name]} is called by IRELATIVE, so nothing can interpose it"
        )
        yield fail(message, cause="not-interposable", level=Level.WARNING)


def _found_at_start_up(proof: Proof) -> Findings:
    tables = [table for table in proof.image.tables if not table.tag and table.entries]
    prefix = "__rela_iplt" if tables and tables[0].explicit else "__rel_iplt"
    start, end = (proof.value_of(f"{prefix}_{edge}") for edge in ("start", "end"))
    if not tables or start is None or end is None:
        return
    for table in tables:
        types = proof.output.tables.decode([table.entries], table.explicit)[2]
        wanted = [number for number, kind in proof.relocator.dynamic.items() if kind is Dynamic.IRELATIVE]
        addresses = table.address + np.flatnonzero(np.isin(types, wanted)) * (len(table.entries) // max(len(types), 1))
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
@modelled
def undefined_weak_is_zero(model: LinkModel) -> Findings:
    """The address of an undefined weak symbol is 0 wherever the file is loaded, or is left to the loader.

    Not flagged: where a call to one goes, and a PC-relative reference, which cannot give 0 in a file that moves.
    """
    return verdicts_on(model, Sort.UNDEFINED)


@link_rule(
    "reloc.no-stray-dynamic-relocation",
    Level.ERROR,
    inferred_from(gabi("6")),
    breaks="the program, whose bytes the loader overwrites",
    show="readelf -rW {}",
)
@modelled
def no_stray_dynamic_relocation(model: LinkModel) -> Findings:
    """A dynamic relocation falls on an input section only where that section has a relocation of its own.

    No word has two, if they add to what it holds.
    """
    proof, inputs = model.proof, model.inputs
    if not proof or not model.understood:
        return
    image, witness = proof.image, proof.witness
    rows = witness.occupants(image.address, 1)
    judged = at(witness.sure & ~witness.provisional & ~proof.shared & ~model.placement.fixed.may_shrink, rows)
    judged &= image.kind != Dynamic.UNKNOWN
    entries, rows = np.flatnonzero(judged), rows[judged]
    offsets = proof.fitter.field_offsets(rows, witness.start[rows], image.address[entries] - witness.start[rows])
    fields = inputs.relocation_key[inputs.types.size[inputs.kind] > 0]
    stray = entries[find_sorted(fields, inputs.key(rows, offsets)) < 0]
    stray = stray[~mask_of(inputs.source[inputs.kind == 0], len(inputs))[witness.occupants(image.address[stray], 1)]]
    yield ok(len(entries) - len(stray))
    for entry, count in counted(stray.tolist()):
        where = address_text(proof, int(image.address[entry]))
        yield fail(f"a dynamic relocation writes to {where}, where the input has none", cause="stray", count=count)
    for entry, count in counted(np.flatnonzero((np.diff(image.address) == 0) & image.adds[1:]).tolist()):
        yield fail(
            f"two dynamic relocations add to {address_text(proof, int(image.address[entry]))}",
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
@modelled
def written_relocations_agree(model: LinkModel) -> Findings:
    """Each relocation that `-r` or `--emit-relocs` writes names the place and the target that the input's did.

    A global stays that global. A local may become its section's symbol, with an addend that leads to the same byte,
    also where the addend is in the field and the section is compressed. Not judged under `--emit-relocs`: rewritten
    instructions, and addends in fields, which the link has overwritten.
    """
    yield from verdicts_on(model, Sort.WRITTEN)
    proof = model.proof
    if proof and model.understood and model.link.command.has("emit-relocs") and proof.output.elf.linked:
        read, verdicts = proof.judge_written()
        yield ok(int((verdicts == 0).sum()))
        yield from refutations(proof, read, verdicts, written=True)
