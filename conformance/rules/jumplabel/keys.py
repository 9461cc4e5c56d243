"""Keys, their two flag bits, and the state in which a site starts."""

from conformance.base import constants as c
from conformance.formats.jumplabel.records import Key, Record
from conformance.formats.jumplabel.table import Table
from conformance.formats.memo import memoised
from conformance.model.finding import Finding, Findings, fail, not_checked, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level
from conformance.rules.jumplabel._records import SHOW_TABLE, SOUND, each_record, linux, located, records_by_table
from conformance.rules.jumplabel.sites import site_and_target_in_code
from conformance.rules.jumplabel.targets import instruction_boundaries

STATE_TABLE = linux("include/linux/jump_label.h", "the table of initial states")
WRONG_WAY = "the branch, which goes the wrong way until its key flips; Linux on x86 and s390x then stops"
_OBJTOOL_BIT = 2


@file_rule(
    "jumplabel.key-well-formed",
    Level.ERROR,
    linux("include/linux/jump_label.h", "struct static_key"),
    after=(site_and_target_in_code,),
    breaks="the patcher, which writes to the key at start-up, and never switches a site whose key nobody flips",
    show=SHOW_TABLE,
)
def key_well_formed(file: File) -> Findings:
    """A key is an aligned object in writable data that starts as off or as on.

    In a kernel or module it is a `struct static_key`, whose `enabled` and `type` are both 0 or both 1 on disk.
    BSS, ro-after-init data, `__tracepoints` and `__dyndbg` are all good homes. A program may define its keys
    otherwise, so there a key that does not look like the kernel's is at most a warning. An undefined key
    is left to `jumplabel.external-key-state`.
    """
    for table, record in each_record(file, key_well_formed):
        if not record.key.symbol:
            yield located(table, record, _key_verdict(table, record.key))


def _key_verdict(table: Table, key: Key) -> Finding:
    space, word = table.space, table.elf.word_size
    region = space.region_at(key.place)
    in_kernel = space.kind in ("kernel", "module")

    def wrong(problem: str, cause: str, level: Level | None = None) -> Finding:
        return fail(f"the key, {table.names.full(key.place)}, {problem}", cause=cause, level=level)

    if region is None:
        return wrong("is in no section", "outside-data")
    if not table.layout.flag_mask:
        return SOUND
    if not region.writable and not (space.kind == "kernel" and region.name == ".rodata"):
        return wrong(f"is in {region.name}, which is not writable", "outside-data")
    if not table.has_branch_bits or not (in_kernel or table.name == "__jump_table" or not table.layout.of_linux):
        return SOUND
    level = Level.WARNING if table.layout.of_linux and not in_kernel else None
    if space.split(key.place)[0] % word:
        return wrong(f"is not a multiple of {word}", "unaligned", level)
    sized_alike = any(name.place == key.place and name.size == 2 * word for name in table.names.at(key.place))
    if table.layout.of_linux and (in_kernel or sized_alike):
        words = table.key_words(key)
        if words is None:
            return wrong(f"runs past the end of {region.name}", "outside-data", level)
        if words not in ((0, 0), (1, 1)):
            return wrong(
                f"has enabled {words[0]} and type {words[1]:#x}; both should be 0, or both 1", "contents", level
            )
    return SOUND


