"""Functions with jump-label sites, recorded in the relative layout of Linux."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hypothesis import strategies as st

from conformance.arch import Target
from conformance.fuzz.generation import Draft, Generator, mostly
from conformance.fuzz.generators._links import LinkPlan, link_plans
from conformance.fuzz.generators._programs import CALLS, Function, functions, settled, write_program

_KEYS = ("first_key", "second_key")
# For each width of site, its nop and its jump to the label 2.
_SITES = {
    "x86_64": ((".byte 0x0f,0x1f,0x44,0,0", ".byte 0xe9; .long 2f-.-4"), (".byte 0x66,0x90", ".byte 0xeb, 2f-.-1")),
    "aarch64": (("nop", "b 2f"),),
}


@dataclass(frozen=True)
class Site:
    instructions: tuple[str, str]
    key: str = _KEYS[0]
    likely: bool = False
    """The low bit of the key field. Every key is off, so such a site starts as a jump."""


def _write_site(site: Site, function: Function[list[Site]], flags: str) -> Iterator[str]:
    # A record outside its function's group would refer into a discarded copy.
    fields = [f'"aw{flags}{"G" * bool(function.copies)}"', "%progbits"]
    fields += [function.name] * ("o" in flags) + [function.name, "comdat"] * bool(function.copies)
    yield from (f"1: {site.instructions[site.likely]}", f".pushsection __jump_table,{','.join(fields)}", ".balign 8")
    yield from (".long 1b-., 2f-.", f".quad {site.key}{'+1' * site.likely}-.", ".popsection", "ret", "2:")


def _keys(program: Sequence[Function[list[Site]]]) -> Iterator[str]:
    for key in sorted({site.key for function in program for site in function.body}):
        yield from (f'.section .data.{key},"aw",%progbits', ".balign 8", f".globl {key}", f".hidden {key}")
        yield f"{key}: .zero 16"


@dataclass(frozen=True)
class Program:
    plan: LinkPlan
    functions: list[Function[list[Site]]]
    table_flags: str = ""

    def draft(self, target: Target) -> Draft:
        program = settled(self.functions, [])
        sources = write_program(target, program, self._write_body)
        sources["a"] += _keys(program)
        return self.plan.draft(sources)

    def _write_body(self, function: Function[list[Site]], calls: list[str]) -> list[str]:
        sites = [line for site in function.body for line in _write_site(site, function, self.table_flags)]
        return [*sites, *calls, "ret"]


def _programs(target: Target) -> st.SearchStrategy[Program]:
    forms = st.sampled_from(_SITES[target.name.removesuffix("_be")])
    site = st.builds(Site, forms, st.sampled_from(_KEYS), mostly(False, True))
    return st.builds(Program, link_plans, functions(st.lists(site, max_size=2)), st.sampled_from(["", "R", "o"]))


JUMP_SITES = Generator("jump-sites", _programs, "jumplabel.records-survive-link", targets=tuple(CALLS))
