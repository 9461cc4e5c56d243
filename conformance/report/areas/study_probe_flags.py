"""The account of the study of flags in stapsdt notes."""

from collections.abc import Sequence

from conformance.model.records import Measurement
from conformance.report import frames
from conformance.report.areas import stapsdt
from conformance.report.study import Blocks, Heading, Table, Terms, Trial, each, listed
from conformance.report.tally import counted

TITLE = "Flags in stapsdt notes, and the nop combo that they would mark"
THREAD = "the patches on the bpf list", "https://lore.kernel.org/bpf/20251117083551.517393-1-jolsa@kernel.org"

_SUITE = "elfconform"


def answer(trial: Trial) -> str:
    sentences = []
    if cells := [cell for cell in trial.of("encoding") if cell.labels["consumer"] != _SUITE]:
        can = "A probe's note can" if _harmless_names(cells) else "In no way that was tried can a probe's note"
        tracers = counted(len(each(cells, "consumer")), "tracer")
        sentences.append(f"{can} say that a longer nop follows, and leave the {tracers} tried as they are.")
        sentences.append(f"The encodings that do: {_harmless(cells)}.")
    if combos := trial.of("combos"):
        sites, alike, entered = _counts(combos)
        sentences.append(
            f"Going by the bytes is {'not ' * bool(entered)}safe: in code written to provoke it, {alike} of {sites} "
            f"stock probes look like a combo, and a branch enters {entered} of those."
        )
    if cost := stapsdt.gain(frames.measurements_frame(trial.of("cost-host"))):
        sentences.append(f"{cost}.")
    return " ".join(sentences)


def _harmless(cells: Sequence[Measurement]) -> str:
    return listed(f'"{name}"' for name in _harmless_names(cells))


def _harmless_names(cells: Sequence[Measurement]) -> list[str]:
    return list(stapsdt.harmless(frames.measurements_frame(cells)))


def encodings(trial: Trial) -> Blocks:
    cells = [cell for cell in trial.of("encoding") if cell.labels["consumer"] != _SUITE]
    gaps = list(trial.gaps("probe-flags.encoding"))
    if cells or gaps:
        yield Heading("Each encoding against each consumer")
    if cells:
        yield (
            "A combo is a one-byte nop and then a long one, on which a recent kernel can place a faster probe. A flag "
            "would tell a tracer that the long nop belongs to the probe. Each program has the probes `before`, "
            "`marked` and `after`, and only the second is flagged. The extra NUL, a new type and a new owner were "
            "discussed upstream; their bytes here, and the other encodings, are ours."
        )
        consumers = each(cells, "consumer")
        faults = {
            fault: f"[{n}]" for n, fault in enumerate(dict.fromkeys(c.value for c in cells if c.value != "ok"), 1)
        }
        marks = {(c.labels["encoding"], c.labels["consumer"]): faults.get(c.value, "ok") for c in cells}
        names = each(cells, "encoding")
        rows = [[name, *(marks.get((name, consumer), "-") for consumer in consumers)] for name in names]
        yield Table(("encoding", *consumers), rows)
        yield Terms({mark: str(fault) for fault, mark in faults.items()})
        quoted = _harmless(cells)
        yield f"Flags that leave all {len(consumers)} consumers as they are without one: {quoted}."
        versions = {f"{cell.labels['consumer']} {cell.labels.get('version', '')}".strip(): 1 for cell in cells}
        yield f"The consumers are {listed(versions)}. Newer releases may differ."
    yield from gaps


def accidents(trial: Trial) -> Blocks:
    cells, gaps = trial.of("combos"), list(trial.gaps("probe-flags.combos"))
    if cells or gaps:
        yield Heading("Combos by accident")
    if cells:
        yield (
            "Without a flag a tracer can only compare bytes, and a compiler's loop padding can equal a combo's long "
            "nop. Probes from the stock sys/sdt.h are compiled in several shapes of code, each at every distance "
            "from a 16-byte boundary. A look-alike does harm only if a branch enters its long nop: a probe placed "
            "there then also fires on a path that skips the probe."
        )
        builds = {_build(cell): [c for c in cells if _build(c) == _build(cell)] for cell in cells}
        header = ("sites", "look-alikes", "entered by a branch")
        yield Table(("compiler", *header), [[build, *_counts(own)] for build, own in builds.items()])
        shapes = each(cells, "shape")
        yield Table(("shape", *header), [[shape, *_counts(trial.of("combos", shape=shape))] for shape in shapes])
        yield "The shapes were written to provoke this. The counts show that it happens, not how often in real code."
    yield from gaps


def gain(trial: Trial) -> Blocks:
    host, guest = trial.of("cost-host"), trial.of("cost-debian")
    gaps = list(trial.gaps("probe-flags.cost-host", "probe-flags.cost-debian"))
    if host or guest or gaps:
        yield Heading("What the combo buys")
    if attached := trial.of("cost-host", attached=True):
        labels = attached[0].labels
        yield (
            f"One hit of a counting uprobe on Linux {labels['kernel']} ({labels['processor']}): the median and range "
            f"of {labels['rounds']} rounds. The path is read from the bytes that the kernel patched in."
        )
        rows = [
            [*_site(cell), f"{cell.value:,.0f}", _range(cell, ",.0f"), f"{cell.labels['ratio_to_nop1']:.2f}x"]
            for cell in attached
        ]
        yield Table(("site", "probe at", "path", "ns", "range", "vs nop1"), rows)
        fast = listed(
            f"{c.labels['form']} at {c.labels['at']}" for c in attached if c.labels.get("path") == "optimised"
        )
        yield f"Sites that this kernel optimises: {fast}. Only they show what a combo can gain."
        yield (
            "The ratio is of the medians. It belongs to this processor and kernel: virtualisation and "
            "mitigations change the costs of a trap and of a system call, so it does not refute figures from elsewhere."
        )
    if idle := [float(cell.value or 0) for cell in trial.of("cost-host", attached=False)]:
        yield f"With no uprobe attached, a turn of the same loop takes {min(idle):.2f} to {max(idle):.2f} ns."
    if guest:
        yield f"On Linux {guest[0].labels['kernel']} under QEMU's emulation, where even ratios are only a rough guide:"
        rows = [[*_site(cell), f"{cell.value:.2f}x", _range(cell, ".2f")] for cell in guest]
        yield Table(("site", "probe at", "path", "vs nop1", "range"), rows)
    yield from gaps


SECTIONS = (encodings, accidents, gain)


def _build(cell: Measurement) -> str:
    return " ".join(str(cell.labels[key]) for key in ("compiler", "version", "optimisation"))


def _counts(cells: Sequence[Measurement]) -> list[int]:
    sites, entered = (sum(cell.labels[key] for cell in cells) for key in ("sites", "entered"))
    return [sites, sum(int(cell.value or 0) for cell in cells), entered]


def _site(cell: Measurement) -> list[str]:
    return [cell.labels["form"], cell.labels["at"], cell.labels.get("path", "")]


def _range(cell: Measurement, form: str) -> str:
    return "-".join(format(value, form) for value in cell.spread)
