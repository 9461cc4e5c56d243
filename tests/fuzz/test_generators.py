"""A generated input must be valid, or a tool would be accused of our mistake."""

import pytest

from conformance.arch import targets
from conformance.fuzz.drawing import draw_batch
from conformance.fuzz.generation import Draft, generators
from conformance.fuzz.known import Known
from conformance.fuzz.shrinking import shrink
from conformance.fuzz.trials import Judge, Symptom
from conformance.jobs.run.plan import Settings
from conformance.model.vocabulary import Level, Outcome
from conformance.rules import catalogue
from conformance.toolchains.tool import Tool, Toolchain
from tests.support import pinned

TOOLS = {
    "x86_64": ("gnu-as-2.46.1", "gnu-ld-2.46.1"),
    "aarch64": ("gnu-as-2.45.1-aarch64", "gnu-ld-2.45.1-aarch64"),
}


def toolchain_for(target, links=True):
    assembler, linker = TOOLS[target]
    linking = Tool("linker", linker, (pinned(linker),)) if links else None
    return Toolchain(targets()[target], Tool("assembler", assembler, (pinned(assembler),)), linking)


@pytest.mark.parametrize("target", ["x86_64", pytest.param("aarch64", marks=pytest.mark.slow)])
@pytest.mark.parametrize("generator", generators().values(), ids=generators())
def test_gnu_tools_accept_every_input(generator, target):
    assert {generator.rule, *generator.build_rules} <= catalogue().keys()
    toolchain = toolchain_for(target, generator.links)
    judge = Judge(Settings(), Level.WARNING, "test")
    drafts = draw_batch(generator, targets()[target], "test")
    assert len(drafts) > 10
    for draft in drafts:
        for result in judge.explore(generator, draft, toolchain).results:
            assert result.cause != "refused", (result.message, draft)
            assert result.outcome not in (Outcome.INTERNAL_ERROR, Outcome.CRASH), (result.message, draft)


def test_a_refusal_with_a_ground_is_no_failure():
    twice = Draft.of({name: [".globl _start", "_start: nop"] for name in ("a.s", "b.s")}, ["ld a.o b.o -o out"])
    judge = Judge(Settings(), Level.WARNING, "test")
    cell = judge.explore(generators()["sections"], twice, toolchain_for("x86_64"))
    assert (cell.worst.cause, judge.failures(cell)) == ("duplicate-symbol", {})


def test_shrinking_finds_a_smallest_input():
    target = targets()["x86_64"]
    batch = draw_batch(generators()["sections"], target, "test")
    longest = max((draft for draft in batch if "R" in draft.traits), key=lambda draft: draft.size)
    shrunk = shrink(batch[longest], lambda recipe: "R" in recipe.draft(target).traits).draft(target)
    assert shrunk.traits == {"R"}
    assert len(shrunk.sources[0][1].splitlines()) == 4


def test_a_saved_case_explains_only_inputs_with_its_traits():
    def program(*directives):
        return Draft.of({"a.s": [f".cfi_{directive}_state" for directive in directives]})

    known, symptom = Known(), Symptom("as", "sframe.rows-match-eh-frame", Outcome.FAIL, "cfa")
    known.add(symptom, program("remember", "remember", "restore", "restore"))
    assert known.explains(symptom, program("remember", "restore", "remember", "remember", "restore", "restore"))
    assert not known.explains(symptom, program("remember", "restore", "remember", "restore"))
