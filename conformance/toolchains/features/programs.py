"""Whether a linker links programs behind a compiler, with its start files and libraries."""

from conformance.model.roles import Role
from conformance.toolchains.features.basic import occurrences
from conformance.toolchains.others import command_for, put_behind_driver
from conformance.toolchains.probing import Workbench, feature
from conformance.toolchains.process import CannotRun

_C = 'int puts(const char *);\nint main(void) { return puts("<MAIN>") < 0; }\n'
_CXX = 'int main(int count, char **) { try { if (count) throw "<MAIN>"; } catch (const char *) {} }\n'


def _links(bench: Workbench, name: str, text: str, *flags: str) -> bool:
    compiler = command_for(Role.CC, bench.toolchain)
    if not compiler or not bench.toolchain.linker:
        raise CannotRun(f"there is no compiler for {bench.toolchain.target.name}")
    words = [*compiler, bench.write(name, text), *flags, "-o", "out"]
    if occurrences(bench.produce([*words, put_behind_driver(bench.toolchain.linker, bench.folder)], "out"), "<MAIN>"):
        return True
    if not bench.produce(words, "out"):
        raise CannotRun(f"the compiler cannot build {name} with {' '.join(flags)}, even with its own linker")
    return False


@feature("c-program")
def c_program(bench: Workbench) -> bool:
    """Link a C program behind the compiler."""
    return _links(bench, "main.c", _C, "-fno-lto")


@feature("static-c-program")
def static_c_program(bench: Workbench) -> bool:
    """Link a static C program behind the compiler."""
    return _links(bench, "main.c", _C, "-fno-lto", "-static")


@feature("c++-program")
def cxx_program(bench: Workbench) -> bool:
    """Link a C++ program behind the compiler."""
    return _links(bench, "main.cc", _CXX, "-fno-lto", "-lstdc++")


@feature("static-c++-program")
def static_cxx_program(bench: Workbench) -> bool:
    """Link a static C++ program behind the compiler."""
    return _links(bench, "main.cc", _CXX, "-fno-lto", "-static", "-lstdc++")


@feature("lto")
def lto(bench: Workbench) -> bool:
    """Link the compiler's intermediate code."""
    return _links(bench, "main.c", _C, "-flto")
