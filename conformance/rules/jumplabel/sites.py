"""The patched instruction."""

from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate
from operator import attrgetter

from conformance.formats.jumplabel.neighbours import Patched, other_patches
from conformance.formats.jumplabel.records import Record
from conformance.formats.jumplabel.table import Table
from conformance.model.citations import consumer, linux_file
from conformance.model.finding import Finding, Findings, fail, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Blame, Level
from conformance.rules.jumplabel import _hazards as hazards
from conformance.rules.jumplabel._records import SHOW_TABLE, SOUND, each_record, linux, located, records_by_table

_UPDATE = linux("kernel/jump_label.c", "__jump_label_update")
_X86_PATCH = linux("arch/x86/kernel/jump_label.c", "__jump_label_patch")


@file_rule(
    "jumplabel.site-and-target-in-code",
    Level.ERROR,
    consumer(
        "Linux, kernel/jump_label.c: __jump_label_update tests the site, and the patched jump runs the target",
        linux_file("kernel/jump_label.c"),
    ),
    breaks="the patcher, which overwrites data or makes the site jump into it; Linux refuses the site with a warning",
    show=SHOW_TABLE,
)
def site_and_target_in_code(file: File) -> Findings:
    """A site and its target lie in executable sections.

    Being mapped is not enough: address 0 of a PIE is its ELF header. Init, exit and cold sections count as code.

    A record at address 0 is what some linkers make of a record that is outside its site's COMDAT group when
    that copy of the group is discarded. The gABI forbids such input, so the producer is blamed; other linkers
    refuse it.
    """
    for table, record in each_record(file, site_and_target_in_code):
        verdict = SOUND
        for field, place in (("target", record.target), ("site", record.site)):
            region = table.space.region_at(place)
            if region is None or not region.executable or region.offset is None:
                home = f"in {region.name}, which holds no code" if region else "in no section"
                verdict = fail(f"the {field}, {table.names.raw(place)}, is {home}", cause=f"{field}-outside-code")
        if verdict is not SOUND and hazards.is_left_by_discarded_group(file, record):
            verdict.message += "; the site's COMDAT group was discarded, and the record was not in it"
            verdict.cause, verdict.blame, verdict.remedy = "discarded-site", Blame.PRODUCER, hazards.JOIN_GROUP
        yield located(table, record, verdict)


@file_rule(
    "jumplabel.site-encoding",
    Level.ERROR,
    _X86_PATCH,
    after=(site_and_target_in_code,),
    breaks="the first flip of the key: Linux on x86 and s390x stops, and elsewhere a real instruction is overwritten",
    show=SHOW_TABLE,
)
def site_encoding(file: File) -> Findings:
    """A site holds exactly the architecture's NOP or its jump.

    On x86 the record gives no length: the patcher decodes the site, accepts 2 or 5 bytes, and compares them
    with the one sequence that it expects, so an equivalent NOP is fatal. On RISC-V the site is never compressed.
    In an object, only the jump's own relocation may apply to the site.

    Not flagged: R_X86_64_NONE, which objtool leaves; an x86 site that is unaligned or crosses a cache line; a
    long form where a short one would fit; the placeholders that old kernels turn into NOPs at boot.
    """
    for table, record in each_record(file, site_encoding):
        if (site := table.site_of(record)) is None:
            forms = table.decoder.forms
            found = table.space.read(record.site, forms[0].size).hex(" ")
            nops = " or ".join(
                form.encode(False, table.space.distance(record.site, record.target) or 0).hex(" ") for form in forms
            )
            yield located(
                table,
                record,
                fail(f"the bytes {found} are neither the NOP ({nops}) nor its jump", cause="bytes", bytes=found),
            )
            continue
        verdict = SOUND
        for at, relocation in table.relocations_on(record, site):
            if site.distance is None or site.form.relocations.get(relocation.type) != at:
                what = "jump" if site.jumps else "NOP"
                culprit = f"a relocation of type {relocation.type} against {relocation.symbol}"
                text = f"{culprit} writes to byte {at} of the {what}"
                verdict = fail(text, cause="relocated")
        yield located(table, record, verdict)


