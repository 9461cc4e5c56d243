"""Recordings of a program whose call chain is known, unwound by each method."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from conformance.arch.aarch64.pointer_authentication import TOP_16_BITS, signature_mask
from conformance.base.errors import UserError
from conformance.experiments.bench import Bench, CannotMeasure, benchmark
from conformance.experiments.packages import kernels
from conformance.jobs.unwind.job import Request, open_recording, unwind
from conformance.jobs.unwind.unwinder import Unwinder
from conformance.jobs.unwind.walks import EH_FRAME, METHODS, SFRAME
from conformance.live.qemu import GuestFailed, emulator
from conformance.live.unwind import sampling
from conformance.model.records import Measurement, Subject
from conformance.toolchains import debian
from conformance.toolchains.find import host_target, pinned_tool

_BUILDS = {
    "without frame pointers": ("-fomit-frame-pointer",),
    "with frame pointers": ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"),
}
_CROSS = "aarch64-linux-gnu-"
# Debian's arm64 kernels have 48-bit addresses.
_MASKS = {"no mask": 0, "inferred mask": None, "true mask": signature_mask(48), "top 16 bits": TOP_16_BITS}
_LINK_REGISTER = 30


@benchmark("unwind")
def known_chain(bench: Bench) -> Iterator[Measurement | Subject]:
    """Complete stacks, why walks stop and cost per frame, on a perf recording of a known call chain."""
    if host_target().name != "x86_64":
        raise CannotMeasure("the pinned assembler that marks outermost frames is for x86-64")
    assembler, linker = _pinned("assembler", "gnu-as-2.46.1"), _pinned("linker", "gnu-ld-2.46.1")
    program, milliseconds = bench.folder / "chain", 200 if bench.quick else 2000
    try:
        for build, flags in _BUILDS.items():
            sampling.build_chain(program, milliseconds, ["cc", *flags], [*assembler, "--gsframe"], linker)
            yield from _recorded(program, build)
        sampling.build_hosted_chain(program, milliseconds)
        # The C library's frames are not in the known chain.
        records = _recorded(program, "with the host's libc")
        yield from (r for r in records if not (isinstance(r, Measurement) and r.name == "unwind.known-chain"))
    except sampling.CannotSample as reason:
        raise CannotMeasure(reason) from None


@benchmark("unwind-pac", slow=True)
def signed_samples(bench: Bench) -> Iterator[Measurement | Subject]:
    """Samples with signed return addresses, taken in an AArch64 guest, unwound with and without the mask."""
    recording = record_signed_samples(bench.folder, 1500 if bench.quick else 6000)
    name = "AArch64, signed"
    with open_recording(str(recording)) as opened:
        firsts = [walks[EH_FRAME].frames[:1] for _, walks in Unwinder(opened, str(bench.folder)).stacks()]
    signed = sum(bool(frame.registers[_LINK_REGISTER] & TOP_16_BITS) for first in firsts for frame in first)
    yield Measurement("unwind.signed-link-registers", signed, "samples", {"recording": name})
    for label, mask in _MASKS.items():
        for record in _unwound(Request(str(recording), str(bench.folder), mask), recording=name, mask=label):
            if mask is None or isinstance(record, Measurement):
                yield record


def record_signed_samples(folder: Path, milliseconds: int) -> Path:
    """The recording. `folder` is its sysroot."""
    if not emulator("arm64"):
        raise CannotMeasure("qemu-system-aarch64 is not installed")
    compiler = [f"{_CROSS}gcc", "-mbranch-protection=pac-ret"]
    assembler, linker = _pinned("assembler", "gnu-as-2.45.1-aarch64"), _pinned("linker", "gnu-ld-2.45.1-aarch64")
    try:
        program = sampling.build_chain(folder / "chain", milliseconds, compiler, [*assembler, "--gsframe"], linker)
        kernel, busybox = kernels.debian_kernel("arm64").image, kernels.busybox("arm64")
        return sampling.record_in_guest(folder / "perf.data", program, compiler[0], kernel, busybox)
    except (sampling.CannotSample, debian.Unavailable, GuestFailed) as reason:
        raise CannotMeasure(reason) from None


def against_perf(recording: Path, theirs: Sequence[Sequence[tuple[str, int]]]) -> Counter[tuple[str, str]]:
    """Counts samples by table, and by how its frames relate to those of `perf script`."""
    counts: Counter[tuple[str, str]] = Counter()
    with open_recording(str(recording)) as opened:
        for (_, walks), stack in zip(Unwinder(opened).stacks(), theirs, strict=True):
            for method in (SFRAME, EH_FRAME):
                ours = [(frame.binary and frame.binary.name, frame.offset) for frame in walks[method].frames]
                if any(one != other for one, other in zip(ours, stack, strict=False)):
                    counts[method, "different"] += 1
                elif len(ours) == len(stack):
                    counts[method, "same"] += 1
                else:
                    counts[method, "perf stops early" if len(stack) < len(ours) else "perf goes further"] += 1
    return counts


def _recorded(program: Path, name: str) -> Iterator[Measurement | Subject]:
    recording = sampling.record(program.with_name("perf.data"), [program])
    yield from _unwound(Request(str(recording)), recording=name)
    for (method, frames), count in sorted(against_perf(recording, sampling.perf_stacks(recording)).items()):
        yield Measurement(
            "unwind.against-perf", count, "samples", {"method": method, "frames": frames, "recording": name}
        )


def _unwound(request: Request, **labels: str) -> Iterator[Measurement | Subject]:
    """What `unwind` gives, with the stacks reduced to how many are the known chain."""
    right: Counter[str] = Counter()
    for record in unwind(replace(request, stacks=True)):
        if isinstance(record, Subject):
            yield replace(record, subject=f"{labels['recording']}: {Path(record.subject).name}")
        elif isinstance(record, Measurement) and record.name == "unwind.stack":
            right.update(method for method, walk in record.labels["walks"].items() if _is_the_chain(walk))
        elif isinstance(record, Measurement):
            yield replace(record, labels=record.labels | labels)
    for method in METHODS:
        yield Measurement("unwind.known-chain", right[method], "samples", {"method": method} | labels)


def _is_the_chain(walk: Mapping[str, Any]) -> bool:
    return sampling.is_known_chain([frame["function"] for frame in walk["frames"]])


def _pinned(role: str, name: str) -> tuple[str, ...]:
    try:
        tool = pinned_tool(role, name)
    except UserError as reason:
        raise CannotMeasure(reason) from None
    assert tool
    return tool.argv
