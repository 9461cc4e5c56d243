"""Every rule is shown to fail on one input and not on its twin."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from conformance.corpus.mutation import mutators
from conformance.engine.witnesses import judge_mutant
from conformance.model.subjects import File
from conformance.rules import catalogue
from tests.support import failures, pinned

each_mutator = pytest.mark.parametrize("mutator", mutators(), ids=lambda mutator: mutator.name)


@each_mutator
def test_rule_accepts_the_seed(mutator):
    pinned(mutator.seed.linker), pinned(mutator.seed.assembler)
    assert not failures(judge_mutant(mutator, None))


@each_mutator
def test_rule_catches_every_mutant(mutator):
    pinned(mutator.seed.linker), pinned(mutator.seed.assembler)

    @settings(max_examples=20 if catalogue()[mutator.rule].scope is File else 3, phases=[Phase.generate])
    @given(st.data())
    def check_one(data):
        results = judge_mutant(mutator, lambda low, high: data.draw(st.integers(low, high)))
        assert failures(results) == {mutator.rule}

    check_one()
