"""The rules of `match`. A pass carries a message, because the user asked the question."""

import hashlib
import os
import re

from conformance.formats import buildid as ids
from conformance.formats.elf import Elf
from conformance.model.citations import consumer
from conformance.model.finding import Finding, Findings, fail, not_checked
from conformance.model.rule import RuleDecorator
from conformance.model.vocabulary import Level, Outcome
from conformance.rules.buildid._shared import DEBUG_FILES, SYSTEMTAP
from conformance.rules.buildid.identity import Identity, content_difference, dwarf_difference, layout_difference
from conformance.rules.buildid.sides import KERNEL, MODULE, OBJECT, FilePair, MemoryPair, Search, Side

_REFUSES = "SystemTap refuses its probes, and other tools show the wrong symbols"


def _matches(message: str) -> Finding:
    return Finding(Outcome.PASS, message)


def _no_id(*sides: Side, remark: str = "") -> Finding:
    reasons = " and ".join(f"{side.name} {side.why_no_id}" for side in sides if not side.id)
    return not_checked(f"no id to compare: {reasons}{remark}", cause="no-id")


def _both_ids(a: Side, b: Side) -> str:
    return f"the id is {a.id}, but {b.name} has {b.id}"


def _another_architecture(a: Side, b: Side) -> Finding | None:
    if a.machine is None or b.machine in (None, a.machine):
        return None
    message = f"another architecture: the file is for {a.machine}, but {b.name} is for {b.machine}"
    return fail(message, cause="another-architecture", remedy="analyse the files of the target machine")


def _digest_without_id(elf: Elf) -> bytes:
    """A debuglink follows the id, in its name or its CRC."""
    data = bytearray(elf.contents.whole())
    spans = [(note.descriptor_offset, len(note.descriptor)) for note in ids.id_notes(elf)]
    spans += [(one.offset, one.size) for one in elf.sections_named(".gnu_debuglink")]
    for start, size in spans:
        data[start : start + size] = bytes(len(data[start : start + size]))
    return hashlib.sha256(data).digest()


def _differ_only_in_id(a: Identity, b: Identity) -> bool:
    if a.read(lambda elf: elf.contents.size) != b.read(lambda elf: elf.contents.size):
        return False
    digest = a.read(_digest_without_id)
    return digest is not None and digest == b.read(_digest_without_id)


def _another_build(a: Side, b: Side) -> Finding:
    if a.file and b.file and _differ_only_in_id(a.file, b.file):
        why = "the linker hashed something that was stripped since, such as paths in DWARF, or the id is random"
        remedy = "build with -ffile-prefix-map, and not with --build-id=uuid"
        return fail(f"only the id differs: {_both_ids(a, b)}; {why}", cause="only-the-id", remedy=remedy)
    releases = f" (release {a.release} against {b.release})" if a.release and b.release not in ("", a.release) else ""
    return fail(f"another build: {_both_ids(a, b)}{releases}", cause="another-build")


def _rewritten_by_bolt(a: Side, b: Side) -> Finding | None:
    """BOLT flips the last bit of the id. A saved id or one in memory cannot show its note, so the bit must do."""
    flipped = len(a.id) == len(b.id) >= 16 and int(a.id, 16) ^ int(b.id, 16) == 1
    if not flipped or (a.file and b.file and a.bolted == b.bolted):
        return None
    result = a if a.bolted else b if b.bolted or not b.file else a
    original = b if result is a else a
    message = f"rewritten by BOLT: {result.name} is {original.name} with its code moved; {_both_ids(a, b)}"
    remedy = "analyse the rewritten file, and give llvm-bolt --update-debug-sections for its debug info"
    return fail(message, cause="rewritten-by-bolt", remedy=remedy)


def _stale(debug: Side, message: str) -> Finding:
    remedy = f"replace {debug.name} with the debug file of this very build"
    return fail(f"stale debug file: {message}", cause="stale-debug-file", remedy=remedy)


def _despite_the_id(a: Identity, b: Identity) -> Findings:
    """What sets two files with one id apart."""
    difference = (layout_difference if a.debug_only or b.debug_only else content_difference)(a, b)
    if difference is None and "dwarf" in a.fact and "dwarf" in b.fact:
        difference = dwarf_difference(a, b)
    if difference and difference.level is not Level.NOTE:
        stale = a.debug_only != b.debug_only and difference.cause == "code-layout"
        message = f"{'stale debug file: ' * stale}{b.name} has the same id, but {difference.text}"
        yield fail(message, cause="stale-debug-file" if stale else difference.cause, level=difference.level)


def _crc_mismatch(program: Identity, debug: Identity) -> Finding | None:
    name, crc = program.fact.get("link", ("", 0))
    if program.debug_only or not debug.debug_only or name != os.path.basename(debug.name) or debug.crc in (crc, None):
        return None
    message = (
        f"the debuglink of {program.name} has CRC {crc:#010x}, but {debug.name} has {debug.crc:#010x}, "
        "so gdb takes it only from a .build-id tree"
    )
    return fail(message, cause="debuglink-crc", level=Level.WARNING, consumers=("gdb",))


