"""Where the kept sections are: mapped, apart, and where their symbols say."""

import numpy as np

from conformance.base import constants as c
from conformance.linkmodel.arrays import NONE, Ints, Mask, at, ints, mask_of, signed
from conformance.linkmodel.view import Aspect, OutputModel, Resolution, with_output
from conformance.model.citations import gabi, inferred_from
from conformance.model.finding import Findings, fail, ok
from conformance.model.rule import link_rule
from conformance.model.vocabulary import Level
from conformance.rules._references import counted


@link_rule(
    "reloc.sections-mapped",
    Level.ERROR,
    inferred_from(gabi("3.4")),
    breaks="the program, which faults or finds other bytes when it touches the section",
    show="readelf -lSW {}",
)
@with_output
def sections_mapped(model: OutputModel) -> Findings:
    """A loadable segment brings each kept, allocated section to its address, with at least its permissions.

    A section with no bytes must read as zeros. Not judged: overlays; under a script, sections with no bytes, and
    what PHDRS decides; and the right to write thread-local data, of which each thread gets a copy.
    """
    inputs, output, placement = model.inputs, model.output, model.placement
    if not output.elf.linked:
        return
    takes_room = inputs.allocated & (placement.size > 0) & (inputs.has_bytes | ~inputs.thread_local)
    is_stored = at(output.has_bytes & ~output.overlaid & output.loaded, placement.output_section)
    is_bound = is_stored & model.request.scripted & ("PHDRS" not in model.request.script.directives)
    is_bound &= not any(one.kind == "READONLY" for one in model.request.script.statements)
    rows = np.flatnonzero(placement.located & takes_room & (is_bound | ~model.doubts.sections(Aspect.ADDRESS)))
    starts, ends, outputs = (
        placement.address[rows],
        placement.address[rows] + placement.size[rows],
        placement.output_section[rows],
    )
    offsets = ints(signed(section.offset) for section in output.sections)[outputs] + starts - output.base[outputs]
    wanted = np.where(inputs.executable[rows], c.PF_X, 0)
    wanted |= np.where(inputs.has(c.SHF_WRITE)[rows] & ~inputs.thread_local[rows], c.PF_W, 0)
    held, backed, allowed = (mask_of([], len(rows)) for _ in range(3))
    for load in output.elf.loads:
        address = signed(load.address)
        inside = (starts >= address) & (ends - address <= load.memory_size)
        from_file = (ends - address <= load.file_size) & (offsets - starts == load.offset - address)
        held |= inside
        backed |= inside & np.where(output.has_bytes[outputs], from_file, starts - address >= load.file_size)
        allowed |= inside & (load.flags & wanted == wanted)
    backed |= _reads_as_zeros(model, rows, ~backed & held & ~output.has_bytes[outputs])
    yield ok(int((backed & allowed).sum()))
    problems = {
        "unmapped": (~held, "no loadable segment holds it"),
        "other-bytes": (held & ~backed, "its segment brings other bytes of the file there"),
        "permissions": (backed & ~allowed, "its segment lacks the right to write or run it"),
    }
    for cause, (which, problem) in problems.items():
        for row, count in counted(rows[which].tolist()):
            yield fail(
                f"{inputs[row]} is at {int(placement.address[row]) % (1 << 64):#x}, but {problem}",
                cause=cause,
                count=count,
            )


