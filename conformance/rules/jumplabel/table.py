"""The table as a whole, and how its fields are filled in."""

from conformance.arch import machine_name
from conformance.base.constants import EM_NONE
from conformance.formats.jumplabel.table import Part, Table
from conformance.formats.symbols import defined_symbols
from conformance.model.citations import consumer, ld_manual, sourceware_file
from conformance.model.finding import Finding, Findings, fail, not_checked, observed, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.jumplabel import _hazards as hazards
from conformance.rules.jumplabel._records import linux, located, tables_of, tables_on_disk

_LOST_STEP = "the patcher, which walks the table as an array and writes wherever each record points"
_INFERRED_BY = {"scan": "a structural scan", "kallsyms": "the names in kallsyms"}


@file_rule(
    "jumplabel.table-well-formed",
    Level.ERROR,
    linux("include/linux/jump_label.h", "struct jump_entry"),
    breaks=_LOST_STEP,
    remedy="Put `.balign` with the pointer size before each record, and nothing else in the section.",
    show="readelf -SW {}",
)
def table_well_formed(file: File) -> Findings:
    """A table is an aligned array of whole records.

    It has no header, count or version, so its size must be a multiple of the record size, and it must start at
    a multiple of the pointer size. Outside a kernel, bad alignment is a warning. The order of records is free.

    A kernel without a symbol table does not say where its table is. The bounds are then inferred, which is
    reported as an observation: from kallsyms if it names them, and otherwise by a scan for the table's shape.
    A scan takes no damaged record for the first or last, so those are `not-checked`.
    """
    for table in tables_on_disk(file):
        if not table.supported:
            yield _unknown_machine(table)
            continue
        if table.names.unreadable:
            yield not_checked(
                "no kallsyms could be read, so functions have no names or bounds", cause="no-names", summary=True
            )
        if table.origin == "scan" and not table.parts:
            yield not_checked("a scan finds no table; the kernel may be built without jump labels", cause="not-found")
        else:
            for part in table.parts:
                yield from _shape(table, part)
            yield from _doubts(table)
            if untargeted := sum(bool(r.flaw and r.flaw.cause == "no-target") for r in table.records):
                reason = f"{untargeted} records of {table.name} have no target, so their sites are not jumps"
                yield not_checked(reason, cause="no-target", count=untargeted)


def _unknown_machine(table: Table) -> Finding:
    """Always shown for a kernel, which must not pass in silence."""
    reason = f"the site encodings of {machine_name(table.elf)} are not known"
    if table.elf.machine == EM_NONE:
        reason = "this is a kernel in an unknown format or for an unknown machine, so it was not read"
    return not_checked(reason, cause="machine", summary=table.space.kind == "kernel")


def _doubts(table: Table) -> Findings:
    if table.origin == "scan":
        from conformance.formats.jumplabel.scan import doubtful_neighbours

        for place in doubtful_neighbours(table):
            reason = f"the bytes at {place:#x}, next to the scanned table, may be a damaged record or other data"
            yield not_checked(reason, cause="doubtful-end")