@file_rule(
    "jumplabel.one-key-per-site",
    Level.ERROR,
    _UPDATE,
    after=(site_encoding,),
    breaks="both keys: flipping either one switches the other's branch, and Linux on x86 stops at the second flip",
    remedy=hazards.TIE_KEY,
    show=SHOW_TABLE,
)
def one_key_per_site(file: File) -> Findings:
    """One site has one key and one target.

    Identical code folding breaks this. Two functions that differ only in their keys have the same bytes and
    the same relocations, because the key appears only in the table. Folding them is what `--icf` promises, so
    it is the producer's hazard and not a linker's bug. `--icf=safe` folds them too when the object has an
    address-significance table. A relocation from the site to its key makes the functions differ.

    An exact repeat of a record is only a warning: the site is patched twice to the same bytes.
    """
    for table, records in records_by_table(file, one_key_per_site):
        by_site: dict[int, list[Record]] = defaultdict(list)
        for record in records:
            by_site[record.site].append(record)
        for first, *others in by_site.values():
            verdicts = [_shared_site(file, table, first, other) for other in others]
            # Nothing tells which record is wrong, so the first is condemned too, but adds no second finding.
            error = next((verdict for verdict in verdicts if verdict.level is None), None)
            yield located(
                table,
                first,
                SOUND if error is None else _shared_site(file, table, others[verdicts.index(error)], first),
            )
            yield from (
                located(table, other, verdict)
                for other, verdict in zip(others, verdicts, strict=True)
                if verdict is not error
            )


def _shared_site(file: File, table: Table, other: Record, record: Record) -> Finding:
    folded = hazards.is_folded(file)
    blame = Blame.PRODUCER if folded else None
    why = "; the link folded identical functions" if folded else ""
    if record.key != other.key:
        keys = f"{table.key_name(record.key)}, and by record {other.index} under {table.key_name(other.key)}"
        hint = why or ("; identical code folding does this" if file.elf.linked and not file.made_by else "")
        return fail(f"the site is under the key {keys}{hint}", cause="two-keys", blame=blame)
    if record.target != other.target or record.branch != other.branch:
        text = f"record {other.index} has the same site and key, but another target or branch bit{why}"
        return fail(text, cause="two-targets", blame=blame)
    remedy = "Emit the record once; if functions were folded, the repeat is harmless."
    return fail(
        f"it repeats record {other.index}{why}", cause="repeat", level=Level.WARNING, blame=blame, remedy=remedy
    )


@file_rule(
    "jumplabel.sites-disjoint",
    Level.ERROR,
    _X86_PATCH,
    after=(one_key_per_site,),
    breaks="the patcher: writing one site corrupts the other",
    show=SHOW_TABLE,
)
def sites_disjoint(file: File) -> Findings:
    """No site begins inside another.

    Sites may touch, and one site may be the target of another.
    """
    for table, records in records_by_table(file, sites_disjoint):
        end, holder = 0, None
        for record in sorted(records, key=attrgetter("site")):
            if holder and holder.site < record.site < end:
                text = f"it begins inside the site of record {holder.index}, at {table.names.raw(holder.site)}"
                yield located(table, record, fail(text, cause="overlap"))
            elif site := table.site_of(record):
                end, holder = record.site + site.form.size, record
                yield ok()


@file_rule(
    "jumplabel.clear-of-other-patches",
    Level.ERROR,
    linux("arch/x86/kernel/alternative.c", "apply_alternatives"),
    after=(sites_disjoint,),
    breaks="both patchers: the one that comes second finds bytes that it does not expect, or undoes the first",
    show=SHOW_TABLE,
)
def clear_of_other_patches(file: File) -> Findings:
    """No site overlaps code that another of the kernel's patch tables rewrites.

    The tables compared are `.altinstructions` on x86, AArch64 and s390x, and `.static_call_sites` on x86,
    where they are sections of their own.
    """
    for table, records in records_by_table(file, clear_of_other_patches):
        if (patches := other_patches(table.space)) is None:
            continue
        # Alternatives nest, so each entry stands for the one that reaches farthest so far.
        starts = [patch.start for patch in patches]
        farthest = list(accumulate(patches, _longer))
        for record in records:
            site = table.site_of(record)
            before = bisect_left(starts, record.site + site.form.size) if site else 0
            if before and (patch := farthest[before - 1]).end > record.site:
                span = f"{patch.end - patch.start} bytes at {table.names.raw(patch.start)}"
                yield located(
                    table, record, fail(f"an entry of {patch.table} rewrites the {span} too", cause="overlap")
                )
            else:
                yield ok()


def _longer(first: Patched, second: Patched) -> Patched:
    return second if second.end > first.end else first
