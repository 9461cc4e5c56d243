"""Asks the tracers for the values of a program's probe arguments. Each traces only the program that it starts."""

import contextlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from conformance.live.stapsdt.consumers import CONSUMERS, Expected, Host, NotInstalled, kernel_tree

Values = dict[str, list[int | None]]
"""By probe, each argument that was read. None where the tracer takes the operand but cannot be run here."""
Probes = Mapping[str, Expected]

_TRACEFS = "/sys/kernel/tracing"
_HANDLER = """
#include <stdbool.h>
#include <linux/bpf.h>
#include <asm/ptrace.h>
#include <bpf/usdt.bpf.h>
struct reading { long count, values[12]; };
struct { __uint(type, BPF_MAP_TYPE_ARRAY); __uint(max_entries, 1024); __type(key, int); __type(value, struct reading); }
    readings SEC(".maps");
SEC("usdt") int hit(struct pt_regs *context) {
    int key = bpf_usdt_cookie(context);
    struct reading *reading = bpf_map_lookup_elem(&readings, &key);
#pragma unroll
    for (int number = 0; number < 12; number++)
        if (reading && !bpf_usdt_arg(context, number, &reading->values[number])) reading->count = number + 1;
    return 0;
}
char licence[] SEC("license") = "Dual MIT/GPL";
"""


def _printed(output: str) -> Values:
    values: Values = defaultdict(list)
    for name, value in re.findall(r"(?m)^value (\w+) (-?\d+)$", output):
        values[name].append(int(value) % (1 << 64))
    return values


def _gdb(host: Host, path: Path, probes: Probes) -> Values:
    commands = ["set startup-with-shell off", "set confirm off", "starti"]
    for name, probe in probes.items():
        commands += [f"tbreak *{probe.address}", "continue"]
        commands += [f'printf "value {name} %ld\\n", $_probe_arg{number}' for number in range(probe.arguments)]
    return _printed(host.run("gdb", "-nx", "-batch", *(f"--eval-command={one}" for one in commands), path).output)


def _bpftrace(host: Host, path: Path, probes: Probes) -> Values:
    blocks = ["config = { missing_probes = warn }"]
    for name, probe in probes.items():
        prints = "".join(f'printf("value {name} %lld\\n", arg{number});' for number in range(probe.arguments))
        blocks.append(f"usdt:{path}:t:{name} {{ {prints} }}")
    (host.folder / "values.bt").write_text("\n".join(blocks))
    return _printed(host.run("bpftrace", "-c", path, "values.bt", through=_with_tracefs()).output)


def _with_tracefs() -> tuple[str, ...]:
    """bpftrace does not start without it. If it is not mounted, it is mounted for that process alone."""
    if os.path.exists(f"{_TRACEFS}/available_events"):
        return ()
    return "unshare", "--mount", "sh", "-c", f'mount -t tracefs none {_TRACEFS} && exec "$@"', "sh"


def _libbpf(host: Host, path: Path, probes: Probes) -> Values:
    (host.folder / "values.c").write_text(_HANDLER)
    folders = [f"-I{host.root or ''}/usr/include{below}" for below in ("", "/x86_64-linux-gnu")]
    flags = ["-target", "bpf", "-D__TARGET_ARCH_x86", "-O2", "-g", *folders]
    if (built := host.run("clang", *flags, "-c", "values.c", "-o", "values.bpf.o")).status:
        raise NotInstalled(f"clang cannot build a BPF program for libbpf: {built.output[-200:]}")
    done = host.python(Path(__file__).with_name("_libraries.py"), "--values", path, *probes)
    with contextlib.suppress(ValueError):
        return dict(json.loads(done.output.rpartition("@@")[2]))
    raise NotInstalled(done.output.strip().rpartition("\n")[2][:200])


def _systemtap(host: Host, path: Path, probes: Probes) -> Values:
    """The translator folds `@defined` to whether it can read the argument. Running a script takes a kernel module."""
    blocks = [
        f'probe process("{path}").mark("{name}") {{ if (@defined($arg{number + 1})) println("takes {name}.") }}'
        for name, probe in probes.items()
        for number in range(probe.arguments)
    ]
    (host.folder / "values.stp").write_text("\n".join(blocks))
    done = host.run("stap", "-r", kernel_tree(host), "-w", "-v", "-p2", "values.stp")
    if done.status and len(probes) > 1:
        # One operand can stop the whole translation.
        halves = list(probes.items())[::2], list(probes.items())[1::2]
        return _systemtap(host, path, dict(halves[0])) | _systemtap(host, path, dict(halves[1]))
    output = "" if done.status else done.output
    return {name: [None] * output.count(f"takes {name}.") for name in probes if f"takes {name}." in output}


def _parsing_only(tracer: str) -> Callable[[Host, Path, Probes], Values]:
    def read(host: Host, path: Path, probes: Probes) -> Values:
        [reading] = CONSUMERS[tracer](host, {path: probes}).by_program
        return {name: [None] * count for name, count in reading.arguments.items()}

    return read


READERS: Mapping[str, Callable[[Host, Path, Probes], Values]] = {
    "libbpf": _libbpf,
    "bpftrace": _bpftrace,
    "bcc": _parsing_only("bcc"),
    "gdb": _gdb,
    "perf": _parsing_only("perf"),
    "systemtap": _systemtap,
}