def _shape(table: Table, part: Part) -> Findings:
    word, step = table.elf.word_size, table.record_size
    address, section = table.space.split(part.start)
    level = Level.ERROR if table.space.kind in ("kernel", "module") else Level.WARNING
    if part.size % step:
        whole = f"{part.size // step} {table.layout.name} records of {step} bytes"
        yield fail(f"{table.name} has {part.size} bytes: {whole}, and {part.size % step} left over", cause="size")
    elif section and section.alignment < word:
        yield fail(f"{table.name} has alignment {section.alignment}, not {word}", cause="alignment", level=level)
    elif address % word:
        yield fail(f"{table.name} starts at {address:#x}, not at a multiple of {word}", cause="alignment", level=level)
    elif table.origin in _INFERRED_BY:
        count, end = part.size // step, address + part.size
        yield observed(
            "inferred",
            f"the table's bounds are inferred from {_INFERRED_BY[table.origin]}: "
            f"{count} {table.layout.name} records at {address:#x}..{end:#x}",
            records=count,
            start=f"{address:#x}",
            end=f"{end:#x}",
            method=table.origin,
            summary=True,
        )
    else:
        yield ok(part.size // step)


@file_rule(
    "jumplabel.bounds-span-table",
    Level.ERROR,
    ld_manual("Input Section Example: __start_SECNAME and __stop_SECNAME", "Input-Section-Example"),
    breaks="the patcher, which sees only the records between the two symbols",
    show="readelf -SsW {} | grep -E '__jump_table|__static_keys'",
)
def bounds_span_table(file: File) -> Findings:
    """`__start_` and `__stop_` symbols enclose the whole table and nothing else.

    A program finds its table through these two symbols. Records outside them are never patched, and other
    bytes inside them are taken for records. A file that does not define them is not judged.
    """
    for table in tables_of(file) if file.elf.linked else ():
        if table.origin != "section":
            continue
        symbols = defined_symbols(file.elf)
        start, end = min(p.start for p in table.parts), max(p.start + p.size for p in table.parts)
        for name, edge in ((f"__start_{table.name}", start), (f"__stop_{table.name}", end)):
            if (symbol := symbols.get(name)) and symbol.value != edge:
                yield fail(f"{name} is {symbol.value:#x}, but the table spans {start:#x}..{end:#x}", cause="bound")
            elif symbol:
                yield ok()


@file_rule(
    "jumplabel.fields-relocated",
    Level.ERROR,
    linux("arch/x86/include/asm/jump_label.h", "JUMP_TABLE_ENTRY, and its like on each architecture"),
    breaks="the patcher, because the field does not come to hold the place that was meant",
    show="readelf -rW {}",
)
def fields_relocated(file: File) -> Findings:
    """In an object or module, each field has exactly the relocation that its layout needs.

    That is one PC-relative or absolute relocation as wide as the field; on RISC-V, a pair that adds the place
    and subtracts the field's own address. A module defines its own sites and targets, and on x86-64 its loader
    refuses a field that is not zero under the relocation. The key may be undefined. A `.L` label may not,
    even in an object, because no other file can define it.
    """
    for table in tables_of(file) if file.elf.relocatable else ():
        yield ok(len(table.resolved))
        for record in table.records:
            if not record.flaw or record.flaw.cause == "no-target":
                continue
            if record.flaw.cause == "undefined" and table.space.kind == "object":
                yield not_checked(f"{table.where(record)}: {record.flaw.text}", cause="undefined")
            else:
                finding = fail(record.flaw.text, cause=record.flaw.cause)
                if hazards.is_left_by_discarded_group(file, record):
                    finding.blame, finding.remedy = Blame.PRODUCER, hazards.JOIN_GROUP
                yield located(table, record, finding)


@file_rule(
    "jumplabel.no-dynamic-relocation",
    Level.ERROR,
    consumer(
        "glibc, sysdeps/x86_64/dl-machine.h: the relocation types that ld.so applies",
        sourceware_file("glibc", "sysdeps/x86_64/dl-machine.h"),
    ),
    breaks="the dynamic loader: glibc stops with `unexpected reloc type`, so the file does not load",
    remedy="Give the key hidden visibility.",
    show="readelf -rW {}",
)
def no_dynamic_relocation(file: File) -> Findings:
    """No dynamic relocation applies to a relative table.

    A relative field is final once the file is linked. When a shared object's key can be preempted, some linkers
    refuse the link, and others pass the PC-relative relocation on to the loader. The producer asked for a fixed
    distance to a symbol that may move, so in a file alone it is blamed. A linker that is seen to write a
    relocation which the loader refuses gets a warning. An absolute table does need dynamic relocations, and they
    are applied before it is judged.
    """
    for table in tables_of(file) if file.elf.linked else ():
        if table.layout.relative:
            yield ok(len(table.resolved))
            for record in table.records:
                if record.flaw:
                    verdict = fail(record.flaw.text, cause=record.flaw.cause)
                    if verdict.cause == "preemptible" and file.made_by:
                        verdict.level = Level.WARNING
                    elif verdict.cause == "preemptible":
                        verdict.blame = Blame.PRODUCER
                    yield located(table, record, verdict)
