"""Programs with probes, and what the rules say of them."""

from conformance.experiments.inputs import stapsdt_source as source
from conformance.formats.stapsdt.nops import COMBOS
from tests.support import check, output_of, program

COMBO5, COMBO10 = (source.directive_for(COMBOS[name]) for name in ("nop1+nop5", "nop1+nop10"))
LONG5, LONG10 = (source.directive_for(COMBOS[name][1:]) for name in ("nop1+nop5", "nop1+nop10"))
TRIPLES = {
    "x86_64": ("x86_64-linux-gnu", [], []),
    "i386": ("x86_64-linux-gnu", ["--32"], ["-melf_i386"]),
    "aarch64": ("aarch64-linux-gnu", [], []),
    "aarch64_be": ("aarch64-linux-gnu", ["-EB"], ["-EB"]),
    "arm": ("arm-linux-gnueabihf", [], []),
    "thumb": ("arm-linux-gnueabihf", ["-mthumb", "-march=armv7-a"], []),
    "s390x": ("s390x-linux-gnu", [], []),
    "ppc64le": ("powerpc64le-linux-gnu", [], []),
    "riscv64": ("riscv64-linux-gnu", ["-march=rv64gc"], []),
}


def cross_built(folder, target, text, name="out"):
    triple, assembler_flags, linker_flags = TRIPLES[target]
    (folder / f"{name}.s").write_text(text)
    output_of(program(f"{triple}-as"), *assembler_flags, f"{name}.s", "-o", f"{name}.o", cwd=folder)
    output_of(program(f"{triple}-ld"), *linker_flags, "--build-id", f"{name}.o", "-o", name, cwd=folder)
    return folder / name


def compiled(folder, compiler, text, *flags, suffix="c"):
    (folder / f"main.{suffix}").write_text(text)
    output_of(program(compiler), *flags, f"main.{suffix}", "-o", "out", cwd=folder)
    return folder / "out"


def verdicts(path, **options):
    """The results that are no pass, as `RULE OUTCOME CAUSE`, without the advice that old headers earn."""
    results = check(path, only=["stapsdt"], **options)
    assert results
    found = {f"{r.rule.removeprefix('stapsdt.')} {r.outcome} {r.cause}".strip() for r in results if r.outcome != "pass"}
    return found - {"base-is-retained fail"}


def result_of(results, rule):
    (found,) = [result for result in results if result.rule == f"stapsdt.{rule}"]
    return found
