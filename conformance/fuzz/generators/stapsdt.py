"""Functions with USDT probes, written as `sys/sdt.h` writes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hypothesis import strategies as st

from conformance.arch import Target
from conformance.fuzz.generation import Draft, Generator, mostly
from conformance.fuzz.generators._links import LinkPlan, link_plans
from conformance.fuzz.generators._programs import CALLS, Function, functions, settled, write_program

_ARGUMENTS = {
    "x86_64": ("-4@%edi", "8@%rax -2@$7", "8@-16(%rbp) 1@%sil"),
    "aarch64": ("-4@x0", "8@x1 -2@7", "8@[sp, 16] 1@x2"),
}
_BASE = (
    '.section .stapsdt.base,"aG{}",%progbits,.stapsdt.base,comdat',
    ".weak _.stapsdt.base",
    ".hidden _.stapsdt.base",
    "_.stapsdt.base: .space 1",
)


@dataclass(frozen=True)
class Probe:
    name: str
    arguments: str = ""
    semaphore: bool = False


def _write_probe(probe: Probe, function: str) -> Iterator[str]:
    name = f"{function}_{probe.name}"
    yield from ("1: nop", '.pushsection .note.stapsdt,"?",%note', ".balign 4", ".long 8,3f-2f,3", '.asciz "stapsdt"')
    yield f"2: .dc.a 1b, _.stapsdt.base, {f'{name}_semaphore' if probe.semaphore else 0}"
    yield from (f'.asciz "fuzz", "{name}", "{probe.arguments}"', "3: .balign 4", ".popsection")


def _write_body(function: Function[list[Probe]], calls: list[str]) -> list[str]:
    return [*(line for probe in function.body for line in _write_probe(probe, function.name)), *calls, "ret"]


def _semaphores(program: Sequence[Function[list[Probe]]]) -> Iterator[str]:
    names = [f"{function.name}_{p.name}_semaphore" for function in program for p in function.body if p.semaphore]
    yield from ('.section .probes,"awR",%progbits', ".balign 2") if names else ()
    for name in names:
        yield from (f".globl {name}", f".hidden {name}", f"{name}: .short 0")


@dataclass(frozen=True)
class Program:
    plan: LinkPlan
    functions: list[Function[list[Probe]]]
    retained_base: bool = False

    def draft(self, target: Target) -> Draft:
        program = settled(self.functions, [])
        sources = write_program(target, program, _write_body)
        for lines in sources.values():
            if any("_.stapsdt.base" in line for line in lines):
                lines += [line.format("R" * self.retained_base) for line in _BASE]
        sources["a"] += _semaphores(program)
        return self.plan.draft(sources)


def _programs(target: Target) -> st.SearchStrategy[Program]:
    arguments = mostly("", *_ARGUMENTS[target.name.removesuffix("_be")], odds=1)
    probe = st.builds(Probe, st.sampled_from(["in", "out"]), arguments, mostly(False, True))
    bodies = st.lists(probe, max_size=2, unique_by=lambda one: one.name)
    return st.builds(Program, link_plans, functions(bodies), st.booleans())


PROBES = Generator("probes", _programs, "stapsdt.link-keeps-probes", targets=tuple(CALLS))
