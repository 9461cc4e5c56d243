"""The study of linker-friendly SFrame layouts."""

from collections.abc import Iterator

from conformance.base import constants as c
from conformance.base.errors import UserError, unknown
from conformance.experiments.bench import CannotMeasure
from conformance.experiments.inputs.objects import CannotRewrite
from conformance.experiments.inputs.sframe_layouts import PROPOSED
from conformance.experiments.studies._sframe import bpf, links, scaling
from conformance.experiments.studies._sframe.programs import Compiler
from conformance.experiments.study import Lab, Parameter, kernels_parameter, number, study
from conformance.formats.sframe.writer import Inexpressible
from conformance.model.records import Measurement

_QUICK_LAYOUTS = "link-order,groups,group-tables,script-header,tag-list,merge-header"


def _layouts(text: str) -> list[str]:
    known = [layout.name for layout in PROPOSED]
    chosen = known if text == "all" else text.split(",")
    for name in sorted(set(chosen).difference(known)):
        raise UserError(f"--param layouts: {unknown('layout', name, known)}")
    return chosen


def _sizes(text: str) -> list[int]:
    return sorted({number(size, 2, 100_000) for size in text.split(",")})


def _section_type(text: str) -> int:
    return c.SHT_PROGBITS if text == "progbits" else number(text, c.SHT_LOOS, 0xFFFFFFFF)


@study(
    "sframe-layouts",
    Parameter(
        "layouts", "all", f"Or some of {', '.join(layout.name for layout in PROPOSED)}.", _layouts, _QUICK_LAYOUTS
    ),
    Parameter("split-type", "progbits", "The sh_type of the split sections, or a number.", _section_type),
    Parameter("functions", "10,100,1000,10000", "The sizes of the generated programs.", _sizes, quick="10,100"),
    Parameter("per-object", "25", "The functions in each generated object.", lambda text: number(text, 1, 5000)),
    kernels_parameter("Whose BPF verifier is asked"),
    Parameter("compiler", "g++", "The C++ compiler. It only writes assembly."),
)
def sframe_layouts(lab: Lab) -> Iterator[Measurement]:
    """Rewrites compiled objects into each proposed SFrame layout, links them, and reads the rows back."""
    compiler = Compiler(lab)
    yield Measurement("sframe-layouts.tool", compiler.version, labels={"tool": compiler.name})
    try:
        yield from links.encodings(lab)
        yield from links.matrix(lab, compiler)
        yield from scaling.measure(lab, compiler)
    except (CannotRewrite, Inexpressible) as reason:
        raise CannotMeasure(f"an object from {lab.assembler.name} cannot be rewritten: {reason}") from None
    yield from bpf.measure(lab)