@RuleDecorator(FilePair)("buildid.same-build", Level.ERROR, SYSTEMTAP, breaks=_REFUSES)
def same_build(pair: FilePair) -> Findings:
    """Two files given to `match`, or a file and its saved id, are of one build.

    They have one id and one architecture. An id outlives edits, so two programs must also have the same
    code, and a debug file must put its program's code at the same addresses. Differences in data, in
    DWARF or in the debuglink's CRC are warnings: the files still come from one link. A debug file also
    matches the common file of dwz that it refers to.
    """
    a, b = pair.file, pair.other
    if common := _common_file(a, b) or _common_file(b, a):
        yield common
    elif not a.id or not b.id:
        yield _no_id(a, b, remark=_debuglink_remark(a, b) or _debuglink_remark(b, a))
    elif mismatch := _another_architecture(a, b):
        yield mismatch
    elif rewritten := _rewritten_by_bolt(a, b):
        yield rewritten
    elif a.id != b.id and a.file and b.file and a.debug_only != b.debug_only:
        remark = _debuglink_remark(a, b) or _debuglink_remark(b, a)
        yield _stale(a if a.debug_only else b, f"it is from another build; {_both_ids(a, b)}{remark}")
    elif a.id != b.id:
        yield _another_build(a, b)
    else:
        yield _matches(f"the same build as {b.name}, id {a.id}")
        if a.file and b.file:
            yield from _despite_the_id(a.file, b.file)
            yield from filter(None, (_crc_mismatch(a.file, b.file), _crc_mismatch(b.file, a.file)))
        yield from _moved_id(a, b)


def _common_file(debug: Side, common: Side) -> Finding | None:
    """dwz's common file has an id or a checksum of its own, which the files that use it record."""
    if not debug.file or not common.file or common.kind != OBJECT or common.id == debug.id != "":
        return None
    for key in ("alt", "sup"):
        path, wanted = debug.file.fact.get(key, ("", ""))
        if path and (found := common.file.key_as_common_file(key)):
            if found == wanted:
                return _matches(f"{common.name} is the common debug file of {debug.name}, {wanted}")
            if os.path.basename(path) == os.path.basename(common.path):
                return _stale(common, f"{debug.name} asks for the common file {wanted}, but {common.name} has {found}")
    return None


def _debuglink_remark(program: Side, debug: Side) -> str:
    if not (program.file and debug.file and "link" in program.file.fact and debug.debug_only):
        return ""
    fits = program.file.fact["link"][1] == debug.file.crc
    return f"; the debuglink's CRC, which gdb goes by, {'matches' if fits else 'does not match'}"


def _moved_id(a: Side, b: Side) -> Findings:
    if a.id_offset is not None and b.id_offset not in (None, a.id_offset):
        message = (
            f"the id lies {a.id_offset:#x} bytes from the start, but {b.id_offset:#x} in {b.name}, as after patchelf; "
            "SystemTap reads at a fixed place, and will see a mismatch"
        )
        yield fail(message, cause="id-moved", level=Level.WARNING, consumers=("systemtap",))


