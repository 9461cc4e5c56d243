"""Holds the patcher's prediction against a kernel that flips its own keys under QEMU."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from conformance.formats.elf import Elf
from conformance.formats.jumplabel.locate import jump_tables
from conformance.formats.jumplabel.table import Table
from conformance.formats.kernel.wrapper import Memory, as_core
from conformance.live.jumplabel.patcher import Patch, Patcher
from conformance.live.qemu import Guest, GuestFailed, boot

_SCRIPT = """
tracing=/sys/kernel/tracing
schedstats=/proc/sys/kernel/sched_schedstats
code=$(sed -n 's/^ *\\([0-9a-f]*\\)-.*Kernel code/\\1/p' /proc/iomem)
stage $code booted
echo 1 > $tracing/events/sched/sched_switch/enable
echo 1 > $schedstats
stage $code two keys on
echo 0 > $tracing/tracing_on
echo 1 > $tracing/events/enable
stage $code all events on
echo 0 > $tracing/events/enable
echo 0 > $schedstats
stage $code all off again
"""


@dataclass(frozen=True)
class Stage:
    name: str
    compared: int
    changed: int
    """Since the stage before, or since the file."""
    mispredictions: list[str]
    dump: bytes
    """The kernel's image in memory, as a crash dump."""


def stages(architecture: str, image: Path, kernel: Elf, busybox: Path) -> Iterator[Stage]:
    """`kernel` is what `image` holds. Of the guest, only each key's count enters the prediction."""
    table = next((table for table in jump_tables(kernel, None) if table.resolved), None)
    text, text_end = (table.names.find("_stext"), table.names.find("_etext")) if table else (None, None)
    if table is None or text is None or text_end is None:
        raise GuestFailed(f"{image.name} has no jump table, or does not say where its text is")
    patcher = Patcher(table)
    # The init text is freed before the script starts.
    patches = [patch for r in table.resolved if text <= r.site < text_end and (patch := patcher.load(r))]
    start = kernel.loads[0].address
    end = max(record.key.place for record in table.resolved) + 2 * kernel.word_size
    previous = [patch.current for patch in patches]
    with boot(Guest(architecture, image, busybox, _SCRIPT, timeout=900)) as machine:
        for line in machine.stages():
            physical_text, _, name = line.partition(" ")
            with machine.paused():
                data = machine.read_physical(int(physical_text, 16) - (text - start), end - start)
            memory = Memory(kernel.machine, kernel.word_size, kernel.order, start, data)
            current = [_bytes_at(memory, patch.record.site, patch.form.size) for patch in patches]
            wrong = [problem for patch in patches if (problem := _misprediction(table, patch, memory))]
            changed = sum(now != before for now, before in zip(current, previous, strict=True))
            yield Stage(name, len(patches), changed, wrong, as_core(memory, {"_stext": text}))
            previous = current
        machine.finish()


def _bytes_at(memory: Memory, address: int, size: int) -> bytes:
    offset = address - memory.address
    return memory.data[offset : offset + size]


def _misprediction(table: Table, patch: Patch, memory: Memory) -> str:
    record = patch.record
    key_on = any(_bytes_at(memory, record.key.place, 4))
    found, predicted = _bytes_at(memory, record.site, patch.form.size), patch.by_state[key_on]
    if found == predicted:
        return ""
    state = f"{table.key_name(record.key)} {'on' if key_on else 'off'}"
    return (
        f"{table.where(record)}: with {state}, the file predicts {predicted.hex(' ')}, but memory has {found.hex(' ')}"
    )
