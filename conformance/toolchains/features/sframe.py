"""What assemblers write and what linkers merge.

The probes ask only whether a linker tries to merge, never whether it does so well: a linker that merges wrongly must
fail its cases, not be excused from them.
"""

from conformance.base import constants as c
from conformance.formats.elf import Elf
from conformance.formats.sframe_presence import has_sframe
from conformance.toolchains.probing import Feature, Workbench, feature

_FUNCTION = """
    .section .text.{name},{flags}
    .weak {name}
{name}:
.L{name}:
    .cfi_startproc
    .ascii "<CODE>.."
    .cfi_endproc
    .section .note.GNU-stack,"",%progbits
"""
_PLAIN, _GROUPED = '"ax",%progbits', '"axG",%progbits,copy,comdat'


def _function(bench: Workbench, name: str, more: str = "") -> str | None:
    return bench.assemble(_FUNCTION.format(name=name, flags=_PLAIN) + more, "--gsframe")


def _generation(bench: Workbench, name: str | None) -> str:
    from conformance.formats.sframe import read_sframe

    tables = read_sframe(bench.folder / name).tables if name else []
    return tables[0].header.generation if tables else ""


def _table_count(elf: Elf) -> int:
    from conformance.formats.sframe import sframe_of

    return len(sframe_of(elf).tables)


def _merged(output: Elf | None) -> bool:
    if not output or not has_sframe(output):
        return False
    section = output.section(".sframe")
    return bool(not section or section.size) and _table_count(output) < 2


def _with_written_table(bench: Workbench, name: str, generation: str) -> str | None:
    """An object of any generation, whichever the assembler itself writes."""
    from conformance.formats.sframe import Frame, Recovery, Row, layout
    from conformance.formats.sframe.writer import GENERATIONS, FunctionPlan, Inexpressible, write_table

    target = bench.toolchain.target
    for abi in layout.ABIS.values():
        if (abi.machine, abi.order) == (target.machine, target.order):
            frame = Frame(Recovery(abi.architecture.frame_registers.sp, 160))
            try:
                table = bytearray(write_table([FunctionPlan(0, 8, [Row(0, frame)])], abi, generation))
            except Inexpressible:
                return None
            version, table[3] = GENERATIONS[generation]
            width = layout.START_SIZE[version]
            head, tail = table[: layout.HEADER_SIZE], table[layout.HEADER_SIZE + width :]
            kind = f"{c.SHT_GNU_SFRAME:#x}" if table[3] else "progbits"
            lines = [
                *(line for line in _FUNCTION.format(name=name, flags=_PLAIN).splitlines() if ".cfi" not in line),
                f'.section .sframe,"a",%{kind}\n.balign 8',
                f".byte {','.join(map(str, head))}\n.{width}byte .L{name} - .\n.byte {','.join(map(str, tail))}\n",
            ]
            return bench.assemble("\n".join(lines))
    return None


@feature("sframe", role="assembler")
def writes_sframe(bench: Workbench) -> bool | str:
    """Write SFrame under --gsframe."""
    name = _function(bench, "_start")
    return bool(name and has_sframe(Elf.open(bench.folder / name))) and (_generation(bench, name) or True)


@feature("sframe-merge")
def merges_sframe(bench: Workbench) -> bool:
    """Merge this assembler's SFrame tables."""
    return _merged(bench.link(_function(bench, "_start"), _function(bench, "other")))


def _merges_generation(generation: str) -> Feature:
    def probe(bench: Workbench) -> bool:
        return _merged(bench.link(*(_with_written_table(bench, name, generation) for name in ("_start", "other"))))

    probe.__doc__ = f"Merge SFrame tables of generation {generation}."
    return feature(f"sframe-merge-{generation.lower()}")(probe)


merges_v1, merges_v2, merges_v2p, merges_v3 = map(_merges_generation, ("V1", "V2", "V2p", "V3"))


@feature("sframe-aware")
def knows_sframe(bench: Workbench) -> bool:
    """Treat SFrame differently from any unknown section."""
    output = bench.link(*(_with_written_table(bench, name, "V3") for name in ("_start", "other")))
    return bool(output and (output.segments_of_type(c.PT_GNU_SFRAME) or _table_count(output) != 2))


@feature("sframe-comdat")
def links_comdat_duplicates(bench: Workbench) -> bool:
    """Link two objects whose SFrame tables each describe a copy of one COMDAT function."""
    copy = _FUNCTION.format(name="copy", flags=_GROUPED)
    objects = [_function(bench, name, copy) for name in ("_start", "other")]
    return None in objects or bench.link(*objects) is not None
