"""Opens a recording, unwinds it, and turns what was seen into records."""

import contextlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from conformance.arch import architectures
from conformance.arch.aarch64.pointer_authentication import signature_mask
from conformance.base.constants import EM_AARCH64
from conformance.base.errors import UserError
from conformance.engine.executor import Progress
from conformance.engine.judge import judge
from conformance.engine.runs import new_run
from conformance.engine.selection import Selection
from conformance.formats.cursor import Malformed
from conformance.formats.perf.recording import PIPE_HEADER_SIZE, Recording, is_piped
from conformance.formats.perf.records import Sample
from conformance.jobs.unwind.names import function_name
from conformance.jobs.unwind.unwinder import UnknownMachine, Unwinder
from conformance.jobs.unwind.walks import Frame, Walk
from conformance.model.options import Options
from conformance.model.records import End, Measurement, Record, Result, Subject
from conformance.model.sampling import RecordingSeen, SampledBinary

_SAMPLES_PER_UPDATE = 512


@dataclass(frozen=True)
class Request:
    path: str
    """A file, the folder that `perf record --threads` writes, or `-` for standard input."""
    sysroot: str | None = None
    pac_mask: int | None = None
    stacks: bool = False
    """Whether to give a measurement with the frames of each sample."""
    options: Options = field(default_factory=Options)
    selection: Selection = field(default_factory=Selection)

    @property
    def name(self) -> str:
        return "(standard input)" if self.path == "-" else self.path


def unwind(request: Request, progress: Progress | None = None) -> Iterator[Record]:
    started = time.monotonic()
    if request.sysroot is not None and not os.path.isdir(request.sysroot):
        raise UserError(f"--sysroot {request.sysroot}: not a folder")
    with open_recording(request.path, request.name) as recording:
        run = new_run((*request.selection.rules(RecordingSeen), *request.selection.rules(SampledBinary)))
        yield run
        unwinder = Unwinder(recording, request.sysroot, request.pac_mask)
        for record in _records(request, unwinder, progress):
            record.run = run.run
            yield record
    errors = [f"{request.name}: {problem}"] if (problem := _why_nothing_was_unwound(unwinder)) else []
    yield End(round(time.monotonic() - started, 3), errors=errors, run=run.run)


@contextlib.contextmanager
def open_recording(path: str, name: str = "") -> Iterator[Recording]:
    with contextlib.ExitStack() as files:
        try:
            recording = _open(path, files)
        except OSError as error:
            raise UserError(f"{error.filename or name or path}: {error.strerror or error}") from None
        except Malformed as error:
            raise UserError(f"{name or path}: {error.problem}") from None
        yield recording


def _open(path: str, files: contextlib.ExitStack) -> Recording:
    parts = []
    if os.path.isdir(path):
        parts = [files.enter_context(part.open("rb")) for part in sorted(Path(path).glob("data.[0-9]*"))]
        path = os.path.join(path, "data")
    stream: IO[bytes] = sys.stdin.buffer if path == "-" else files.enter_context(Path(path).open("rb"))  # noqa: SIM115
    head = stream.read(PIPE_HEADER_SIZE)
    if not is_piped(head) and not stream.seekable():
        # An ordinary file through a pipe: its build-ids come last, but are needed first.
        copy = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        copy.write(head)
        shutil.copyfileobj(stream, copy)
        stream = copy
    return Recording(head, stream, parts)


