"""Keys that a module takes from its kernel or from another module."""

import re
from bisect import bisect_right
from collections import defaultdict
from typing import Any

from conformance.formats.jumplabel.exports import exported_places
from conformance.formats.jumplabel.space import Space, space_of
from conformance.formats.jumplabel.table import static_key_at
from conformance.formats.kernel_image import is_kernel
from conformance.model.citations import consumer, linux_file
from conformance.model.finding import Finding, Findings, fail, not_checked, ok
from conformance.model.rule import file_facts, file_rule, set_rule
from conformance.model.subjects import File, FileSet
from conformance.model.vocabulary import Blame, Level
from conformance.rules.jumplabel._records import located, sound_records, tables_of
from conformance.rules.jumplabel.keys import STATE_TABLE, WRONG_WAY, state_mismatch
from conformance.rules.jumplabel.patching import implied_state, patch_round_trip

_WORDS_SAMPLED = 4
"""Of an exported object. A tracepoint's key is among its first words."""
_LARGEST_KEY_ARRAY = 4096
_OFF, _ON, _NO_KEY, _UNKNOWN = "0", "1", "x", "?"
_ALL_ZERO = "bss"
_KERNEL = "vmlinux"
_LIVEPATCH_SYMBOL = re.compile(r"\.klp\.sym\.([^.]+)\.(.+),\d+")


def _livepatch_symbol(symbol: str) -> tuple[str, str]:
    """The object in which a livepatch looks it up, or nothing for a plain symbol, and its name there."""
    match = _LIVEPATCH_SYMBOL.fullmatch(symbol)
    return (match[1], match[2]) if match else ("", symbol)


@file_rule(
    "jumplabel.livepatch-key-is-the-kernels",
    Level.ERROR,
    consumer(
        "Linux, tools/objtool/klp-diff.c: validate_special_section_klp_reloc", linux_file("tools/objtool/klp-diff.c")
    ),
    breaks="the kernel, which follows the key's field before it is relocated, and corrupts memory or panics",
    remedy="use static_key_enabled() in the patched function, or leave the tracepoint or pr_debug() out",
    blame=Blame.PRODUCER,
    show="readelf -rW {}",
)
def livepatch_key_is_the_kernels(file: File) -> Findings:
    """A key that a livepatch reaches by a `.klp.rela` section is in vmlinux, not in a module.

    The relocations for a module are applied when that module is there, which may be after the kernel has walked the
    livepatch's jump table. Those for vmlinux are applied as it is loaded.
    """
    for table in tables_of(file) if file.elf.relocatable else ():
        for record in table.resolved:
            if (found := _livepatch_symbol(record.key.symbol))[0]:
                problem = f"its key {found[1]} is in the module {found[0]}, whose relocations are applied too late"
                yield ok() if found[0] == _KERNEL else located(table, record, fail(problem))


@file_facts("jumplabel.imports")
def imported_keys(file: File) -> dict[str, Any] | None:
    """For each undefined key and each initial value that its sites assume: their number, and the first of them."""
    for table in tables_of(file) if file.elf.relocatable else ():
        if table.layout.of_linux and table.has_branch_bits and any(key.symbol for key in table.keys):
            uses: dict[tuple[str, int, bool], list[Any]] = {}
            for record in sound_records(file, table, [patch_round_trip]):
                owner, name = _livepatch_symbol(record.key.symbol)
                if name and owner in ("", _KERNEL):
                    use = (name, record.key.place, implied_state(table, record))
                    if use not in uses:
                        uses[use] = [*use, record.branch, table.where(record), 0]
                    uses[use][-1] += 1
            return _identity(table.space) | {"uses": list(uses.values())}
    return None


