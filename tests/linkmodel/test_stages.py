"""The shape of the model: frozen stages that read only earlier ones, behind one view."""

import ast

import numpy as np
import pytest

from conformance.linkmodel.stage import Stage
from tests.support import ROOT
from tests.support.links import START, function

STAGES = ("command", "inputs", "symbols", "doubts", "liveness", "image", "placement", "proof", "verdicts")


def parts_of_the_model_imported_by(folder):
    for path in (ROOT / "conformance" / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("conformance.linkmodel"):
                yield [*node.module.split("."), ""][2]


def test_rules_see_only_the_view():
    assert set(parts_of_the_model_imported_by("rules")) == {"view", "arrays"}


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_reads_no_later_one(stage):
    imported = set(parts_of_the_model_imported_by(f"linkmodel/{stage}"))
    assert imported
    assert not imported & {*STAGES[STAGES.index(stage) + 1 :], "stages", "view"}


def test_every_stage_is_frozen(scene):
    scene.objects(a=f"{START} call f\n{function('f')}")
    model = scene.link("a.o").model
    stages = [model, *(one for one in vars(model).values() if isinstance(one, Stage))]
    assert len(stages) > 12
    for stage in stages:
        with pytest.raises(AttributeError, match="frozen"):
            stage.novel = 1
        assert not [name for name, one in vars(stage).items() if isinstance(one, np.ndarray) and one.flags.writeable]
