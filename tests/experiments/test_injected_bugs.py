"""A sample of `bench injected-bugs`, which takes too long as a whole."""

import pytest

from conformance.cases.loading import load_cases
from conformance.experiments.benches.injected_bugs import caught_by_link, caught_by_run
from conformance.experiments.bugs.wrapper import bugs
from tests.support import pinned, program


def test_each_specimen_is_a_stock_case():
    stock = {case.id for case in load_cases()[0]}
    assert [one.name for one in bugs().values() if one.specimen not in stock] == []


@pytest.mark.parametrize("name", sorted(bugs())[::12])
def test_the_bug_is_caught(name, tmp_path):
    one = bugs()[name]
    program("c++")
    pinned(one.linker)
    assert caught_by_link(one, tmp_path)
    assert caught_by_run(one, one.specimen, tmp_path)