@file_facts("jumplabel.exports")
def exported_keys(file: File) -> dict[str, Any] | None:
    """For each exported object, a letter for each word: whether a key there would start off or on."""
    elf = file.elf
    exporting_module = elf.relocatable and (elf.section("__ksymtab") or elf.section("__ksymtab_gpl"))
    merged = elf.linked and any(table.origin != "section" for table in tables_of(file))
    if not (exporting_module or merged or is_kernel(elf)) or elf.debug_only:
        return None
    space, word = space_of(elf), elf.word_size
    places = exported_places(space)
    starts = sorted(set(places.values()))
    own_keys = defaultdict(list)
    for key in (key for table in tables_of(file) for key in table.keys if not key.symbol):
        if (after := bisect_right(starts, key.place)) and key.place - starts[after - 1] < _LARGEST_KEY_ARRAY:
            own_keys[starts[after - 1]].append(key.place)
    objects = {}
    for name, place in places.items():
        if (region := space.region_at(place)) and region.writable:
            count = max([_WORDS_SAMPLED, *((key - place) // word + 1 for key in own_keys[place])])
            letters = (_letter(space, place + index * word) for index in range(count))
            objects[name] = _ALL_ZERO if region.offset is None else "".join(letters)
    return _identity(space) | {"objects": objects} if objects else None


def _identity(space: Space) -> dict[str, Any]:
    return {"machine": space.elf.machine, "word": space.elf.word_size, "release": space.release}


def _letter(space: Space, place: int) -> str:
    words = static_key_at(space, place)
    return _UNKNOWN if words is None else {(0, 0): _OFF, (1, 1): _ON}.get(words, _NO_KEY)


@set_rule("jumplabel.external-key-state", Level.ERROR, STATE_TABLE, breaks=WRONG_WAY)
def external_key_state(files: FileSet) -> Findings:
    """A site whose key is defined elsewhere starts in the state that the definition calls for.

    The key is looked up among the exports of the kernels and modules in the same `check` that have the
    module's architecture and release. A stripped kernel serves, because its export table is still there.
    Without the defining file, the site is not checked.
    """
    definitions: dict[tuple[int, int, str], dict[str, list[tuple[str, str]]]] = defaultdict(lambda: defaultdict(list))
    for subject, fact in files.facts("jumplabel.exports"):
        for name, letters in fact["objects"].items():
            definitions[fact["machine"], fact["word"], name][fact["release"]].append((subject, letters))
    for subject, fact in files.facts("jumplabel.imports"):
        for name, offset, assumed, branch, where, count in fact["uses"]:
            by_release = definitions.get((fact["machine"], fact["word"], name), {})
            releases = [r for r in by_release if r == fact["release"] or not (r and fact["release"])]
            found = [definition for release in releases for definition in by_release[release]]
            states = {_state(letters, offset, fact["word"]): owner for owner, letters in found}
            key = f"{name}{offset:+#x}" if offset else name
            finding = _verdict(states, key, assumed, branch, where, fact["release"])
            finding.subject, finding.count = subject, count
            yield finding


def _state(letters: str, offset: int, word: int) -> str:
    if offset % word:
        return _NO_KEY
    if letters == _ALL_ZERO and offset >= 0:
        return _OFF
    return letters[offset // word] if 0 <= offset < len(letters) * word else _UNKNOWN


def _verdict(states: dict[str, str], key: str, assumed: bool, branch: bool, where: str, release: str) -> Finding:
    if not states:
        advice = f"give the kernel {release} and its modules in the same check" if release else "check the linked file"
        return not_checked(f"the key {key} is defined elsewhere; {advice}", cause="undefined")
    (state, owner), *others = states.items()
    if others or state == _UNKNOWN:
        return not_checked(f"the files that define the key {key} do not settle its state", cause="unsettled")
    if state == _NO_KEY:
        return fail(f"{where}: in {owner}, {key} is not an aligned key that starts as 0 or 1", cause="no-key", key=key)
    if (state == _ON) != assumed:
        return fail(f"{where}: in {owner}, {state_mismatch(key, state == _ON, branch)}", cause="form", key=key)
    return ok()