def _records(request: Request, unwinder: Unwinder, progress: Progress | None) -> Iterator[Subject | Measurement]:
    recording = unwinder.recording
    size = os.path.getsize(request.path) if request.path != "-" and os.path.isfile(request.path) else 0
    try:
        for number, (sample, walks) in enumerate(unwinder.stacks(), 1):
            if request.stacks:
                yield _stack(number, sample, walks)
            if progress and size and not number % _SAMPLES_PER_UPDATE:
                progress(recording.position >> 10, size >> 10)
    except UnknownMachine as machine:
        raise UserError(f"{request.name}: recorded on {machine}; x86-64, i386 and AArch64 can be unwound") from None
    samples = unwinder.statistics.samples
    if not samples and not recording.damage:
        raise UserError(f"{request.name}: {_why_no_samples(recording)}")
    about = {"type": "recording", "machine": architectures()[unwinder.machine].name if unwinder.machine else ""}
    seen = RecordingSeen(unwinder.records, samples, recording.damage)
    yield Subject(request.name, _judged(seen, request), about=about)
    for binary in sorted(unwinder.binaries.all(), key=lambda binary: -binary.seen.frames):
        yield Subject(binary.name, _judged(binary.seen, request), about=_about(binary.seen))
    yield from unwinder.statistics.measurements(unwinder.tables)
    yield from _caveats(unwinder)


def _judged(subject: RecordingSeen | SampledBinary, request: Request) -> list[Result]:
    rules = request.selection.rules(type(subject))
    return [result for rule in rules for result in judge(rule, subject, request.options)]


def _about(binary: SampledBinary) -> dict[str, Any]:
    return {
        "type": "sampled binary",
        "identity": binary.state,
        "explanation": binary.explanation,
        "unreadable": sorted(binary.unreadable_tables),
        "frames": binary.frames,
        "compared": binary.compared_frames,
        "agreeing": binary.agreeing_frames,
    }


def _caveats(unwinder: Unwinder) -> Iterator[Measurement]:
    recording = unwinder.recording
    if unwinder.machine == EM_AARCH64 and unwinder.given_mask is not None:
        yield Measurement("unwind.pac-mask", f"{unwinder.given_mask:#018x}", note="as given")
    elif bits := unwinder.address_bits:
        note = f"inferred from the mappings, which fit {bits}-bit addresses; --pac-mask overrides it"
        yield Measurement("unwind.pac-mask", f"{signature_mask(bits):#018x}", note=note)
    if unwinder.machine and not recording.architecture:
        note = "inferred from the register mask, since the recording does not name it"
        yield Measurement("unwind.machine", architectures()[unwinder.machine].name, note=note)
    counts = (
        ("other-samples", recording.events.other_samples, "passed over: a guest's, or of events that copy no stack"),
        ("lost-records", unwinder.lost, "dropped by the kernel; a mapping may be missing"),
        ("late-records", recording.out_of_order, "too far out of time order to sort; a mapping may be missing"),
    )
    yield from (Measurement(f"unwind.{name}", count, note=note) for name, count, note in counts if count)


def _why_no_samples(recording: Recording) -> str:
    if any(event.has_user_stacks for event in recording.events.all) or not recording.events.all:
        return "the recording has no samples with a user stack"
    return "no event copies the user's registers and stack; record with --call-graph dwarf"


def _why_nothing_was_unwound(unwinder: Unwinder) -> str:
    states = {binary.seen.state for binary in unwinder.binaries.all()}
    if not unwinder.statistics.samples:
        return "no sample could be read"
    if not states:
        return "nothing was unwound: no sample has a user address in a mapped file"
    if states == {"unavailable"}:
        return "nothing was unwound: none of the sampled files is here; name their folder with --sysroot"
    return ""


def _stack(number: int, sample: Sample, walks: Mapping[str, Walk]) -> Measurement:
    labels: dict[str, Any] = {"sample": number, "pid": sample.pid, "tid": sample.tid, "time": sample.time}
    described: dict[int, dict[str, Any]] = {}
    for frame in (frame for walk in walks.values() for frame in walk.frames):
        if frame.pc not in described:
            described[frame.pc] = _describe(frame)
    labels["walks"] = {
        method: {"stop": walk.stop.value, "frames": [described[frame.pc] for frame in walk.frames]}
        for method, walk in walks.items()
    }
    return Measurement("unwind.stack", max(len(walk.frames) for walk in walks.values()), "frames", labels)


def _describe(frame: Frame) -> dict[str, Any]:
    binary, address = frame.binary, frame.address
    function = function_name(binary, address) if binary and address is not None else ""
    return {"pc": f"{frame.pc:#x}", "file": binary.name if binary else "", "address": address, "function": function}
