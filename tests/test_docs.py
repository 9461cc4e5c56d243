"""The docs name only what exists."""

import re
import shlex
import shutil

import click
import pytest

from conformance.cli import elfconform as root_command
from conformance.report.clauses import clauses
from conformance.report.figures import figures_page
from conformance.rules import areas, catalogue
from tests.support import ROOT, elfconform, pinned

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted((ROOT / "docs").glob("*.md")),
    *(ROOT / "reports").glob("*.md"),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
# The worked example of docs/extending.md, and files that are named after an area.
NOT_RULES = re.compile(r"gabi\.entry-point-is-code|.*\.(md|html|ipynb|jsonl|py|xinuos)")


def test_rule_catalogue_is_current():
    assert (ROOT / "docs/rules.md").read_text() == elfconform("rules", "--format", "markdown").stdout, "./nox -s docs"


def test_clause_index_is_current():
    assert (ROOT / "docs/clauses.md").read_text() == elfconform("rules", "--clauses").stdout, "./nox -s docs"


def test_figures_are_current():
    assert (ROOT / "docs/figures.md").read_text() == figures_page(), "./nox -s docs"


def test_each_clause_has_rules_or_a_reason():
    assert [clause.text for clause in clauses() if bool(clause.rules) == bool(clause.reason)] == []
    assert {rule for clause in clauses() for rule in clause.rules} <= catalogue().keys()
    assert sum(bool(clause.rules) for clause in clauses()) >= 0.9 * len(clauses())


def test_readme_lists_every_page():
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in PAGES[0].read_text()] == []


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, anchor in re.findall(r"\]\((\w+\.md|docs/\w+\.md)#([^)]+)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target).read_text())
        assert anchor in {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


@each_page
def test_rule_ids_exist(page):
    named = re.findall(rf"[`\"]((?:{'|'.join(areas())})\.[a-z0-9]+(?:-[a-z0-9]+)+)[`\"]", page.read_text())
    assert [name for name in named if name not in catalogue() and not NOT_RULES.fullmatch(name)] == []


@each_page
def test_commands_and_options_exist(page):
    context = click.Context(root_command)
    code = "\n".join(re.findall(r"(?s)```.*?```|`[^`]*`", page.read_text()))
    for line in re.findall(r"(?m)(?:^|`|run: )elfconform ([a-z][^`\n#|>]*)", code):
        name, *words = shlex.split(line.rstrip("\\ ").partition(" -- ")[0])
        command = root_command.get_command(context, name)
        if isinstance(command, click.Group) and words:
            command = command.get_command(context, words[0])
        known = {option for parameter in command.params for option in parameter.opts} | {"--help"}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, line


def test_the_examples_of_extending_work(tmp_path):
    """They are pasted into a copy of the package, as a reader would paste them."""
    rule, mutator, *_ = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/extending.md").read_text())
    for folder in ("conformance", "corpus"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "conformance/rules/gabi/entry_point.py").write_text(rule)
    (tmp_path / "conformance/fuzz/mutants/gabi/entry_point.py").write_text(mutator)
    pinned("gnu-ld-2.46.1")
    copy = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path)}}
    only = ("--only", "gabi.entry-point-is-code")
    assert elfconform("fuzz", "--export", "mutants", *only, **copy).returncode == 0
    assert elfconform("check", *only, "/usr/bin/env", **copy).returncode == 0
    assert "is in no executable segment" in elfconform("check", *only, "mutants", **copy).stdout
