"""The public names, and the direction of imports."""

import ast
import graphlib
import subprocess
import sys

import pytest

import conformance
from conformance.rules import areas, catalogue
from tests.support import ROOT

FLOORS = {"cli": 6, "api": 6, "notebook": 6, "experiments": 5, "fuzz": 5, "jobs": 4, "engine": 3}
FLOORS |= dict.fromkeys(("rules", "cases", "linkmodel", "meaning", "live", "report"), 2)
FLOORS |= dict.fromkeys(("model", "formats", "arch", "toolchains"), 1)
FLOORS["base"] = 0


def test_public_names_exist():
    assert all(getattr(conformance, name) for name in conformance.__all__)


def test_each_id_that_a_source_spells_is_a_rule():
    assert {one for area in areas().values() for one in area.spelt_ids} <= catalogue().keys()


def test_check(workshop):
    (workshop.folder / "cut").write_bytes(workshop.assemble("nop").read_bytes()[:70])
    results = conformance.check(workshop.folder / "cut", "absent", only="elf")
    [subject] = results.subjects
    assert (subject.outcome, subject.results[0].rule, subject.results[0].level) == (
        "fail",
        "elf.headers-readable",
        "error",
    )
    assert results.errors == ["absent: No such file or directory"]
    with pytest.raises(conformance.UserError, match="did you mean"):
        conformance.check("x", only=["sfram"])


def imports():
    """The modules that each module imports, inside functions too."""
    paths = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.glob("conformance/**/*.py")}
    paths = {name.removesuffix(".__init__"): path for name, path in paths.items()}
    graph = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                named = [f"{node.module}.{alias.name}" for alias in node.names]
                graph[name] |= {one if one in paths else node.module for one in named} & paths.keys()
            elif isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names} & paths.keys()
    return graph


def imports_between_parts():
    for name, imported in imports().items():
        part = f"{name}.".split(".")[1]
        yield from ((name, part, other.split(".")[1]) for other in imported if "." in other and part in FLOORS)


def test_no_import_cycle_between_modules():
    graph = imports()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_no_import_cycle_between_packages():
    graph = {part: set() for part in FLOORS}
    for _, part, other in imports_between_parts():
        graph[part] |= {other} - {part}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(FLOORS)


def test_imports_point_down():
    assert [edge for edge in imports_between_parts() if FLOORS.get(edge[2], 0) > FLOORS[edge[1]]] == []


def test_reports_read_nothing_but_results():
    allowed = ("report", "model", "base", "arch")
    assert [edge for edge in imports_between_parts() if edge[1] == "report" and edge[2] not in allowed] == []


def test_checking_a_plain_file_imports_nothing_heavy(workshop):
    code = "import sys, conformance.cli.check, conformance; conformance.check(sys.argv[1]); print(*sys.modules)"
    program = workshop.link(workshop.assemble(".globl _start\n_start: ret"), "--build-id")
    loaded = subprocess.check_output([sys.executable, "-c", code, program], cwd=ROOT, text=True).split()
    assert not {"numpy", "pandas", "capstone", "unicorn", "lief", "elftools", "rich", "hypothesis", "rattler"} & set(
        loaded
    )
    assert not [name for name in loaded if name.startswith(("conformance.rules.sframe.", "conformance.linkmodel"))]
