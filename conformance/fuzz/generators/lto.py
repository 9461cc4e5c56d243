"""C functions in IR, objects, archives and a shared library, and a program that says which definitions it got."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hypothesis import strategies as st

from conformance.arch import Target
from conformance.fuzz.generation import RUN, Draft, Generator, mostly

_NAMES = ("one", "two", "three", "four")
_FILES = ("a", "b", "c", "d")
_LIBRARY = "libpart.so"


@dataclass(frozen=True)
class Unit:
    """One source file."""

    name: str
    is_ir: bool = True
    home: str = "object"
    """Or `archive`, or `library`."""


@dataclass(frozen=True)
class Function:
    name: str
    file: str = "a"
    calls: list[str] = field(default_factory=list)
    default_in: str = ""
    """Another file, which has a weak definition that must give way."""
    attribute: str = ""
    aliased: bool = False
    """`main` calls it by a name that only `--defsym` defines."""
    looked_up: bool = False
    """`main` finds it through the loader."""


@dataclass(frozen=True)
class Program:
    units: list[Unit]
    functions: list[Function]
    main_is_ir: bool = True
    kind: str = "-pie"
    collect: bool = False
    fat: bool = False
    partitions: bool = False

    def draft(self, target: Target) -> Draft:
        units = {name: Unit(name) for name in _FILES} | {one.name: one for one in self.units}
        if self.kind == "-static":
            units = {name: Unit(name, one.is_ir) if one.home == "library" else one for name, one in units.items()}
        sources: dict[str, list[str]] = {}
        values: dict[str, int] = {}
        for number, function in enumerate(self.functions):
            # Only earlier ones, so that the program ends. A library links by itself.
            home = units[function.file].home
            earlier = [one for one in self.functions[:number] if one.name in function.calls]
            calls = [one.name for one in earlier if home != "library" or units[one.file].home == home]
            values[function.name] = 3 * number + 1 + sum(map(values.__getitem__, calls))
            sources.setdefault(function.file, []).extend(_definition(function, 3 * number + 1, calls, home))
            if self._has_default(function, units):
                # GCC 12 would inline a weak definition even if it is told that another prevails.
                line = f"__attribute__((weak, noinline)) int {function.name}(void) {{ volatile int n = 0; return n; }}"
                sources.setdefault(function.default_in, []).append(line)
        files = {f"{name}.c": lines for name, lines in sources.items()} | {"main.c": list(self._main(values, units))}
        steps = self._steps([units[name] for name in sorted(sources)], units)
        needs = ["static-c-program" if self.kind == "-static" else "c-program", "lto", *["gc-sections"] * self.collect]
        return Draft.of(files, steps, needs)

    def _has_default(self, function: Function, units: dict[str, Unit]) -> bool:
        """Among objects, since a member or library would not be asked for a name that is defined."""
        others = function.default_in not in ("", function.file)
        return others and units[function.file].home == units[function.default_in].home == "object"

    def _is_aliased(self, function: Function, units: dict[str, Unit]) -> bool:
        return function.aliased and units[function.file].home == "object"

    def _is_looked_up(self, function: Function, units: dict[str, Unit]) -> bool:
        is_visible = "hidden" not in function.attribute and units[function.file].home == "object"
        return function.looked_up and is_visible and self.kind != "-static"

    def _main(self, values: dict[str, int], units: dict[str, Unit]) -> Iterator[str]:
        yield "void *dlsym(void *, const char *);"
        tests = []
        for one in self.functions:
            name = f"alias_of_{one.name}" if self._is_aliased(one, units) else one.name
            yield f"int {name}(void);"
            callee = f'((int (*)(void))dlsym(0, "{one.name}"))' if self._is_looked_up(one, units) else name
            tests.append(f"{callee}() != {values[one.name]}")
        yield f"int main(void) {{ return {' || '.join(tests) or 0}; }}"

    def _steps(self, used: list[Unit], units: dict[str, Unit]) -> list[str]:
        ir = " -flto" + " -ffat-lto-objects" * self.fat
        steps = [
            f"cc -O2 -fPIC -ffunction-sections{ir * one.is_ir} -c {one.name}.c -o {one.name}.o"
            for one in (*used, Unit("main", self.main_is_ir))
        ]
        objects, members, shared = (
            [f"{one.name}.o" for one in used if one.home == home] for home in ("object", "archive", "library")
        )
        flags = ["-O2", "-flto", *["-flto-partition=max"] * self.partitions, *["-Wl,--gc-sections"] * self.collect]
        if members:
            steps.append(f"ar rcsD libparts.a {' '.join(members)}")
            objects.append("libparts.a")
        if shared:
            steps.append(" ".join(["cc-ld", *flags, "-shared", *shared, "-o", _LIBRARY]))
            objects += [_LIBRARY, "-Wl,-rpath,$ORIGIN"]
        flags += [
            f"-Wl,--defsym=alias_of_{one.name}={one.name}" for one in self.functions if self._is_aliased(one, units)
        ]
        flags += ["-rdynamic", "-ldl"] * any(self._is_looked_up(one, units) for one in self.functions)
        return [*steps, " ".join(["cc-ld", self.kind, "main.o", *objects, *flags, "-o", "out"]), RUN]


def _definition(function: Function, number: int, calls: list[str], home: str) -> Iterator[str]:
    yield from (f"int {name}(void);" for name in calls)
    attribute = "" if home == "library" and "hidden" in function.attribute else function.attribute
    body = " + ".join([str(number), *(f"{name}()" for name in calls)])
    yield f"__attribute__(({attribute})) int {function.name}(void) {{ return {body}; }}"


def _programs(target: Target) -> st.SearchStrategy[Program]:
    files, names = st.sampled_from(_FILES), st.sampled_from(_NAMES)
    unit = st.builds(Unit, files, st.booleans(), mostly("object", "archive", "library", odds=1))
    function = st.builds(
        Function,
        name=names,
        file=files,
        calls=st.lists(names, max_size=2, unique=True),
        default_in=mostly("", *_FILES, odds=1),
        attribute=mostly("", "noinline", 'visibility("hidden")', "used", odds=1),
        aliased=mostly(False, True, odds=4),
        looked_up=mostly(False, True, odds=3),
    )
    return st.builds(
        Program,
        st.lists(unit, max_size=len(_FILES), unique_by=lambda one: one.name),
        st.lists(function, min_size=1, max_size=len(_NAMES), unique_by=lambda one: one.name),
        st.booleans(),
        mostly("-pie", "-no-pie", "-static", odds=1),
        st.booleans(),
        mostly(False, True, odds=4),
        mostly(False, True),
    )


LTO = Generator("lto", _programs, "gabi.lto-keeps-reachable-symbols", ("program.runs-as-stated",))
