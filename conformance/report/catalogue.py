"""The rule catalogue, as Markdown."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from typing import Any

_Rule = Mapping[str, Any]


def catalogue_page(rules: Iterable[_Rule]) -> str:
    """The descriptions come from our own docstrings, which are Markdown already."""
    rules = list(rules)
    parts = [
        "# Rules",
        "Generated from the rules' docstrings by `./nox -s docs`. `elfconform explain RULE` prints one.",
        "## Index by area",
        _index("Area", rules, _area),
        "## Index by clause",
        "The rules that rest on a specification, a draft or a vendor's manual. [The clause index](clauses.md) goes the "
        "other way, from each requirement of the gABI.",
        _index("Clause", sorted(filter(_is_written_down, rules), key=_clause_order), _source),
    ]
    for area, of_area in groupby(rules, key=_area):
        parts.append(f"## {area}")
        for rule in of_area:
            facts = {
                "Level": rule["level"] + "".join(f"; error with `--for {name}`" for name in rule["consumers"]),
                "Source": f"{_source(rule)} ({rule['source_kind']})",
                "Breaks": rule["breaks"],
                "Remedy": rule["remedy"],
            }
            parts += [f"### {rule['id']}", f"**{rule['title']}** {rule['explanation']}"]
            parts.append("\n".join(f"- {label}: {value}" for label, value in facts.items() if value))
    return "\n\n".join(parts) + "\n"


def link_to(rule: str, page: str = "") -> str:
    return f"[{rule}]({page}#{rule.replace('.', '')})"


def _index(heading: str, rules: Iterable[_Rule], key: Callable[[_Rule], str]) -> str:
    rows = (f"| {name} | {', '.join(link_to(rule['id']) for rule in group)} |" for name, group in groupby(rules, key))
    return "\n".join((f"| {heading} | Rules |", "|---|---|", *rows))


def _area(rule: _Rule) -> str:
    return str(rule["id"].partition(".")[0])


def _source(rule: _Rule) -> str:
    return f"[{rule['source']}]({rule['url']})" if rule["url"] else str(rule["source"])


def _is_written_down(rule: _Rule) -> bool:
    return rule["source_kind"] in ("specification", "draft", "extension")


def _clause_order(rule: _Rule) -> tuple[str, str]:
    """3.9 comes before 3.10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(4), rule["source"].lower()), rule["url"]