def _reads_as_zeros(model: OutputModel, rows: Ints, asked: Mask) -> Mask:
    zeros, elf = mask_of([], len(rows)), model.output.elf
    for position in np.flatnonzero(asked).tolist():
        start, size = int(model.placement.address[rows[position]]), int(model.placement.size[rows[position]])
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
@with_output
def overlap_only_by_folding(model: OutputModel) -> Findings:
    """Kept sections overlap only where `--icf` asked for folding, and then wholly, and only if none is writable.

    `.data.rel.ro` counts as read-only. Sections of `--keep-unique` symbols, `.init` and `.fini` are never folded. That
    each folded section's own bytes, references and alignment hold at the shared address is for the other rules.
    """
    inputs, placement, copies = model.inputs, model.placement, model.copies
    rows = placement.in_order(placement.located)[0]
    occupancy = placement.occupancy_of(placement.located)
    later = np.flatnonzero(occupancy.starts[1:] < occupancy.ends[:-1]) + 1
    first, second = occupancy.owners[later - 1], rows[later]
    unique = model.symbols.likeliest[inputs.names.numbers(model.link.command.values("keep-unique"))]
    foldable = model.liveness.foldable & ~inputs.named((".init", ".fini").__contains__)
    foldable &= ~np.isin(np.arange(len(inputs)), at(inputs.symbol_section, unique, NONE))
    same = placement.address[first] == placement.address[second]
    signatures = at(copies.first_group, inputs.group, NONE)
    in_rival_groups = (signatures[first] == signatures[second]) & (inputs.group[first] != inputs.group[second])
    are_copies = (copies.original[first] == copies.original[second]) | in_rival_groups
    # A copy with the same first bytes may be longer than the one that was kept.
    are_copies |= ~placement.certain[first] & ~same
    folded = same & foldable[first] & foldable[second]
    overlaid = model.doubts.sections(Aspect.ADDRESS)[second]
    overlaid &= placement.output_section[first] != placement.output_section[second]
    wrong = np.flatnonzero(~are_copies & ~folded & ~overlaid)
    yield ok(len(rows) - len(wrong))
    for cause, which in (("folded", wrong[same[wrong]]), ("overlap", wrong[~same[wrong]])):
        for one, count in counted(which.tolist()):
            ranges = (
                f"{inputs[row]} at {placement.address[row]:#x}..{placement.address[row] + placement.size[row]:#x}"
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
@with_output
def symbols_agree(model: OutputModel) -> Findings:
    """A symbol's value in the output is the address to which its definition went.

    Only a name that can be no other symbol's is judged. A symbol may be missing, as those of folded sections are
    from some linkers' output, and an ifunc may be listed as a function at its stub.
    """
    inputs, listed, placement, symbols = model.inputs, model.listed, model.placement, model.symbols
    names = np.append(listed.names, np.zeros_like(listed.locals))
    definitions = np.append(placement.chosen[listed.names], listed.locals)
    values = np.append(listed.addresses, listed.local_addresses)
    rows = at(inputs.symbol_section, definitions, NONE)
    judged = at(placement.located & ~inputs.is_constructor_list, rows)
    judged &= symbols.resolutions(names, definitions) == Resolution.SECTION
    judged &= ~(symbols.redirected | model.doubts.names(Aspect.DEFINITION))[names]
    which = np.flatnonzero(judged)
    right = placement.addresses(definitions[which])
    wrong = np.flatnonzero(right != values[which])
    yield ok(len(which) - len(wrong))
    for one, count in counted(wrong.tolist()):
        position = which[one]
        table = ".dynsym" if position < len(listed.names) and listed.is_dynamic[position] else ".symtab"
        given = (
            f"{table} has {inputs.symbol_name(definitions[position])} at {model.address_text(int(values[position]))}"
        )
        yield fail(f"{given}, but it is at {model.address_text(int(right[one]))}", cause="wrong-value", count=count)


@link_rule(
    "reloc.padding-that-runs-does-nothing",
    Level.ERROR,
    inferred_from(gabi("3.10")),
    breaks="the program's start or end, which runs from one input's piece of `.init` or `.fini` into the next",
    show="objdump -d -j .init -j .fini {}",
)
@with_output
def padding_that_runs_does_nothing(model: OutputModel) -> Findings:
    """What stands between the pieces of `.init` or `.fini` is instructions that do nothing.

    The pieces make one function. Not judged: a script's fill, and a machine whose stubs are not followed.
    """
    inputs, placement, relocator = model.inputs, model.placement, model.inputs.howtos.relocator
    for name in (".init", ".fini") if relocator.cpu and inputs.all_read and not model.request.scripted else ():
        pieces = mask_of(inputs.called(name), len(inputs)) & (inputs.size > 0) & inputs.executable & ~placement.absent
        rows, starts = placement.in_order(pieces)
        if not placement.certain[pieces].all() or len(set(placement.output_section[rows].tolist())) != 1:
            continue
        for row, end, start in zip(
            rows[1:], (starts + placement.size[rows]).tolist(), starts[1:].tolist(), strict=False
        ):
            padding = model.output.read_at(end, start - end) if 0 < start - end < inputs.alignment[row] else b""
            problem = f"the padding before {inputs[row]} is {padding[:16].hex(' ')}, which the code before it runs into"
            yield ok() if relocator.does_nothing(padding) else fail(problem, cause="padding")
