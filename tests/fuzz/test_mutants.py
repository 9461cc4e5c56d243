"""Every rule is shown to fail on one input and not on its twin."""

import contextlib

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from conformance.formats.cursor import Malformed
from conformance.formats.elf import Elf
from conformance.fuzz.mutation import mutators
from conformance.fuzz.witnesses import build_of, judge_mutant, some_mutants
from conformance.model.subjects import File
from conformance.rules import areas, catalogue
from conformance.toolchains.process import CannotRun
from tests.support import failures, missing, pinned

each_mutator = pytest.mark.parametrize("mutator", mutators(), ids=lambda mutator: mutator.name)


def need_tools(seed):
    pinned(seed.linker), pinned(seed.assembler)
    try:
        build_of(seed)
    except CannotRun as reason:
        missing(f"a tool: {reason}")


@each_mutator
def test_rule_accepts_the_seed(mutator):
    need_tools(mutator.seed)
    assert not failures(judge_mutant(mutator, None))


@each_mutator
def test_rule_catches_every_mutant(mutator):
    need_tools(mutator.seed)

    @settings(max_examples=20 if catalogue()[mutator.rule].scope is File else 3, phases=[Phase.generate])
    @given(st.data())
    def check_one(data):
        results = judge_mutant(mutator, lambda low, high: data.draw(st.integers(low, high)))
        assert failures(results) == {mutator.rule}

    check_one()


@each_mutator
def test_an_area_that_is_passed_over_had_nothing_to_say(mutator):
    need_tools(mutator.seed)
    mutants = some_mutants(mutator, 2) if catalogue()[mutator.rule].scope is File else []
    for elf in [*map(Elf, mutants), *(file.elf for file in build_of(mutator.seed).files.values())]:
        file = File("file", elf, mutator.options)
        with contextlib.suppress(Malformed):
            passed_over = {area.name for area in areas().values() if not area.concerns(file)}
            rules = [rule for rule in catalogue().values() if rule.scope is File and rule.area in passed_over]
            assert [rule.id for rule in rules if any(finding.count for finding in rule.judge(file))] == []
