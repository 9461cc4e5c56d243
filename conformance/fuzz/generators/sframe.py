"""CFI programs for the assembler to translate into SFrame, and functions whose tables the linker must merge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hypothesis import strategies as st

from conformance.arch import Target, architectures
from conformance.fuzz.generation import Draft, Generator, mostly
from conformance.fuzz.generators._links import LinkPlan, link_plans
from conformance.fuzz.generators._programs import (
    CALLS,
    NO_EXECUTABLE_STACK,
    Function,
    functions,
    settled,
    write_program,
)

_OTHER_REGISTER = 3
_REMEMBER = "remember_state"
_DIRECTIVES = (
    *["def_cfa_offset {size}", "adjust_cfa_offset {size}", "offset {register},-{size}"] * 3,
    *["def_cfa {base},{size}", "def_cfa_register {base}", "restore {register}"] * 2,
    "rel_offset {register},{size}",
    "val_offset {register},-{size}",
    "register {register},{other}",
    "same_value {register}",
    "undefined {register}",
    "escape 0x2e,16",  # DW_CFA_GNU_args_size
    "escape 0",  # DW_CFA_nop
    "escape 0x10,{register},2,{sp_relative},8",  # DW_CFA_expression
    "escape 0x16,{register},2,{sp_relative},8",  # DW_CFA_val_expression
)
# On both sides of each limit of SFrame's one-, two- and four-byte fields.
_SIZES = (16, 24, 32, 8, 48, 120, 128, 136, 256, 32760, 32768, 32776, 65536, 1 << 24)
_ADVANCES = (248, 252, 256, 65528, 65536)


@dataclass(frozen=True)
class Step:
    directive: str
    inner: "list[Step]"
    """What lies between `.cfi_remember_state` and its `.cfi_restore_state`."""
    size: int = 16
    register: str = "fp"
    advance: int = 4
    """The bytes of code before the directive; 4 stands for one instruction."""


def _steps(directives: Sequence[str], depth: int) -> st.SearchStrategy[list[Step]]:
    advances = st.sampled_from([0, 0, 0, *[4] * 20, *_ADVANCES])
    registers = st.sampled_from(["fp", "fp", "fp", "ra", "other", "sp"])
    step = st.builds(Step, st.sampled_from(directives), st.just([]), st.sampled_from(_SIZES), registers, advances)
    if not depth:
        return st.lists(step, max_size=2)
    block = st.builds(Step, st.just(_REMEMBER), advance=advances, inner=_steps(directives, depth - 1))
    return st.lists(st.one_of(step, block), max_size=2 + depth)


def _write_steps(target: Target, steps: Sequence[Step]) -> Iterator[str]:
    sp, fp, ra = architectures()[target.machine].frame_registers
    numbers = {"fp": fp, "ra": ra, "sp": sp, "other": _OTHER_REGISTER}
    for step in steps:
        if step.advance:
            yield "nop" if step.advance == 4 else f".skip {step.advance}"
        register = numbers[step.register]
        base = sp if register == ra else register
        fields = {"register": register, "base": base, "other": _OTHER_REGISTER + 1, "sp_relative": hex(0x70 + sp)}
        yield ".cfi_" + step.directive.format(size=step.size, **fields)
        if step.directive == _REMEMBER:
            yield from (*_write_steps(target, step.inner), "nop", ".cfi_restore_state")


@dataclass(frozen=True)
class _Procedure:
    steps: list[Step]
    signal_frame: bool = False

    def lines(self, target: Target, calls: Sequence[str] = ()) -> Iterator[str]:
        yield from [".cfi_startproc"] + [".cfi_signal_frame"] * self.signal_frame
        yield from (*_write_steps(target, self.steps), *calls, "nop", ".cfi_endproc")


@dataclass(frozen=True)
class Procedures:
    procedures: list[_Procedure]

    def draft(self, target: Target) -> Draft:
        lines = [line for at, one in enumerate(self.procedures) for line in (f"f{at}:", *one.lines(target))]
        return Draft.of({"a.s": lines})


@dataclass(frozen=True)
class Program:
    plan: LinkPlan
    functions: list[Function[_Procedure]]

    def draft(self, target: Target) -> Draft:
        program = settled(self.functions, _Procedure([]))
        sources = write_program(target, program, lambda function, calls: function.body.lines(target, calls))
        return self.plan.draft({file: [*lines, NO_EXECUTABLE_STACK] for file, lines in sources.items()})


def _programs(target: Target) -> st.SearchStrategy[Procedures]:
    signing = ("negate_ra_state",) * 3 if target.name.startswith("aarch64") else ()
    procedures = st.builds(_Procedure, _steps(_DIRECTIVES + signing, 3), mostly(False, True, odds=15))
    return st.builds(Procedures, st.lists(procedures, min_size=1, max_size=3))


def _links(target: Target) -> st.SearchStrategy[Program]:
    # Only what every assembler translates well: a fault in an object would excuse the linker.
    return st.builds(Program, link_plans, functions(st.builds(_Procedure, _steps(["def_cfa_offset {size}"], 0))))


CFI = Generator(
    "cfi",
    _programs,
    "sframe.rows-match-eh-frame",
    links=False,
    cases_per_symptom=10,
    targets=("x86_64", "aarch64", "aarch64_be", "s390x"),
    needs=("sframe",),
    assemble=("--gsframe",),
)
TABLES = Generator(
    "sframe-links",
    _links,
    "sframe.link-keeps-functions",
    build_rules=("sframe.tables-accepted",),
    targets=tuple(CALLS),
    needs=("sframe",),
    assemble=("--gsframe",),
    assembler_for="sframe-merge",
)
