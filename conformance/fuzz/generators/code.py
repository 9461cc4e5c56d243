"""Real code, for the link proof: calls, GOT and TLS references, mergeable data and exception tables.

A static program also runs, and checks each value that it reaches, so that a fault has a second witness.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hypothesis import strategies as st

from conformance.arch import Target
from conformance.fuzz.generation import RUN, Draft, Generator, mostly
from conformance.fuzz.generators._links import FILES, LinkPlan, link_plans
from conformance.fuzz.generators._programs import Function, functions, settled, write_program

_PRELUDE = '.include "prelude.inc"'
_STRING_ALIGNMENTS = {"s390x": 2}
"""Its instructions reach only even addresses."""
_WORDS = ("conformance", "performance", "mance", "")
_KINDS: tuple[str, ...] = (
    "address",
    "got",
    "pointer",
    "string",
    "wide-string",
    "constant",
    "function-pointer",
    "function-got",
)
_KINDS += ("tls_local_exec", "tls_initial_exec", "tls_dynamic", "absent", "imported-call", "imported-got")
_KINDS += ("imported-address", "imported-tls")
_OPTIONS: tuple[str, ...] = (
    "-s",
    "-O2",
    "-z now",
    "--no-relax",
    "--eh-frame-hdr",
    "-Bsymbolic",
    "--icf=safe",
    "--export-dynamic",
)
_OPTIONS += ("-z pack-relative-relocs", "--hash-style=both", "-z norelro", "--discard-all")
_LIBRARY = (
    _PRELUDE,
    "constant_function imported_function, 1",
    "variable imported_variable, 2",
    '.section .tdata,"awT",%progbits',
    ".globl imported_tls",
    "imported_tls: .long 3",
)
_SCRIPT = (
    "ENTRY(_start)",
    "SECTIONS {",
    ". = 0x400000 + SIZEOF_HEADERS;",
    ".text : { *(.text.unlikely.*) *(SORT_BY_NAME(.text.*)) *(.text) }",
    ". = ALIGN(0x10000);",
    ".rodata : { *(.rodata .rodata.*) KEEP(*(.gcc_except_table.*)) }",
    ".rela.plt : { *(.rela.plt) }",
    ".eh_frame : { KEEP(*(.eh_frame)) }",
    ". = ALIGN(0x10000);",
    ".tdata : { *(.tdata .tdata.*) }",
    ".tbss : { *(.tbss .tbss.*) }",
    ".got : { *(.got) }",
    ". = ALIGN(0x10000);",
    ".got.plt : { *(.got.plt) }",
    ".data : { *(.data .data.*) }",
    ".bss : { *(.bss .bss.*) }",
    "}",
)


@dataclass(frozen=True)
class Use:
    kind: str = "address"
    which: int = 0
    """Of the variables, words, constants or functions."""
    offset: int = 0


@dataclass(frozen=True)
class Body:
    uses: list[Use]
    value: int = 1
    alignment: int = 4
    handlers: int = 0
    """Which exception table it has, if not 0."""


@dataclass(frozen=True)
class Variable:
    file: str = "a"
    binding: str = ""
    zeroed: bool = False
    alignment: int = 4


@dataclass(frozen=True)
class Program:
    plan: LinkPlan
    functions: list[Function[Body]]
    variables: list[Variable]
    library: bool = False
    script: bool = False

    def draft(self, target: Target) -> Draft:
        writer = _Writer(self, settled(self.functions, Body([])), _STRING_ALIGNMENTS.get(target.name, 1))
        sources = write_program(target, writer.program, writer.body)
        for file, lines in writer.definitions():
            sources.setdefault(file, []).extend(lines)
        more = ["lib.so", "-dynamic-linker", "{loader}"][: 1 if self.plan.shared else 3] * writer.imports
        scripted = self.script and self.plan.partial != "no-final"
        more += ["-T", "script.ld"] * scripted
        linked = self.plan.draft({file: [_PRELUDE, *lines] for file, lines in sources.items()}, *more)
        others = Draft.of({"lib.s": _LIBRARY} if writer.imports else {}).sources
        others += (("script.ld", "\n".join((*_SCRIPT, ""))),) * scripted
        runs = not (self.plan.output or writer.imports or self.plan.partial == "no-final")
        steps = (*["ld -shared lib.o -o lib.so"] * writer.imports, *linked.steps, *[RUN] * runs)
        return replace(linked, sources=linked.sources + others, steps=steps)


class _Writer:
    """Each use is one that a compiler could write for the kind of output."""

    def __init__(self, drawn: Program, program: Sequence[Function[Body]], string_alignment: int) -> None:
        self._string_alignment = string_alignment
        self.program = program
        self.imports = False
        self._drawn = drawn
        self._variables = drawn.variables or [Variable()]
        self._defined: dict[str, tuple[str, list[str]]] = {}

    def definitions(self) -> Iterator[tuple[str, list[str]]]:
        return iter(self._defined.values())

    def body(self, function: Function[Body], _: list[str]) -> Iterator[str]:
        body, position = function.body, self.program.index(function)
        values = {other.name: other.body.value for other in self.program[position + 1 :]}
        yield f".balign {body.alignment}"
        yield ".cfi_startproc"
        if body.handlers:
            yield from self._handlers(function)
        yield "open_frame"
        for name in filter(values.__contains__, function.calls):
            yield from (f"call_to {name}", f"expect_result {values[name]}")
        uses = [(use, list(self._use(use, function, values))) for use in body.uses]
        # Nothing sets a thread pointer, and a call backwards would not end, so these come after the return.
        yield from (line for use, lines in uses if "tls" not in use.kind for line in lines)
        yield from ("exit_with 0",) if not position else (f"set_result {body.value}", "close_frame", "return")
        yield from (line for use, lines in uses if "tls" in use.kind for line in lines)
        yield from (f"jump_to {other.name}" for other in self.program[1 : position + 1] if other.name in function.calls)
        yield ".cfi_endproc"

    def _handlers(self, function: Function[Body]) -> Iterator[str]:
        self._defined["personality"] = "a", ["constant_function personality, 99", ".hidden personality"]
        yield from (".cfi_personality 0x1b, personality", f".cfi_lsda 0x1b, .Ltable_{function.name}")
        yield f'.pushsection .gcc_except_table.{function.name},"a?",%progbits'
        yield from (f'.Ltable_{function.name}: .ascii "handlers {function.body.handlers}"', ".popsection")

    def _use(self, use: Use, function: Function[Body], values: dict[str, int]) -> Iterator[str]:
        plan, kind = self._drawn.plan, use.kind
        if kind in ("address", "got", "pointer"):
            name, value, is_hidden = self._variable(use.which, thread_local=False)
            if kind == "pointer":
                yield from self._through_pointer(name, function)
            else:
                yield f"{'got_' * (kind == 'got' or (plan.shared and not is_hidden))}address_of {name}"
            yield from ("load_value", f"expect_result {value}")
        elif kind.startswith("tls"):
            self._defined["helper"] = "a", ["tls_helper"] * (not plan.shared)
            model = "tls_dynamic" if kind == "tls_local_exec" and plan.shared else kind
            yield f"{model} {self._variable(use.which, thread_local=True)[0]}"
        elif kind.startswith("function"):
            callable_ = [one.name for one in self.program if one.name in values and not one.local]
            for name in callable_[use.which % max(len(callable_), 1) :][:1]:
                yield from (
                    [f"got_address_of {name}"] if kind == "function-got" else self._through_pointer(name, function)
                )
                yield from ("call_result", f"expect_result {values[name]}")
        elif kind == "absent":
            yield from (".weak absent", "got_address_of absent", "expect_result 0")
        elif kind.startswith("imported"):
            yield from self._imported(use)
        else:
            yield from _mergeable(use, self._string_alignment)

    def _through_pointer(self, name: str, function: Function[Body]) -> Iterator[str]:
        yield from (f'.pushsection .data.rel.ro.{function.name},"aw?",%progbits', ".balign 8", f"7: .dc.a {name}")
        yield from (".popsection", "address_of 7b", "load_pointer")

    def _variable(self, which: int, *, thread_local: bool) -> tuple[str, int, bool]:
        """Its name and value, and whether it is hidden."""
        number = which % len(self._variables)
        variable, name = self._variables[number], f"{'thread' if thread_local else 'datum'}{number}"
        value = 0 if variable.zeroed else 40 + number
        section = f".{'t' * thread_local}{'bss' if variable.zeroed else 'data'}.{name}"
        lines = [f'.section {section},"aw{"T" * thread_local}",%{"nobits" if variable.zeroed else "progbits"}']
        lines += [f".balign {variable.alignment}", f".{'weak' if variable.binding == 'weak' else 'globl'} {name}"]
        lines += [f".hidden {name}"] * (variable.binding == "hidden")
        lines += [f".type {name},%object", f"{name}: .long {value}", f".size {name},4"]
        self._defined[name] = variable.file, lines
        return name, value, variable.binding == "hidden"

    def _imported(self, use: Use) -> Iterator[str]:
        plan = self._drawn.plan
        if not self._drawn.library or plan.partial == "no-final":
            return
        self.imports = True
        name = ("imported_function", "imported_variable")[use.which % 2]
        yield {
            "imported-call": "call_to imported_function",
            "imported-address": f"{'got' if plan.position_independent else 'fixed'}_address_of {name}",
            "imported-got": f"got_address_of {name}",
            "imported-tls": "tls_initial_exec imported_tls",
        }[use.kind]


def _mergeable(use: Use, alignment: int) -> Iterator[str]:
    word = _WORDS[use.which % len(_WORDS)]
    offset = min(use.offset, len(word))
    if use.kind == "string":
        yield f'.pushsection .rodata.str1.{alignment},"aMS",%progbits,1'
        yield from [f".balign {alignment}"] * (alignment > 1)
        yield from (f'7: .asciz "{word}"', ".popsection", f"address_of 7b+{offset - offset % alignment}")
        return
    if use.kind == "wide-string":
        numbers = [*word.encode(), 0]
        yield from ('.pushsection .rodata.str4.4,"aMS",%progbits,4', ".balign 4")
    else:
        numbers, offset = [use.which, 7, 8, 9], use.offset % 4
        yield from ('.pushsection .rodata.cst16,"aM",%progbits,16', ".balign 16")
    yield from (f"7: .long {','.join(map(str, numbers))}", ".popsection", f"address_of 7b+{4 * offset}")
    yield from ("load_value", f"expect_result {numbers[offset]}")


def _programs(_: Target) -> st.SearchStrategy[Program]:
    small, alignments = st.integers(0, 3), mostly(4, 16, 64)
    use = st.builds(Use, st.sampled_from(_KINDS), small, small)
    body = st.builds(Body, st.lists(use, max_size=4), st.integers(1, 2), alignments, mostly(0, 1, 2, odds=1))
    variable = st.builds(
        Variable, st.sampled_from(FILES), mostly("", "hidden", "weak"), mostly(False, True), alignments
    )
    options = st.lists(st.sampled_from(_OPTIONS), max_size=2, unique=True)
    plans = st.builds(replace, link_plans, options=options, archive=mostly(False, True), fold=mostly(False, True))
    variables = st.lists(variable, min_size=1, max_size=3)
    return st.builds(Program, plans, functions(body), variables, st.booleans(), mostly(False, True, odds=5))


_TARGETS = ("x86_64", "aarch64", "riscv64", "riscv32", "arm", "ppc64le", "s390x", "loongarch64")
CODE = Generator("code", _programs, "reloc.code-reaches-target", targets=_TARGETS)
