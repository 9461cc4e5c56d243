"""Asks the installed tracers and dump tools which probes of the suite's own programs they can use.

The programs are static, have a build-id, and name their provider `t`.
"""

import json
import re
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from conformance.toolchains.process import Completed, Limits, run_tool

# libbpf wants these two maps in any object that attaches to a probe. A specification is 208 bytes.
_HANDLER = """
#define MAP(name, kind, k, v) struct { int (*type)[kind]; int (*max_entries)[256]; k *key; v *value; } \\
    name __attribute__((section(".maps")))
struct specification { long words[26]; };
MAP(__bpf_usdt_specs, 2, int, struct specification);
MAP(__bpf_usdt_ip_to_spec_id, 1, long, unsigned);
__attribute__((section("usdt"))) int hit(void *context) { return 0; }
"""
# SystemTap resolves probes against a kernel's build tree, of which it needs only this much.
_KERNEL_TREE = {
    "include/config/kernel.release": "6.1.0\n",
    ".config": "".join(f"CONFIG_{name}=y\n" for name in ("UPROBES", "ARCH_SUPPORTS_UPROBES", "TRACEPOINTS")),
    "Module.symvers": "",
    "System.map": "",
}


class NotInstalled(Exception):
    """The consumer is missing, or needs a privilege."""


class Expected(NamedTuple):
    address: int
    arguments: int


Programs = Mapping[Path, Mapping[str, Expected]]
"""Each program's probes, by name."""


class Reading(NamedTuple):
    arguments: dict[str, int]
    """For each probe that the consumer can use, how many of its arguments it reads."""
    complaint: str = ""


@dataclass(frozen=True)
class Readings:
    version: str
    by_program: list[Reading]


@dataclass(frozen=True)
class Host:
    folder: Path
    limits: Limits
    root: Path | None = None
    """Unpacked x86-64 packages, whose programs take the place of the host's."""

    def python(self, script: Path, *arguments: object) -> Completed:
        return self.run("python3" if self.root else sys.executable, "-P", script, *arguments)

    def run(self, program: str, *arguments: object, through: Sequence[str] = ()) -> Completed:
        if self.root and (own := self.root / "usr/bin" / program).is_file():
            libraries, shared = self.root / "usr/lib/x86_64-linux-gnu", self.root / "usr/share/systemtap"
            places = {
                "PYTHONHOME": self.root / "usr",
                "SYSTEMTAP_TAPSET": shared / "tapset",
                "SYSTEMTAP_RUNTIME": shared / "runtime",
            }
            limits = replace(self.limits, environment={name: str(path) for name, path in places.items()})
            argv = [*through, libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, own, *arguments]
            return run_tool(list(map(str, argv)), self.folder, limits)
        path = shutil.which(program)
        if path is None:
            raise NotInstalled(f"{program} is not installed")
        return run_tool([*through, path, *map(str, arguments)], self.folder, self.limits)

    def version(self, program: str) -> str:
        found = re.search(r"\d+\.\d+(\.\d+)?", self.run(program, "--version").output)
        return found[0] if found else ""


def _dump_tool(program: str) -> Callable[[Host, Programs], Readings]:
    def read(host: Host, programs: Programs) -> Readings:
        readings = []
        for path, probes in programs.items():
            done = host.run(program, "-n", path)
            names = set(re.findall(r"Name: (\w+)", done.output))
            complaint = f"exit status {done.status}" if done.status else ""
            readings.append(Reading({name: probes[name].arguments for name in probes if name in names}, complaint))
        return Readings(host.version(program), readings)

    return read


