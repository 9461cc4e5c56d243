"""Where the kept sections are: mapped, apart, and where their symbols say."""

import numpy as np

from conformance import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, ints, mask_of, signed
from conformance.linkmodel.model import LinkModel, modelled
from conformance.linkmodel.proof.describe import address_text
from conformance.linkmodel.proof.proof import Proof
from conformance.linkmodel.proof.targets import Kind
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted
from conformance.rules.citations import gabi, inferred_from


@link_rule(
    "reloc.sections-mapped",
    Level.ERROR,
    inferred_from(gabi("3.4")),
    breaks="the program, which faults or finds other bytes when it touches the section",
    show="readelf -lSW {}",
)
@modelled
def sections_mapped(model: LinkModel) -> Findings:
    """A loadable segment brings each kept, allocated section to its address, with at least its permissions.

    A section with no bytes must read as zeros. Not judged: links with a script, which may choose otherwise, and the
    right to write thread-local data, of which each thread gets a copy.
    """
    proof, inputs = model.proof, model.inputs
    if not proof or not proof.output.elf.linked or model.script.present or not model.understood:
        return
    output, witness = proof.output, proof.witness
    rows = np.flatnonzero(
        witness.sure & inputs.allocated & (witness.size > 0) & (inputs.has_bytes | ~inputs.thread_local)
    )
    starts, ends, homes = witness.start[rows], witness.start[rows] + witness.size[rows], witness.home[rows]
    offsets = ints(signed(section.offset) for section in output.sections)[homes] + starts - output.base[homes]
    wanted = np.where(inputs.executable[rows], c.PF_X, 0)
    wanted |= np.where(inputs.has(c.SHF_WRITE)[rows] & ~inputs.thread_local[rows], c.PF_W, 0)
    held, backed, allowed = (mask_of([], len(rows)) for _ in range(3))
    for load in output.elf.loads:
        address = signed(load.address)
        inside = (starts >= address) & (ends - address <= load.memory_size)
        from_file = (ends - address <= load.file_size) & (offsets - starts == load.offset - address)
        held |= inside
        backed |= inside & np.where(output.has_bytes[homes], from_file, starts - address >= load.file_size)
        allowed |= inside & (load.flags & wanted == wanted)
    backed |= held & ~output.has_bytes[homes] & _reads_as_zeros(proof, rows, ~backed & held & ~output.has_bytes[homes])
    yield ok(int((backed & allowed).sum()))
    problems = {
        "unmapped": (~held, "no loadable segment holds it"),
        "other-bytes": (held & ~backed, "its segment brings other bytes of the file there"),
        "permissions": (backed & ~allowed, "its segment lacks the right to write or run it"),
    }
    for cause, (which, problem) in problems.items():
        for row, count in counted(rows[which].tolist()):
            yield fail(
                f"{inputs[row]} is at {int(witness.start[row]) % (1 << 64):#x}, but {problem}", cause=cause, count=count
            )


def _reads_as_zeros(proof: Proof, rows: Ints, asked: Mask) -> Mask:
    zeros, elf = mask_of([], len(rows)), proof.output.elf
    for position in np.flatnonzero(asked).tolist():
        start, size = int(proof.witness.start[rows[position]]), int(proof.witness.size[rows[position]])
        load = elf.load_at(start)
        in_file = min(size, load.address + load.file_size - start) if load else 0
        zeros[position] = not any(elf.read_at(start, in_file) or b"")
    return zeros


