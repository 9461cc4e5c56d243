"""The record that opens a run."""

import functools
import json
import os
import re
import sys
import time
from collections.abc import Iterable
from typing import Any

from conformance.base.places import without_home
from conformance.engine.selection import Selection
from conformance.model.options import Options
from conformance.model.records import Run
from conformance.model.rule import Rule
from conformance.rules import rule_named
from conformance.rules.elf.readable import contents_readable, headers_readable
from conformance.version import __version__


def describe_rule(rule: Rule) -> dict[str, object]:
    return {
        "id": rule.id,
        "level": rule.level,
        "source": rule.source.citation,
        "source_kind": rule.source.kind,
        "url": rule.source.url,
        "title": rule.title,
        "subject": rule.scope.__name__.lower(),
        "consumers": list(rule.consumers),
        "breaks": rule.breaks,
        "remedy": rule.remedy,
        "explanation": rule.explanation,
        "feature": rule.feature,
    }


def describe_settings(options: Options, selection: Selection, **more: object) -> dict[str, object]:
    chosen = {
        **vars(options),
        "consumers": sorted(options.consumers),
        "only": selection.only,
        "ignore": selection.ignore,
    }
    if not selection.deep and not selection.only:
        chosen["shallow"] = True
    # Through JSON, so that they compare equal to those read from a file.
    settings: dict[str, object] = json.loads(json.dumps(chosen | more | {"version": __version__}))
    return settings


class _SelectedRun(Run):
    """Describes a selection's rules only when asked, because that imports them."""

    selection: Selection

    @functools.cached_property
    def rules(self) -> dict[str, dict[str, Any]]:  # type: ignore[override]
        return _described(self.selection.rules())

    def describe(self, rule_id: str) -> dict[str, Any]:
        rule = rule_named(rule_id)
        return describe_rule(rule) if rule else {}


def run_of(selection: Selection) -> Run:
    run = _SelectedRun(**vars(new_run()))
    run.selection = selection
    del run.rules
    return run


def _described(rules: Iterable[Rule]) -> dict[str, dict[str, Any]]:
    return {rule.id: describe_rule(rule) for rule in (*rules, headers_readable, contents_readable)}


def _without_passwords(words: list[str]) -> list[str]:
    """Of URLs, which `--debuginfod-url` also takes without their scheme."""
    if not any(word.startswith("--debuginfod-url") for word in words):
        return words
    return [re.sub(r"^(--[\w-]+=)?(\w+://)?[^/:]*:(?!//).*@", r"\1\2", word, flags=re.DOTALL) for word in words]


def new_run(rules: Iterable[Rule] = ()) -> Run:
    """Carries the rules' descriptions, so that a report needs nothing but the results file."""
    system = os.uname()
    return Run(
        command=["elfconform", *map(without_home, _without_passwords(sys.argv[1:]))],
        version=__version__,
        started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        host={
            "system": system.sysname,
            "machine": system.machine,
            "cpus": os.cpu_count(),
            "python": sys.version.split()[0],
        },
        rules=_described(rules),
        run=os.urandom(4).hex(),
    )