@file_rule(
    "jumplabel.objtool-bit",
    Level.ERROR,
    linux("tools/objtool/check.c", "handle_jump_alt"),
    after=(instruction_boundaries, key_well_formed),
    breaks="Linux on x86, which stops at the first flip when it finds a jump where the NOP should be",
    remedy="Run objtool with --hacks=jump_label on every object that goes into the kernel or module.",
    show=SHOW_TABLE,
)
def objtool_bit(file: File) -> Findings:
    """On disk, bit 1 of the key field marks exactly the x86-64 sites that objtool has turned into NOPs.

    The compiler emits a real jump with the bit set, so that the assembler chooses its length. objtool then
    writes a NOP of that length and leaves the bit. In a finished file, a jump with the bit set means that
    objtool missed the object. That test needs no key, so it covers modules fully. On other architectures the
    bit is clear. Only a running kernel uses it to mark init text.

    Not flagged: an object that objtool has yet to visit, and a kernel that is built without this step. A
    5-byte NOP without the bit is a warning when its key shows that a NOP is right.
    """
    for table, records in records_by_table(file, objtool_bit):
        if not table.layout.of_linux or not table.has_branch_bits or table.space.kind == "object":
            continue
        on_x86 = table.elf.machine == c.EM_X86_64
        in_kernel = table.space.kind != "program"
        nops = [(r, site) for r in records if (site := table.site_of(r)) and not site.jumps]
        uses_objtool = on_x86 and in_kernel and any(r.flags & _OBJTOOL_BIT or site.form.size == 2 for r, site in nops)
        for record in records if on_x86 or in_kernel else ():
            site, marked = table.site_of(record), record.flags & _OBJTOOL_BIT
            key_on = table.key_is_on(record.key)
            if site and marked and not on_x86:
                yield located(
                    table,
                    record,
                    fail("bit 1 of the key field is set, but means nothing on disk here", cause="foreign-bit"),
                )
            elif site and marked and site.jumps:
                yield located(
                    table,
                    record,
                    fail("bit 1 of the key field asks objtool for a NOP, but the site is a jump", cause="missed"),
                )
            elif site and uses_objtool and not marked and not site.jumps and key_on != (not record.branch):
                level = Level.WARNING if key_on is not None and site.form.size != 2 else None
                text = "the site is a NOP, but bit 1 of the key field is clear, as it is for a jump"
                yield located(
                    table,
                    record,
                    fail(text, cause="unmarked", level=level, remedy="Emit the site with the kernel's own macros."),
                )
            else:
                yield ok()


@file_rule("jumplabel.initial-state", Level.ERROR, STATE_TABLE, after=(objtool_bit,), breaks=WRONG_WAY, show=SHOW_TABLE)
def initial_state(file: File) -> Findings:
    """A site starts as a jump exactly when its key's initial value differs from its branch bit.

    Bit 0 of the key field says that the branch is the likely one. Nothing corrects a wrong site at start-up.
    Linux before 4.3 has no such bit and is not judged. Unoptimised Rust holds each `static-keys` branch in
    both forms, of which one never runs, so such a pair is not flagged. An undefined key is left to
    `jumplabel.external-key-state`.
    """
    for table, records in records_by_table(file, initial_state):
        for record in records if table.has_branch_bits else ():
            site = table.site_of(record)
            if site is None or record.key.symbol:
                continue
            key_on, jumps = table.key_is_on(record.key), table.starts_as_jump(record, site)
            if key_on is None:
                yield located(
                    table,
                    record,
                    not_checked("some keys hold neither 0 nor 1, so their state is unknown", cause="opaque-key"),
                )
            elif jumps == (key_on != record.branch):
                yield ok()
            elif not table.layout.of_linux and _has_twin(table, record, jumps):
                yield located(
                    table,
                    record,
                    not_checked("some branches are there in both forms, of which one never runs", cause="twin"),
                )
            else:
                yield located(
                    table, record, fail(state_mismatch(table.key_name(record.key), key_on, record.branch), cause="form")
                )


def state_mismatch(key: str, key_on: bool, branch: bool) -> str:
    right, wrong = ("jump", "NOP") if key_on != branch else ("NOP", "jump")
    start = f"the key {key} starts {'on' if key_on else 'off'} and the branch bit is {branch:d}"
    return f"{start}, so the site should be a {right}, but it is a {wrong}"


def _has_twin(table: Table, record: Record, jumps: bool) -> bool:
    return (record.key, record.branch, not jumps, table.names.function_at(record.site)) in _forms(table)


@memoised
def _forms(table: Table) -> set[tuple[object, ...]]:
    sites = ((r, site) for r in table.resolved if (site := table.site_of(r)))
    return {(r.key, r.branch, site.jumps, table.names.function_at(r.site)) for r, site in sites}