@link_rule(
    "reloc.overlap-only-by-folding",
    Level.ERROR,
    inferred_from(gabi("3")),
    breaks="the program, in which two things that it takes to be distinct are one",
    show="nm -n {}",
)
@modelled
def overlap_only_by_folding(model: LinkModel) -> Findings:
    """Kept sections overlap only where `--icf` asked for folding, and then wholly, and only if none is writable.

    `.data.rel.ro` counts as read-only. Sections of `--keep-unique` symbols, `.init` and `.fini` are never folded. That
    each folded section's own bytes, references and alignment hold at the shared address is for the other rules.
    """
    proof, inputs = model.proof, model.inputs
    if not proof or not model.understood:
        return
    witness = proof.witness
    # Which of several weak definitions is in the output is only a guess.
    rows, lows = witness.in_order(witness.sure & (~witness.provisional | (proof.targets.copy_count > 1)))
    highs = lows + witness.size[rows]
    farthest = np.maximum.accumulate(highs)
    reaches = np.maximum.accumulate(np.where(highs == farthest, np.arange(len(rows)), 0))
    later = np.flatnonzero(lows[1:] < farthest[:-1]) + 1
    first, second = rows[reaches[later - 1]], rows[later]
    unique = at(
        inputs.symbol_home,
        proof.targets.first_choice[inputs.names.numbers(model.link.command.values("keep-unique"))],
        NONE,
    )
    foldable = (
        model.placement.foldable
        & ~inputs.named((".init", ".fini").__contains__)
        & ~mask_of(unique[unique >= 0], len(inputs))
    )
    same = witness.start[first] == witness.start[second]
    signatures = at(inputs.first_copy, inputs.group, NONE)
    copies = (proof.targets.original[first] == proof.targets.original[second]) | (
        (signatures[first] == signatures[second]) & (inputs.group[first] != inputs.group[second])
    )
    # A copy with the same first bytes may be longer than the one that was kept.
    copies |= witness.provisional[first] & ~same
    folded = same & foldable[first] & foldable[second]
    apart = (witness.home[first] != witness.home[second]) & model.script.present
    wrong = np.flatnonzero(~copies & ~folded & ~apart)
    yield ok(len(rows) - len(wrong))
    for cause, which in (("folded", wrong[same[wrong]]), ("overlap", wrong[~same[wrong]])):
        for one, count in counted(which.tolist()):
            ranges = (
                f"{inputs[row]} at {witness.start[row]:#x}..{witness.start[row] + witness.size[row]:#x}"
                for row in (first[one], second[one])
            )
            yield fail(" overlaps ".join(ranges), cause=cause, count=count)


@link_rule(
    "reloc.symbols-agree",
    Level.ERROR,
    gabi("5.5"),
    breaks="debuggers, and for `.dynsym` every other module, which get another address than the code uses",
    show="readelf -sW {}",
)
@modelled
def symbols_agree(model: LinkModel) -> Findings:
    """A symbol's value in the output is the address to which its definition went.

    Only a name that can be no other symbol's is judged. A symbol may be missing, as those of folded sections are
    from some linkers' output, and an ifunc may be listed as a function at its stub.
    """
    proof, inputs = model.proof, model.inputs
    if not proof or not model.understood:
        return
    listed, witness, targets = proof.listed, proof.witness, proof.targets
    names = np.append(listed.names, np.zeros_like(listed.locals))
    definitions = np.append(witness.chosen[listed.names], listed.locals)
    values = np.append(listed.addresses, listed.local_addresses)
    rows = at(inputs.symbol_home, definitions, NONE)
    judged = at(witness.sure & ~targets.is_constructor_list, rows) & ~targets.unclear[names]
    judged &= (targets.kinds(names, definitions) == Kind.SECTION) & ~at(
        witness.provisional & (targets.copy_count == 1), rows
    )
    judged &= ~np.isin(names, inputs.names.numbers(model.redirected))
    which = np.flatnonzero(judged)
    right = witness.addresses(definitions[which])
    wrong = np.flatnonzero(right != values[which])
    yield ok(len(which) - len(wrong))
    for one, count in counted(wrong.tolist()):
        position = which[one]
        table = ".dynsym" if position < len(listed.names) and listed.is_dynamic[position] else ".symtab"
        given = (
            f"{table} has {inputs.symbol_name(definitions[position])} at {address_text(proof, int(values[position]))}"
        )
        yield fail(f"{given}, but it is at {address_text(proof, int(right[one]))}", cause="wrong-value", count=count)
