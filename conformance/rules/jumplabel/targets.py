"""Where a site jumps to."""

from conformance.arch.jumplabel import Form
from conformance.formats.jumplabel.frames import proven_instruction_starts, unwind_tables
from conformance.formats.jumplabel.records import Record
from conformance.formats.jumplabel.table import Table
from conformance.model.citations import practice
from conformance.model.finding import Finding, Findings, fail, not_checked, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level
from conformance.rules.jumplabel._records import SHOW_TABLE, SOUND, each_record, linux, located, records_by_table
from conformance.rules.jumplabel.sites import clear_of_other_patches

_ASM_GOTO = practice("GCC manual, Extended Asm: goto labels", "https://gcc.gnu.org/onlinedocs/gcc/Extended-Asm.html")


@file_rule(
    "jumplabel.jump-goes-to-target",
    Level.ERROR,
    linux("arch/x86/kernel/jump_label.c", "__jump_label_patch"),
    after=(clear_of_other_patches,),
    breaks="the branch, which goes to one place before its key has flipped and to another after; Linux on x86 and "
    "s390x stops at the flip",
    show=SHOW_TABLE,
)
def jump_goes_to_target(file: File) -> Findings:
    """A site that is a jump goes to its record's target.

    In an object, the jump's relocation is applied first. On s390x and in `dynamic_flag` the NOP carries the
    target too. A jump to the next instruction is legal.
    """
    for table, record in each_record(file, jump_goes_to_target):
        site = table.site_of(record)
        if site is None or (destination := table.destination(record, site)) is None:
            continue
        if destination == record.target:
            yield ok()
        else:
            name = destination if isinstance(destination, str) else table.names.full(destination)
            what = "the jump goes to" if site.jumps else "the NOP names"
            text = f"{what} {name}, but the record's target is {table.names.full(record.target)}"
            yield located(table, record, fail(text, cause="destination"))


@file_rule(
    "jumplabel.instruction-boundaries",
    Level.ERROR,
    _ASM_GOTO,
    after=(jump_goes_to_target,),
    breaks="the processor, which runs the tail of an instruction as if it were one",
    show=SHOW_TABLE,
)
def instruction_boundaries(file: File) -> Findings:
    """A site and its target each begin an instruction.

    Both are aligned as the instruction set demands. Where instructions vary in length, the enclosing function
    is decoded from its start, which takes a symbol, an FDE or kallsyms. A function that the disassembler
    cannot follow is not checked.
    """
    for table, records in records_by_table(file, instruction_boundaries):
        own_sites = {record.site for record in records}
        proven = proven_instruction_starts(table.space, own_sites | {record.target for record in records})
        for record in records:
            if site := table.site_of(record):
                places = {"site": record.site}
                if record.target not in own_sites and record.target != record.site + site.form.size:
                    places["target"] = record.target
                verdicts = (_boundary(table, site.form, field, at) for field, at in places.items() if at not in proven)
                yield located(table, record, max(verdicts, key=lambda verdict: verdict.outcome.rank, default=SOUND))


def _boundary(table: Table, form: Form, field: str, place: int) -> Finding:
    offset, _ = table.space.split(place)
    if offset % form.alignment:
        text = f"the {field}, {table.names.full(place)}, is not a multiple of {form.alignment}"
        return fail(text, cause=f"{field}-unaligned")
    if form.alignment == form.size:
        return SOUND
    boundary = table.names.boundary_at(place)
    if boundary.starts is None:
        return not_checked(boundary.reason, cause="undecoded")
    if boundary.starts:
        return SOUND
    depth = offset - boundary.enclosing
    return fail(f"the {field}, {table.names.full(place)}, is byte {depth} of an instruction", cause=f"{field}-inside")


@file_rule(
    "jumplabel.target-in-reach",
    Level.ERROR,
    linux("arch/riscv/kernel/jump_label.c", "the range test, and its like on each architecture"),
    after=(instruction_boundaries,),
    breaks="the first flip of the key: the jump wraps around, or Linux warns and leaves the site alone",
    remedy="Keep the target near its site, or on x86 use the 5-byte form.",
    show=SHOW_TABLE,
)
def target_in_reach(file: File) -> Findings:
    """The jump can reach the target, even while the site is a NOP.

    A NOP has no relocation, so no linker checks its range or adds a veneer for it. The reach is -128 to 127
    bytes for the short x86 form and 2 GiB for the long, 128 MiB on AArch64, 32 MiB on Arm and ppc64, 16 MiB
    in Thumb and 4 GiB on s390x. On RISC-V Linux allows 512 KiB, half of what JAL can do.

    Between two sections of an object the distance is not known yet. Only a short x86 site is wrong there.
    """
    for table, record in each_record(file, target_in_reach):
        if (site := table.site_of(record)) is None:
            continue
        form, distance = site.form, table.space.distance(record.site, record.target)
        reach = form.jump.reach
        low, high = (-form.kernel_reach, form.kernel_reach - 2) if form.kernel_reach else (reach[0], reach[-1])
        if distance is not None and low <= distance <= high:
            yield ok()
        elif distance is not None:
            text = f"the target, {table.names.full(record.target)}, is {distance:+} bytes away"
            yield located(
                table, record, fail(f"{text}; the {form.name} jump reaches {low:+} to {high:+}", cause="too-far")
            )
        elif form.size == 2:
            text = f"the target, {table.names.full(record.target)}, is in another section, but the site has 2 bytes"
            yield located(
                table,
                record,
                fail(text, cause="other-section", level=None if table.space.kind == "module" else Level.WARNING),
            )