def _gdb(host: Host, programs: Programs) -> Readings:
    """gdb parses arguments only at a probe, so the program is stopped at once and its pc set to each."""
    commands = ["set startup-with-shell off", "set confirm off"]
    for path, probes in programs.items():
        commands += ["echo @@\\n", f'file "{path}"', "info probes stap", "starti"]
        for name, probe in probes.items():
            commands += [f"set $pc = {probe.address}", f'printf "argc {name} %d\\n", $_probe_argc']
        commands.append("kill")
    output = host.run("gdb", "-nx", "-batch", *(f"--eval-command={command}" for command in commands)).output
    if "argc " not in output:
        raise NotInstalled(f"gdb cannot stop a program at a probe: {output.strip()[-120:]}")
    readings = []
    for part in output.split("@@\n")[1:]:
        counts = {name: int(count) for name, count in re.findall(r"(?m)^argc (\w+) (\d+)", part)}
        readings.append(Reading({name: counts.get(name, 0) for name in re.findall(r"(?m)^stap +t +(\w+)", part)}))
    return Readings(host.version("gdb"), readings)


def perf_definitions(host: Host, path: Path) -> dict[str, tuple[int, int]]:
    """The file offset and the number of arguments of each probe in perf's cache."""
    cache = host.folder / f"perf-{path.name}"
    cache.mkdir(exist_ok=True)
    host.run("perf", "--buildid-dir", cache, "buildid-cache", "--add", path)
    text = "".join(listing.read_text(errors="replace") for listing in cache.rglob("probes"))
    found = re.findall(r"(?m)^p:sdt_t/(\w+) .*:(0x[\da-f]+)(.*)", text)
    return {name: (int(offset, 16), rest.count(" arg")) for name, offset, rest in found}


def _perf(host: Host, programs: Programs) -> Readings:
    found = [{name: count for name, (_, count) in perf_definitions(host, path).items()} for path in programs]
    if not any(found):
        raise NotInstalled("this perf caches no probes")
    return Readings(host.version("perf"), [Reading(counts) for counts in found])


def kernel_tree(host: Host) -> Path:
    tree = host.folder / "kernel-tree"
    for name, text in _KERNEL_TREE.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    return tree


def _systemtap(host: Host, programs: Programs) -> Readings:
    tree, readings = kernel_tree(host), []
    for path in programs:
        output = host.run("stap", "-r", tree, "-L", f'process("{path}").mark("*")').output
        marks = re.findall(r'(?m)^process.*\.mark\("(\w+)"\)(.*)', output)
        readings.append(Reading({name: rest.count("$arg") for name, rest in marks}))
    return Readings(host.version("stap"), readings)


def _library(name: str) -> Callable[[Host, Programs], Readings]:
    def read(host: Host, programs: Programs) -> Readings:
        if name == "libbpf":
            (host.folder / "handler.c").write_text(_HANDLER)
            if host.run("clang", "-target", "bpf", "-O2", "-g", "-c", "handler.c", "-o", "handler.bpf.o").status:
                raise NotInstalled("clang cannot build a BPF program for libbpf to attach")
        counts = {str(path): {n: probe.arguments for n, probe in probes.items()} for path, probes in programs.items()}
        (host.folder / "request.json").write_text(json.dumps({"library": name, "programs": counts}))
        done = host.python(Path(__file__).with_name("_libraries.py"), "request.json")
        if done.status:
            raise NotInstalled(done.output.strip().rpartition("\n")[2][:200])
        _, *answers = parts = re.findall(r"(?s)(.*?)\n@@([^\n]*)", done.output)
        readings = [Reading(json.loads(answer), _first_line(printed).rstrip(":")) for printed, answer in answers]
        return Readings(_first_line(parts[0][0]), readings)

    return read


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0][:80]


CONSUMERS: Mapping[str, Callable[[Host, Programs], Readings]] = {
    "readelf": _dump_tool("readelf"),
    "eu-readelf": _dump_tool("eu-readelf"),
    "gdb": _gdb,
    "perf": _perf,
    "libbpf": _library("libbpf"),
    "bcc": _library("bcc"),
    "systemtap": _systemtap,
    "pyelftools": _library("pyelftools"),
}
