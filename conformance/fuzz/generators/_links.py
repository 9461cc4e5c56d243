"""The link commands of a generated case."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from hypothesis import strategies as st

from conformance.fuzz.generation import Draft, mostly

FILES = ("a", "b", "c")
_FEATURES = {
    "--gc-sections": "gc-sections",
    "--icf=all": "icf",
    "--emit-relocs": "emit-relocs",
    "-pie": "pie",
    "-shared": "shared",
    "-r": "relocatable",
    "--icf=safe": "icf",
    "-T": "script",
    "pack-relative-relocs": "packed-relocations",
}


@dataclass(frozen=True)
class LinkPlan:
    collect: bool = False
    partial: str = ""
    """Which objects go through `-r` first: none, `all`, the `first`, all `but-first`, or all with no `final` link."""
    output: str = ""
    fold: bool = False
    emit_relocations: bool = False
    options: list[str] = field(default_factory=list)
    archive: bool = False
    """All objects but the first come out of an archive."""

    @property
    def position_independent(self) -> bool:
        return bool(self.output) and self.partial != "no-final"

    @property
    def shared(self) -> bool:
        return self.position_independent and self.output == "-shared"

    def draft(self, sources: Mapping[str, Iterable[str]], *more: str) -> Draft:
        """`sources` has the lines of each file by its stem; one with none is left out. The last link gets `more`."""
        files = {f"{stem}.s": lines for stem in FILES if (lines := list(sources.get(stem, ())))}
        steps = self._steps([f"{name[:-2]}.o" for name in files], more)
        words = " ".join(steps).split()
        return Draft.of(files, steps, [feature for option, feature in _FEATURES.items() if option in words])

    def _steps(self, objects: list[str], more: Sequence[str]) -> list[str]:
        joined = {"": [], "first": objects[:1], "but-first": objects[1:]}.get(self.partial, objects)
        steps = [f"ld -r {' '.join(joined)} -o mid.o"] if joined else []
        if self.partial == "no-final":
            return steps
        inputs = dict.fromkeys("mid.o" if name in joined else name for name in objects)
        if self.archive and len(inputs) > 1:
            first, *others = inputs
            steps.append(f"ar rcsD libparts.a {' '.join(others)}")
            inputs = dict.fromkeys([first, "libparts.a"])
        options = ["--gc-sections"] * self.collect + ["--icf=all"] * self.fold
        options += ["--emit-relocs"] * (self.emit_relocations and "-s" not in self.options) + [self.output] * bool(
            self.output
        )
        return [*steps, " ".join(["ld", *options, *self.options, *inputs, *more, "-o", "out"])]


link_plans = st.builds(
    LinkPlan,
    collect=st.booleans(),
    partial=st.sampled_from(["", "", "", "", "no-final", "all", "all", "first", "but-first"]),
    output=mostly("", "-pie", "-shared"),
    fold=mostly(False, True, odds=4),
    emit_relocations=mostly(False, True, odds=9),
)
homes = st.sampled_from(["a", "a", "a", "b", "b", "c"])
