"""Helpers for tests in every area."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.engine.selection import Selection
from conformance.fuzz.mutation import Seed
from conformance.fuzz.witnesses import cell_of
from conformance.jobs.check.scan import scan
from conformance.jobs.run.matrix import judge_cell
from conformance.jobs.run.plan import Settings
from conformance.model.options import Options
from conformance.model.records import Subject
from conformance.toolchains.manifest import pinned_toolchains
from conformance.toolchains.probing import Prober
from conformance.toolchains.process import Limits
from conformance.toolchains.provision import provision

ROOT = Path(__file__).parents[2]
_PROBER = Prober(Limits())


def missing(what):
    """Skips on a developer's machine. CI installs everything, so there it is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def program(name):
    """The path of a program on PATH."""
    return shutil.which(name) or missing(name)


def host_file(path):
    return Path(path) if os.path.exists(path) else missing(path)


def compiler_with(name, *libraries):
    """A compiler can be installed without the libraries of its target."""
    for library in libraries:
        if not os.path.isabs(output_of(program(name), f"-print-file-name={library}")):
            missing(f"{library} for {name}")
    return program(name)


def sdt_header():
    return host_file("/usr/include/x86_64-linux-gnu/sys/sdt.h")


def prefix(toolchain):
    """The folder of a pinned toolchain, installed if need be."""
    for reason in provision([pinned_toolchains()[toolchain]]).values():
        missing(f"{toolchain} ({reason})")
    return pinned_toolchains()[toolchain].prefix


def pinned(name):
    """The path of a pinned linker or assembler, such as `lld-22`."""
    for toolchain in pinned_toolchains().values():
        if path := {**toolchain.linkers, **toolchain.assemblers}.get(name):
            return str(prefix(toolchain.name) / path)
    raise KeyError(name)


def binutil(name, toolchain="binutils-2.46.1"):
    """The path of `readelf`, `strip` and the like from a pinned binutils."""
    return str(prefix(toolchain) / (pinned_toolchains()[toolchain].utilities + name))


def output_of(*argv, cwd=None, check=True):
    done = subprocess.run(list(map(str, argv)), cwd=cwd, capture_output=True, text=True, errors="replace", check=False)
    assert not (check and done.returncode), done.stderr
    return done.stdout


def elfconform(*arguments, cwd=None, env=None):
    """Runs the command as a user would. Whatever the input, it must not print a traceback."""
    argv = [sys.executable, "-m", "conformance", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | (env or {})
    done = subprocess.run(argv, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def json_lines(text, kind=None):
    lines = [json.loads(line) for line in text.splitlines()]
    return [line for line in lines if kind is None or line["kind"] == kind]


def check(*paths, only=(), **options):
    """The results of `check` on some paths. Keywords are fields of `Options`."""
    selection = Selection(tuple(only), proposals=options.get("proposals", False))
    records = scan([str(path) for path in paths], Options(**options), selection)
    return [result for record in records if isinstance(record, Subject) for result in record.results]


def failures(results, level=None):
    """The ids of the rules that failed."""
    assert not [result for result in results if result.outcome == "internal-error"]
    return {result.rule for result in results if result.outcome == "fail" and level in (None, result.level)}


def run_cell(case, linker="gnu-ld-2.46.1", assembler="gnu-as-2.46.1", target="x86_64", keep=None, **options):
    """The `Subject` of one cell. Tools are pinned names or commands."""
    for name in (linker, assembler):
        if any(name in {*t.linkers, *t.assemblers} for t in pinned_toolchains().values()):
            pinned(name)
    settings = Settings(Options(**options), Selection(proposals=True), keep=keep)
    judged = judge_cell(cell_of(Seed(case, "", linker, assembler, target)), settings, _PROBER, {})
    assert not isinstance(judged, str), judged
    return judged.subject
