"""Functions that call each other across objects and groups. Each area supplies their bodies."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from hypothesis import strategies as st

from conformance.arch import Target
from conformance.fuzz.generation import mostly
from conformance.fuzz.generators._links import FILES, homes

Body = TypeVar("Body")

CALLS = {"x86_64": "call", "aarch64": "bl", "aarch64_be": "bl"}
"""By target."""
NO_EXECUTABLE_STACK = '.section .note.GNU-stack,"",%progbits'
_NAMES = ("one", "two", "three", "four")


@dataclass(frozen=True)
class Function(Generic[Body]):
    name: str
    body: Body
    calls: list[str]
    file: str = "a"
    section: str = ".text.{}"
    """`{}` stands for the function's name."""
    copies: int = 0
    """How many objects hold it as a COMDAT group."""
    local: bool = False
    twin: bool = False
    """Has the body and the calls of the function before it, so that the two can be folded."""


def functions(bodies: st.SearchStrategy[Body]) -> st.SearchStrategy[list[Function[Body]]]:
    one = st.builds(
        Function,
        name=st.sampled_from(_NAMES),
        body=bodies,
        file=homes,
        calls=st.lists(st.sampled_from(_NAMES), max_size=2, unique=True),
        section=st.sampled_from([".text.{}", ".text.{}", ".text.{}", ".text", ".text.unlikely.{}", ".other_code"]),
        copies=mostly(0, 1, 2, 2, odds=1),
        local=mostly(False, True),
        twin=mostly(False, True, odds=3),
    )
    return st.lists(one, min_size=1, max_size=len(_NAMES), unique_by=lambda function: function.name)


def settled(drawn: list[Function[Body]], empty: Body) -> list[Function[Body]]:
    """The first function becomes the entry point, and twins become alike."""
    first = drawn[0] if drawn else Function("", empty, [])
    program = [replace(first, name="_start", file="a", copies=0, local=False)]
    for function in drawn[1:]:
        model = program[-1] if function.twin else function
        section = ".text.{}" if function.copies else function.section
        program.append(replace(function, body=model.body, calls=model.calls, section=section))
    return program


def write_program(
    target: Target,
    program: Sequence[Function[Body]],
    write_body: Callable[[Function[Body], list[str]], Iterable[str]],
) -> dict[str, list[str]]:
    """The lines of each file. `write_body` gets a function and its call instructions, and ends with the return."""
    names = {function.name for function in program}
    sources: dict[str, list[str]] = {}
    for function in program:
        calls = [f"{CALLS.get(target.name, 'call')} {name}" for name in function.calls if name in names]
        callers = [other for other in program if function.name in other.calls]
        local = function.local and all(other.file == function.file and other.copies < 2 for other in callers)
        for copy in range(max(1, function.copies)):
            file = FILES[(FILES.index(function.file) + copy) % len(FILES)]
            lines = sources.setdefault(file, [])
            lines += [*_opening(function, local), *write_body(function, calls)]
            lines.append(f".size {function.name},.-{function.name}")
    return sources


def _opening(function: Function[Body], local: bool) -> Iterator[str]:
    name, section = function.name, function.section.format(function.name)
    if function.copies:
        yield from (f'.section {section},"axG",%progbits,{name},comdat', f".weak {name}")
    else:
        yield f'.section {section},"ax",%progbits'
        yield from [] if local else [f".globl {name}"]
    yield from (f".type {name},%function", f"{name}:")
