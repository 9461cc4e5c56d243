"""Functions with jump-label sites, recorded in the relative layout of Linux."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hypothesis import strategies as st

from conformance.arch import Target
from conformance.corpus.generation import Draft, Generator, mostly
from conformance.corpus.generators._links import LinkPlan, link_plans
from conformance.corpus.generators._programs import CALLS, Function, functions, write_program

_KEYS = ("first_key", "second_key")
# For each width of site, its nop and its jump to the label 2.
_SITES = {
    "x86_64": ((".byte 0x0f,0x1f,0x44,0,0", ".byte 0xe9; .long 2f-.-4"), (".byte 0x66,0x90", ".byte 0xeb, 2f-.-1")),
    "aarch64": (("nop", "b 2f"),),
}


class Site(NamedTuple):
    key: str
    instructions: tuple[str, str]
    likely: bool
    """The low bit of the key field. Every key is off, so such a site starts as a jump."""


def _write_site(site: Site, function: Function[Sequence[Site]], flags: str) -> Iterator[str]:
    # A record outside its function's group would refer into a discarded copy.
    fields = [f'"aw{flags}{"G" * bool(function.copies)}"', "%progbits"]
    fields += [function.name] * ("o" in flags) + [function.name, "comdat"] * bool(function.copies)
    yield from (f"1: {site.instructions[site.likely]}", f".pushsection __jump_table,{','.join(fields)}", ".balign 8")
    yield from (".long 1b-., 2f-.", f".quad {site.key}{'+1' * site.likely}-.", ".popsection", "ret", "2:")


def _keys(program: Sequence[Function[Sequence[Site]]]) -> Iterator[str]:
    for key in sorted({site.key for function in program for site in function.body}):
        yield from (f'.section .data.{key},"aw",%progbits', ".balign 8", f".globl {key}", f".hidden {key}")
        yield f"{key}: .zero 16"


def _programs(target: Target) -> st.SearchStrategy[Draft]:
    def write(program: list[Function[Sequence[Site]]], flags: str, plan: LinkPlan) -> Draft:
        def write_body(function: Function[Sequence[Site]], calls: list[str]) -> list[str]:
            return [*(line for site in function.body for line in _write_site(site, function, flags)), *calls, "ret"]

        sources = write_program(target, program, write_body)
        sources["a"] += _keys(program)
        return plan.draft(sources)

    forms = st.sampled_from(_SITES[target.name.removesuffix("_be")])
    site = st.builds(Site, st.sampled_from(_KEYS), forms, mostly(False, True))
    bodies: st.SearchStrategy[Sequence[Site]] = st.lists(site, max_size=2)
    return st.builds(write, functions(bodies), st.sampled_from(["", "R", "o"]), link_plans)


JUMP_SITES = Generator("jump-sites", _programs, "jumplabel.records-survive-link", targets=tuple(CALLS))
