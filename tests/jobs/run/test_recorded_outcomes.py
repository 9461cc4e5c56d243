"""The pinned linkers' outcomes are recorded, so that any change of verdict shows in review."""

import pytest

from conformance.base.places import CORPUS
from conformance.cases.loading import load_cases
from conformance.toolchains.manifest import pinned_toolchains
from tests.support import elfconform, prefix

_PINNED_ROLES = {"as", "ld", "patch", "strip", "objcopy", "ar", "cp", "run"}


@pytest.mark.parametrize(
    "linkers",
    [
        pytest.param(("gnu-ld-2.46.1", "mold-2.40.4"), id="two"),
        pytest.param((), id="all", marks=pytest.mark.slow),
    ],
)
def test_every_cell_is_as_recorded(linkers):
    for name, toolchain in pinned_toolchains().items():
        if toolchain.serves("x86_64"):
            prefix(name)
    need_the_host = [case.id for case in load_cases()[0] if {step.role for step in case.commands} - _PINNED_ROLES]
    ignored = ",".join([*need_the_host, "stapsdt.live-*"])
    chosen = [f"--linker={linker}" for linker in linkers]
    gate = ("--expectations", CORPUS / "expectations", "--ignore", ignored)
    done = elfconform("run", "--target", "x86_64", *chosen, *gate)
    assert done.returncode == 0, f"{done.stdout}{done.stderr}If this is right, run ./nox -s expectations"
