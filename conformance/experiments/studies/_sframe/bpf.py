"""Can BPF check concatenated tag-list headers? A real kernel's verifier is asked."""

import shlex
import shutil
import sys
from collections.abc import Iterator

from conformance.base.places import CORPUS
from conformance.experiments.bench import CannotMeasure
from conformance.experiments.study import Lab
from conformance.formats.sframe import layout
from conformance.formats.sframe.split import TAGS, Preamble
from conformance.model.records import Measurement
from conformance.toolchains.find import host_target
from conformance.toolchains.process import ToolDied, run_tool

_NAME = "sframe-layouts.bpf"
# The plain loop is last, because the loader ends when a verifier takes too long.
_PROGRAMS = {"helper_loop": "bpf_loop()", "plain_loop": "plain loop"}
_FILES = ("tags.o", "same", "other")


def measure(lab: Lab) -> Iterator[Measurement]:
    # An older verifier takes seconds to reject a long loop.
    most = 1000 if lab.quick else 100_000
    command = ["./loader", *_FILES, str(len(TAGS)), str(most), *_PROGRAMS]
    for kernel in lab.parameters["kernels"] if "tag-list" in lab.parameters["layouts"] else ():
        try:
            yield from _limits(_on_host(lab, command) if kernel == "host" else _in_guest(lab, command))
        except (CannotMeasure, ToolDied) as reason:
            yield Measurement(_NAME, None, labels={"benchmark": f"{kernel} kernel"}, note=f"not measured: {reason}")


def _limits(printed: str) -> Iterator[Measurement]:
    release, *lines = printed.splitlines() or [""]
    for problem in (line for line in (release, *lines) if line.startswith("cannot ")):
        raise CannotMeasure(problem)
    tries = [words for line in lines if len(words := line.split()) == 3]
    last = {name: outcome for name, _, outcome in tries}
    accepted = {name: [int(n) for one, n, outcome in tries if (one, outcome) == (name, "ok")] for name in _PROGRAMS}
    # Either would be a fault of our parser, or its kernel's age, and says nothing about the proposal.
    if not any(accepted.values()) or "misread" in last.values():
        raise CannotMeasure(f"the study's parser does not work on Linux {release}")
    for name, outcome in last.items():
        labels = {"loop": _PROGRAMS[name], "kernel": release, "last-try": outcome}
        yield Measurement(_NAME, max(accepted[name], default=0), "headers", labels)


def _build(lab: Lab, *libraries: str) -> None:
    for name, version in {"same": 3, "other": 2}.items():
        (lab.folder / name).write_bytes(Preamble.of(layout.AMD64, version).tagged(sys.byteorder))
    sources = CORPUS / "workloads"
    for argv in (
        ["clang", "-target", "bpf", "-O2", "-g", "-c", str(sources / "tag_list.bpf.c"), "-o", "tags.o"],
        ["cc", str(sources / "tag_list_loader.c"), "-o", "loader", "-lbpf", *libraries],
    ):
        if not shutil.which(argv[0]):
            raise CannotMeasure(f"{argv[0]} is not installed")
        if run_tool(argv, lab.folder, lab.limits).status:
            raise CannotMeasure("it needs clang's BPF target, and libbpf 1.0 or later with its headers")


def _on_host(lab: Lab, command: list[str]) -> str:
    _build(lab)
    return run_tool(command, lab.folder, lab.limits).output


def _in_guest(lab: Lab, command: list[str]) -> str:
    from conformance.experiments.packages.kernels import busybox, debian_kernel
    from conformance.live.qemu import Guest, GuestFailed, run_guest
    from conformance.toolchains.debian import Unavailable

    if host_target().name != "x86_64":
        raise CannotMeasure("it needs an x86-64 host")
    _build(lab, "-static", "-lelf", "-lz")
    files = {f"/study/{name}": lab.folder / name for name in ("loader", *_FILES)}
    script = f"cd /study; {shlex.join(command)} > /out/tries"
    try:
        finished = run_guest(Guest("amd64", debian_kernel("amd64").image, busybox("amd64"), script, files))
    except (Unavailable, GuestFailed) as reason:
        raise CannotMeasure(str(reason)) from None
    return finished.files.get("tries", b"").decode()
