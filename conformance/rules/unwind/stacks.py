"""Rules that `unwind` runs on a recording and on the binaries that its samples fall in."""

from conformance.formats.perf.framing import Truncated
from conformance.model.citations import DWARF_FRAMES, consumer, extension, inferred_from, linux_file, practice
from conformance.model.finding import Findings, fail, not_checked, ok
from conformance.model.sampling import Difference, RecordingSeen, SampledBinary, recording_rule, sampled_binary_rule
from conformance.model.vocabulary import Blame, Level

_FILE_FORMAT = linux_file("tools/perf/Documentation/perf.data-file-format.txt")
_QUANTITIES = {"cfa": "the CFA", "return-address": "the return address", "frame-pointer": "the caller's frame pointer"}


@recording_rule(
    "unwind.recording-readable",
    Level.ERROR,
    extension("Linux, perf.data-file-format.txt", _FILE_FORMAT),
    breaks="every profile made from the file, which lacks whatever follows the damage",
    remedy="copy the file again, or record again and let perf finish",
)
def recording_readable(recording: RecordingSeen) -> Findings:
    """A recording can be read to its end.

    The file is as long as its header says, each record fits its event's layout, and a register block has
    a value for each bit of the mask. The samples before a cut or a damaged record are still unwound.
    perf writes its list of build-ids last, so the binaries of a truncated file are unverified unless it
    was recorded with `--buildid-mmap`. A piped recording that is cut between two records looks whole.
    """
    if damage := recording.damage:
        cut = isinstance(damage, Truncated)
        message = f"{damage.problem if cut else damage}; the {recording.samples:,} samples before that were read"
        yield fail(message, cause="truncated" if cut else "damaged", offset=damage.offset, samples=recording.samples)
    yield ok(recording.records)


@sampled_binary_rule(
    "unwind.binary-matches-recording",
    Level.ERROR,
    consumer("perf's build-id records (perf.data-file-format.txt, HEADER_BUILD_ID)", _FILE_FORMAT),
    breaks="every stack that passes through the file, since another build's tables describe other code",
    remedy="name a folder that holds the recorded builds with --sysroot, or record again",
    blame=Blame.UNKNOWN,
)
def binary_matches_recording(binary: SampledBinary) -> Findings:
    """The file at a mapping's path is the build that was recorded.

    A recording holds no code and no tables, only paths and build-ids. A file with another id, or for another
    machine, is never unwound: walks stop there. This is no fault of the toolchain. The file was usually rebuilt
    or upgraded after the recording.

    A file for which the recording has no id is unwound but `not-checked`. perf lists only the files in which
    a sample's own address fell, and none in a piped or compressed recording, unless it is given `--buildid-mmap`.
    """
    if binary.state == "verified":
        yield ok()
    elif binary.state == "mismatch":
        cause = "build-id" if binary.recorded_id else "machine"
        yield fail(binary.explanation, cause=cause, recorded=binary.recorded_id, found=binary.found_id)
    else:
        yield not_checked(binary.explanation, cause=binary.state)


@sampled_binary_rule(
    "unwind.sframe-agrees-with-eh-frame",
    Level.ERROR,
    practice("both tables are made from the same CFI directives, and tracers use either"),
    breaks="profilers and debuggers, which get different stacks for one sample depending on the table they read",
    remedy="run `elfconform check --only sframe` on the file and on its objects to see where the tables part",
)
def sframe_agrees_with_eh_frame(binary: SampledBinary) -> Findings:
    """From each sampled frame, SFrame and `.eh_frame` lead to the same caller.

    Both rows are applied to the same registers and stack bytes, at every frame that the `.eh_frame` walk reaches,
    also above code that has no SFrame. They must give the same CFA, return address and frame pointer.
    The comparison shows that one table is wrong, not which, nor which tool wrote it.

    Not flagged: rows that are spelled differently but give the same values, an address that only one table
    covers, and a value that the sample is too small to tell. Until 2.46, GNU as had no way to mark the outermost
    frame in SFrame, so an unmarked one in a table before version 3 is only a warning.
    """
    for difference in binary.differences.values():
        inexpressible = difference.eh_frame_gives == "outermost" and difference.sframe_version < 3
        yield fail(
            _describe(difference),
            cause=difference.quantity,
            count=difference.frames,
            level=Level.WARNING if inexpressible else None,
            remedy="assemble with GNU as 2.46 or later" if inexpressible else "",
            address=difference.address,
            function=difference.function,
            sframe=difference.sframe_row,
            eh_frame=difference.eh_frame_row,
            sample=difference.sample,
        )
    for method, problem in binary.unreadable_tables.items():
        yield not_checked(f"its {method} data cannot be read: {problem}", cause="unreadable-table")
    yield ok(binary.agreeing_frames)


@sampled_binary_rule(
    "unwind.row-leads-up-the-stack",
    Level.ERROR,
    inferred_from(DWARF_FRAMES),
    breaks="profilers and debuggers, whose stack traces end there",
    remedy="correct the function's CFI directives; `elfconform check --deep` lists every such function",
    blame=Blame.PRODUCER,
)
def row_leads_up_the_stack(binary: SampledBinary) -> Findings:
    """No walk ends at a row that looks for the caller below the stack pointer.

    A CFA there is an error. A return address there is a warning: tables that are not asynchronous keep its rule
    through an epilogue. A walk that fails for any other reason is only counted, since the sample may be at fault.
    """
    for end in binary.dead_ends.values():
        where = f"{end.function} at {end.address:#x}".removeprefix(" at ")
        yield fail(
            f"{where}: {end.method} gives {end.row}, so {_QUANTITIES[end.quantity]} is below the stack pointer",
            cause=end.quantity,
            count=end.walks,
            level=None if end.quantity == "cfa" else Level.WARNING,
            address=end.address,
            function=end.function,
        )
    yield ok(binary.frames)


def _describe(difference: Difference) -> str:
    where = f"{difference.function} at {difference.address:#x}".removeprefix(" at ")
    rows = f"{where}: SFrame gives {difference.sframe_row}; .eh_frame gives {difference.eh_frame_row}"
    if difference.quantity == "outermost":
        return f"{rows}; only one of them ends the stack of sample {difference.sample}"
    values = f"{difference.sframe_gives} by SFrame and {difference.eh_frame_gives} by .eh_frame"
    return f"{rows}; in sample {difference.sample} {_QUANTITIES[difference.quantity]} is {values}"