def _version_order(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d{1,9}", release)]


def _awaits_boot(pair: MemoryPair) -> bool:
    file, running = pair.file, pair.memory
    if pair.booted is None or not file.release:
        return False
    if file.release == running.release:
        return file.kind == KERNEL and file.changed > pair.booted
    return _version_order(file.release) > _version_order(running.release)


@RuleDecorator(MemoryPair)("buildid.memory-matches-file", Level.ERROR, SYSTEMTAP, breaks=_REFUSES)
def memory_matches_file(pair: MemoryPair) -> Findings:
    """The id in a process, a core, the running kernel or a loaded module is that of the file.

    SystemTap saves the id when it translates a script, and compares it with memory before it places a
    probe. The file's counterpart in memory is found by id, then by path and name; a program with no
    counterpart is compared with the main program. A kernel awaits its boot if its release is newer than
    the running one, or the same and installed since the boot.
    """
    file, memory = pair.file, pair.memory
    if not file.id:
        yield _no_id(file)
    elif pair.mapped and not memory.id and not _another_architecture(file, memory):
        yield _no_id(memory, remark="; its file was deleted or replaced after the process started" * pair.replaced)
    elif mismatch := _another_architecture(file, memory):
        yield mismatch
    elif not pair.mapped:
        yield fail(
            f"not loaded: nothing in {memory.name} has this file's name or its id, {file.id}", cause="not-loaded"
        )
    elif file.id == memory.id:
        yield _matches(f"the same build as {memory.name}, id {file.id}")
        yield from _moved_id(file, memory)
    elif rewritten := _rewritten_by_bolt(file, memory):
        yield rewritten
    elif pair.replaced:
        message = f"file replaced after the process started: {_both_ids(file, memory)}"
        yield fail(message, cause="file-replaced", remedy="restart the process, or analyse the old file")
    elif _awaits_boot(pair):
        message = (
            f"kernel upgraded and not yet booted: the file is of release {file.release}, and {memory.release} is "
            f"running; {_both_ids(file, memory)}"
        )
        yield fail(message, cause="kernel-not-booted", remedy="reboot, or analyse the kernel that is running")
    elif file.debug_only:
        yield _stale(file, f"it is from another build; {_both_ids(file, memory)}")
    else:
        finding = _another_build(file, memory)
        if file.kind == MODULE:
            finding.remedy = "load the module again, or analyse the file that was loaded"
        yield finding


@RuleDecorator(Search)(
    "buildid.debug-file-found",
    Level.ERROR,
    DEBUG_FILES,
    breaks="SystemTap cannot place function or statement probes, and gdb shows no source",
)
def debug_file_found(search: Search) -> Findings:
    """SystemTap or gdb finds the file's debug info.

    SystemTap searches through elfutils: `.build-id` trees, then by name along SYSTEMTAP_DEBUGINFO_PATH.
    It checks the id, and the CRC only if there is no id. gdb checks only the CRC of a file that it finds
    by name. When SYSTEMTAP_DEBUGINFO_PATH is set, SystemTap's search decides.
    """
    program, found = search.program, search.found
    assert program.file is not None
    if program.file.holds_debug_info:
        yield _matches("it holds its own debug info" + f", id {program.id}" * bool(program.id))
    elif not program.id and "link" not in program.file.fact:
        yield _no_id(program, remark=" and no debuglink")
    elif found and found.file:
        how = f"id {program.id}" if program.id else "by its debuglink"
        yield _matches(f"{found.consumer} finds its debug file at {found.path}, {how}")
        yield from _despite_the_id(program.file, found.file)
        yield from _gdb_differs(search, program.file, found.file)
        yield from _moved_id(program, Side(found.path, found.file.id, id_offset=found.file.read(_id_offset)))
    else:
        yield from _nothing_found(search)


def _id_offset(elf: Elf) -> int | None:
    note = ids.id_note(elf)
    return ids.offset_from_base(elf, note) if note else None


def _gdb_differs(search: Search, program: Identity, debug: Identity) -> Findings:
    gdb = search.accepted_by("gdb")
    if gdb and gdb.file and program.id not in ("", gdb.file.id):
        message = f"gdb takes {gdb.path} for its CRC, although it has {gdb.file.id or 'no id'}"
        yield fail(message, cause="gdb-misled", level=Level.WARNING, consumers=("gdb",))
    elif not gdb and (mismatch := _crc_mismatch(program, debug)):
        yield mismatch


def _nothing_found(search: Search) -> Findings:
    counted = [place for place in search.places if place.consumer != "gdb" or not search.path_is_set]
    stale = next((place for place in counted if place.file and place.file.holds_debug_info), None)
    failed = next((place for place in counted if place.failed), None)
    bolted = _rewritten_by_bolt(search.program, Side(stale.path, stale.file.id)) if stale and stale.file else None
    if bolted:
        yield bolted
    elif stale and stale.consumer != "debuginfod":
        yield _stale(Side(stale.path, ""), f"{stale.path} {stale.verdict.partition(': ')[2]}")
    elif failed:
        yield not_checked(f"no debug file was found, but {failed.path} {failed.verdict}", cause="unreachable")
    elif not any(place.consumer == "debuginfod" and place.verdict != "absent" for place in counted):
        gdb = search.accepted_by("gdb")
        elsewhere = f"; gdb finds {gdb.path}, which is not on SYSTEMTAP_DEBUGINFO_PATH" if gdb else ""
        remedy = "install the debug package, or add its folder to SYSTEMTAP_DEBUGINFO_PATH"
        yield fail(f"no debug file is in any of the places tried{elsewhere}", cause="not-found", remedy=remedy)


@RuleDecorator(Search)(
    "buildid.debuginfod-reply-has-id",
    Level.ERROR,
    consumer("elfutils, debuginfod(8), web API"),
    breaks="clients cache the wrong file under this id",
)
def debuginfod_reply_has_id(search: Search) -> Findings:
    """A debuginfod server's reply is debug info with the id that was asked for.

    The client of elfutils 0.188 caches a reply without looking at it. `match` asks a server only under
    `--debuginfod`, and only if nothing was found on disk. If another server has the right file, a wrong
    reply is a warning.
    """
    for place in search.places:
        if place.consumer == "debuginfod" and place.verdict.startswith("rejected"):
            message = f"the reply from {place.path} {place.verdict.partition(': ')[2]}"
            yield fail(message, cause="wrong-reply", level=Level.WARNING if search.found else None)
