"""What happens when keys flip: in an emulator, in a running kernel, and in a case's own program."""

from collections import Counter
from itertools import pairwise

from conformance.base import constants as c
from conformance.formats.jumplabel.locate import jump_tables
from conformance.formats.jumplabel.records import Key, Record
from conformance.formats.jumplabel.table import Table
from conformance.live.jumplabel.patcher import Patch, Patcher
from conformance.model.finding import Finding, Findings, fail, not_checked, observed, ok
from conformance.model.rule import file_rule
from conformance.model.subjects import File
from conformance.model.vocabulary import Level
from conformance.rules.jumplabel._records import (
    SHOW_TABLE,
    linux,
    located,
    records_by_table,
    sound_records,
)
from conformance.rules.jumplabel.keys import WRONG_WAY, initial_state
from conformance.rules.jumplabel.targets import same_unwind_state

_UPDATE = linux("kernel/jump_label.c", "jump_label_type and __jump_label_update")
_IN_INIT_TEXT = 2


@file_rule(
    "jumplabel.patch-round-trip",
    Level.ERROR,
    _UPDATE,
    after=(same_unwind_state, initial_state),
    breaks=WRONG_WAY,
    show=SHOW_TABLE,
)
def patch_round_trip(file: File) -> Findings:
    """Flipping a key moves all its sites together, and flipping it back restores the code.

    Every key is flipped and flipped back on a copy of the file's code. In both states each site is run in an
    emulator, and must reach its target or fall through. No other byte may change. On x86 the patch is made in
    the three steps of the int3 sequence, and the site must trap after the first two.

    This needs no key, so it also finds a site that disagrees with the others of an undefined key. Records that
    break another rule are left out.
    """
    for table, records in records_by_table(file, patch_round_trip):
        patcher = Patcher(table)
        groups: dict[tuple[Key, bool | None], list[Patch]] = {}
        for record in {record.site: record for record in records}.values():
            if patch := patcher.load(record):
                # Where sites need not start in their key's state, those of each state are flipped apart.
                in_step = table.has_branch_bits and table.layout.of_linux
                groups.setdefault((record.key, None if in_step else implied_state(table, record)), []).append(patch)
        keys = [(_commonest_state(table, patches), patches) for patches in groups.values()]
        problems = {problem.record: problem for problem in reversed(list(patcher.round_trip(keys)))}
        for _, patches in keys:
            for record in (patch.record for patch in patches):
                if problem := problems.get(record):
                    text = f"{problem.text} (key {table.key_name(record.key)}, {len(patches)} sites)"
                    yield located(table, record, fail(text, cause=problem.cause))
                else:
                    yield ok()


def is_sound(file: File, table: Table) -> bool:
    """Whether no rule about records finds an error in a table."""
    return len(sound_records(file, table, [patch_round_trip])) == len(table.records)


def implied_state(table: Table, record: Record) -> bool:
    """The initial value that the key must have for this site to be right."""
    site = table.site_of(record)
    return bool(site and table.starts_as_jump(record, site)) != record.branch


def _commonest_state(table: Table, patches: list[Patch]) -> bool:
    """In a tie, off: most keys start so."""
    votes = Counter(implied_state(table, patch.record) for patch in patches)
    return votes[True] > votes[False]


@file_rule("jumplabel.live-sites-follow-keys", Level.ERROR, _UPDATE, breaks="the running kernel's branch")
def live_sites_follow_keys(file: File) -> Findings:
    """In a running kernel, the table is sorted and each site is what its key's count makes it.

    This judges a crash dump that has a VMCOREINFO note and maps the kernel's image. The kernel sorts the table
    by key and site at boot. A site is then a jump exactly when "`enabled` is not 0" differs from its branch bit.
    In memory, bit 1 of the key field marks init text, which has been freed and is skipped. An x86 site that
    begins with `cc` is being patched, and is reported as an observation.
    """
    for table in jump_tables(file.elf, None) if file.elf.type == c.ET_CORE else ():
        if not table.resolved:
            yield not_checked("no jump table is found in the dump", cause="not-found")
        for earlier, record in pairwise(table.resolved):
            if record.key < earlier.key:
                text = f"its key comes before that of record {earlier.index}, so the table is not sorted"
                yield located(table, record, fail(text, cause="unsorted"))
        for record in table.resolved:
            if not record.flags & _IN_INIT_TEXT:
                yield located(table, record, _live_site(table, record))


def _live_site(table: Table, record: Record) -> Finding:
    site, words = table.site_of(record), table.key_words(record.key)
    found = table.space.read(record.site, site.form.size if site else table.decoder.forms[0].size)
    trap = table.decoder.encoding.breakpoint
    if not found or words is None:
        return not_checked("the dump lacks some sites or keys", cause="not-dumped")
    if (trap and found.startswith(trap)) or words[0] < 0:
        return observed("being-patched", f"{table.where(record)}: a patch is under way")
    jumps = bool(words[0]) != record.branch
    if site and site.jumps == jumps and table.destination(record, site) in (None, record.target):
        return ok()
    wanted = f"a jump to {table.names.full(record.target)}" if jumps else "a NOP"
    state = f"the key {table.key_name(record.key)} has the count {words[0]} and the branch bit is {record.branch:d}"
    return fail(f"{state}, so the site should be {wanted}, but it holds {found.hex(' ')}", cause="form")
