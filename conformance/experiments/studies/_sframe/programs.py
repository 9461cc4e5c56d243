"""The programs of the study: compiled once to assembly, so that any assembler can make their objects."""

import os
import random
import shutil
from collections.abc import Sequence
from dataclasses import dataclass

from conformance.base import constants as c
from conformance.experiments.bench import CannotMeasure
from conformance.experiments.study import Lab
from conformance.formats.elf import Elf
from conformance.formats.sframe import Row, sframe_of
from conformance.formats.symbols import Symbol, all_symbols
from conformance.toolchains.process import run_tool

FLAGS = ("-O2", "-ffunction-sections", "-fno-exceptions", "-fno-pie", "-fno-stack-protector")
# Clang's own directives are unknown to GNU as.
_PORTABLE = "-fno-addrsig"

_BODIES = (
    "return a * {n} + b;",
    "return {call}(a + {n}, b) + 1;",
    "long x = {call}(a, b); return {other}(x, a) + x * b;",
    "volatile long s[{n}]; s[a % {n}] = {call}(a, b); return s[b % {n}];",
    "long t = 0; while (a--) t += {call}(t, b) ^ {other}(a, {n}); return t;",
    "if (a < {n}) return b; long x = {call}(a, b); return x ? {other}(x, b) * a : a + b;",
)


class Compiler:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self.name = lab.parameters["compiler"]
        found = shutil.which(self.name)
        if found is None:
            raise CannotMeasure(f"the compiler {self.name} is not on PATH; name another with --param compiler=")
        self._program = os.path.abspath(found)
        self.version = run_tool([self._program, "--version"], lab.folder, lab.limits).output.partition("\n")[0]
        takes_it = not run_tool([self._program, _PORTABLE, "-E", "-xc++", os.devnull], lab.folder, lab.limits).status
        self._flags = (*FLAGS, _PORTABLE) if takes_it else FLAGS

    def assembly(self, source: str, *flags: str) -> str:
        folder = self._lab.folder
        (folder / "unit.cc").write_text(source)
        done = run_tool(
            [self._program, *self._flags, *flags, "-S", "unit.cc", "-o", "unit.s"], folder, self._lab.limits
        )
        if done.status or not (folder / "unit.s").is_file():
            raise CannotMeasure(f"{self.name} refuses the study's program: {' '.join(done.output.split())[:200]}")
        return (folder / "unit.s").read_text()


def generated_unit(first: int, count: int) -> str:
    """Functions `first` and up, in six shapes from leaf to loop. They call only those before them."""
    choose = random.Random(first)
    names = ["_start", *(f"f{number}" for number in range(1, first + count))]
    declared, definitions = set(), []
    for number in range(first, first + count):
        call, other = (names[choose.randrange(max(number, 1))] for _ in range(2))
        declared |= {call, other}
        body = choose.choice(_BODIES).format(n=choose.randrange(2, 60), call=call, other=other)
        definitions.append(f"__attribute__((noinline)) long {names[number]}(long a, long b) {{ {body} }}")
    declarations = [f"long {name}(long, long);" for name in sorted(declared)]
    return "\n".join(['extern "C" {', *declarations, *definitions, "}\n"])


@dataclass(frozen=True)
class Original:
    """A function as the assembler described it."""

    size: int
    rows: Sequence[Row]


def function_symbols(elf: Elf) -> list[Symbol]:
    return [symbol for symbol in all_symbols(elf) if symbol.type == c.STT_FUNC and symbol.section]


def originals(objects: Sequence[Elf]) -> dict[str, Original]:
    """By symbol name. Of a COMDAT function's copies the first counts, as it does in a link."""
    found: dict[str, Original] = {}
    for elf in objects:
        for symbol in function_symbols(elf):
            function = sframe_of(elf).function_at(symbol.value, symbol.section)
            if function and function.start == symbol.value:
                found.setdefault(symbol.name, Original(function.size, function.rows()))
    return found