@file_rule(
    "jumplabel.target-in-same-function",
    Level.ERROR,
    _ASM_GOTO,
    after=(target_in_reach,),
    breaks="the code at the target, which runs with another function's registers and stack",
    show=SHOW_TABLE,
)
def target_in_same_function(file: File) -> Findings:
    """A site and its target belong to one function.

    The target is a label of an `asm goto`, so it is in the site's own function or in a part that the compiler
    split from it, such as `NAME.cold`. Where symbols do not settle that, the record is not checked.
    """
    for table, records in records_by_table(file, target_in_same_function):
        names = table.names
        for record in records:
            home, away = names.function_at(record.site), names.function_at(record.target)
            target, section = table.space.split(record.target)
            # A label that only `__builtin_unreachable` follows can stand at the very end.
            if home and (home == away or (target == home.end and section is home.section and not away)):
                yield ok()
            elif not (home and away and home.name and away.name):
                yield located(
                    table,
                    record,
                    not_checked("no symbol names the function of some sites or targets", cause="no-symbol"),
                )
            elif names.owners(record.site) & names.owners(record.target):
                yield ok()
            elif _may_be_one_function(table, record):
                yield located(
                    table,
                    record,
                    not_checked(f"symbols do not tell whether {home} and {away} are one function", cause="unclear"),
                )
            else:
                yield located(
                    table,
                    record,
                    fail(
                        f"the site is in {home}, but its target is {names.full(record.target)}", cause="other-function"
                    ),
                )


def _may_be_one_function(table: Table, record: Record) -> bool:
    names = table.names
    home, away = names.function_at(record.site), names.function_at(record.target)
    if not home or not away:
        return True
    if table.space.split(record.target)[0] == away.start == home.end and away.section is home.section:
        return True  # a label in assembly, or one that ends its function
    if home.section is away.section and (home.holds(away.start) or away.holds(home.start)):
        return True  # a second entry point
    # A weak function that was overridden, or one that was folded, loses its name but keeps its cold part.
    split_from = [
        names.owners(place) - {f.name} for place, f in ((record.site, home), (record.target, away)) if ".cold" in f.name
    ]
    return any(
        (names.from_kallsyms and names.is_global(name)) or not names.is_defined(name)
        for part in split_from
        for name in part
    )


@file_rule(
    "jumplabel.same-unwind-state",
    Level.ERROR,
    linux("tools/objtool/check.c", "insn_cfi_match"),
    after=(target_in_same_function,),
    breaks="the code at the target, which finds the stack at another depth; or, if the unwind table is what is "
    "wrong, every stack trace through it",
    show="readelf --debug-dump=frames-interp {}",
)
def same_unwind_state(file: File) -> Findings:
    """The unwind state at the target equals that at the site.

    A jump changes no register, so both places have one frame. ORC entries are compared whole. Of `.eh_frame`
    and SFrame the CFA is compared, when both rows count from the same register; rules for saved registers may
    differ without harm. A record that no table covers is not judged.
    """
    for table, records in records_by_table(file, same_unwind_state):
        lookups = unwind_tables(table.space)
        for record in records:
            verdict = None
            for name, state_at in lookups.items():
                here, there = state_at(record.site), state_at(record.target)
                if here and there and here.base == there.base:
                    if here.value != there.value and not _ends_function(table, record):
                        text = f"{name} gives {here.text} here, but {there.text} at the target"
                        verdict = fail(f"{text}, {table.names.full(record.target)}", cause="differs")
                        break
                    verdict = SOUND
            if verdict:
                yield located(table, record, verdict)


def _ends_function(table: Table, record: Record) -> bool:
    """Such a target is never reached, and the row there belongs to whatever follows."""
    home = table.names.function_at(record.site)
    return bool(home and table.space.split(record.target) == (home.end, home.section))
