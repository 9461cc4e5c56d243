"""The rule catalogue, as Markdown."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any


def catalogue_page(rules: Iterable[Mapping[str, Any]]) -> str:
    """The descriptions come from our own docstrings, which are Markdown already."""
    parts = [
        "# Rules",
        "Generated from the rules' docstrings by `./nox -s docs`. `elfconform explain RULE` prints one.",
    ]
    for area, of_area in groupby(rules, key=lambda rule: rule["id"].partition(".")[0]):
        parts.append(f"## {area}")
        for rule in of_area:
            source = f"[{rule['source']}]({rule['url']})" if rule["url"] else rule["source"]
            facts = {
                "Level": rule["level"] + "".join(f"; error with `--for {name}`" for name in rule["consumers"]),
                "Source": f"{source} ({rule['source_kind']})",
                "Breaks": rule["breaks"],
                "Remedy": rule["remedy"],
            }
            parts += [f"### {rule['id']}", f"**{rule['title']}** {rule['explanation']}"]
            parts.append("\n".join(f"- {label}: {value}" for label, value in facts.items() if value))
    return "\n\n".join(parts) + "\n"
